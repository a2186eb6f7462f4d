// Made from kernels/elementary/double_functions.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view double_functions = R"cl(// The functions of double, in double-doubles and without branches. Each returns the correctly
// rounded result, or sb_double_unsettled().
//
// Each series has two lengths. The short one is good to about 2^-68, and settles all but one input
// in some ten thousands. The `fine` one is good to about 2^-94. NAME_series_error(fine) bounds the
// relative error of a series, roundings included, for an argument whose low part is at most 4 u.
// The result is normal.

// Bounds the relative errors of all other steps of a function. They are at most twenty of 2^-99 and
// one of 2^-94, and no sum magnifies one more than 4 times.
#define sb_dd_slack 0x1p-91

typedef struct {
  sb_dd r;
  double k;
} sb_dd_reduced;

// t = k ln 2 + r, with |r| < 0.3467, for |t| < 760. The first difference is exact, so the error of
// r is below 2^-94, and there is none if k = 0.
static inline sb_dd_reduced sb_dd_reduce(sb_dd t) {
  const double k = sb_double_whole(t.high, sb_double_log2_e);
  const sb_dd_reduced reduced = {
      sb_dd_sum(fma(-k, sb_double_ln2_high, t.high), fma(-k, sb_double_ln2_low, t.low)), k};
  return reduced;
}

// e^r = 1 + r E(r). The second term is at most 0.42 of the sum, and its error counts as much.
static inline sb_dd sb_dd_exp_of(sb_dd r, bool fine) {
  return sb_dd_step(sb_dd_expm1_series(r, fine), r, 1.0, 0.0);
}

static inline double sb_dd_exp_error(bool fine) {
  return 0.42 * sb_dd_expm1_series_error(fine) + sb_dd_slack;
}

static inline double sb_dd_exp(double x, bool fine) {
  const double bounded = sb_double_at_most(sb_double_at_least(x, -750.0), 710.0);
  const sb_dd_reduced t = sb_dd_reduce(sb_dd_of(bounded, 0.0));
  const sb_dd y = sb_dd_exp_of(t.r, fine);
  return sb_double_unless_nan(x, sb_dd_round_scaled(y, t.k, sb_dd_exp_error(fine)));
}

// (e^t - 1) / 2^k = r E(r) + (1 - 2^-k). The first term is at most 1.42 times the sum, at k = 1.
static inline sb_dd sb_dd_scaled_expm1(sb_dd_reduced t, bool fine) {
  const sb_dd offset = sb_dd_sum(1.0, -sb_double_inverse_exp2(t.k));
  return sb_dd_add(sb_dd_mul(t.r, sb_dd_expm1_series(t.r, fine)), offset);
}

static inline double sb_dd_scaled_expm1_error(bool fine) {
  return 1.42 * sb_dd_expm1_series_error(fine) + sb_dd_slack;
}

static inline double sb_dd_expm1(double x, bool fine) {
  const double bounded = sb_double_at_most(sb_double_at_least(x, -40.0), 710.0);
  const sb_dd_reduced t = sb_dd_reduce(sb_dd_of(bounded, 0.0));
  const double y = sb_dd_round(sb_dd_scaled_expm1(t, fine), sb_dd_scaled_expm1_error(fine));
  return sb_double_unless_nan(x, sb_double_if(fabs(x) < 0x1p-54, x, sb_double_scaled(y, t.k)));
}

// tanh |x| = m / (m + 2), with m = e^(2 |x|) - 1. The quotient shrinks m's error.
static inline double sb_dd_tanh(double x, bool fine) {
  const sb_dd_reduced t = sb_dd_reduce(sb_dd_of(2.0 * sb_double_at_most(fabs(x), 20.0), 0.0));
  const sb_dd m = sb_dd_scaled_expm1(t, fine);
  const sb_dd ratio = sb_dd_div(m, sb_dd_add(m, sb_dd_of(sb_double_exp2(1.0 - t.k), 0.0)));
  const double y = sb_dd_round(ratio, sb_dd_scaled_expm1_error(fine));
  const double signed_y = sb_double_signed(y, as_ulong(x));
  return sb_double_unless_nan(x, sb_double_if(fabs(x) < 0x1p-27, x, signed_y));
}

