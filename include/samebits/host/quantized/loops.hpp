#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "samebits/host/lanes.hpp"
#include "samebits/host/product_instructions.hpp"
#include "samebits/host/quantized/run.hpp"

// The innermost loops of a product with quantized weights, for each kind of vector unit.

namespace samebits::detail {

/// Its counts are fixed, so that a compiler vectorises it at -O2.
SAMEBITS_WITHIN_VECTORS
inline void round_row_in_any_unit(const row_to_round& row) {
  constexpr std::int64_t block = weight_format::block;
  constexpr auto infinity = std::bit_cast<std::uint32_t>(std::numeric_limits<float>::infinity());
  constexpr float shifter = 0x1.8p23F;
  row_block* to = row.to;
  for (std::int64_t first = 0; first < row.terms; first += block, ++to) {
    const float* x = row.from + first;
    float last[block];
    if (row.terms - first < block) {
      std::fill(std::copy(x, row.from + row.terms, last), last + block, 0.F);
      x = last;
    }
    std::uint32_t greatest = 0;
    for (int i = 0; i < block; ++i)
      greatest = std::max(greatest, std::bit_cast<std::uint32_t>(x[i]) & 0x7fffffffU);
    const bool is_kept = greatest >= std::bit_cast<std::uint32_t>(0x1p-119F) && greatest < infinity;

    // The mask also keeps a compiler from fusing the product with the sum, if it cannot know it.
    const volatile std::uint32_t hidden = is_kept ? ~0U : 0;
    const std::uint32_t mask = hidden;
    const float up = 127 / std::bit_cast<float>(greatest);
    std::int32_t q[block];
    for (int i = 0; i < block; ++i) {
      const auto exact = std::bit_cast<float>(std::bit_cast<std::uint32_t>(x[i] * up) & mask);
      q[i] = std::bit_cast<std::int32_t>(exact + shifter) - std::bit_cast<std::int32_t>(shifter);
    }
    std::int32_t low = 0;
    std::int32_t sum = 0;
    for (int i = 0; i < block / 2; ++i) low += q[i];
    for (int i = 0; i < block; ++i) sum += q[i];
    for (int i = 0; i < block; ++i) to->bytes[i] = static_cast<std::int8_t>(q[i]);
    to->scale = is_kept               ? std::bit_cast<float>(greatest) / 127
                : greatest < infinity ? 0
                                      : std::numeric_limits<float>::quiet_NaN();
    to->scaled_sum = static_cast<float>(sum) * to->scale;
    to->sums[0] = sum;
    to->sums[1] = low;
  }
}

/// Whatever the program was compiled for, as vectors of 16 bytes.
namespace plain_lanes {
#define SAMEBITS_LANES [[gnu::flatten]]
#include "samebits/host/portable_lanes.inc"
//
#include "samebits/host/lanes.inc"
//
#include "samebits/host/quantized/loops.inc"
#undef SAMEBITS_LANES

/// Adds the dot product of four signed bytes and four unsigned levels to each lane. A product fits
/// in 16 bits.
struct byte_dots {
  static void multiply_add(words& sum, const words& row, const words& levels) {
    using shorts = vector_of<std::int16_t, 2 * lanes>::type;
    const auto pairs = [](shorts x) {
      return (reinterpret_cast<ints>(x) >> 16) +
             (reinterpret_cast<ints>(reinterpret_cast<words>(x) << 16) >> 16);
    };
    const shorts even =
        (reinterpret_cast<shorts>(row << 8) >> 8) * reinterpret_cast<shorts>(levels & 0x00ff00ffU);
    const shorts odd =
        (reinterpret_cast<shorts>(row) >> 8) * reinterpret_cast<shorts>(levels >> 8 & 0x00ff00ffU);
    sum += reinterpret_cast<words>(pairs(even) + pairs(odd));
  }
};
}  // namespace plain_lanes

#if defined(__x86_64__)
namespace narrow_lanes {
#define SAMEBITS_LANES SAMEBITS_NARROW_FLOAT_VECTORS
#include "samebits/host/quantized/loops.inc"
#undef SAMEBITS_LANES

/// AVX2's instruction saturates pairs of products. So levels of 8 bits must be signed, and hand
/// their signs to the row.
template <bool AreSigned>
struct byte_dots {
  SAMEBITS_NARROW_FLOAT_VECTORS
  static void multiply_add(words& sum, words row, words levels) {
    if constexpr (AreSigned) {
      __asm__("vpsignb %2, %1, %0" : "=x"(row) : "x"(row), "x"(levels));
      __asm__("vpabsb %1, %0" : "=x"(levels) : "x"(levels));
    }
    words x = sum;
    words pairs;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
            : "+x"(x), "=&x"(pairs)
            : "x"(levels), "x"(row), "xm"(words{} + 0x10001));
    sum = x;
  }
};
}  // namespace narrow_lanes

namespace wide_lanes {
#define SAMEBITS_LANES SAMEBITS_WIDE_VECTORS
#include "samebits/host/quantized/loops.inc"
#undef SAMEBITS_LANES
}  // namespace wide_lanes
#endif

inline quantized_loops quantized_loops_for([[maybe_unused]] vectors unit, std::int64_t bits) {
  using namespace product_units;
#if defined(__x86_64__)
  if (multiplies_quads(unit, vectors::wide))
    return wide_lanes::quantized_loops_of<avx512_vnni<false>, avx512_vnni<false>, 0>(bits);
  if (multiplies_quads(unit, vectors::narrow))
    return narrow_lanes::quantized_loops_of<avx_vnni<false>, avx_vnni<false>, 0>(bits);
  if (unit != vectors::none)
    return narrow_lanes::quantized_loops_of<narrow_lanes::byte_dots<false>,
                                            narrow_lanes::byte_dots<true>, 128>(bits);
#elif defined(__aarch64__)
  if (multiplies_quads(unit, vectors::narrow))
    return plain_lanes::quantized_loops_of<neon_dot<true>, neon_dot<true>, 128>(bits);
#endif
  return plain_lanes::quantized_loops_of<plain_lanes::byte_dots, plain_lanes::byte_dots, 0>(bits);
}

}  // namespace samebits::detail
