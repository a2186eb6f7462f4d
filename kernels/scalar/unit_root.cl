// exp(-2 pi i k / n), for 0 <= k < n < 2^32, as core/unit_root.hpp explains.
static inline float2 sb_unit_root(ulong k, ulong n) {
  const ulong one = 1ul << 32;
  const uint octant = 8 * k / n;
  const ulong past = 8 * k - octant * n;
  const ulong x = ((octant & 1 ? n - past : past) << 32) / n * 0xc90fdaa2u >> 32;
  const ulong square = x * x >> 32;
  ulong sine = one;
  ulong cosine = one;
#pragma unroll
  for (uint m = 12; m > 0; m -= 2) {
    sine = one - (uint)(square * sine >> 32) / (m * m + m);
    cosine = one - (uint)(square * cosine >> 32) / (m * m - m);
  }
  sine = x * sine >> 32;
  const long along = (octant + 1) & 2 ? sine : cosine;
  const long across = (octant + 1) & 2 ? cosine : sine;
  return (float2)((float)((octant + 2) & 4 ? -along : along) * 0x1p-32f,
                  (float)(octant & 4 ? across : -across) * 0x1p-32f);
}
