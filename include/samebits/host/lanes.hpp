#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "samebits/core/dtype.hpp"
#include "samebits/support/vector_units.hpp"

// Vectors of 32-bit lanes, and the instructions on them that the compilers' vector syntax lacks.
// Both namespaces have the same names. A loop that uses them is written once, in an .inc file, and
// included in each namespace with SAMEBITS_LANES set to that unit's attributes. A template cannot
// do that, since attributes cannot depend on its arguments.

namespace samebits::detail {

/// As `__builtin_prefetch` numbers them.
enum class cache_level : std::uint8_t { second = 2, first = 3 };

/// A processor's own prefetcher does not follow many short lines of memory at once. The address may
/// lie outside any object.
template <cache_level Into = cache_level::second>
[[gnu::always_inline]] inline void prefetch(const void* base, std::int64_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(bytes);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(Into));
}

namespace narrow_lanes {

#if defined(__x86_64__)

inline constexpr std::size_t lanes = 8;
using floats = vector_of<float, lanes>::type;
using ints = vector_of<std::int32_t, lanes>::type;
using words = vector_of<std::uint32_t, lanes>::type;

SAMEBITS_NARROW_FLOAT_VECTORS
inline floats fma(floats a, floats b, floats c) {
#if __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddps256(a, b, c);
#endif
}

/// These two give `b` if either is NaN, or if both are zeros.
SAMEBITS_NARROW_FLOAT_VECTORS
inline floats lesser(floats a, floats b) { return __builtin_ia32_minps256(a, b); }
SAMEBITS_NARROW_FLOAT_VECTORS
inline floats greater(floats a, floats b) { return __builtin_ia32_maxps256(a, b); }

/// These two touch only the first `count` floats, or a whole vector if there are more.
SAMEBITS_NARROW_FLOAT_VECTORS
inline floats load_first(const float* from, std::int64_t count) {
  const auto taken = static_cast<int>(std::min<std::int64_t>(count, lanes));
  return __builtin_ia32_maskloadps256(reinterpret_cast<const floats*>(from),
                                      ints{0, 1, 2, 3, 4, 5, 6, 7} < taken);
}

SAMEBITS_NARROW_FLOAT_VECTORS
inline void store_first(float* to, floats x, std::int64_t count) {
  // AMD's processors are slow at masked stores.
  if (count >= std::int64_t{lanes}) return void(std::memcpy(to, &x, sizeof x));
  __builtin_ia32_maskstoreps256(reinterpret_cast<floats*>(to),
                                ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int>(count), x);
}

/// The entries of a table of `lanes` that the low bits of `k` name.
SAMEBITS_NARROW_FLOAT_VECTORS
inline floats entries(floats table, words k) {
  return __builtin_ia32_permvarsf256(table, reinterpret_cast<ints>(k));
}

SAMEBITS_NARROW_FLOAT_VECTORS
inline bool are_equal(floats a, floats b) {
  return __builtin_ia32_movmskps256(reinterpret_cast<floats>(a == b)) == 0xff;
}

template <bool IsSigned>
SAMEBITS_NARROW_FLOAT_VECTORS ints load_bytes(const std::byte* from) {
  const auto& bytes = *reinterpret_cast<const std::byte(*)[lanes]>(from);
  ints x;
  if constexpr (IsSigned) __asm__("vpmovsxbd {%1, %0|%0, %1}" : "=x"(x) : "m"(bytes));
  if constexpr (!IsSigned) __asm__("vpmovzxbd {%1, %0|%0, %1}" : "=x"(x) : "m"(bytes));
  return x;
}

SAMEBITS_NARROW_FLOAT_VECTORS
inline words load_shorts(const std::byte* from) {
  words x;
  __asm__("vpmovzxwd {%1, %0|%0, %1}"
          : "=x"(x)
          : "m"(*reinterpret_cast<const std::byte(*)[2 * lanes]>(from)));
  return x;
}

SAMEBITS_NARROW_FLOAT_VECTORS
inline floats from_halves(vector_of<short, lanes>::type halves) {
  floats x;
  __asm__("vcvtph2ps {%1, %0|%0, %1}" : "=x"(x) : "x"(halves));
  return x;
}

SAMEBITS_NARROW_FLOAT_VECTORS
inline floats load_halves(const std::byte* from) {
  floats x;
  __asm__("vcvtph2ps {%1, %0|%0, %1}"
          : "=x"(x)
          : "m"(*reinterpret_cast<const std::byte(*)[2 * lanes]>(from)));
  return x;
}

/// Each lane holds a half, with zeros above it.
SAMEBITS_NARROW_FLOAT_VECTORS
inline floats widened_halves(words x) {
  const auto with_sign = reinterpret_cast<ints>(x);
  const auto twice = __builtin_ia32_packusdw256(with_sign, with_sign);
  return from_halves(__builtin_shufflevector(twice, twice, 0, 1, 2, 3, 8, 9, 10, 11));
}

/// Each lane gets two bytes, as two 16-bit integers.
template <bool IsSigned>
SAMEBITS_NARROW_FLOAT_VECTORS words load_byte_pairs(const std::byte* from) {
  const auto& bytes = *reinterpret_cast<const std::byte(*)[2 * lanes]>(from);
  words x;
  if constexpr (IsSigned) __asm__("vpmovsxbw {%1, %0|%0, %1}" : "=x"(x) : "m"(bytes));
  if constexpr (!IsSigned) __asm__("vpmovzxbw {%1, %0|%0, %1}" : "=x"(x) : "m"(bytes));
  return x;
}

/// The low byte of each lane.
SAMEBITS_NARROW_FLOAT_VECTORS
inline void store_bytes(std::byte* to, ints x) {
  using bytes = vector_of<char, sizeof x>::type;
  constexpr int low_bytes = 0x0c080400;
  const auto halves = reinterpret_cast<ints>(__builtin_ia32_pshufb256(
      reinterpret_cast<bytes>(x), reinterpret_cast<bytes>(ints{} + low_bytes)));
  const ints joined = __builtin_shufflevector(halves, halves, 0, 4, 0, 4, 0, 4, 0, 4);
  std::memcpy(to, &joined, lanes);
}

#else
#include "samebits/host/portable_lanes.inc"
#endif

#define SAMEBITS_LANES SAMEBITS_NARROW_FLOAT_VECTORS
#include "samebits/host/lanes.inc"
#undef SAMEBITS_LANES

}  // namespace narrow_lanes

