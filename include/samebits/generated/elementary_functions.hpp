// Made from kernels/elementary/elementary_functions.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view elementary_functions = R"cl(// The elementary functions, each written once, without branches, over the type sb_wide.
// Each returns the correctly rounded result, or sb_math_unsettled(). elementary_angles.cl and
// elementary_hyperbolic.cl have more of them.
//
// A backing (wide_*.cl) has its own unit of error, eps, and promises these bounds, which are
// relative unless they say otherwise:
//
//   of(x), negate_if(c, a)     exact
//   of_angle(a)                5 eps, for an angle in [2^-32, 1/2]
//   ln2(), log2_e()            1 eps; and so has quarter_pi()
//   estimate(a)                a as a float, within an ulp
//   add(a, b)                  3 eps of |a| + |b|; 1 eps of the sum if both are floats
//   mul(a, b)                  6 eps; 3 eps if one is a float; exact if both are
//   div(a, b)                  20 eps, for b in [1/2, 16)
//   ratio(a, b)                the same, for b in [2^-30, 2^30] and a quotient below 2^30
//   reduce(t)                  t = k ln 2 + r, with |r| < 0.3467, for |t| < 112; the absolute
//                              error of r is (1 + |k| / 16) eps <= 11 eps, and none if k = 0
//   NAME_series(x)             NAME_series_error eps
//   round(a, n)                the float nearest to all within n eps of a, or the marker; a is
//                              zero or in the range of normal floats
//   round_scaled(a, e, n)      the same for a * 2^e, which may overflow or, if positive, underflow

static inline sb_wide sb_wide_plus(sb_wide a, float b) { return sb_wide_add(a, sb_wide_of(b)); }

static inline sb_wide sb_wide_times(sb_wide a, float b) { return sb_wide_mul(a, sb_wide_of(b)); }

// e^x = 2^k e^r. Error: the series, and 11 eps from r.
static inline float sb_wide_exp(float x) {
  const float bounded = sb_math_at_most(sb_math_at_least(x, -110.0f), 100.0f);
  const sb_wide_reduced t = sb_wide_reduce(sb_wide_of(bounded));
  const float error = sb_wide_exp_series_error + 11.0f;
  return sb_math_if(x != x, x, sb_wide_round_scaled(sb_wide_exp_series(t.r), t.k, error));
}

// 2^x = 2^k e^r, with r = (x - k) ln 2. Error: the series, and 2 eps from r. The only tie is
// 2^-150, which rounds to zero as 2^-151 does.
static inline float sb_wide_exp2(float x) {
  const float bounded = sb_math_at_most(sb_math_if(x > -150.0f, x, -151.0f), 128.0f);
  const float shifted = bounded + 0x1.8p23f;
  const int k = (int)(as_uint(shifted) - as_uint(0x1.8p23f));
  const sb_wide r = sb_wide_times(sb_wide_ln2(), bounded - (shifted - 0x1.8p23f));
  const float error = sb_wide_exp_series_error + 2.0f;
  return sb_math_if(x != x, x, sb_wide_round_scaled(sb_wide_exp_series(r), k, error));
}

// (e^t - 1) / 2^k = (e^r - 1) + (1 - 2^-k), for k >= -26.
// The sum cancels most at k = 1, where its terms are 1.42 and 2.42 times its size. Error:
// 1.42 (series + 6) for the first term, 12 eps for the sum, and 11 eps from r and the second term.
static inline sb_wide sb_wide_scaled_expm1(sb_wide_reduced t) {
  const sb_wide offset = sb_wide_plus(sb_wide_of(1.0f), -sb_math_inverse_exp2(t.k));
  return sb_wide_add(sb_wide_mul(t.r, sb_wide_expm1_series(t.r)), offset);
}

static inline float sb_wide_scaled_expm1_error(void) {
  return 1.42f * sb_wide_expm1_series_error + 32.0f;
}

