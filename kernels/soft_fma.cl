// Fused multiply-add in integers, for devices that do not advertise it.

// |x| as significand * 2^(exponent - 23), with x's sign on the significand.
static inline long sb_soft_significand(sb_math_parts parts, float x) {
  return (int)(sb_signed_float(parts.significand, x) * 0x1p23f);
}

// x / 2^n for n >= 0, rounded down, with the last bit set if anything was lost.
static inline long sb_soft_align(long x, int n) {
  const int shift = min(n, 62);
  return x >> shift | ((x & ((1L << shift) - 1)) != 0);
}

// Both terms have their top bit near 2^60 and 14 zeros at the end. So the smaller one loses bits
// only when it is too small to cancel, and they lie far below the result's last place.
static inline float sb_fma_float(float a, float b, float c) {
  const sb_math_parts x = sb_math_split(fabs(a), 1.0f);
  const sb_math_parts y = sb_math_split(fabs(b), 1.0f);
  const sb_math_parts z = sb_math_split(fabs(c), 1.0f);
  const long product = sb_soft_significand(x, a) * sb_soft_significand(y, b) * (1L << 14);
  const long addend = sb_soft_significand(z, c) * (1L << 37);
  const int exponent = max(x.exponent + y.exponent, z.exponent);
  const long sum = sb_soft_align(product, exponent - x.exponent - y.exponent) +
                   sb_soft_align(addend, exponent - z.exponent);
  const float magnitude = sb_math_nearest(sb_distance_long(sum, 0), exponent - 60);
  const float rounded = sum < 0 ? -magnitude : magnitude;
  const float result = sb_is_ordinary_float(c) ? rounded : c == 0 ? a * b : c;
  return sb_is_ordinary_float(a) && sb_is_ordinary_float(b) ? result : a * b + c;
}