// x = 2^e m, with m in [sqrt(1/2), sqrt(2)).
static inline sb_double_parts sb_double_split_around_one(double x) {
  return sb_double_split(x, 0x1.6a09e667f3bcdp-1);
}

// log(2^e (1 + f)) = e ln 2 + 2 atanh(s), with s = f / (2 + f) and |s| < 0.1716. The second term is
// at most the sum, and the first at most twice it.
static inline sb_dd sb_dd_logarithm(sb_dd f, double e, bool fine) {
  const sb_dd divisor = sb_dd_ordered_sum(2.0, f.high);
  const sb_dd s = sb_dd_div(f, sb_dd_of(divisor.high, divisor.low + f.low));
  const sb_dd fraction = sb_dd_mul(s, sb_dd_log_series(sb_dd_mul(s, s), fine));
  const sb_dd whole = sb_dd_product(e, sb_double_ln2_high);
  const sb_dd sum = sb_dd_ordered_sum(whole.high, fraction.high);
  return sb_dd_of(sum.high, sum.low + (fma(e, sb_double_ln2_low, whole.low) + fraction.low));
}

static inline double sb_dd_logarithm_error(bool fine) {
  return sb_dd_log_series_error(fine) + sb_dd_slack;
}

// y if x is positive and finite; otherwise the logarithm of x.
static inline double sb_double_log_or(double x, double y) {
  const double outside = sb_double_if(x == 0.0, -sb_double_infinity(), sb_double_nan());
  return sb_double_if(x > 0.0, sb_double_if(x < sb_double_infinity(), y, x), outside);
}

static inline double sb_dd_log(double x, bool fine) {
  const sb_double_parts m = sb_double_split_around_one(x);
  const sb_dd y = sb_dd_logarithm(sb_dd_of(m.significand - 1.0, 0.0), m.exponent, fine);
  return sb_double_log_or(x, sb_dd_round(y, sb_dd_logarithm_error(fine)));
}

static inline double sb_dd_log1p(double x, bool fine) {
  const sb_dd sum = sb_dd_ordered_sum(sb_double_at_least(x, 1.0), sb_double_at_most(x, 1.0));
  const sb_double_parts m = sb_double_split_around_one(sum.high);
  const double lost = sum.low * sb_double_inverse_exp2(m.exponent);
  const sb_dd f = sb_dd_sum(m.significand - 1.0, lost);
  const double y = sb_dd_round(sb_dd_logarithm(f, m.exponent, fine), sb_dd_logarithm_error(fine));
  return sb_double_if(fabs(x) < 0x1p-54, x, sb_double_log_or(1.0 + x, y));
}

// pow(x, y) from its magnitude: the sign, and the cases that C makes NaN.
static inline double sb_double_signed_pow(double x, double y, double magnitude) {
  const bool integer = sb_double_is_integer(y);
  const bool no_real_root = (x < 0.0) & (x > -sb_double_infinity()) & !integer;
  const bool from_nan = ((x != x) & (y != 0.0)) | ((y != y) & (x != 1.0));
  const ulong sign = as_ulong(x) & sb_double_parity(y) & ((ulong)0 - (ulong)integer);
  return sb_double_if(no_real_root | from_nan, sb_double_nan(), sb_double_signed(magnitude, sign));
}

