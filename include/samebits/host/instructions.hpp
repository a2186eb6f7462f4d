#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "samebits/core/dtype.hpp"
#include "samebits/graph/op.hpp"
#include "samebits/support/vector_units.hpp"

// Operations that a vector unit has as one instruction, but that compilers do not vectorise without
// flags that a user's build lacks, such as -fno-math-errno. They are written as assembly, because
// including the intrinsics would cost every file more than all of these loops do.

namespace samebits::detail {

enum class instruction : std::uint8_t {
  round,  // The first four are in the order of x86's rounding modes.
  floor,
  ceil,
  trunc,
  sqrt,
  half_to_float,
  float_to_half,
};

#if defined(__x86_64__) || defined(__aarch64__)
inline constexpr bool has_instructions = true;
#else
inline constexpr bool has_instructions = false;
#endif

/// A loop of the operator that `What` computes, in narrow vectors.
template <instruction What, class Out, class In>
SAMEBITS_NARROW_FLOAT_VECTORS void instruction_loop(void* out, const void* const* operands,
                                                    std::size_t count) {
  using real = std::conditional_t<sizeof(In) == 8, double, float>;
  using enum instruction;
  constexpr std::size_t lanes = (may_have_wide_vectors ? 32 : 16) / sizeof(real);
  using reals = typename vector_of<real, lanes>::type;
  using halves = typename vector_of<std::uint16_t, lanes>::type;
  constexpr bool single = sizeof(real) == 4;
  constexpr real nan = canonical(std::numeric_limits<real>::quiet_NaN());

  const auto* const from = static_cast<const In*>(operands[0]);
  for (std::size_t i = 0; i < count; i += lanes) {
    std::conditional_t<What == half_to_float, halves, reals> x;
    std::conditional_t<What == float_to_half, halves, reals> y;
    std::memcpy(&x, from + i, sizeof x);
    if constexpr (What == float_to_half) x = x == x ? x : nan;
#if defined(__x86_64__)
    if constexpr (What == half_to_float) {
      __asm__("vcvtph2ps {%1, %0|%0, %1}" : "=x"(y) : "x"(x));
    } else if constexpr (What == float_to_half) {
      __asm__("vcvtps2ph {$0, %1, %0|%0, %1, 0}" : "=x"(y) : "x"(x));
    } else if constexpr (What == sqrt && single) {
      __asm__("vsqrtps {%1, %0|%0, %1}" : "=x"(y) : "x"(x));
    } else if constexpr (What == sqrt) {
      __asm__("vsqrtpd {%1, %0|%0, %1}" : "=x"(y) : "x"(x));
    } else if constexpr (single) {
      __asm__("vroundps {%2, %1, %0|%0, %1, %2}" : "=x"(y) : "x"(x), "i"(static_cast<int>(What)));
    } else {
      __asm__("vroundpd {%2, %1, %0|%0, %1, %2}" : "=x"(y) : "x"(x), "i"(static_cast<int>(What)));
    }
#elif defined(__aarch64__)
#define SAMEBITS_NEON(which, name)                                                           \
  if constexpr (What == (which) && single) __asm__(name " %0.4s, %1.4s" : "=w"(y) : "w"(x)); \
  if constexpr (What == (which) && !single) __asm__(name " %0.2d, %1.2d" : "=w"(y) : "w"(x));
    SAMEBITS_NEON(round, "frintn")
    SAMEBITS_NEON(floor, "frintm")
    SAMEBITS_NEON(ceil, "frintp")
    SAMEBITS_NEON(trunc, "frintz")
    SAMEBITS_NEON(sqrt, "fsqrt")
#undef SAMEBITS_NEON
    if constexpr (What == half_to_float) __asm__("fcvtl %0.4s, %1.4h" : "=w"(y) : "w"(x));
    if constexpr (What == float_to_half) __asm__("fcvtn %0.4h, %1.4s" : "=w"(y) : "w"(x));
#endif
    if constexpr (What != float_to_half) y = y == y ? y : nan;
    std::memcpy(static_cast<void*>(static_cast<Out*>(out) + i), &y, sizeof y);
  }
}

#if defined(__x86_64__)
// g++ converts between bytes and floats by way of 16-bit integers, in twice these instructions.

template <class Byte>
SAMEBITS_NARROW_VECTORS void bytes_to_floats(void* out, const void* const* operands,
                                             std::size_t count) {
  using eight_bytes = std::byte[8];
  const auto* const from = static_cast<const eight_bytes*>(operands[0]);
  const std::size_t eights = count / 8;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < eights; ++i) {
    vector_of<std::int32_t, 8>::type x;
    if constexpr (std::is_signed_v<Byte>) {
      __asm__("vpmovsxbd {%1, %0|%0, %1}" : "=x"(x) : "m"(from[i]));
    } else {
      __asm__("vpmovzxbd {%1, %0|%0, %1}" : "=x"(x) : "m"(from[i]));
    }
    const auto y = __builtin_convertvector(x, vector_of<float, 8>::type);
    std::memcpy(static_cast<float*>(out) + 8 * i, &y, sizeof y);
  }
}

/// To unsigned bytes: toward zero, or else to nearest. The packing saturates. A NaN, like a float
/// that is too negative for an int, converts to the least int and so becomes 0.
template <bool Truncates>
SAMEBITS_NARROW_VECTORS void floats_to_bytes(void* out, const void* const* operands,
                                             std::size_t count) {
  using floats = vector_of<float, 8>::type;
  using ints = vector_of<std::int32_t, 8>::type;
  const auto* const from = static_cast<const float*>(operands[0]);
  for (std::size_t i = 0; i < count; i += vector_block) {
    ints whole[4];
#pragma GCC unroll 4
    for (std::size_t k = 0; k < 4; ++k) {
      floats x;
      std::memcpy(&x, from + i + 8 * k, sizeof x);
      x = __builtin_ia32_minps256(floats{} + 255, x);  // It passes a NaN on.
      whole[k] = Truncates ? __builtin_ia32_cvttps2dq256(x) : __builtin_ia32_cvtps2dq256(x);
    }
    // Each half of a vector is packed by itself, so the groups of four are put in order afterwards.
    const auto bytes = reinterpret_cast<ints>(
        __builtin_ia32_packuswb256(__builtin_ia32_packssdw256(whole[0], whole[1]),
                                   __builtin_ia32_packssdw256(whole[2], whole[3])));
    const ints in_order = __builtin_shufflevector(bytes, bytes, 0, 4, 1, 5, 2, 6, 3, 7);
    std::memcpy(static_cast<std::byte*>(out) + i, &in_order, sizeof in_order);
  }
}
#endif

}  // namespace samebits::detail
