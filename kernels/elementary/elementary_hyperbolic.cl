// sinh, cosh and the inverse hyperbolic functions. elementary_functions.cl has the rules.

// With w = 2^-k and m = (e^|x| - 1) w, sinh |x| = 2^(k - 1) (m + w m / (m + w)). Nothing cancels,
// and m + w is e^r. Error: m's, and (3 + 20 + 3 + 3) eps for the four steps.
static inline float sb_wide_sinh(float x) {
  const sb_wide_reduced t = sb_wide_reduce(sb_wide_of(sb_math_at_most(fabs(x), 90.0f)));
  const float w = sb_math_inverse_exp2(t.k);
  const sb_wide m = sb_wide_scaled_expm1(t);
  const sb_wide sum = sb_wide_add(m, sb_wide_times(sb_wide_div(m, sb_wide_plus(m, w)), w));
  const float y = sb_wide_round_scaled(sum, t.k - 1, sb_wide_scaled_expm1_error() + 29.0f);
  return sb_math_if(fabs(x) >= 0x1p-12f, sb_math_signed(y, as_uint(x)), x);
}

// cosh x = 2^(k - 1) (e^r + 4^-k / e^r). Error: the series, and (11 + 20 + 3) eps from r, the
// quotient and the sum.
static inline float sb_wide_cosh(float x) {
  const sb_wide_reduced t = sb_wide_reduce(sb_wide_of(sb_math_at_most(fabs(x), 90.0f)));
  const sb_wide rising = sb_wide_exp_series(t.r);
  const sb_wide falling = sb_wide_div(sb_wide_of(sb_math_inverse_exp2(2 * t.k)), rising);
  const float error = sb_wide_exp_series_error + 34.0f;
  return sb_math_if(x != x, x, sb_wide_round_scaled(sb_wide_add(rising, falling), t.k - 1, error));
}

// log(1 + 2^n u), for n >= 0 and u in [0, 2^25], or in [1, 5] if n > 0. Let 1 + 2^n u be
// U = 2^(n + e) (1 + f). If n + e = 0, f is u. Otherwise U > 1.414, and forming f moves the result
// by (11.7 U - 10) / U eps at most, or 14 eps of it. The error of u passes on without growing.
static inline sb_wide sb_wide_log_above_one(sb_wide u, int n) {
  const int e = sb_math_split_around_one(sb_wide_estimate(u) + sb_math_inverse_exp2(n)).exponent;
  const sb_wide offset = sb_wide_plus(sb_wide_of(sb_math_inverse_exp2(n + e)), -1.0f);
  return sb_wide_logarithm(sb_wide_add(sb_wide_times(u, sb_math_exp2(-e)), offset), n + e);
}

static inline float sb_wide_log_above_one_error(void) { return sb_wide_logarithm_error() + 14.0f; }

// asinh a = log(1 + a + a^2 / (1 + sqrt(a^2 + 1))). An a of 2 or more is taken as 2^n m, with m in
// [1, 2), and each 1 within becomes 2^-n. Error: the logarithm's and the root's, and
// (2 + 3 + 20 + 3) eps from the root's argument, the divisor, the quotient and the sum.
static inline float sb_wide_asinh(float x) {
  const sb_math_parts parts = sb_math_split(sb_math_at_least(fabs(x), 1.0f), 1.0f);
  const float m = sb_math_at_most(fabs(x), parts.significand);
  const int n = parts.exponent;
  const sb_wide square = sb_wide_times(sb_wide_of(m), m);
  const sb_wide root = sb_wide_sqrt(sb_wide_plus(square, sb_math_inverse_exp2(2 * n)));
  const sb_wide excess = sb_wide_div(square, sb_wide_plus(root, sb_math_inverse_exp2(n)));
  const float error = sb_wide_log_above_one_error() + sb_wide_sqrt_error() + 28.0f;
  const float y = sb_wide_round(sb_wide_log_above_one(sb_wide_plus(excess, m), n), error);
  const float a = fabs(x);
  return sb_math_if((a >= 0x1p-12f) & (a < sb_math_infinity()), sb_math_signed(y, as_uint(x)), x);
}

// acosh x = log(1 + (x - 1) + sqrt((x - 1) (x + 1))), scaled as in asinh. Error: the logarithm's
// and the root's, and (4 + 3) eps from the root's argument and the sum.
static inline float sb_wide_acosh(float x) {
  const sb_math_parts m = sb_math_split(sb_math_at_least(x, 1.0f), 1.0f);
  const float one = sb_math_inverse_exp2(m.exponent);
  const sb_wide less = sb_wide_plus(sb_wide_of(m.significand), -one);
  const sb_wide more = sb_wide_plus(sb_wide_of(m.significand), one);
  const sb_wide u = sb_wide_add(less, sb_wide_sqrt(sb_wide_mul(less, more)));
  const float error = sb_wide_log_above_one_error() + sb_wide_sqrt_error() + 7.0f;
  const float y = sb_wide_round(sb_wide_log_above_one(u, m.exponent), error);
  return sb_math_if(x >= 1.0f, sb_math_if(x < sb_math_infinity(), y, x), sb_math_nan());
}

// atanh a = log(1 + 2 a / (1 - a)) / 2. Error: the logarithm's, and (1 + 20 + 3) eps from the
// divisor, the quotient and the halving.
static inline float sb_wide_atanh(float x) {
  const float a = sb_math_at_most(fabs(x), 0x1.fffffep-1f);
  const sb_wide u = sb_wide_ratio(sb_wide_of(2.0f * a), sb_wide_plus(sb_wide_of(1.0f), -a));
  const sb_wide halved = sb_wide_times(sb_wide_log_above_one(u, 0), 0.5f);
  const float inside = sb_wide_round(halved, sb_wide_log_above_one_error() + 24.0f);
  const float outside = sb_math_if(fabs(x) == 1.0f, sb_math_infinity(), sb_math_nan());
  const float y = sb_math_if(fabs(x) < 1.0f, inside, outside);
  return sb_math_if(fabs(x) < 0x1p-12f, x, sb_math_signed(y, as_uint(x)));
}