// |x|^y = e^t, with t = y log |x|. Error: exp's, and |t| times that of t. Where a rough t is 0 *
// infinity or NaN, t = 0 gives the 1 that C asks for. A square is one product, because those of
// integers are often ties.
static inline double sb_dd_pow(double x, double y, bool fine) {
  const sb_double_parts m = sb_double_split_around_one(fabs(x));
  const sb_dd log_x =
      sb_dd_normal(sb_dd_logarithm(sb_dd_of(m.significand - 1.0, 0.0), m.exponent, fine));
  const double rough = y * sb_double_log_or(fabs(x), log_x.high);
  const sb_dd t = sb_dd_mul(log_x, sb_dd_of(sb_double_if(fabs(rough) < 750.0, y, 0.0), 0.0));
  const sb_dd_reduced reduced = sb_dd_reduce(t);
  const double error = fma(fabs(t.high), sb_dd_logarithm_error(fine), sb_dd_exp_error(fine));
  const double power = sb_dd_round_scaled(sb_dd_exp_of(reduced.r, fine), reduced.k, error);
  const double limit = sb_double_if(rough > 0.0, sb_double_infinity(), 0.0);
  const double magnitude = sb_double_if(fabs(rough) >= 750.0, limit, power);
  return sb_double_signed_pow(x, y, sb_double_if(y == 2.0, x * x, magnitude));
}

// sin r, with its sign flipped by the top bit of `sign`. r is normal and at most 1.58, and `margin`
// bounds its absolute error.
static inline double sb_dd_sine_of(sb_dd r, ulong sign, double margin, bool fine) {
  const sb_dd y = sb_dd_mul(r, sb_dd_sin_series(sb_dd_mul(r, r), fine));
  const double error = sb_dd_sin_series_error(fine) + sb_dd_slack;
  const double rounded = sb_dd_round_within(y, fma(fabs(y.high), error, margin));
  return sb_double_if(rounded == rounded, as_double(as_ulong(rounded) ^ sign), rounded);
}

// sin(a - j pi / 2) for a in [0, 2^43), with pi / 2 in three parts. The first difference is exact
// unless a < 1 and j = 1, and `lost` is then its error. The roundings of the rest are below
// 2^-157 j, beside 2^-103 of r. Greater arguments are not settled.
static inline double sb_dd_sine(double a, double j, ulong sign) {
  const double head = fma(-j, sb_double_half_pi_high, a);
  const double lost = a - fma(j, sb_double_half_pi_high, head);
  const sb_dd middle = sb_dd_product(-j, sb_double_half_pi_middle);
  const sb_dd sum = sb_dd_sum(head, middle.high);
  const sb_dd r =
      sb_dd_sum(sum.high, sum.low + (fma(-j, sb_double_half_pi_low, middle.low) + lost));
  const double y = sb_dd_sine_of(r, sign, j * 0x1p-155, false);
  const double beyond =
      sb_double_if(a < sb_double_infinity(), sb_double_unsettled(), sb_double_nan());
  return sb_double_if(a < 0x1p43, y, beyond);
}

// sin a = (-1)^k sin(a - k pi). The short series alone goes with this reduction.
static inline double sb_dd_sin(double x) {
  const double k = sb_double_whole(fabs(x), sb_double_inverse_pi);
  const ulong sign = (as_ulong(k + 0x1p52) ^ as_ulong(x) >> 63) << 63;
  return sb_double_if(fabs(x) < 0x1p-27, x, sb_dd_sine(fabs(x), k + k, sign));
}

// cos a = -(-1)^k sin(a - (k + 1/2) pi).
static inline double sb_dd_cos(double x) {
  const double k = sb_double_whole(fma(fabs(x), sb_double_inverse_pi, -0.5), 1.0);
  return sb_dd_sine(fabs(x), k + k + 1.0, ~as_ulong(k + 0x1p52) << 63);
}

// erfc a = e^(-a^2) q G(q - 9/16), with q = 4 / (a + 4), for a in [0, 27.3]. It is r * 2^k.
static inline sb_dd_reduced sb_dd_tail(double a, bool fine) {
  const sb_dd_reduced t = sb_dd_reduce(sb_dd_product(-a, a));
  const sb_dd q = sb_dd_div(sb_dd_of(4.0, 0.0), sb_dd_sum(a, 4.0));
  const sb_dd centred = sb_dd_add(q, sb_dd_of(-0.5625, 0.0));
  const sb_dd g = sb_dd_mul(q, sb_dd_erfc_series(sb_dd_sum(centred.high, centred.low), fine));
  const sb_dd_reduced tail = {sb_dd_mul(sb_dd_exp_of(t.r, fine), g), t.k};
  return tail;
}

