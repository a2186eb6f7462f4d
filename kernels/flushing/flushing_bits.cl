// For a device that may take any subnormal float for a zero, in arithmetic, comparisons and
// conversions alike. Moves keep every bit, so these functions work on the bits. They take the place
// of the definitions of the same names in the other files.

static inline uint sb_magnitude(float x) { return as_uint(x) & 0x7fffffffu; }

static inline uint sb_sign_bit(float x) { return as_uint(x) & 0x80000000u; }

static inline float sb_abs_float(float x) { return as_float(sb_magnitude(x)); }

static inline float sb_negate_float(float x) { return as_float(as_uint(x) ^ 0x80000000u); }

static inline bool sb_is_zero(float x) { return sb_magnitude(x) == 0; }

// It ascends with |x|, except that a zero comes last. A kernel keeps the least of these over many
// operands, to test them all at once.
static inline uint sb_smallness(float x) { return as_uint(x) * 2u - 1u; }

// 0 < |x| < limit.
static inline bool sb_is_small(float x, float limit) {
  return sb_smallness(x) < sb_smallness(limit);
}

static inline bool sb_is_subnormal(float x) { return sb_is_small(x, FLT_MIN); }

// least <= |x| <= most.
static inline bool sb_is_within(float x, float least, float most) {
  return (as_uint(x) - as_uint(least)) * 2u <= (as_uint(most) - as_uint(least)) * 2u;
}

// Neither zero, infinite nor NaN.
static inline bool sb_is_ordinary_float(float x) { return sb_magnitude(x) - 1u < 0x7f7fffffu; }

// x, with the least normal number in place of a subnormal one. The two have the same sign, and
// round to the same integer in every mode.
static inline float sb_lifted(float x) {
  return as_float(sb_is_subnormal(x) ? sb_sign_bit(x) | as_uint(FLT_MIN) : as_uint(x));
}

// x * 2^64, for |x| < 2^64. A subnormal's bits count its multiples of 2^-149.
static inline float sb_raised(float x) {
  const uint bits = sb_magnitude(x);
  const uint raised = bits < 0x800000u ? as_uint((float)(int)bits * 0x1p-85f) : bits + (64u << 23);
  return as_float(raised | sb_sign_bit(x));
}

// x / 2^64, for a finite x that is a multiple of 2^-85.
static inline float sb_lowered(float x) {
  const uint bits = sb_magnitude(x);
  const int multiples = (int)(as_float(min(bits, 65u << 23)) * 0x1p85f);
  return as_float((bits < 65u << 23 ? (uint)multiples : bits - (64u << 23)) | sb_sign_bit(x));
}

static inline bool sb_are_ordered(float a, float b) { return (a == a) & (b == b); }

// An integer that ascends with x. Both zeros have 0.
static inline int sb_rank(float x) {
  return as_int(x) < 0 ? -(int)sb_magnitude(x) : (int)sb_magnitude(x);
}

static inline bool sb_is_less_float(float a, float b) {
  return sb_are_ordered(a, b) & (sb_rank(a) < sb_rank(b));
}

static inline bool sb_is_at_most_float(float a, float b) {
  return sb_are_ordered(a, b) & (sb_rank(a) <= sb_rank(b));
}

// Floats are in the order of their bits as signed integers, unless both are negative.
static inline bool sb_precedes(float a, float b) {
  return (as_int(a) < as_int(b)) != ((as_int(a) & as_int(b)) < 0);
}

static inline float sb_minimum_float(float a, float b) {
  return as_float(!sb_are_ordered(a, b) ? 0x7fc00000u
                  : sb_precedes(a, b)   ? as_uint(a)
                                        : as_uint(b));
}

static inline float sb_maximum_float(float a, float b) {
  return as_float(!sb_are_ordered(a, b) ? 0x7fc00000u
                  : sb_precedes(a, b)   ? as_uint(b)
                                        : as_uint(a));
}

// Its optimizer may drop an addition of zero.
static inline float sb_plus_zero_float(float x) {
  return as_float(as_uint(x) == 0x80000000u ? 0u : as_uint(x));
}

// The steps of the elementary functions at which a subnormal operand or result can matter.

static inline float sb_math_magnitude(float x) { return sb_abs_float(x); }

static inline uint sb_math_normal_bits(float x) {
  return as_uint(x) < 0x800000u ? as_uint((float)as_int(x) * 0x1p-125f) : as_uint(x);
}

static inline float sb_math_log_or(float x, float y) {
  const uint at_top = as_uint(x) == 0x7f800000u ? as_uint(x) : 0x7fc00000u;
  const uint outside = sb_is_zero(x) ? 0xff800000u : at_top;
  return as_float(as_uint(x) - 1u < 0x7f7fffffu ? as_uint(y) : outside);
}

// Such a device's `fma` may give a zero either sign.
static inline float sb_math_agreed(float inner, float outer) {
  return as_float(inner == outer ? as_uint(sb_plus_zero_float(inner)) : 0xffffffffu);
}

// On top of `bias`, the low bits of `rounded` are those of the subnormal result.
static inline float sb_math_unbiased(float rounded, float bias, float factor, float other_factor) {
  return as_float(as_uint(bias) != 0 ? as_uint(rounded) - as_uint(bias)
                                     : as_uint(rounded * factor * other_factor));
}

// A device with such floats may still have exact doubles.

static inline double sb_float_to_double(float x) {
  const double small = (double)(int)sb_magnitude(x) * 0x1p-149;
  return sb_is_subnormal(x) ? copysign(small, (double)as_int(x)) : (double)x;
}

// The last place of 2^-97 is worth 2^-149, so the addition does the rounding.
static inline float sb_double_to_float(double x) {
  const uint small = (uint)as_ulong(fabs(x) + 0x1p-97) | ((uint)(as_ulong(x) >> 32) & 0x80000000u);
  return as_float(fabs(x) < 0x1p-126 ? small : as_uint((float)x));
}

static inline float sb_double_to_odd_float(double x) {
  const float nearest = sb_double_to_float(x);
  const double widened = sb_float_to_double(nearest);
  return as_float((as_uint(nearest) - (fabs(widened) > fabs(x))) | (widened != x));
}
