// Floating point with 20 limbs of 32 bits, for the slow path of the functions of double. A product
// is good to a relative 2^-608, a quotient to 2^-604, and a sum to 2^-607 of its greater operand.
// What fits is exact. A result may be one of the operands. It all runs so seldom that only the size
// of the code matters.

#define sb_mp_limbs 20

// Limb i weighs 2^(32 (exponent - i)). The first is 0 only in a zero.
typedef struct {
  uint limb[sb_mp_limbs];
  int exponent;
  int negative;
} sb_mp;

// The limb that weighs 2^(32 place).
static inline uint sb_mp_limb_at(const sb_mp* a, int place) {
  const int i = a->exponent - place;
  return i >= 0 && i < sb_mp_limbs ? a->limb[i] : 0u;
}

// From limbs that may start with zeros. Those that do not fit are dropped.
static __attribute__((noinline)) void sb_mp_pack(sb_mp* r, const uint* limbs, int count,
                                                 int exponent, int negative) {
  int first = 0;
  while (first < count && limbs[first] == 0) ++first;
#pragma unroll 1
  for (int i = 0; i < sb_mp_limbs; ++i) r->limb[i] = first + i < count ? limbs[first + i] : 0u;
  r->exponent = first < count ? exponent - first : -1000000;
  r->negative = negative;
}

// x * 2^n, for a finite x.
static __attribute__((noinline)) void sb_mp_set(sb_mp* r, double x, int n) {
  const int field = (int)(as_ulong(x) >> 52 & 0x7ffu);
  const ulong fraction = as_ulong(x) << 12 >> 12;
  const ulong significand = field == 0 ? fraction << 1 : fraction | (ulong)1 << 52;
  const int lowest = field - 1075 + n;
  const ulong shifted = significand << (lowest & 31);
  const uint limbs[3] = {(uint)(significand >> 32 >> (32 - (lowest & 31))), (uint)(shifted >> 32),
                         (uint)shifted};
  sb_mp_pack(r, limbs, 3, (lowest >> 5) + 2, (int)(as_ulong(x) >> 63));
}

// The fraction whose limbs start at this place in sb_mp_constants, times 2^(32 n).
static __attribute__((noinline)) void sb_mp_load(sb_mp* r, int first, int n) {
#pragma unroll 1
  for (int i = 0; i < sb_mp_limbs; ++i) r->limb[i] = sb_mp_constants[first + i];
  r->exponent = n - 1;
  r->negative = 0;
}

// The double nearest to a * 2^n, ties to even.
static __attribute__((noinline)) double sb_mp_round(const sb_mp* a, int n) {
  const ulong sign = (ulong)a->negative << 63;
  const int zeros = (int)clz(a->limb[0]);
  const int leading = 32 * a->exponent + 31 - zeros + n;
  if (a->limb[0] == 0 || leading < -1075) return as_double(sign);
  if (leading > 1023) return sb_double_signed(sb_double_infinity(), sign);
  uint sticky = a->limb[2] << zeros;
#pragma unroll 1
  for (int i = 3; i < sb_mp_limbs; ++i) sticky |= a->limb[i];
  const ulong bits = ((ulong)a->limb[0] << 32 | a->limb[1]) << zeros |
                     (ulong)a->limb[2] << zeros >> 32 | (ulong)(sticky != 0);
  const int binade = leading < -1022 ? -1022 : leading;
  const int dropped = 11 + binade - leading;
  const ulong kept = bits >> 1 >> (dropped - 1);
  const bool up = (bits << (64 - dropped) | (kept & 1u)) > (ulong)1 << 63;
  return as_double(sign | (((ulong)(binade + 1022) << 52) + kept + (ulong)up));
}