static inline double sb_dd_tail_error(bool fine) {
  return sb_dd_exp_error(fine) + sb_dd_erfc_series_error(fine);
}

// erfc -a = 2 - erfc a, whose second term is at most the difference.
static inline double sb_dd_erfc(double x, bool fine) {
  const bool negative = x < 0.0;
  const double a = sb_double_at_most(fabs(x), sb_double_if(negative, 6.0, 27.3));
  const sb_dd_reduced tail = sb_dd_tail(a, fine);
  const double power = sb_double_exp2(sb_double_at_least(tail.k, -100.0));
  const sb_dd rest = sb_dd_add(sb_dd_of(2.0, 0.0), sb_dd_mul(tail.r, sb_dd_of(-power, 0.0)));
  const double y = sb_dd_round_scaled(sb_dd_if(negative, rest, tail.r),
                                      sb_double_if(negative, 0.0, tail.k), sb_dd_tail_error(fine));
  return sb_double_unless_nan(x, y);
}

// erf a = a P(a^2) below 1/2, with a tiny a scaled up so that the product keeps its precision. From
// there on it is 1 - erfc a, whose second term is less than the difference.
static inline double sb_dd_erf(double x, bool fine) {
  const double a = sb_double_at_most(fabs(x), 6.0);
  const double root = sb_double_if((a > 0x1p-60) & (a < 0.5), a, 0.0);
  const bool tiny = a < 0x1p-500;
  const sb_dd near_zero = sb_dd_mul(sb_dd_erf_series(sb_dd_product(root, root), fine),
                                    sb_dd_of(a * sb_double_if(tiny, 0x1p400, 1.0), 0.0));
  const sb_dd_reduced tail = sb_dd_tail(sb_double_at_least(a, 0.5), fine);
  const sb_dd rest =
      sb_dd_add(sb_dd_of(1.0, 0.0), sb_dd_mul(tail.r, sb_dd_of(-sb_double_exp2(tail.k), 0.0)));
  const double error = sb_dd_erf_series_error(fine) + sb_dd_tail_error(fine);
  const double y = sb_dd_round_scaled(sb_dd_if(a < 0.5, near_zero, rest),
                                      sb_double_if(tiny, -400.0, 0.0), error);
  return sb_double_unless_nan(x, sb_double_signed(y, as_ulong(x)));
}

// A step of Newton's method toward m^(-1/2).
static inline double sb_double_rsqrt_step(double m, double g) {
  return fma(0.5 * g, fma(-m * g, g, 1.0), g);
}

// x = 4^n m, with m in [1/2, 4). Four steps take a guess at m^(-1/2) from 3.5% to 2^-51. The last
// is in double-doubles, and leaves 2^-100.
static inline double sb_dd_rsqrt(double x) {
  const sb_double_parts parts = sb_double_split(x, 1.0);
  const double n = sb_double_whole(parts.exponent, 0.5);
  const double m = parts.significand * sb_double_exp2(parts.exponent - (n + n));
  const double guess = as_double(((ulong)0x5fe6ec00u << 32) - (as_ulong(m) >> 1));
  const double rough = sb_double_rsqrt_step(m, sb_double_rsqrt_step(m, guess));
  const double g = sb_double_rsqrt_step(m, sb_double_rsqrt_step(m, rough));
  const sb_dd square = sb_dd_product(g, g);
  const double d = fma(-m, square.low, fma(-m, square.high, 1.0));
  const double y = sb_double_scaled(sb_dd_round(sb_dd_of(g, 0.5 * g * d), 0x1p-98), -n);
  const double of_zero = sb_double_signed(sb_double_infinity(), as_ulong(x));
  const double outside = sb_double_if(x == 0.0, of_zero, sb_double_nan());
  return sb_double_if(x > 0.0, sb_double_if(x < sb_double_infinity(), y, 0.0), outside);
}
)cl";
}  // namespace samebits::kernels
