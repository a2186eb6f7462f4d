// Made from kernels/elementary/wide_pair.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view wide_pair = R"cl(// The wide type as the sum of two floats: eps = 2^-48. elementary_functions.cl states what a
// backing promises. This one needs a true `fma`, and no contraction.

// |low| is at most half an ulp of high.
typedef struct {
  float high, low;
} sb_wide;

// A compiler may drop the addition of -0, but not of +0.
static inline sb_wide sb_wide_of(float x) {
  const sb_wide a = {x, -0.0f};
  return a;
}

// a + b, exact if a is a multiple of b's ulp, as when |a| >= |b| (Dekker's sum).
static inline sb_wide sb_wide_ordered_sum(float a, float b) {
  const float high = a + b;
  const sb_wide sum = {high, (a - high) + b};
  return sum;
}

// Cuts the bits into four pieces that floats hold exactly.
static inline sb_wide sb_wide_of_angle(sb_math_angle a) {
  const float first = (float)(int)(a.high >> 8) * 0x1p-23f;
  const float second = (float)(int)((a.high << 16 | a.middle >> 16) & 0xffffffu) * 0x1p-47f;
  const float third = (float)(int)((a.middle << 8 | a.low >> 24) & 0xffffffu) * 0x1p-71f;
  const float fourth = (float)(int)(a.low & 0xffffffu);
  const sb_wide two = sb_wide_ordered_sum(first, second);
  const sb_wide three = sb_wide_ordered_sum(two.high, third);
  return sb_wide_ordered_sum(three.high, fma(fourth, 0x1p-95f, two.low + three.low));
}

static inline sb_wide sb_wide_ln2(void) {
  const sb_wide ln2 = {sb_math_ln2_high, sb_math_ln2_middle};
  return ln2;
}

static inline float sb_wide_estimate(sb_wide a) { return a.high; }

static inline sb_wide sb_wide_negate_if(bool c, sb_wide a) {
  const sb_wide result = {c ? -a.high : a.high, c ? -a.low : a.low};
  return result;
}

// Knuth's exact sum of the high parts, then two roundings: (1 + 2) eps of |a| + |b|.
static inline sb_wide sb_wide_add(sb_wide a, sb_wide b) {
  const float high = a.high + b.high;
  const float from_b = high - a.high;
  const float lost = (a.high - (high - from_b)) + (b.high - from_b);
  return sb_wide_ordered_sum(high, lost + (a.low + b.low));
}

// Two roundings and the product of the low parts: (2 + 3 + 1) eps.
static inline sb_wide sb_wide_mul(sb_wide a, sb_wide b) {
  const float high = a.high * b.high;
  const float lost = fma(a.high, b.high, -high);
  return sb_wide_ordered_sum(high, fma(a.low, b.high, fma(a.high, b.low, lost)));
}

// A guess at 1 / b good to 5.1% and steps of third and second order give 1.3 * 2^-24. So the
// remainder is below 4.3 * 2^-24 of a; forming it costs 10 eps, and dividing it 10 eps.
static inline sb_wide sb_wide_div(sb_wide a, sb_wide b) {
  const float guess = as_float(0x7ef311c0u - as_uint(b.high));
  const float d = fma(-b.high, guess, 1.0f);
  const float better = fma(guess, fma(d, d, d), guess);
  const float inverse = fma(better, fma(-b.high, better, 1.0f), better);
  const float q = a.high * inverse;
  const float remainder = fma(-q, b.low, fma(-q, b.high, a.high) + a.low);
  const float high = fma(remainder, inverse, q);
  const sb_wide quotient = {high, fma(remainder, inverse, q - high)};
  return quotient;
}

// No step of the division minds a power of two in b.
static inline sb_wide sb_wide_ratio(sb_wide a, sb_wide b) { return sb_wide_div(a, b); }

// p x + (high + low), given a `sum` near it for which `high - sum` is exact.
static inline sb_wide sb_wide_complete(float sum, sb_wide p, sb_wide x, float high, float low) {
  const float lost = fma(p.high, x.high, high - sum);
  const sb_wide next = {sum, fma(p.low, x.high, fma(p.high, x.low, lost) + low)};
  return next;
}

// One step of Horner's rule, leaving the parts free to overlap. The series give a `high` that is a
// multiple of the product's ulp. So is the sum, if it is the larger of the two.
static inline sb_wide sb_wide_step(sb_wide p, sb_wide x, float high, float low) {
  return sb_wide_complete(fma(p.high, x.high, high), p, x, high, low);
}

// Where the sum may be the smaller, rounding the product keeps it such a multiple.
static inline sb_wide sb_wide_cancelling_step(sb_wide p, sb_wide x, float high, float low) {
  return sb_wide_complete(high + p.high * x.high, p, x, high, low);
}

typedef struct {
  sb_wide r;
  int k;
} sb_wide_reduced;

// Adding 1.5 * 2^23 leaves k in the low bits. `head` and `head - high` are exact. The last line's
// sum, and the bits of ln 2 left out, each cost |k| / 32 eps.
static inline sb_wide_reduced sb_wide_reduce(sb_wide t) {
  const float shifted = fma(t.high, sb_math_log2_e, 0x1.8p23f);
  const float k = shifted - 0x1.8p23f;
  const float head = fma(k, -sb_math_ln2_high, t.high);
  const float high = head + fma(k, -sb_math_ln2_middle, t.low);
  const sb_wide_reduced reduced = {{high, fma(k, -sb_math_ln2_middle, (head - high) + t.low)},
                                   (int)(as_uint(shifted) - as_uint(0x1.8p23f))};
  return reduced;
}

static inline float sb_math_agreed(float inner, float outer) {
  return sb_math_if(inner == outer, inner, sb_math_unsettled());
}

// Rounds both ends of the interval, widened by 4 eps for the roundings made here.
static inline float sb_wide_round(sb_wide a, float error) {
  const float margin = (error + 4.0f) * 0x1p-48f;
  const float inner = a.high + fma(a.high, -margin, a.low);
  const float outer = a.high + fma(a.high, margin, a.low);
  return sb_math_agreed(inner, outer);
}

static inline float sb_math_unbiased(float rounded, float bias, float factor, float other_factor) {
  return (rounded - bias) * factor * other_factor;
}

// A subnormal result is rounded on top of the least normal number, which has the same ulp.
static inline float sb_wide_round_scaled(sb_wide a, int exponent, float error) {
  const float least_normal = sb_math_exp2(-126 - (exponent < 0 ? exponent : 0));
  const float bias = sb_math_if(fabs(a.high) < least_normal, least_normal, 0.0f);
  sb_wide biased = sb_wide_ordered_sum(bias, a.high);
  biased.low += a.low;
  const float rounded = sb_wide_round(biased, error);
  const int part = exponent >> 1;
  const float scaled =
      sb_math_unbiased(rounded, bias, sb_math_exp2(part), sb_math_exp2(exponent - part));
  return sb_math_if(sb_math_is_unsettled(rounded), rounded, scaled);
}
)cl";
}  // namespace samebits::kernels