static inline float sb_wide_expm1(float x) {
  const float bounded = sb_math_at_most(sb_math_at_least(x, -18.0f), 100.0f);
  const sb_wide_reduced t = sb_wide_reduce(sb_wide_of(bounded));
  const float y = sb_wide_round_scaled(sb_wide_scaled_expm1(t), t.k, sb_wide_scaled_expm1_error());
  return sb_math_if(fabs(x) >= 0x1p-25f, y, x);
}

// tanh |x| = m / (m + 2), with m = e^(2 |x|) - 1. Error: m's, and (3 + 20) eps.
static inline float sb_wide_tanh(float x) {
  const sb_wide_reduced t = sb_wide_reduce(sb_wide_of(2.0f * sb_math_at_most(fabs(x), 10.0f)));
  const sb_wide m = sb_wide_scaled_expm1(t);
  const sb_wide ratio = sb_wide_div(m, sb_wide_plus(m, sb_math_exp2(1 - t.k)));
  const float y = sb_wide_round(ratio, sb_wide_scaled_expm1_error() + 23.0f);
  return sb_math_if(fabs(x) >= 0x1p-12f, sb_math_signed(y, as_uint(x)), x);
}

// x = 2^e m, with m in [sqrt(1/2), sqrt(2)).
static inline sb_math_parts sb_math_split_around_one(float x) {
  return sb_math_split(x, 0x1.6a09e6p-1f);
}

// log(2^e (1 + f)) = e ln 2 + 2 atanh(s), with s = f / (2 + f) and |s| < 0.1716.
// The second term has the error of the series, and (1 + 4 + 20 + 6 + 1) eps from f, 2 + f, s, the
// product and s^2; the first has 4 eps. They cancel at most to 1 and 2 times the sum: 9 eps more.
static inline sb_wide sb_wide_logarithm(sb_wide f, int e) {
  const sb_wide s = sb_wide_div(f, sb_wide_plus(f, 2.0f));
  const sb_wide fraction = sb_wide_mul(s, sb_wide_log_series(sb_wide_mul(s, s)));
  return sb_wide_add(sb_wide_times(sb_wide_ln2(), (float)e), fraction);
}

static inline float sb_wide_logarithm_error(void) { return sb_wide_log_series_error + 49.0f; }

// y if x is positive and finite; otherwise the logarithm of x.
static inline float sb_math_log_or(float x, float y) {
  const float outside = sb_math_if(x == 0.0f, -sb_math_infinity(), sb_math_nan());
  return sb_math_if(x > 0.0f, sb_math_if(x < sb_math_infinity(), y, x), outside);
}

static inline float sb_wide_log(float x) {
  const sb_math_parts m = sb_math_split_around_one(x);
  const sb_wide y = sb_wide_logarithm(sb_wide_of(m.significand - 1.0f), m.exponent);
  return sb_math_log_or(x, sb_wide_round(y, sb_wide_logarithm_error()));
}

// Error: the logarithm's, and (1 + 6) eps from the factor and the product.
static inline float sb_wide_log2(float x) {
  const sb_math_parts m = sb_math_split_around_one(x);
  const sb_wide natural = sb_wide_logarithm(sb_wide_of(m.significand - 1.0f), m.exponent);
  const sb_wide y = sb_wide_mul(natural, sb_wide_log2_e());
  return sb_math_log_or(x, sb_wide_round(y, sb_wide_logarithm_error() + 7.0f));
}

// 1 + x = sum + lost, exactly.
static inline float sb_wide_log1p(float x) {
  const float bounded = sb_math_at_most(sb_math_at_least(x, -0x1.fffffep-1f), 0x1.fffffep127f);
  const float sum = 1.0f + bounded;
  const float lost = sb_math_at_most(bounded, 1.0f) - (sum - sb_math_at_least(bounded, 1.0f));
  const sb_math_parts m = sb_math_split_around_one(sum);
  const float scale = sb_math_inverse_exp2(m.exponent);
  const sb_wide f = sb_wide_plus(sb_wide_of(m.significand - 1.0f), lost * scale);
  const float y = sb_wide_round(sb_wide_logarithm(f, m.exponent), sb_wide_logarithm_error());
  return sb_math_if(fabs(x) < 0x1p-25f, x, sb_math_log_or(1.0f + x, y));
}

