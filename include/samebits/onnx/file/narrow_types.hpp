#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "samebits/core/storage.hpp"

// ONNX's integers of 2 and 4 bits and its floats of 4 and 8, which are no dtypes of ours. A session
// holds their *values*: the integers as bytes, and the floats as bfloat16, which has them all.

namespace samebits::detail::importer {

struct narrow_type {
  enum class kind : std::uint8_t {
    unsigned_integer,
    signed_integer,
    ieee,          ///< The top exponent is for infinities and NaNs.
    no_infinity,   ///< All ones are NaN.
    one_zero,      ///< The pattern of -0 is NaN.
    only_numbers,  ///< There is no NaN.
    power_of_two,  ///< There is no sign and no zero. All ones are NaN.
  };

  std::int64_t number;  ///< In ONNX.
  std::string_view name;
  int bits;
  kind is;
  int fraction_bits = 0;
  int bias = 0;
  float greatest = 0;

  bool is_integer() const { return is <= kind::signed_integer; }

  dtype held_as() const {
    return !is_integer() ? dtype::bf16 : is == kind::signed_integer ? dtype::s8 : dtype::u8;
  }

  float value_of(int code) const {
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    const int sign = 1 << (bits - 1);
    if (is_integer())
      return static_cast<float>(is == kind::signed_integer ? (code ^ sign) - sign : code);
    if (is == kind::power_of_two) return code == 255 ? nan : std::ldexp(1.F, code - bias);
    if (is == kind::one_zero && code == sign) return nan;
    const int exponent = (code & (sign - 1)) >> fraction_bits;
    const int fraction = code & ((1 << fraction_bits) - 1);
    float magnitude =
        std::ldexp(static_cast<float>(exponent > 0 ? fraction + (1 << fraction_bits) : fraction),
                   std::max(exponent, 1) - bias - fraction_bits);
    if (magnitude > greatest)
      magnitude = is == kind::ieee && fraction == 0 ? std::numeric_limits<float>::infinity() : nan;
    return code >= sign ? -magnitude : magnitude;
  }

  /// The values of a tensor whose codes lie side by side, the first in a byte's lowest bits.
  array unpacked(const array& codes, const shape& extents) const {
    array values = allocate_dense(held_as(), extents);
    const auto fill = [&]<class T>(T* out) {
      std::array<T, 256> table{};
      for (int code = 0; code < 1 << bits; ++code)
        table[static_cast<std::size_t>(code)] = static_cast<T>(value_of(code));
      const auto* const bytes = reinterpret_cast<const std::uint8_t*>(codes.data());
      for (std::int64_t i = 0, count = extents.count(); i < count; ++i)
        out[i] = table[(bytes[i * bits / 8] >> (i * bits % 8)) & ((1U << bits) - 1)];
    };
    is_integer() ? fill(reinterpret_cast<std::int8_t*>(values.data()))
                 : fill(reinterpret_cast<bfloat16*>(values.data()));
    return values;
  }
};

/// Null if the type of this number is not narrow.
inline const narrow_type* find_narrow_type(std::int64_t number) {
  using enum narrow_type::kind;
  static constexpr narrow_type all[] = {
      {17, "float8e4m3fn", 8, no_infinity, 3, 7, 448},
      {18, "float8e4m3fnuz", 8, one_zero, 3, 8, 240},
      {19, "float8e5m2", 8, ieee, 2, 15, 57344},
      {20, "float8e5m2fnuz", 8, one_zero, 2, 16, 57344},
      {21, "uint4", 4, unsigned_integer, 0, 0, 15},
      {22, "int4", 4, signed_integer, 0, 0, 7},
      {23, "float4e2m1", 4, only_numbers, 1, 1, 6},
      {24, "float8e8m0", 8, power_of_two, 0, 127},
      {25, "uint2", 2, unsigned_integer, 0, 0, 3},
      {26, "int2", 2, signed_integer, 0, 0, 1},
  };
  const auto* const found = std::find_if(std::begin(all), std::end(all),
                                         [&](const narrow_type& x) { return x.number == number; });
  return found != std::end(all) ? found : nullptr;
}

}  // namespace samebits::detail::importer
