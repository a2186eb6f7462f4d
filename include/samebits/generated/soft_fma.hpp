// Made from kernels/scalar/soft_fma.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view soft_fma = R"cl(// Fused multiply-add, for devices that do not advertise it.

static inline float sb_fma_float(float a, float b, float c) {
  const float sum = sb_soft_sum(a, b, c);
  return sb_is_ordinary_float(a) && sb_is_ordinary_float(b) ? sum : a * b + c;
}
)cl";
}  // namespace samebits::kernels
