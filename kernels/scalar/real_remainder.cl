// The remainders of floats, which some drivers' fmod gets wrong for a large quotient. The library
// holds a copy for float and one for double.
typedef float TYPE;
typedef uint UTYPE;
#define EPSILON FLT_EPSILON
#define as_TYPE as_float
#define as_UTYPE as_uint

// C's fmod if the quotient is below 1 / epsilon, and otherwise all ones. The rounded quotient is
// the right one or one more. Either leaves a rest that the type holds, so nothing else is rounded.
static inline TYPE sb_fmod_quick_TYPE(TYPE a, TYPE b) {
  const TYPE quotient = sb_divide_TYPE(fabs(a), fabs(b));
  const TYPE rest = sb_fma_TYPE(-sb_nearest_even_TYPE(quotient), fabs(b), fabs(a));
  const TYPE magnitude = fabs(a) < fabs(b) ? fabs(a) : rest < 0 ? rest + fabs(b) : rest;
  return quotient < 1 / EPSILON ? sb_signed_TYPE(magnitude, a) : as_TYPE(~(UTYPE)0);
}

// C's fmod for |a| >= |b|, by long division of the significands. Each turn takes as many bits as a
// ulong has to spare. A subnormal has the exponent 1, and no leading bit.
static TYPE sb_long_fmod_TYPE(TYPE a, TYPE b) {
  if (!(fabs(a) < INFINITY && fabs(b) > 0)) return NAN;
  const int point = sizeof(TYPE) == 4 ? 23 : 52;
  const int high = max((int)(as_UTYPE(fabs(a)) >> point), 1);
  const int low = max((int)(as_UTYPE(fabs(b)) >> point), 1);
  const ulong divisor = as_UTYPE(fabs(b)) - ((ulong)(low - 1) << point);
  ulong rest = as_UTYPE(fabs(a)) - ((ulong)(high - 1) << point);
  for (int left = high - low; left >= 0; left -= 63 - point) {
    rest = (rest << min(left, 63 - point)) % divisor;
  }
  return sb_signed_TYPE((TYPE)(long)rest * EPSILON * as_TYPE((UTYPE)low << point), a);
}

__attribute__((noinline)) TYPE sb_fmod_TYPE(TYPE a, TYPE b) {
  const TYPE quick = sb_fmod_quick_TYPE(a, b);
  return quick == quick ? quick : sb_long_fmod_TYPE(a, b);
}

// NumPy's remainder, from C's. A NaN keeps its bits.
static inline TYPE sb_beside_divisor_TYPE(TYPE rest, TYPE b) {
  const bool opposite = ((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0));
  return opposite ? rest + b : rest == 0 ? sb_signed_TYPE(0, b) : rest;
}

static inline TYPE sb_remainder_quick_TYPE(TYPE a, TYPE b) {
  return sb_beside_divisor_TYPE(sb_fmod_quick_TYPE(a, b), b);
}

static inline TYPE sb_remainder_TYPE(TYPE a, TYPE b) {
  return sb_beside_divisor_TYPE(sb_fmod_TYPE(a, b), b);
}
