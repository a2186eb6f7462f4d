// Made from kernels/targets/long_index.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view long_index = R"cl(// Indices of kernels with a position of 2^31 or more.

typedef long sb_index;

typedef ulong sb_unsigned;

typedef ulong sb_divisor;

static inline long sb_quotient(ulong n, sb_divisor d) { return n / d; }

static inline long sb_remainder(ulong n, sb_divisor d) { return n % d; }
)cl";
}  // namespace samebits::kernels
