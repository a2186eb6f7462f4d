#pragma once

#include <bit>
#include <cstdint>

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

}  // namespace in_double

namespace in_fixed {

#include "samebits/generated/wide_fixed.inc"
#include "samebits/generated/wide_fixed_series.inc"
// The functions, over this backing.
#include "samebits/generated/elementary_functions.inc"

}  // namespace in_fixed
}  // namespace cl

/// Whether a quick function gave up on this result. Its bits are then 0xffffffff.
inline bool is_unsettled(float result) { return cl::sb_math_is_unsettled(result); }

// The correctly rounded result or, rarely, the marker. A loop over one of these vectorises.
[[gnu::always_inline]] inline float exp_quick(float x) { return cl::in_double::sb_wide_exp(x); }
[[gnu::always_inline]] inline float expm1_quick(float x) { return cl::in_double::sb_wide_expm1(x); }
[[gnu::always_inline]] inline float log_quick(float x) { return cl::in_double::sb_wide_log(x); }
[[gnu::always_inline]] inline float log1p_quick(float x) { return cl::in_double::sb_wide_log1p(x); }
[[gnu::always_inline]] inline float sin_quick(float x) { return cl::in_double::sb_wide_sin(x); }
[[gnu::always_inline]] inline float cos_quick(float x) { return cl::in_double::sb_wide_cos(x); }
[[gnu::always_inline]] inline float tanh_quick(float x) { return cl::in_double::sb_wide_tanh(x); }
[[gnu::always_inline]] inline float erf_quick(float x) { return cl::in_double::sb_wide_erf(x); }
[[gnu::always_inline]] inline float erfc_quick(float x) { return cl::in_double::sb_wide_erfc(x); }
[[gnu::always_inline]] inline float rsqrt_quick(float x) { return cl::in_double::sb_wide_rsqrt(x); }
[[gnu::always_inline]] inline float pow_quick(float x, float y) {
  return cl::in_double::sb_wide_pow(x, y);
}

// The correctly rounded result, slowly.
[[gnu::noinline]] inline float exp_slow(float x) { return cl::in_fixed::sb_wide_exp(x); }
[[gnu::noinline]] inline float expm1_slow(float x) { return cl::in_fixed::sb_wide_expm1(x); }
[[gnu::noinline]] inline float log_slow(float x) { return cl::in_fixed::sb_wide_log(x); }
[[gnu::noinline]] inline float log1p_slow(float x) { return cl::in_fixed::sb_wide_log1p(x); }
[[gnu::noinline]] inline float sin_slow(float x) { return cl::in_fixed::sb_wide_sin(x); }
[[gnu::noinline]] inline float cos_slow(float x) { return cl::in_fixed::sb_wide_cos(x); }
[[gnu::noinline]] inline float tanh_slow(float x) { return cl::in_fixed::sb_wide_tanh(x); }
[[gnu::noinline]] inline float erf_slow(float x) { return cl::in_fixed::sb_wide_erf(x); }
[[gnu::noinline]] inline float erfc_slow(float x) { return cl::in_fixed::sb_wide_erfc(x); }
[[gnu::noinline]] inline float rsqrt_slow(float x) { return cl::in_fixed::sb_wide_rsqrt(x); }
[[gnu::noinline]] inline float pow_slow(float x, float y) {
  const float exact = cl::sb_math_exact_pow(x, y);
  return is_unsettled(exact) ? cl::in_fixed::sb_wide_pow(x, y) : exact;
}

template <auto Quick, auto Slow, class... Floats>
float settled(Floats... x) {
  const float result = Quick(x...);
  return is_unsettled(result) ? Slow(x...) : result;
}

// The correctly rounded result. A NaN may have any sign and payload.
inline float exp(float x) { return settled<exp_quick, exp_slow>(x); }
inline float expm1(float x) { return settled<expm1_quick, expm1_slow>(x); }
inline float log(float x) { return settled<log_quick, log_slow>(x); }
inline float log1p(float x) { return settled<log1p_quick, log1p_slow>(x); }
inline float sin(float x) { return settled<sin_quick, sin_slow>(x); }
inline float cos(float x) { return settled<cos_quick, cos_slow>(x); }
inline float tanh(float x) { return settled<tanh_quick, tanh_slow>(x); }
inline float erf(float x) { return settled<erf_quick, erf_slow>(x); }
inline float erfc(float x) { return settled<erfc_quick, erfc_slow>(x); }
inline float rsqrt(float x) { return settled<rsqrt_quick, rsqrt_slow>(x); }
inline float pow(float x, float y) { return settled<pow_quick, pow_slow>(x, y); }

}  // namespace samebits::detail::math
