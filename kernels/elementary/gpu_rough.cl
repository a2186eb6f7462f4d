// On a GPU with double, erfc and lrn's pow are bound by arithmetic. These first tries have about 38
// bits, and leave one result in some thousands to the usual quick path. They take the place of the
// definitions of the same names. The unit of error is that of wide_double.cl.

// e^t = 2^k e^r, for |t| < 112, negated if the top bit of `sign` is set. Error: the series, and
// 128 eps from r.
static inline double sb_rough_exp(double t, uint sign) {
  const double shifted = fma(t, (double)sb_math_log2_e, 0x1.8p52);
  const double r = fma(shifted - 0x1.8p52, -sb_wide_ln2(), t);
  const ulong power = as_ulong(sb_wide_rough_exp_series(r));
  const uint high = (uint)(power >> 32) + ((uint)as_ulong(shifted) << 20) + (sign & 0x80000000u);
  return as_double((ulong)high << 32 | (uint)power);
}

// erfc a = e^(-a^2) q H(q), with q = 1 / (a + 3), and erfc -a = 2 - erfc a. The results are normal
// up to 9.19, and zero from 10.125 on. Error: both series, 128 eps from r, and 32 eps from q and
// the products.
static inline float sb_erfc_quick(float x) {
  const double a = (double)fmin(fabs(x), 9.19f);
  const double q = sb_double_quotient(1.0, a + 3.0);
  const double start = as_double((ulong)(as_uint(x) >> 1 & 0x40000000u) << 32);
  const double sum = fma(sb_rough_exp(a * -a, as_uint(x)) * q, sb_wide_rough_erfc_series(q), start);
  const float error = sb_wide_rough_exp_series_error + sb_wide_rough_erfc_series_error + 160.0f;
  const float beyond = sb_math_if(x >= 10.125f, 0.0f, sb_math_unsettled());
  return sb_math_if(x <= 9.19f, sb_wide_round(sum, error), beyond);
}

__attribute__((noinline)) float sb_erfc(float x) {
  const float quick = sb_wide_erfc(x);
  return sb_math_is_unsettled(quick) ? sb_fixed_erfc(x) : quick;
}

// Unsettled unless |y| <= 4 and x = 2^e m, with |e| <= 30 and |log m| < 0.35. Then the result is
// normal, and t = y e ln 2 + y log m is below 85 in magnitude. Error: e^t's; 0.35 |y| times that of
// the series and 16 eps more; and 4 * 85 eps from the first term and the sum.
static inline float sb_plain_pow_quick(float x, float y) {
  const uint binade = (as_uint(x) - as_uint(0x1.6a09e6p-1f)) & 0xff800000u;
  const double m = (double)as_float(as_uint(x) - binade);
  const double s = sb_double_quotient(m - 1.0, m + 1.0);
  const double whole = (double)(int)binade * (0x1p-23 * sb_wide_ln2() * (double)y);
  const double t = fma(s * (double)y, sb_wide_rough_log_series(s * s), whole);
  const float error = sb_wide_rough_exp_series_error + 468.0f +
                      0.35f * fmin(fabs(y), 4.0f) * (sb_wide_rough_log_series_error + 16.0f);
  const bool plain = binade + (30u << 23) < sb_math_bits_if(fabs(y) <= 4.0f, 61u << 23, 0u);
  return sb_math_if(plain, sb_wide_round(sb_rough_exp(t, 0u), error), sb_math_unsettled());
}
