// The powers that lie exactly halfway between two floats, which no precision settles.

// floor(sqrt(n)), for n < 2^24.
static uint sb_math_integer_sqrt(uint n) {
  uint root = 0;
  for (uint bit = 1u << 11; bit != 0; bit >>= 1) {
    if ((root + bit) * (root + bit) <= n) root += bit;
  }
  return root;
}

// pow(x, y) for every tie and most exact results; the marker otherwise.
// Let |x| = odd * 2^e and y = n / 2^k in lowest terms. The power has finitely many bits only if
// |x| has an exact 2^k-th root, and n >= 0 or odd = 1. A tie has at most 25 bits, so odd >= 3
// means k <= 3 and n <= 15. With odd = 1 the only tie is 2^-150, where k <= 1 and |n| <= 150.
static float sb_math_exact_pow(float x, float y) {
  if (as_uint(x) << 1 == 0 || !(fabs(x) < sb_math_infinity()) || !(fabs(y) <= 150.0f)) {
    return sb_math_unsettled();
  }
  const sb_math_parts parts = sb_math_split(sb_math_magnitude(x), 0x1p23f);
  const uint significand = (uint)parts.significand;
  const int zeros = 31 - (int)clz(significand & (0u - significand));
  uint odd = significand >> zeros;
  int exponent = parts.exponent + zeros;
  for (int roots = 0; !sb_math_is_integer(y); ++roots) {
    if (roots == 3 || x < 0.0f || exponent % 2 != 0) return sb_math_unsettled();
    const uint root = sb_math_integer_sqrt(odd);
    if (root * root != odd) return sb_math_unsettled();
    odd = root;
    exponent /= 2;
    y *= 2.0f;
  }
  const int n = (int)y;
  ulong power = 1;
  if (odd > 1) {
    for (int i = 0; i < n && power >> 25 == 0; ++i) power *= odd;
    if (n < 0 || power >> 25 != 0) return sb_math_unsettled();
  }
  return sb_math_signed(sb_math_nearest(power, exponent * n), as_uint(x) & (uint)n << 31);
}
