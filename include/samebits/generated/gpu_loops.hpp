// Made from kernels/targets/gpu_loops.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view gpu_loops = R"cl(// Loops over a block, on a GPU. It keeps a block in registers only if all of them are unrolled.

#define sb_each(i, n) _Pragma("unroll") for (int i = 0; i < n; ++i)

#define sb_lanes(i, n) sb_each(i, n)

#define sb_taps(i, n) sb_each(i, n)

#define sb_rarely(i, n) sb_each(i, n)
)cl";
}  // namespace samebits::kernels
