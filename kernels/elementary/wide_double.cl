// The wide type as a double: eps = 2^-53. elementary_functions.cl states what a backing promises.
// Every bound here holds whether or not `fma` rounds its product, as it does on some hosts.

typedef double sb_wide;

static inline sb_wide sb_wide_of(float x) { return (double)x; }

static inline sb_wide sb_wide_of_angle(sb_math_angle a) {
  return fma((double)a.high, 0x1p-31, fma((double)a.middle, 0x1p-63, (double)a.low * 0x1p-95));
}

static inline sb_wide sb_wide_ln2(void) {
  return (double)sb_math_ln2_high + ((double)sb_math_ln2_middle + (double)sb_math_ln2_low);
}

static inline float sb_wide_estimate(sb_wide a) { return (float)a; }

static inline sb_wide sb_wide_negate_if(bool c, sb_wide a) {
  return as_double(as_ulong(a) ^ (ulong)c << 63);
}

static inline sb_wide sb_wide_add(sb_wide a, sb_wide b) { return a + b; }

static inline sb_wide sb_wide_mul(sb_wide a, sb_wide b) { return a * b; }

// A guess at 1 / b good to 5.1%, then steps of third and fourth order: 6 eps in all. Unlike a GPU's
// own division, it has no branch.
static inline double sb_double_quotient(double a, double b) {
  const double guess = as_double(((ulong)0x7fde6238u - (as_ulong(b) >> 32)) << 32);
  const double d = fma(-b, guess, 1.0);
  const double inverse = fma(guess, fma(d, d, d), guess);
  const double e = fma(-b, inverse, 1.0);
  const double q = a * inverse;
  return fma(q, fma(fma(e, e, e), e, e), q);
}

static inline sb_wide sb_wide_div(sb_wide a, sb_wide b) { return sb_double_quotient(a, b); }

// No step of the division minds a power of two in b.
static inline sb_wide sb_wide_ratio(sb_wide a, sb_wide b) { return sb_wide_div(a, b); }

typedef struct {
  sb_wide r;
  int k;
} sb_wide_reduced;

// Adding 1.5 * 2^52 leaves k in the low bits. Taking off k times the head of ln 2 is exact.
static inline sb_wide_reduced sb_wide_reduce(sb_wide t) {
  const double shifted = fma(t, (double)sb_math_log2_e, 0x1.8p52);
  const double k = shifted - 0x1.8p52;
  const double head = fma(k, -(double)sb_math_ln2_high, t);
  const double r = fma(k, -((double)sb_math_ln2_middle + (double)sb_math_ln2_low), head);
  const sb_wide_reduced reduced = {r, (int)(uint)as_ulong(shifted)};
  return reduced;
}

// Rounds both ends of the interval, widened by 4 eps for the roundings made here.
static inline float sb_wide_round_scaled(sb_wide a, int exponent, float error) {
  const double margin = (double)(error + 4.0f) * 0x1p-53;
  const ulong scale = (ulong)(uint)exponent << 52;
  const float inner = (float)(a * as_double(as_ulong(1.0 - margin) + scale));
  const float outer = (float)(a * as_double(as_ulong(1.0 + margin) + scale));
  return sb_math_if(inner == outer, inner, sb_math_unsettled());
}

// A float drops 29 bits, which are 2^28 at a tie. An ulp is at least an eps.
static inline float sb_wide_round(sb_wide a, float error) {
  const uint margin = ((uint)error + 2u) << 3;
  const uint past_tie = ((uint)as_ulong(a) << 3) - 0x80000000u;
  return sb_math_if(past_tie + margin > 2u * margin, (float)a, sb_math_unsettled());
}
