// Made from kernels/routines/rotation.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view rotation = R"cl(// Feature i of a head, after `rotary_embedding` of all its `width` features by these cosines and
// then sines. PAIRING is 1 for halves, 2 for neighbours, and 0 to rotate nothing.
static inline float sb_rotated(__global const float* head, __global const float* angles, sb_index i,
                               sb_index width) {
  if (PAIRING == 0) return head[i];
  const sb_index pairs = width >> 1;
  const bool is_second = PAIRING == 2 ? i & 1 : i >= pairs;
  const sb_index pair = PAIRING == 2 ? i >> 1 : is_second ? i - pairs : i;
  const float a = head[PAIRING == 2 ? 2 * pair : pair];
  const float b = head[PAIRING == 2 ? 2 * pair + 1 : pairs + pair];
  const float of_a = sb_multiply_float(angles[is_second ? pairs + pair : pair], a);
  const float of_b = sb_multiply_float(angles[is_second ? pair : pairs + pair], b);
  return is_second ? sb_add_float(of_a, of_b) : sb_subtract_float(of_a, of_b);
}
)cl";
}  // namespace samebits::kernels
