// Made from kernels/targets/gpu_builtins.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view gpu_builtins = R"cl(// What a GPU has an instruction for. These take the place of the definitions of the same names
// in real.cl and conversion.cl.

static inline float sb_nearest_even_float(float x) { return rint(x); }

static inline float sb_downward_float(float x) { return floor(x); }

static inline float sb_toward_zero_float(float x) { return trunc(x); }

// NaN gives `low`.
static inline float sb_limit_float(float x, float low, float high) {
  return fmin(fmax(x, low), high);
}

static inline float sb_half_to_float(ushort bits) { return vload_half(0, (const half*)&bits); }

static inline ushort sb_float_to_half(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}
)cl";
}  // namespace samebits::kernels
