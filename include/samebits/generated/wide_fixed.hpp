// Made from kernels/elementary/wide_fixed.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view wide_fixed = R"cl(// The wide type in fixed point, for the slow path. elementary_functions.cl states what a backing
// promises. Here errors are absolute, and so small that every rounding counts as settled.

// Two's complement with 32 bits before the point and 192 after: limb i weighs 2^(-32 i).
typedef struct {
  uint limb[7];
} sb_wide;

static inline bool sb_wide_is_negative(sb_wide a) { return a.limb[0] >> 31 != 0; }

static inline sb_wide sb_wide_negate_if(bool c, sb_wide a) {
  ulong carry = c;
#pragma unroll
  for (int i = 6; i >= 0; --i) {
    carry += a.limb[i] ^ (0u - (uint)c);
    a.limb[i] = (uint)carry;
    carry >>= 32;
  }
  return a;
}

// Exact, modulo 2^32.
static inline sb_wide sb_wide_of(float x) {
  const int exponent = (int)(as_uint(x) >> 23 & 0xffu);
  const uint fraction = as_uint(x) & 0x7fffffu;
  const ulong significand = exponent == 0 ? fraction << 1 : fraction | 0x800000u;
  sb_wide a;
#pragma unroll
  for (int i = 0; i < 7; ++i) {
    const uint shift = (uint)(exponent - 150 + 32 * (i + 1));
    a.limb[i] = shift < 64 ? (uint)(significand << shift >> 32) : 0u;
  }
  return sb_wide_negate_if(x < 0.0f, a);
}

static inline sb_wide sb_wide_of_angle(sb_math_angle a) {
  const sb_wide result = {
      {0, a.high << 1 | a.middle >> 31, a.middle << 1 | a.low >> 31, a.low << 1, 0, 0, 0}};
  return result;
}

static inline sb_wide sb_wide_load(__constant uint* limbs) {
  const sb_wide a = {{limbs[0], limbs[1], limbs[2], limbs[3], limbs[4], limbs[5], limbs[6]}};
  return a;
}

static inline sb_wide sb_wide_ln2(void) { return sb_wide_load(sb_math_ln2_limbs); }

static inline sb_wide sb_wide_add(sb_wide a, sb_wide b) {
  ulong carry = 0;
#pragma unroll
  for (int i = 6; i >= 0; --i) {
    carry += (ulong)a.limb[i] + b.limb[i];
    a.limb[i] = (uint)carry;
    carry >>= 32;
  }
  return a;
}

// The product of the magnitudes, less its terms of weight 2^-256 and below: within 2^-189.
static inline sb_wide sb_wide_mul(sb_wide a, sb_wide b) {
  const bool negative = sb_wide_is_negative(a) != sb_wide_is_negative(b);
  a = sb_wide_negate_if(sb_wide_is_negative(a), a);
  b = sb_wide_negate_if(sb_wide_is_negative(b), b);
  uint sum[8] = {0, 0, 0, 0, 0, 0, 0, 0};
#pragma unroll
  for (int i = 6; i >= 0; --i) {
    ulong carry = 0;
#pragma unroll
    for (int j = 6; j >= 0; --j) {
      if (i + j > 7) continue;
      carry += (ulong)a.limb[i] * b.limb[j] + sum[i + j];
      sum[i + j] = (uint)carry;
      carry >>= 32;
    }
    if (i > 0) sum[i - 1] = (uint)carry;
  }
  const sb_wide product = {{sum[0], sum[1], sum[2], sum[3], sum[4], sum[5], sum[6]}};
  return sb_wide_negate_if(negative, product);
}

// An integer division gives 27 bits of 1 / b, and three Newton steps all but the last few.
static inline sb_wide sb_wide_div(sb_wide a, sb_wide b) {
  const ulong guess = ((ulong)1 << 60) / (b.limb[0] << 28 | b.limb[1] >> 4);
  sb_wide inverse = {{(uint)(guess >> 32), (uint)guess, 0, 0, 0, 0, 0}};
#pragma unroll 1
  for (int step = 0; step < 3; ++step) {
    sb_wide factor = sb_wide_negate_if(true, sb_wide_mul(b, inverse));
    factor.limb[0] += 2;
    inverse = sb_wide_mul(inverse, factor);
  }
  return sb_wide_mul(a, inverse);
}

// Horner's rule, on coefficients of seven limbs each from the highest power down.
static inline sb_wide sb_wide_polynomial(sb_wide x, __constant uint* coefficients, int count) {
  sb_wide p = sb_wide_load(coefficients);
#pragma unroll 1
  for (int i = 1; i < count; ++i) {
    coefficients += 7;
    p = sb_wide_add(sb_wide_mul(p, x), sb_wide_load(coefficients));
  }
  return p;
}

// Exact ties never come here, so the lowest bit is set to stand for all that follow it.
static inline float sb_wide_round_scaled(sb_wide a, int exponent, float error) {
  (void)error;
  const sb_wide magnitude = sb_wide_negate_if(sb_wide_is_negative(a), a);
  ulong leading = 0;
  int weight = 0;
#pragma unroll
  for (int i = 5; i >= 0; --i) {
    if (magnitude.limb[i] == 0) continue;
    leading = (ulong)magnitude.limb[i] << 32 | magnitude.limb[i + 1] | 1u;
    weight = -32 * (i + 1);
  }
  return sb_math_signed(sb_math_nearest(leading, exponent + weight), a.limb[0]);
}

static inline float sb_wide_round(sb_wide a, float error) {
  return sb_wide_round_scaled(a, 0, error);
}

static inline float sb_wide_estimate(sb_wide a) { return sb_wide_round(a, 0.0f); }

// A power of two brings b to about [1, 2).
static inline sb_wide sb_wide_ratio(sb_wide a, sb_wide b) {
  const int exponent = sb_math_split(sb_wide_estimate(b), 1.0f).exponent;
  const sb_wide scale = sb_wide_of(sb_math_exp2(-exponent));
  return sb_wide_div(sb_wide_mul(a, scale), sb_wide_mul(b, scale));
}

typedef struct {
  sb_wide r;
  int k;
} sb_wide_reduced;

static inline sb_wide_reduced sb_wide_reduce(sb_wide t) {
  const float k = (sb_wide_estimate(t) * sb_math_log2_e + 0x1.8p23f) - 0x1.8p23f;
  const sb_wide r = sb_wide_add(t, sb_wide_mul(sb_wide_of(-k), sb_wide_ln2()));
  const sb_wide_reduced reduced = {r, (int)k};
  return reduced;
}
)cl";
}  // namespace samebits::kernels
