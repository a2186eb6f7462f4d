#pragma once

#include <bit>
#include <cstdint>

#include "samebits/core/elementary_names.hpp"
#include "samebits/graph/op.hpp"

/// The correctly rounded elementary functions on the host, compiled from the devices' own text.
/// They need the default floating-point environment, but do not mind contraction.
namespace samebits::detail::math {

/// As much of OpenCL C as that text uses, and the part of the text that every backing shares.
namespace cl {

using uint = std::uint32_t;
using ulong = std::uint64_t;

inline float as_float(uint x) { return std::bit_cast<float>(x); }
inline uint as_uint(float x) { return std::bit_cast<uint>(x); }
inline double as_double(ulong x) { return std::bit_cast<double>(x); }
inline ulong as_ulong(double x) { return std::bit_cast<ulong>(x); }
inline float fabs(float x) { return as_float(as_uint(x) & 0x7fffffffU); }
inline int clz(uint x) { return std::countl_zero(x); }
inline int clz(ulong x) { return std::countl_zero(x); }

#include "samebits/generated/elementary_constants.inc"
// These use the constants.
#include "samebits/generated/elementary_bits.inc"
#include "samebits/generated/elementary_exact_pow.inc"

namespace in_double {

/// Fused only where that is fast: the error bounds allow for either.
inline double fma(double a, double b, double c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return __builtin_fma(a, b, c);
#else
  return a * b + c;
#endif
}

#include "samebits/generated/wide_double.inc"
#include "samebits/generated/wide_double_series.inc"
// The functions, over this backing.
#include "samebits/generated/elementary_functions.inc"
// Those that build on them.
#include "samebits/generated/elementary_angles.inc"
#include "samebits/generated/elementary_hyperbolic.inc"

}  // namespace in_double

// Clang 14 and 15 miscompile a loop that passes a struct to a call, so they get no calls.
#if defined(__clang__)
#pragma clang attribute push([[gnu::always_inline]], apply_to = function)
#endif
namespace in_fixed {

#include "samebits/generated/wide_fixed.inc"
#include "samebits/generated/wide_fixed_series.inc"
// The functions, over this backing.
#include "samebits/generated/elementary_functions.inc"
// Those that build on them.
#include "samebits/generated/elementary_angles.inc"
#include "samebits/generated/elementary_hyperbolic.inc"

}  // namespace in_fixed
#if defined(__clang__)
#pragma clang attribute pop
#endif

}  // namespace cl

// NAME_quick gives the correctly rounded result or, rarely, the marker, and a loop over it
// vectorises. NAME_slow always gives the result. A NaN may have any sign and payload.
#define SAMEBITS_DEFINE_PATHS(name)                           \
  [[gnu::always_inline]] inline float name##_quick(float x) { \
    return cl::in_double::sb_wide_##name(x);                  \
  }                                                           \
  [[gnu::noinline]] inline float name##_slow(float x) { return cl::in_fixed::sb_wide_##name(x); }
SAMEBITS_UNARY_FUNCTIONS(SAMEBITS_DEFINE_PATHS)
#undef SAMEBITS_DEFINE_PATHS

[[gnu::always_inline]] inline float pow_quick(float x, float y) {
  return cl::in_double::sb_wide_pow(x, y);
}

[[gnu::noinline]] inline float pow_slow(float x, float y) {
  const float exact = cl::sb_math_exact_pow(x, y);
  return is_unsettled(exact) ? cl::in_fixed::sb_wide_pow(x, y) : exact;
}

[[gnu::always_inline]] inline float atan2_quick(float y, float x) {
  return cl::in_double::sb_wide_atan2(y, x);
}

[[gnu::noinline]] inline float atan2_slow(float y, float x) {
  return cl::in_fixed::sb_wide_atan2(y, x);
}

/// The correctly rounded result.
template <auto Quick, auto Slow, class... Floats>
auto settled(Floats... x) {
  const auto result = Quick(x...);
  return is_unsettled(result) ? Slow(x...) : result;
}

}  // namespace samebits::detail::math
