// Made from kernels/scalar/long_integer.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view long_integer = R"cl(// Saturating arithmetic on 64-bit operands of either signedness.

// An integer whose magnitude sticks at ULONG_MAX, where every result type saturates anyway.
typedef struct {
  ulong magnitude;
  int negative;
} sb_big;

static inline sb_big sb_big_of(ulong magnitude, int negative) {
  const sb_big x = {magnitude, negative};
  return x;
}

static inline sb_big sb_big_of_ulong(ulong x) { return sb_big_of(x, 0); }

static inline sb_big sb_big_of_long(long x) { return sb_big_of(sb_distance_long(x, 0), x < 0); }

static inline sb_big sb_big_add(sb_big a, sb_big b) {
  const ulong apart = sb_distance_ulong(a.magnitude, b.magnitude);
  return sb_big_of(a.negative == b.negative ? add_sat(a.magnitude, b.magnitude) : apart,
                   a.magnitude > b.magnitude ? a.negative : b.negative);
}

static inline sb_big sb_big_subtract(sb_big a, sb_big b) {
  return sb_big_add(a, sb_big_of(b.magnitude, !b.negative));
}

static inline sb_big sb_big_multiply(sb_big a, sb_big b) {
  return sb_big_of(mul_hi(a.magnitude, b.magnitude) == 0 ? a.magnitude * b.magnitude : ULONG_MAX,
                   a.negative != b.negative);
}

static inline ulong sb_big_to_ulong(sb_big x) { return x.negative ? 0 : x.magnitude; }

static inline long sb_big_to_long(sb_big x) {
  const ulong magnitude = min(x.magnitude, (ulong)LONG_MAX + (ulong)x.negative);
  return (long)(x.negative ? 0 - magnitude : magnitude);
}
)cl";
}  // namespace samebits::kernels