// pow(x, y) from its magnitude: the sign, and the cases that C makes NaN.
static inline float sb_math_signed_pow(float x, float y, float magnitude) {
  const bool integer = sb_math_is_integer(y);
  const bool no_real_root = (x < 0.0f) & (x > -sb_math_infinity()) & !integer;
  const bool from_nan = ((x != x) & (y != 0.0f)) | ((y != y) & (x != 1.0f));
  const uint sign = as_uint(x) & sb_math_parity(y) & (0u - (uint)integer);
  return sb_math_if(no_real_root | from_nan, sb_math_nan(), sb_math_signed(magnitude, sign));
}

// |x|^y = e^t, with t = y log |x|. Error: exp's, and |t| times that of t, which is log's + 3 eps.
// Where a rough t is 0 * infinity or NaN, t = 0 gives the 1 that C asks for. A square is one
// product, because those of 16-bit integers are often ties.
static inline float sb_wide_pow(float x, float y) {
  const sb_math_parts m = sb_math_split_around_one(sb_math_magnitude(x));
  const sb_wide log_x = sb_wide_logarithm(sb_wide_of(m.significand - 1.0f), m.exponent);
  const float rough = y * sb_math_log_or(sb_math_magnitude(x), sb_wide_estimate(log_x));
  const bool in_range = fabs(rough) < 110.0f;
  const sb_wide_reduced t = sb_wide_reduce(sb_wide_times(log_x, sb_math_if(in_range, y, 0.0f)));
  const float error = sb_wide_exp_series_error + 11.0f +
                      sb_math_if(in_range, fabs(rough), 0.0f) * (sb_wide_logarithm_error() + 3.0f);
  const float power = sb_wide_round_scaled(sb_wide_exp_series(t.r), t.k, error);
  const float limit = sb_math_if(rough > 0.0f, sb_math_infinity(), 0.0f);
  const float magnitude = sb_math_if(fabs(rough) >= 110.0f, limit, power);
  return sb_math_signed_pow(x, y, sb_math_if(y == 2.0f, x * x, magnitude));
}

// sin(pi a), with its sign flipped by the top bit of `sign`. The angle folds to f in [0, 1/2], and
// no float brings f below 2^-32. Error: the series, and (5 + 3 + 6) eps from f, f^2 and the
// product.
static inline float sb_wide_sine(sb_math_angle a, uint sign) {
  const uint mirror = 0u - (a.high >> 30 & 1u);
  const sb_math_angle folded = {(a.high ^ mirror) & 0x3fffffffu, a.middle ^ mirror, a.low ^ mirror};
  const sb_wide f = sb_wide_of_angle(folded);
  const sb_wide y = sb_wide_mul(f, sb_wide_sin_series(sb_wide_mul(f, f)));
  return sb_math_signed(sb_wide_round(y, sb_wide_sin_series_error + 14.0f), a.high ^ sign);
}

static inline float sb_wide_sin(float x) {
  const float y = sb_wide_sine(sb_math_half_turns(x), as_uint(x));
  const float finite = sb_math_if(fabs(x) < 0x1p-12f, x, y);
  return sb_math_if(fabs(x) < sb_math_infinity(), finite, sb_math_nan());
}

// cos x = sin(|x| + pi / 2).
static inline float sb_wide_cos(float x) {
  sb_math_angle a = sb_math_half_turns(x);
  a.high += 1u << 30;
  const float finite = sb_math_if(fabs(x) < 0x1p-12f, 1.0f, sb_wide_sine(a, 0u));
  return sb_math_if(fabs(x) < sb_math_infinity(), finite, sb_math_nan());
}

