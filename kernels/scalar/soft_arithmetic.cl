// Correctly rounded division, square root and fused multiply-add, of operands that are neither
// zero, infinite nor NaN. No float in between is subnormal.

// The float nearest to v * 2^(exponent - 24), for v in [2^24, 2^25). `nearest` is within 0.51 of
// v, and `rest` has the sign of v - nearest.
static inline float sb_soft_round(uint nearest, int rest, int exponent) {
  const uint bits = (nearest - (rest < 0)) << 1 | (rest != 0);
  const int dropped = 2 + clamp(-126 - exponent, 0, 26);
  const uint kept = (bits + (1u << (dropped - 1)) - 1u + (bits >> dropped & 1u)) >> dropped;
  return as_float(min(((uint)clamp(exponent + 126, 0, 254) << 23) + kept, 0x7f800000u));
}

// The built-in result, which may be a few units in the last place off, is an estimate, and its
// exact remainder settles the rounding. A remainder is small, so arithmetic modulo 2^32 finds it.
static inline float sb_soft_quotient(float a, float b) {
  const sb_math_parts top = sb_math_split(sb_math_magnitude(a), 1.0f);
  const sb_math_parts bottom = sb_math_split(sb_math_magnitude(b), 1.0f);
  const int is_less = top.significand < bottom.significand;
  const float dividend = is_less ? 2 * top.significand : top.significand;
  const float inverse = 1 / bottom.significand;
  const uint n = (uint)(int)(dividend * 0x1p23f) << 24;
  const uint d = (uint)(int)(bottom.significand * 0x1p23f);
  const uint estimate = (uint)(int)(dividend * inverse * 0x1p24f);
  const float error = (float)(int)(n - estimate * d) * inverse * 0x1p-23f;
  const uint nearest = estimate + (uint)sb_nearest_small_int(error);
  const float magnitude =
      sb_soft_round(nearest, (int)(n - nearest * d), top.exponent - bottom.exponent - is_less);
  return sb_math_signed(magnitude, as_uint(a) ^ as_uint(b));
}

// Likewise, for a positive x.
static inline float sb_soft_root(float x) {
  const sb_math_parts parts = sb_math_split(x, 1.0f);
  const float square = parts.exponent & 1 ? 2 * parts.significand : parts.significand;
  const float root = sqrt(square);
  const uint n = (uint)(int)(square * 0x1p23f) << 25;
  const uint estimate = (uint)(int)(root * 0x1p24f);
  const float error = (float)(int)(n - estimate * estimate) / root * 0x1p-25f;
  const uint nearest = estimate + (uint)sb_nearest_small_int(error);
  return sb_soft_round(nearest, (int)(n - nearest * nearest), parts.exponent >> 1);
}

// |x| as significand * 2^(exponent - 23), with x's sign on the significand.
static inline long sb_soft_significand(sb_math_parts parts, float x) {
  return (int)(sb_signed_float(parts.significand, x) * 0x1p23f);
}

// x / 2^n for n >= 0, rounded down, with the last bit set if anything was lost.
static inline long sb_soft_align(long x, int n) {
  const int shift = min(n, 62);
  return x >> shift | ((x & ((1L << shift) - 1)) != 0);
}

// a * b + c, for any c. Both terms have their top bit near 2^60 and 14 zeros at the end. So the
// smaller one loses bits only when it is too small to cancel, and they lie far below the result's
// last place. The exponent of a zero c is so low that it costs the product no bit that counts.
static inline float sb_soft_sum(float a, float b, float c) {
  const sb_math_parts x = sb_math_split(sb_math_magnitude(a), 1.0f);
  const sb_math_parts y = sb_math_split(sb_math_magnitude(b), 1.0f);
  const sb_math_parts z = sb_math_split(sb_math_magnitude(c), 1.0f);
  const uint size = as_uint(c) << 1;
  const long product = sb_soft_significand(x, a) * sb_soft_significand(y, b) * (1L << 14);
  const long addend = size == 0 ? 0 : sb_soft_significand(z, c) * (1L << 37);
  const int exponent = max(x.exponent + y.exponent, z.exponent);
  const long sum = sb_soft_align(product, exponent - x.exponent - y.exponent) +
                   sb_soft_align(addend, exponent - z.exponent);
  const float magnitude = sb_math_nearest(sb_distance_long(sum, 0), exponent - 60);
  return sb_math_if(size < 0xff000000u, sb_math_signed(magnitude, (uint)(sum >> 32)), c);
}
