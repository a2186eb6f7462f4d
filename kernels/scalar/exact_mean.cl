// The mean of integers, from their exact sum.

// (high * 2^64 + low) / n, rounded once, for n from 1 to 2^56.
//
// The magnitude is scaled to a dividend of 26 more bits than n has, whose quotient is then above
// 2^25. That quotient, with its last bit set if anything was lost, rounds as the exact one does.
// Two float divisions find it, and neither needs to be correctly rounded. The first is within 2^-21
// of it, and so leaves a remainder below 66 n, which arithmetic modulo 2^64 finds exactly. The
// second leaves one below n.
static inline float sb_exact_mean(long high, ulong low, ulong n) {
  const ulong lower = high < 0 ? 0 - low : low;
  const ulong upper = high < 0 ? ~(ulong)high + (low == 0) : (ulong)high;

  // The magnitude, shifted until the highest of its 128 bits is set.
  const ulong leading = upper != 0 ? upper : lower;
  const ulong trailing = upper != 0 ? lower : 0;
  const int zeros = (int)clz(leading | 1);
  const ulong top = leading << zeros | trailing >> 1 >> (63 - zeros);
  const ulong bottom = trailing << zeros;
  const int length = (upper != 0 ? 128 : 64) - zeros;

  const int n_zeros = (int)clz(n | 1);
  const int kept = 64 - n_zeros + 26;
  const ulong dividend =
      kept > 64 ? top << (kept - 64) | bottom >> (128 - kept) : top >> (64 - kept);
  const ulong lost = kept >= 64 ? bottom << (kept - 64) : top << kept | bottom;

  const float ratio = (float)(uint)(top >> 32) / (float)(uint)(n << n_zeros >> 32);
  const int estimate = (int)(ratio * 0x1p26f);
  const ulong error = dividend - (ulong)estimate * n;
  const int correction = (int)((float)(long)error / (float)n + 128.5f) - 128;
  const long rest = (long)(error - (ulong)(long)correction * n);
  const int quotient = (estimate + correction - (rest < 0)) | (rest != 0) | (lost != 0);

  const uint scale = (uint)(127 + length - kept) << 23 | (uint)(high < 0) << 31;
  return (float)quotient * as_float(scale);
}