// In two's complement, with a limb above for the carry and the sign.
static __attribute__((noinline)) void sb_mp_add(sb_mp* r, const sb_mp* a, const sb_mp* b) {
  const int top = (a->exponent > b->exponent ? a->exponent : b->exponent) + 1;
  const uint flip_a = 0u - (uint)a->negative;
  const uint flip_b = 0u - (uint)b->negative;
  uint sum[sb_mp_limbs + 2];
  ulong carry = (uint)(a->negative + b->negative);
#pragma unroll 1
  for (int i = sb_mp_limbs + 1; i >= 0; --i) {
    carry += (ulong)(sb_mp_limb_at(a, top - i) ^ flip_a) + (sb_mp_limb_at(b, top - i) ^ flip_b);
    sum[i] = (uint)carry;
    carry >>= 32;
  }
  const uint negative = sum[0] >> 31;
  carry = negative;
#pragma unroll 1
  for (int i = sb_mp_limbs + 1; i >= 0; --i) {
    carry += sum[i] ^ (0u - negative);
    sum[i] = (uint)carry;
    carry >>= 32;
  }
  sb_mp_pack(r, sum, sb_mp_limbs + 2, top, (int)negative);
}

// It is quickest if `a` is the shorter.
static __attribute__((noinline)) void sb_mp_mul(sb_mp* r, const sb_mp* a, const sb_mp* b) {
  uint sum[2 * sb_mp_limbs];
#pragma unroll 1
  for (int i = 0; i < 2 * sb_mp_limbs; ++i) sum[i] = 0;
#pragma unroll 1
  for (int i = sb_mp_limbs - 1; i >= 0; --i) {
    if (a->limb[i] == 0) continue;
    ulong carry = 0;
#pragma unroll 1
    for (int j = sb_mp_limbs - 1; j >= 0; --j) {
      carry += (ulong)a->limb[i] * b->limb[j] + sum[i + j + 1];
      sum[i + j + 1] = (uint)carry;
      carry >>= 32;
    }
    sum[i] = (uint)carry;
  }
  sb_mp_pack(r, sum, 2 * sb_mp_limbs, a->exponent + b->exponent + 1, a->negative ^ b->negative);
}

static __attribute__((noinline)) void sb_mp_plus(sb_mp* r, const sb_mp* a, double b) {
  sb_mp other;
  sb_mp_set(&other, b, 0);
  sb_mp_add(r, a, &other);
}

// a * b * 2^n.
static __attribute__((noinline)) void sb_mp_times(sb_mp* r, const sb_mp* a, double b, int n) {
  sb_mp other;
  sb_mp_set(&other, b, n);
  sb_mp_mul(r, &other, a);
}

// A double gives 52 bits of 1 / b, and each step of Newton's method twice as many.
static __attribute__((noinline)) void sb_mp_div(sb_mp* r, const sb_mp* a, const sb_mp* b) {
  sb_mp inverse, factor;
  sb_mp_set(&inverse, 1.0 / sb_mp_round(b, -32 * b->exponent), -32 * b->exponent);
#pragma unroll 1
  for (int step = 0; step < 4; ++step) {
    sb_mp_mul(&factor, &inverse, b);
    factor.negative = 1;
    sb_mp_plus(&factor, &factor, 2.0);
    sb_mp_mul(&inverse, &inverse, &factor);
  }
  sb_mp_mul(r, a, &inverse);
}

// 1 + t(1) + ... + t(count), with t(n) = t(n - 1) z (a n + b) / (c n^2 + d n + e). Horner's rule
// keeps it as a fraction, so it takes one division.
static __attribute__((noinline)) void sb_mp_series(sb_mp* r, const sb_mp* z, int count, int a,
                                                   int b, int c, int d, int e) {
  sb_mp above, below;
  sb_mp_set(&above, 1.0, 0);
  sb_mp_set(&below, 1.0, 0);
#pragma unroll 1
  for (int n = count; n > 0; --n) {
    sb_mp_times(&below, &below, (double)((c * n + d) * n + e), 0);
    sb_mp_times(&above, &above, (double)(a * n + b), 0);
    sb_mp_mul(&above, z, &above);
    sb_mp_add(&above, &above, &below);
  }
  sb_mp_div(r, &above, &below);
}