// erf a = a P(a^2 / 8 - 1), with a tiny a scaled up so that the product keeps its precision.
// Error: the series, and (8 + 3) eps from its argument and the product.
static inline float sb_wide_erf(float x) {
  const float a = sb_math_at_most(fabs(x), 3.9375f);
  const sb_wide v = sb_wide_plus(sb_wide_times(sb_wide_of(a), 0.125f * a), -1.0f);
  const int exponent = -(int)sb_math_bits_if(a < 0x1p-64f, 64u, 0u);
  const sb_wide scaled = sb_wide_times(sb_wide_erf_series(v), a * sb_math_exp2(-exponent));
  const float y = sb_wide_round_scaled(scaled, exponent, sb_wide_erf_series_error + 11.0f);
  return sb_math_if(x != x, x, sb_math_signed(y, as_uint(x)));
}

// erfc a = e^(-a^2) q G(q - 1/2), with q = 3 / (a + 3), and erfc -a = 2 - erfc a.
// Error: both series; 3.4 * 21 eps from q and 11 eps from G's argument, both worst at a = 0;
// 11 eps from r; 12 eps for the products; 9 eps for the sum.
static inline float sb_wide_erfc(float x) {
  const bool negative = x < 0.0f;
  const float a = sb_math_at_most(fabs(x), sb_math_if(negative, 4.0f, 10.125f));
  const sb_wide wide_a = sb_wide_of(a);
  const sb_wide_reduced t = sb_wide_reduce(sb_wide_mul(wide_a, sb_wide_negate_if(true, wide_a)));
  const sb_wide q = sb_wide_div(sb_wide_of(3.0f), sb_wide_plus(wide_a, 3.0f));
  const sb_wide g = sb_wide_mul(q, sb_wide_erfc_series(sb_wide_plus(q, -0.5f)));
  const sb_wide tail = sb_wide_negate_if(negative, sb_wide_mul(sb_wide_exp_series(t.r), g));
  const sb_wide y = sb_wide_plus(tail, sb_math_if(negative, sb_math_exp2(1 - t.k), 0.0f));
  const float error = sb_wide_exp_series_error + sb_wide_erfc_series_error + 115.0f;
  return sb_math_if(x != x, x, sb_wide_round_scaled(y, t.k, error));
}

// With x = 4^n m and a guess g at m^(-1/2), the result is 2^-n g (1 + d)^(-1/2), where
// d = m g^2 - 1. Error: the series, and (5 + 3) eps from d and the product.
static inline float sb_wide_rsqrt(float x) {
  const sb_math_parts parts = sb_math_split(x, 1.0f);
  const float m = parts.significand * sb_math_exp2(parts.exponent & 1);
  const float g = sb_math_rough_rsqrt(m);
  const sb_wide d = sb_wide_plus(sb_wide_times(sb_wide_times(sb_wide_of(g), g), m), -1.0f);
  const sb_wide root = sb_wide_times(sb_wide_rsqrt_series(d), g);
  const float rounded = sb_wide_round(root, sb_wide_rsqrt_series_error + 8.0f);
  const float scaled = rounded * sb_math_exp2(-(parts.exponent >> 1));
  const float y = sb_math_if(sb_math_is_unsettled(rounded), rounded, scaled);
  const float outside =
      sb_math_if(x == 0.0f, sb_math_signed(sb_math_infinity(), as_uint(x)), sb_math_nan());
  return sb_math_if(x > 0.0f, sb_math_if(x < sb_math_infinity(), y, 0.0f), outside);
}

// sqrt a = a g (1 + d)^(-1/2), for a = 0 or a in [2^-54, 16], with g and d as above. Error: the
// series, half of a's, half of (3 + 3 + 6) eps from a g and d, and 6 eps for the product.
static inline sb_wide sb_wide_sqrt(sb_wide a) {
  const float g = sb_math_rough_rsqrt(sb_wide_estimate(a));
  const sb_wide rough = sb_wide_times(a, g);
  return sb_wide_mul(rough, sb_wide_rsqrt_series(sb_wide_plus(sb_wide_times(rough, g), -1.0f)));
}

static inline float sb_wide_sqrt_error(void) { return sb_wide_rsqrt_series_error + 12.0f; }
)cl";
}  // namespace samebits::kernels
