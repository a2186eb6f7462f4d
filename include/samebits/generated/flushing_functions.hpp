// Made from kernels/flushing/flushing_functions.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view flushing_functions = R"cl(// The functions that need more than flushing_bits.cl on a device that flushes subnormals. The other
// elementary functions give a subnormal operand back, or what they give for zero.

static inline float sb_rsqrt_quick(float x) {
  return sb_math_if(sb_is_subnormal(x), sb_math_unsettled(), sb_wide_rsqrt(x));
}

__attribute__((noinline)) float sb_rsqrt(float x) {
  const bool is_subnormal = sb_is_subnormal(x);
  return sb_fixed_rsqrt(is_subnormal ? sb_raised(x) : x) * (is_subnormal ? 0x1p32f : 1.0f);
}

static inline float sb_erf_quick(float x) {
  return sb_math_if(sb_is_subnormal(x), sb_math_unsettled(), sb_wide_erf(x));
}

// So near zero, the series is its first term.
__attribute__((noinline)) float sb_erf(float x) {
  if (!sb_is_subnormal(x)) return sb_fixed_erf(x);
  const sb_fixed slope = sb_fixed_erf_series(sb_fixed_of(-1.0f));
  return sb_fixed_round_scaled(sb_fixed_times(slope, sb_raised(x)), -64, 0.0f);
}

// A square is the hardware's product.
static inline float sb_pow_quick(float x, float y) {
  const bool is_small = sb_is_small(x, y == 2.0f ? 0x1p-63f : FLT_MIN);
  return sb_math_if(is_small, sb_math_unsettled(), sb_wide_pow(x, sb_lifted(y)));
}

__attribute__((noinline)) float sb_pow(float x, float y) {
  if (y == 2.0f) return sb_multiply_float(x, x);
  y = sb_lifted(y);
  float magnitude = sb_math_exact_pow(sb_abs_float(x), y);
  if (sb_math_is_unsettled(magnitude)) magnitude = sb_fixed_pow(sb_abs_float(x), y);
  return sb_math_signed_pow(sb_lifted(x), y, magnitude);
}

__attribute__((noinline)) float sb_plain_pow(float x, float y) {
  const float quick = NATIVE_FMA ? sb_pow_quick(x, y) : sb_math_unsettled();
  return sb_math_is_unsettled(quick) ? sb_pow(x, y) : quick;
}

static inline float sb_atan2_quick(float y, float x) {
  const bool has_subnormal = sb_is_subnormal(y) | sb_is_subnormal(x);
  return sb_math_if(has_subnormal, sb_math_unsettled(), sb_wide_atan2(y, x));
}

// One factor for both changes no angle. Beside 2^64 or more, all subnormals round alike.
__attribute__((noinline)) float sb_atan2(float y, float x) {
  const bool has_room = max(sb_magnitude(y), sb_magnitude(x)) < as_uint(0x1p64f);
  return sb_fixed_atan2(has_room ? sb_raised(y) : sb_lifted(y),
                        has_room ? sb_raised(x) : sb_lifted(x));
}
)cl";
}  // namespace samebits::kernels
