// Made from kernels/targets/product_loops.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view product_loops = R"cl(// Loops and moves of the kernels that compute products.

// A loop over terms, with enough of them unrolled to keep a GPU's loads in flight.
#define sb_terms(i, n) _Pragma("unroll 16") for (sb_index i = 0; i < n; ++i)

// A loop that is to stay one.
#define sb_rolled _Pragma("nounroll")

// Moves n elements at once, from or to an aligned place in local memory.
#define sb_read_local(type, n, to, from) vstore##n(*(__local const type##n*)(from), 0, to)

#define sb_write_local(type, n, to, from) (*(__local type##n*)(to) = vload##n(0, from))

// How many of a tree's finished subtrees the nth run joins: the zeros at the end of n.
static inline int sb_joins(sb_index n) { return popcount((n & -n) - 1); }
)cl";
}  // namespace samebits::kernels
