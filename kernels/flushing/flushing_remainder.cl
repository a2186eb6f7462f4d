// The remainders of floats, on a device that flushes subnormals. What is left of operands from
// 2^-100 on is normal or zero, so those of real_remainder.cl serve for them.

// A small b gives way to b * 2^64, which is a multiple of it. What that leaves is small enough to
// be raised likewise.
__attribute__((noinline)) float sb_flushing_fmod(float a, float b) {
  const bool is_small = sb_is_small(b, 0x1p-100f);
  const float divisor = is_small ? sb_raised(b) : b;
  const bool is_left = sb_is_small(a, 0x1p-100f) & !sb_is_zero(b) & (b == b);
  const float rest = is_left ? a : sb_fmod_float(a, divisor);
  return is_small && rest == rest ? sb_lowered(sb_fmod_float(sb_raised(rest), divisor)) : rest;
}

static inline float sb_flushing_remainder(float a, float b) {
  const float rest = sb_flushing_fmod(a, b);
  if (sb_is_zero(rest)) return as_float(sb_sign_bit(b));
  return sb_sign_bit(rest) != sb_sign_bit(b) ? sb_add_float(rest, b) : rest;
}
