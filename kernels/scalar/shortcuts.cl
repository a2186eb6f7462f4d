// Cheaper ways to the same bits, for the usual operands.

// a / b, for many a that share one b, so that its reciprocal is computed once. One correction
// makes the quotient exact, barring overflow and underflow (Brisebarre, Muller and Raina, 2004).
static inline float sb_divide_shared(float a, float b) {
  const float inverse = sb_divide_float(1.0f, b);
  const float guess = a * inverse;
  return sb_fma_float(-sb_fma_float(b, guess, -a), inverse, guess);
}

// A zero keeps its sign there if b is positive.
static inline bool sb_is_plain_divisor(float b) { return (b > 0x1p-30f) & (b < 0x1p30f); }

// Nothing overflows or underflows there.
static inline bool sb_can_divide_shared(float a, float b) {
  const bool tiny = as_uint(a) * 2u - 1u < as_uint(0x1p-90f) * 2u;
  return sb_is_plain_divisor(b) & (fabs(a) < 0x1p90f) & !tiny;
}

// sb_pow_quick without its special cases: unsettled unless x is positive and normal, and
// |y log x| < 23, which k shows if y is too small to overflow it. The error is as there.
static inline float sb_plain_pow_quick(float x, float y) {
  const uint least = as_uint(0x1.6a09e6p-1f);
  const uint offset = as_uint(x) - least;
  const int exponent = (int)offset >> 23;
  const sb_wide f = sb_wide_of(as_float((offset & 0x7fffffu) + least) - 1.0f);
  const sb_wide_reduced t = sb_wide_reduce(sb_wide_times(sb_wide_logarithm(f, exponent), y));
  const float error = sb_wide_exp_series_error + 11.0f + 23.0f * (sb_wide_logarithm_error() + 3.0f);
  const float power = sb_wide_round(sb_wide_exp_series(t.r), error);
  const bool plain = (as_uint(x) - 0x800000u < 0x7f000000u) & (fabs(y) < 1024.0f) &
                     ((uint)t.k + 32u <= 64u) & !sb_math_is_unsettled(power);
  return sb_math_if(plain, as_float(as_uint(power) + ((uint)t.k << 23)), sb_math_unsettled());
}

__attribute__((noinline)) float sb_plain_pow(float x, float y) {
  const float quick = sb_pow_quick(x, y);
  return sb_math_is_unsettled(quick) ? sb_pow(x, y) : quick;
}
