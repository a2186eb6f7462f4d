// Made from kernels/elementary/elementary_bits.cl by cmake/embed.cmake. Do not edit.
// The float and integer steps of the elementary functions, which need no wide arithmetic.

// The marker of a result whose rounding is not settled.
[[gnu::always_inline]] inline float sb_math_unsettled(void) { return as_float(0xffffffffu); }

[[gnu::always_inline]] inline bool sb_math_is_unsettled(float x) { return as_uint(x) == 0xffffffffu; }

[[gnu::always_inline]] inline float sb_math_infinity(void) { return as_float(0x7f800000u); }

[[gnu::always_inline]] inline float sb_math_nan(void) { return as_float(0x7fc00000u); }

// c ? a : b. Given the operator, g++ moves arithmetic into branches and then cannot vectorise it.
[[gnu::always_inline]] inline uint sb_math_bits_if(bool c, uint a, uint b) {
  const uint mask = 0u - (uint)c;
  return (a & mask) | (b & ~mask);
}

[[gnu::always_inline]] inline float sb_math_if(bool c, float a, float b) {
  return as_float(sb_math_bits_if(c, as_uint(a), as_uint(b)));
}

// min(x, limit), and limit for NaN.
[[gnu::always_inline]] inline float sb_math_at_most(float x, float limit) {
  return sb_math_if(x < limit, x, limit);
}

// max(x, limit), and limit for NaN.
[[gnu::always_inline]] inline float sb_math_at_least(float x, float limit) {
  return sb_math_if(x > limit, x, limit);
}

// Gives a magnitude the top bit of `sign`. The marker passes unchanged.
[[gnu::always_inline]] inline float sb_math_signed(float magnitude, uint sign) {
  return as_float(as_uint(magnitude) | (sign & 0x80000000u));
}

// x, with its sign flipped by the top bit of `sign`.
[[gnu::always_inline]] inline float sb_math_flipped(float x, uint sign) {
  return as_float(as_uint(x) ^ (sign & 0x80000000u));
}

// 2^n, for n in [-126, 127].
[[gnu::always_inline]] inline float sb_math_exp2(int n) { return as_float((uint)(n + 127) << 23); }

// 2^-n, for n >= -127, but never below 2^-100: beside 1, neither matters.
[[gnu::always_inline]] inline float sb_math_inverse_exp2(int n) {
  return sb_math_exp2(-(int)sb_math_bits_if(n < 100, (uint)n, 100u));
}

// Infinity counts as an even integer.
[[gnu::always_inline]] inline bool sb_math_is_integer(float x) {
  const float a = sb_math_at_most(fabs(x), 0x1p23f);
  return (a + 0x1p23f) - 0x1p23f == a;
}

// Of an integer, the lowest bit moved to the top, where it serves as a sign.
[[gnu::always_inline]] inline uint sb_math_parity(float x) {
  const float a = sb_math_at_most(fabs(x), 0x1p24f);
  return as_uint(sb_math_if(a < 0x1p23f, a + 0x1p23f, a)) << 31;
}

// The steps at which a subnormal matters have names, so that flushing_bits.cl can replace them.
[[gnu::always_inline]] inline float sb_math_magnitude(float x) { return fabs(x); }

// The bits of a positive x, or of x * 2^24 if it is subnormal.
[[gnu::always_inline]] inline uint sb_math_normal_bits(float x) {
  return as_uint(x * sb_math_if(x < 0x1p-126f, 0x1p24f, 1.0f));
}

typedef struct {
  float significand;
  int exponent;
} sb_math_parts;

// A positive, finite x as significand * 2^exponent, with the significand in [least, 2 least).
// Any other x gives a significand in that range too.
[[gnu::always_inline]] inline sb_math_parts sb_math_split(float x, float least) {
  const bool subnormal = x < 0x1p-126f;
  const uint offset = sb_math_normal_bits(x) - as_uint(least);
  const sb_math_parts parts = {as_float((offset & 0x7fffffu) + as_uint(least)),
                               ((int)offset >> 23) - (subnormal ? 24 : 0)};
  return parts;
}

// 1 / sqrt(x) for x in [1, 4), to a relative 5e-6: a guess good to 3.5% and two Newton steps.
[[gnu::always_inline]] inline float sb_math_rough_rsqrt(float x) {
  const float guess = as_float(0x5f376000u - (as_uint(x) >> 1));
  const float better = guess * (1.5f - 0.5f * x * guess * guess);
  return better * (1.5f - 0.5f * x * better * better);
}

// An angle in half turns, modulo 2: the top bit of `high` weighs 1.
typedef struct {
  uint high, middle, low;
} sb_math_angle;

// The n-th of five words, without a table in memory.
[[gnu::always_inline]] inline uint sb_math_nth(uint n, uint a, uint b, uint c, uint d, uint e) {
  const uint ab = sb_math_bits_if(n < 1, a, b);
  const uint cd = sb_math_bits_if(n < 3, c, d);
  return sb_math_bits_if(n < 4, sb_math_bits_if(n < 2, ab, cd), e);
}

// Word i + block of 1 / pi, for a constant i.
[[gnu::always_inline]] inline uint sb_math_inverse_pi_word(int i, uint block) {
  return sb_math_nth(block, sb_math_inverse_pi[i], sb_math_inverse_pi[i + 1],
                     sb_math_inverse_pi[i + 2], sb_math_inverse_pi[i + 3],
                     sb_math_inverse_pi[i + 4]);
}

// Word i of floor(2^(exponent - 23) / pi) mod 2^128, for a biased exponent of at least 96.
[[gnu::always_inline]] inline uint sb_math_inverse_pi_window(int i, uint exponent) {
  const uint block = exponent / 32 - 3;
  const ulong words =
      (ulong)sb_math_inverse_pi_word(i, block) << 32 | sb_math_inverse_pi_word(i + 1, block);
  return (uint)(words << exponent % 32 >> 32);
}

// |x| / pi mod 2, to within 2^-94, for |x| >= 2^-31 (Payne and Hanek's reduction). The bits of
// 1 / pi before the window add only whole turns, and those after it less than 2^-103.
[[gnu::always_inline]] inline sb_math_angle sb_math_half_turns(float x) {
  const uint exponent = as_uint(x) >> 23 & 0xffu;
  const ulong significand = (as_uint(x) & 0x7fffffu) | 0x800000u;
  const ulong guard = significand * sb_math_inverse_pi_window(3, exponent);
  const ulong low = significand * sb_math_inverse_pi_window(2, exponent) + (guard >> 32);
  const ulong middle = significand * sb_math_inverse_pi_window(1, exponent) + (low >> 32);
  const ulong high = significand * sb_math_inverse_pi_window(0, exponent) + (middle >> 32);
  const sb_math_angle angle = {(uint)high, (uint)middle, (uint)low};
  return angle;
}

// The float nearest to n * 2^exponent, ties to even.
inline float sb_math_nearest(ulong n, int exponent) {
  const int zeros = (int)clz(n);
  const int leading = exponent + 63 - zeros;
  if (n == 0 || leading < -150) return 0.0f;
  if (leading > 127) return sb_math_infinity();
  const int binade = leading < -126 ? -126 : leading;
  const int dropped = 40 + binade - leading;
  const uint kept = (uint)(n << zeros >> 1 >> (dropped - 1));
  const ulong rest = n << zeros << (64 - dropped);
  const bool up = (rest | (kept & 1u)) > (ulong)1 << 63;
  return as_float(((uint)(binade + 126) << 23) + kept + (uint)up);
}
