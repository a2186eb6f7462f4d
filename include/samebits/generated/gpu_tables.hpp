// Made from kernels/elementary/gpu_tables.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view gpu_tables = R"cl(// A GPU reads a small table faster than it selects among its entries. This takes the place of the
// definition in elementary_bits.cl.

static inline uint sb_math_inverse_pi_word(int i, uint block) {
  return sb_math_inverse_pi[i + min(block, 4u)];
}
)cl";
}  // namespace samebits::kernels
