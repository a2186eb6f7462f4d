// Correctly rounded division and square root, for devices that promise only a few units in the
// last place. The built-in result is an estimate, and its exact remainder settles the rounding.
// A remainder is small, so arithmetic modulo 2^32 finds it.

// The float nearest to v * 2^(exponent - 24), for v in [2^24, 2^25). `nearest` is within 0.51 of
// v, and `rest` has the sign of v - nearest.
static inline float sb_soft_round(uint nearest, int rest, int exponent) {
  const uint bits = (nearest - (rest < 0)) << 1 | (rest != 0);
  const int dropped = 2 + clamp(-126 - exponent, 0, 26);
  const uint kept = (bits + (1u << (dropped - 1)) - 1u + (bits >> dropped & 1u)) >> dropped;
  return as_float(min(((uint)clamp(exponent + 126, 0, 254) << 23) + kept, 0x7f800000u));
}

static inline float sb_divide_float(float a, float b) {
  const sb_math_parts top = sb_math_split(fabs(a), 1.0f);
  const sb_math_parts bottom = sb_math_split(fabs(b), 1.0f);
  const int doubled = top.significand < bottom.significand;
  const float dividend = doubled ? 2 * top.significand : top.significand;
  const float inverse = 1 / bottom.significand;
  const uint n = (uint)(int)(dividend * 0x1p23f) << 24;
  const uint d = (uint)(int)(bottom.significand * 0x1p23f);
  const uint estimate = (uint)(int)(dividend * inverse * 0x1p24f);
  const float error = (float)(int)(n - estimate * d) * inverse * 0x1p-23f;
  const uint nearest = estimate + (uint)sb_nearest_small_int(error);
  const float magnitude =
      sb_soft_round(nearest, (int)(n - nearest * d), top.exponent - bottom.exponent - doubled);

  // Zero and infinity are each other's inverse; beside them or NaN, only b's sign matters.
  const bool inverts = (b == 0) | (fabs(b) == INFINITY);
  const float special = a * as_float(as_uint(b) ^ (inverts ? 0x7f800000u : 0u));
  const float quotient = sb_math_signed(magnitude, as_uint(a) ^ as_uint(b));
  return sb_is_ordinary_float(a) && sb_is_ordinary_float(b) ? quotient : special;
}

static inline float sb_sqrt_float(float x) {
  const sb_math_parts parts = sb_math_split(x, 1.0f);
  const float square = parts.exponent & 1 ? 2 * parts.significand : parts.significand;
  const float root = sqrt(square);
  const uint n = (uint)(int)(square * 0x1p23f) << 25;
  const uint estimate = (uint)(int)(root * 0x1p24f);
  const float error = (float)(int)(n - estimate * estimate) / root * 0x1p-25f;
  const uint nearest = estimate + (uint)sb_nearest_small_int(error);
  const float result = sb_soft_round(nearest, (int)(n - nearest * nearest), parts.exponent >> 1);
  return x < 0 ? NAN : sb_is_ordinary_float(x) ? result : x;
}
