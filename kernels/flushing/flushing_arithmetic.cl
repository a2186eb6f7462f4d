// Arithmetic on a device that flushes subnormals. Each function takes the hardware's result if no
// flushing can have changed it, and otherwise calls one that works on the bits. A zero is never
// taken from the hardware, whose compiler may have folded `x * 0` or `x + 0`.
// NATIVE_DIVIDE and NATIVE_FMA say whether the device rounds those correctly on normal numbers.

// For a sum below 2^-100. Operands from 2^-64 on can only have cancelled, and smaller ones are
// raised until no multiple of their last place is subnormal.
__attribute__((noinline)) float sb_small_sum(float a, float b) {
  const float raised = sb_raised(a) + sb_raised(b);
  const uint larger = max(sb_magnitude(a), sb_magnitude(b));
  const uint cancelled = larger < 0x7f800000u ? sb_sign_bit(a) & sb_sign_bit(b) : 0x7fc00000u;
  return as_float((larger >= as_uint(0x1p-64f)) | (raised == 0) ? cancelled
                                                                : as_uint(sb_lowered(raised)));
}

// A subnormal operand is less than half the last place of a sum from 2^-100 on.
static inline float sb_add_float(float a, float b) {
  const float sum = a + b;
  return fabs(sum) < 0x1p-100f ? sb_small_sum(a, b) : sum;
}

// Equal operands are common, as in each row of a softmax, and spared the call.
static inline float sb_subtract_float(float a, float b) {
  const float difference = a - b;
  if (!(fabs(difference) < 0x1p-100f)) return difference;
  const bool cancel = (as_uint(a) == as_uint(b)) & (sb_magnitude(a) < 0x7f800000u);
  return cancel ? 0.0f : sb_small_sum(a, sb_negate_float(b));
}

// a * b, if one of them is zero, infinite or NaN.
static inline float sb_special_product(float a, float b) {
  const uint larger = max(sb_magnitude(a), sb_magnitude(b));
  const bool has_zero = sb_is_zero(a) | sb_is_zero(b);
  const uint magnitude = larger < 0x7f800000u ? 0u : has_zero ? 0x7fc00000u : larger;
  return as_float(magnitude | (sb_sign_bit(a) ^ sb_sign_bit(b)));
}

__attribute__((noinline)) float sb_any_product(float a, float b) {
  if (!sb_is_ordinary_float(a) || !sb_is_ordinary_float(b)) return sb_special_product(a, b);
  const sb_math_parts x = sb_math_split(sb_abs_float(a), 0x1p23f);
  const sb_math_parts y = sb_math_split(sb_abs_float(b), 0x1p23f);
  const ulong exact = (ulong)(uint)(int)x.significand * (uint)(int)y.significand;
  return sb_math_signed(sb_math_nearest(exact, x.exponent + y.exponent), as_uint(a) ^ as_uint(b));
}

// With a flushed operand, the product would be zero or NaN.
static inline float sb_multiply_float(float a, float b) {
  const float product = a * b;
  return sb_is_within(product, FLT_MIN, INFINITY) ? product : sb_any_product(a, b);
}

// Zero and infinity are each other's inverse; beside them or NaN, only b's sign matters.
__attribute__((noinline)) float sb_any_quotient(float a, float b) {
  if (sb_is_ordinary_float(a) && sb_is_ordinary_float(b)) return sb_soft_quotient(a, b);
  const bool inverts = sb_is_zero(b) | (sb_magnitude(b) == 0x7f800000u);
  return sb_special_product(a, as_float(as_uint(b) ^ (inverts ? 0x7f800000u : 0u)));
}

// With a flushed operand, the quotient would be zero, infinite or NaN.
static inline float sb_divide_float(float a, float b) {
  const float quotient = a / b;
  return NATIVE_DIVIDE && sb_is_within(quotient, FLT_MIN, FLT_MAX) ? quotient
                                                                   : sb_any_quotient(a, b);
}

// As in shortcuts.cl, but for dividends so large that no remainder is subnormal either.
static inline bool sb_can_divide_shared(float a, float b) {
  return (b > 0x1p-30f) & (b < 0x1p30f) & (fabs(a) < 0x1p90f) & !sb_is_small(a, 0x1p-70f);
}

static inline float sb_divide_shared(float a, float b) {
  const float inverse = NATIVE_DIVIDE ? 1.0f / b : sb_soft_quotient(1.0f, b);
  const float guess = a * inverse;
  return as_float(sb_magnitude(fma(-fma(b, guess, -a), inverse, guess)) | sb_sign_bit(a));
}

static inline float sb_sqrt_float(float x) {
  const bool is_subnormal = sb_is_subnormal(x);
  const float normal = is_subnormal ? sb_raised(x) : x;
  const float root = NATIVE_DIVIDE ? sqrt(normal) : sb_soft_root(normal);
  const uint result = as_uint(root) - (is_subnormal ? 32u << 23 : 0u);
  return as_float(sb_is_ordinary_float(x) & (as_int(x) > 0)     ? result
                  : sb_is_zero(x) | (as_uint(x) == 0x7f800000u) ? as_uint(x)
                                                                : 0x7fc00000u);
}

__attribute__((noinline)) float sb_any_fma(float a, float b, float c) {
  if (sb_is_ordinary_float(a) && sb_is_ordinary_float(b)) return sb_soft_sum(a, b, c);
  const float product = sb_special_product(a, b);
  if (!sb_is_zero(product)) return product + c;
  return as_float(sb_is_zero(c) ? as_uint(product) & as_uint(c) : as_uint(c));
}

// A subnormal factor may meet a huge one, and a subnormal addend may break a tie. An infinite
// factor may have been folded away with a zero.
static inline float sb_fma_float(float a, float b, float c) {
  if (NATIVE_FMA) {
    const float sum = fma(a, b, c);
    const bool has_subnormal = sb_is_subnormal(a) | sb_is_subnormal(b) | sb_is_subnormal(c);
    const bool is_finite = max(sb_magnitude(a), sb_magnitude(b)) < 0x7f800000u;
    if (!has_subnormal & is_finite & sb_is_within(sum, FLT_MIN, INFINITY)) return sum;
  }
  return sb_any_fma(a, b, c);
}

// From 2^-103 on every float is a multiple of 2^-126, and so is every sum of such floats.
static inline bool sb_no_sum_underflows(uint least) { return least >= sb_smallness(0x1p-103f); }

// Whether the hardware's `fma` and `+` are exact on any dot product of such operands. If they are
// normal and their exponents add up to -80 or more, each term is a multiple of 2^-126. Then so is
// each sum, rounded or not, and none is subnormal.
static inline bool sb_no_product_underflows(uint least_a, uint least_b) {
  const uint a = least_a >> 24;
  const uint b = least_b >> 24;
  return min(a, b) > 0 && a + b >= 2 * 127 - 80;
}