#if defined(__x86_64__)
namespace wide_lanes {

inline constexpr std::size_t lanes = 16;
using floats = vector_of<float, lanes>::type;
using ints = vector_of<std::int32_t, lanes>::type;
using words = vector_of<std::uint32_t, lanes>::type;

inline constexpr std::uint16_t all_lanes = 0xffff;
inline constexpr int current_rounding = 4;

SAMEBITS_WIDE_VECTORS
inline floats fma(floats a, floats b, floats c) {
  return __builtin_ia32_vfmaddps512_mask(a, b, c, all_lanes, current_rounding);
}

inline std::uint16_t first_lanes(std::int64_t count) {
  return static_cast<std::uint16_t>((1U << std::min<std::int64_t>(count, lanes)) - 1);
}

SAMEBITS_WIDE_VECTORS
inline floats load_first(const float* from, std::int64_t count) {
  return __builtin_ia32_loadups512_mask(from, floats{}, first_lanes(count));
}

SAMEBITS_WIDE_VECTORS
inline void store_first(float* to, floats x, std::int64_t count) {
  __builtin_ia32_storeups512_mask(to, x, first_lanes(count));
}

// For the rest, the two compilers' built-in functions differ, so these are assembly.

SAMEBITS_WIDE_VECTORS
inline floats lesser(floats a, floats b) {
  floats x;
  __asm__("vminps {%2, %1, %0|%0, %1, %2}" : "=v"(x) : "v"(a), "v"(b));
  return x;
}

SAMEBITS_WIDE_VECTORS
inline floats greater(floats a, floats b) {
  floats x;
  __asm__("vmaxps {%2, %1, %0|%0, %1, %2}" : "=v"(x) : "v"(a), "v"(b));
  return x;
}

SAMEBITS_WIDE_VECTORS
inline floats entries(floats table, words k) {
  floats x;
  __asm__("vpermps {%2, %1, %0|%0, %1, %2}" : "=v"(x) : "v"(k), "v"(table));
  return x;
}

/// The same for a table of twice the size.
SAMEBITS_WIDE_VECTORS
inline floats entries(floats low, floats high, words k) {
  __asm__("vpermt2ps {%2, %1, %0|%0, %1, %2}" : "+v"(low) : "v"(k), "v"(high));
  return low;
}

SAMEBITS_WIDE_VECTORS
inline bool are_equal(floats a, floats b) {
  std::uint16_t equal;  // NOLINT(*-init-variables)
  __asm__("vcmpeqps {%2, %1, %0|%0, %1, %2}" : "=k"(equal) : "v"(a), "v"(b));
  return equal == 0xffff;
}

template <bool IsSigned>
SAMEBITS_WIDE_VECTORS ints load_bytes(const std::byte* from) {
  const auto& bytes = *reinterpret_cast<const std::byte(*)[lanes]>(from);
  ints x;
  if constexpr (IsSigned) __asm__("vpmovsxbd {%1, %0|%0, %1}" : "=v"(x) : "m"(bytes));
  if constexpr (!IsSigned) __asm__("vpmovzxbd {%1, %0|%0, %1}" : "=v"(x) : "m"(bytes));
  return x;
}

SAMEBITS_WIDE_VECTORS
inline words load_shorts(const std::byte* from) {
  words x;
  __asm__("vpmovzxwd {%1, %0|%0, %1}"
          : "=v"(x)
          : "m"(*reinterpret_cast<const std::byte(*)[2 * lanes]>(from)));
  return x;
}

SAMEBITS_WIDE_VECTORS
inline floats load_halves(const std::byte* from) {
  floats x;
  __asm__("vcvtph2ps {%1, %0|%0, %1}"
          : "=v"(x)
          : "m"(*reinterpret_cast<const std::byte(*)[2 * lanes]>(from)));
  return x;
}

SAMEBITS_WIDE_VECTORS
inline floats widened_halves(words x) {
  floats y;
  __asm__("vcvtph2ps {%1, %0|%0, %1}"
          : "=v"(y)
          : "v"(__builtin_convertvector(x, vector_of<std::uint16_t, lanes>::type)));
  return y;
}

SAMEBITS_WIDE_VECTORS
inline void store_bytes(std::byte* to, ints x) {
  vector_of<std::uint32_t, lanes / 4>::type bytes;
  __asm__("vpmovdb {%1, %0|%0, %1}" : "=v"(bytes) : "v"(x));
  std::memcpy(to, &bytes, lanes);
}

#define SAMEBITS_LANES SAMEBITS_WIDE_VECTORS
#include "samebits/host/lanes.inc"
#undef SAMEBITS_LANES

}  // namespace wide_lanes
#endif

}  // namespace samebits::detail
