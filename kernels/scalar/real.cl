// Rounding and ordering of floats, in arithmetic that CPU devices vectorise, as they do not the
// built-in functions. The library holds a copy for float and one for double.
typedef float TYPE;
typedef uint UTYPE;
#define EPSILON FLT_EPSILON
#define as_TYPE as_float
#define as_UTYPE as_uint

// A magnitude with the sign of x.
static inline TYPE sb_signed_TYPE(TYPE magnitude, TYPE x) {
  return as_TYPE(as_UTYPE(magnitude) | (as_UTYPE(x) & as_UTYPE((TYPE)-0.0f)));
}

// From 1 / epsilon on, the last place is worth 1.
static inline TYPE sb_nearest_even_TYPE(TYPE x) {
  const TYPE shift = fabs(x) < 1 / EPSILON ? 1 / EPSILON : 0;
  return sb_signed_TYPE((fabs(x) + shift) - shift, x);
}

static inline TYPE sb_downward_TYPE(TYPE x) {
  const TYPE nearest = sb_nearest_even_TYPE(x);
  return nearest > x ? nearest - 1 : nearest;
}

static inline TYPE sb_toward_zero_TYPE(TYPE x) {
  return sb_signed_TYPE(sb_downward_TYPE(fabs(x)), x);
}

static inline TYPE sb_nearest_up_TYPE(TYPE x) {
  const TYPE nearest = sb_nearest_even_TYPE(x);
  return x - nearest == 0.5f ? nearest + 1 : nearest;
}

// Adding 1/2 itself would carry the number just below it up to 1.
static inline TYPE sb_nearest_away_TYPE(TYPE x) {
  return sb_toward_zero_TYPE(x + sb_signed_TYPE(0.5f - EPSILON / 4, x));
}

// NaN gives `low`.
static inline TYPE sb_limit_TYPE(TYPE x, TYPE low, TYPE high) {
  const TYPE raised = x > low ? x : low;
  return raised < high ? raised : high;
}

// The two choices differ only for zeros and NaN, and then their bits together give -0 or NaN.
static inline TYPE sb_minimum_TYPE(TYPE a, TYPE b) {
  return as_TYPE(as_UTYPE(a < b ? a : b) | as_UTYPE(b < a ? b : a));
}

static inline TYPE sb_maximum_TYPE(TYPE a, TYPE b) { return -sb_minimum_TYPE(-a, -b); }

// Neither zero, infinite nor NaN.
static inline bool sb_is_ordinary_TYPE(TYPE x) { return (x != 0) & (fabs(x) < INFINITY); }
