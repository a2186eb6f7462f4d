#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "samebits/core/fixed_point.hpp"
#include "samebits/core/small_float.hpp"

namespace samebits {

template <class T>
concept integer = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8;
template <class T>
concept narrow_float = std::same_as<T, half> || std::same_as<T, bfloat16>;
template <class T>
concept floating = narrow_float<T> || std::same_as<T, float> || std::same_as<T, double>;
template <class T>
concept number = integer<T> || floating<T>;
template <class T>
concept fixed = std::same_as<T, fixed_point<typename T::raw_type, T::fraction_bits>>;
/// What a tensor can hold.
template <class T>
concept element = number<T> || fixed<T> || std::same_as<T, bool>;

namespace detail {

static_assert(std::endian::native == std::endian::little, "samebits: hosts are little-endian");

/// How an element is stored. Fixed point is its raw integer; the typed front knows the rest.
enum class dtype : std::uint8_t { u8, u16, u32, u64, s8, s16, s32, s64, f16, bf16, f32, f64, b8 };

enum class dtype_kind : std::uint8_t { unsigned_integer, signed_integer, floating, boolean };

struct dtype_facts {
  dtype_kind is;
  std::size_t size;
  std::string_view name;
  std::string_view opencl;

  constexpr bool is_integer() const {
    return is == dtype_kind::unsigned_integer || is == dtype_kind::signed_integer;
  }
};

inline constexpr std::array<dtype_facts, 13> dtype_table{{
    {dtype_kind::unsigned_integer, 1, "uint8", "uchar"},
    {dtype_kind::unsigned_integer, 2, "uint16", "ushort"},
    {dtype_kind::unsigned_integer, 4, "uint32", "uint"},
    {dtype_kind::unsigned_integer, 8, "uint64", "ulong"},
    {dtype_kind::signed_integer, 1, "int8", "char"},
    {dtype_kind::signed_integer, 2, "int16", "short"},
    {dtype_kind::signed_integer, 4, "int32", "int"},
    {dtype_kind::signed_integer, 8, "int64", "long"},
    {dtype_kind::floating, 2, "half", "ushort"},
    {dtype_kind::floating, 2, "bfloat16", "ushort"},
    {dtype_kind::floating, 4, "float", "float"},
    {dtype_kind::floating, 8, "double", "double"},
    {dtype_kind::boolean, 1, "bool", "uchar"},
}};

constexpr const dtype_facts& facts(dtype type) {
  return dtype_table[static_cast<std::size_t>(type)];
}
constexpr std::int64_t size_of(dtype type) { return static_cast<std::int64_t>(facts(type).size); }
constexpr bool is_floating(dtype type) { return facts(type).is == dtype_kind::floating; }

/// The unsigned integer of `size` bytes, as which any element can be moved untouched.
constexpr dtype bits_of_size(std::size_t size) {
  return static_cast<dtype>(std::countr_zero(size));
}

template <element T>
inline constexpr dtype dtype_for = [] {
  if constexpr (std::same_as<T, bool>) return dtype::b8;
  if constexpr (std::same_as<T, half>) return dtype::f16;
  if constexpr (std::same_as<T, bfloat16>) return dtype::bf16;
  if constexpr (std::floating_point<T>) return sizeof(T) == 4 ? dtype::f32 : dtype::f64;
  return static_cast<dtype>(std::countr_zero(sizeof(T)) + (std::is_unsigned_v<T> ? 0 : 4));
}();

template <class T>
using bits_t = std::conditional_t<sizeof(T) <= 2,
                                  std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

template <class T>
constexpr bits_t<T> to_bits(T x) {
  return std::bit_cast<bits_t<T>>(x);
}

/// x, or the one NaN that operators yield.
template <class T>
constexpr T canonical(T x) {
  if constexpr (narrow_float<T>) {
    return (x.bits & 0x7fff) > T::infinity_bits ? T::from_bits(T::nan_bits) : x;
  } else if constexpr (std::floating_point<T>) {
    constexpr auto nan = static_cast<bits_t<T>>(sizeof(T) == 4 ? 0x7fc00000 : 0x7ff8ULL << 48);
    return std::bit_cast<T>(x != x ? nan : to_bits(x));
  } else {
    return x;
  }
}

}  // namespace detail

/// The OpenCL C type that holds a T: `ushort` for the 16-bit floats, `uchar` for bool.
template <element T>
inline constexpr std::string_view opencl_type = detail::facts(detail::dtype_for<T>).opencl;

}  // namespace samebits
