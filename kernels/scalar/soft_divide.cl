// Division and square root, for devices that promise only a few units in the last place.

// Zero and infinity are each other's inverse; beside them or NaN, only b's sign matters.
static inline float sb_divide_float(float a, float b) {
  const bool inverts = (b == 0) | (fabs(b) == INFINITY);
  const float special = a * as_float(as_uint(b) ^ (inverts ? 0x7f800000u : 0u));
  const float quotient = sb_soft_quotient(a, b);
  return sb_is_ordinary_float(a) && sb_is_ordinary_float(b) ? quotient : special;
}

static inline float sb_sqrt_float(float x) {
  const float root = sb_soft_root(x);
  return x < 0 ? NAN : sb_is_ordinary_float(x) ? root : x;
}
