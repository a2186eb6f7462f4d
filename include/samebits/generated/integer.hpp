// Made from kernels/scalar/integer.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view integer = R"cl(// Division and rounding of integers. The library holds a copy for each of the eight types.
typedef int TYPE;
typedef uint UTYPE;

#define sb_toward_zero 0

#define sb_downward 1

#define sb_nearest_even 2

#define sb_nearest_up 3

#define sb_nearest_away 4

// |a - b|, which always fits the unsigned type.
static inline UTYPE sb_distance_TYPE(TYPE a, TYPE b) {
  return (UTYPE)((UTYPE)max(a, b) - (UTYPE)min(a, b));
}

// Rounds below + behind / (behind + ahead). `mode` is a constant, so one case is left.
static inline TYPE sb_round_TYPE(TYPE below, UTYPE behind, UTYPE ahead, int mode) {
  const int tie_goes_up = mode == sb_nearest_even   ? (int)(below & 1)
                          : mode == sb_nearest_away ? below >= 0
                                                    : mode == sb_nearest_up;
  const int up = mode == sb_downward      ? 0
                 : mode == sb_toward_zero ? (below < 0) & (behind != 0)
                                          : behind > (UTYPE)(ahead - tie_goes_up);
  return (TYPE)(below + up);
}

// x / 2^n, for n below the width.
static inline TYPE sb_scale_down_TYPE(TYPE x, TYPE n, int mode) {
  const UTYPE unit = (UTYPE)((UTYPE)1 << n);
  const UTYPE behind = (UTYPE)((UTYPE)x & (unit - 1));
  return sb_round_TYPE((TYPE)(x >> n), behind, (UTYPE)(unit - behind), mode);
}

// b, or 1 in place of 0 and -1, by which a division may trap.
static inline TYPE sb_divisor_TYPE(TYPE b) {
  return (b == 0) | ((b < 0) & (b == (TYPE)-1)) ? (TYPE)1 : b;
}

static inline TYPE sb_fmod_TYPE(TYPE a, TYPE b) { return (TYPE)(a % sb_divisor_TYPE(b)); }

static inline TYPE sb_remainder_TYPE(TYPE a, TYPE b) {
  const TYPE rest = sb_fmod_TYPE(a, b);
  return (rest != 0) & ((rest < 0) != (b < 0)) ? (TYPE)(rest + b) : rest;
}

static inline TYPE sb_divide_TYPE(TYPE a, TYPE b, int mode) {
  const TYPE divisor = sb_divisor_TYPE(b);
  const TYPE rest = sb_remainder_TYPE(a, b);
  const TYPE below = (TYPE)(a / divisor - (rest != sb_fmod_TYPE(a, b)));
  const TYPE quotient =
      sb_round_TYPE(below, sb_distance_TYPE(rest, 0), sb_distance_TYPE(rest, divisor), mode);
  return b == divisor ? quotient : b == 0 ? (TYPE)0 : (TYPE)(0 - (UTYPE)a);
}
)cl";
}  // namespace samebits::kernels
