#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "samebits/host/fixed16/layout.hpp"
#include "samebits/support/vector_units.hpp"

// The loops that round one run to the layouts of layout.hpp. Their counts are fixed, or multiples
// of `vector_block`, so that a compiler vectorises them at -O2.

namespace samebits::detail {

/// Floats that are to become one run of a row, or of a panel.
struct fixed16_run {
  const float* from;  ///< A row's terms, or a line of `panel_lanes` for each term. Zeros follow.
  std::int64_t count;
  std::byte* to;
  std::int64_t lanes;  ///< Of the panel.
};

class fixed16_rounder {
 public:
  SAMEBITS_WITHIN_VECTORS
  static std::uint32_t magnitude(float x) { return std::bit_cast<std::uint32_t>(x) & 0x7fffffffU; }

  /// `greatest` is a run's greatest `magnitude`.
  SAMEBITS_WITHIN_VECTORS
  static float scale(std::uint32_t greatest) {
    return greatest < infinity ? std::bit_cast<float>(greatest) / 2032
                               : std::numeric_limits<float>::quiet_NaN();
  }

  /// All ones, or zeros for a run whose terms all become 0.
  SAMEBITS_WITHIN_VECTORS
  static std::uint32_t mask(std::uint32_t greatest) {
    return greatest - 1 < infinity - 1 ? ~0U : 0;
  }

  /// x as an integer. The mask also keeps a compiler from fusing the product with the sum, which
  /// rounds it.
  SAMEBITS_WITHIN_VECTORS
  static std::int32_t level(float x, std::uint32_t greatest, std::uint32_t mask) {
    constexpr float shifter = 0x1.8p23F;
    const float exact = x / std::bit_cast<float>(greatest) * 32512;
    const float kept = std::bit_cast<float>(std::bit_cast<std::uint32_t>(exact) & mask);
    return std::bit_cast<std::int32_t>(kept + shifter) - std::bit_cast<std::int32_t>(shifter);
  }

  SAMEBITS_WITHIN_VECTORS
  static std::int32_t high(std::int32_t level) { return (level + 128) >> 8; }

 private:
  static constexpr std::uint32_t infinity = 0x7f800000;
};

/// `Part` is a term in a word.
template <class Part>
struct fixed16_row_rounder : fixed16_rounder {
  SAMEBITS_WITHIN_VECTORS
  static void compute(const fixed16_run& run) {
    const std::size_t count =
        (static_cast<std::size_t>(run.count) + vector_block - 1) / vector_block * vector_block;
    const float* const x = run.from;
    std::uint32_t greatest = 0;
    for (std::size_t i = 0; i < count; ++i) greatest = std::max(greatest, magnitude(x[i]));

    // A compiler that knew the mask's two values would write the loop once for each, and fuse.
    const volatile std::uint32_t hidden = mask(greatest);
    const std::uint32_t kept = hidden;
    Part* const first = reinterpret_cast<Part*>(run.to + fixed16_rows::head_bytes);
    Part* const second = first + count;
    std::int32_t sum = 0;
    SAMEBITS_INDEPENDENT_TURNS
    for (std::size_t i = 0; i < count; ++i) {
      const std::int32_t q = level(x[i], greatest, kept);
      first[i] = static_cast<Part>(sizeof(Part) == 1 ? high(q) : q);
      second[i] = static_cast<Part>(sizeof(Part) == 1 ? q : high(q));
      sum += q + high(q);
    }
    const fixed16_rows::head head{scale(greatest), 128 * static_cast<std::uint32_t>(sum)};
    std::memcpy(run.to, &head, sizeof head);
  }
};

/// With `IsUnsigned`, each byte gets 128 added.
template <class Part, std::size_t Lanes, bool IsUnsigned>
struct fixed16_panel_rounder : fixed16_rounder {
  SAMEBITS_WITHIN_VECTORS
  static void compute(const fixed16_run& run) {
    constexpr std::size_t terms = 4 / sizeof(Part);
    using word = std::conditional_t<terms == 4, std::uint32_t, std::uint16_t>;
    const auto count = static_cast<std::size_t>(run.count);
    const auto lanes = static_cast<std::size_t>(run.lanes);
    const float* const x = run.from;
    std::uint32_t greatest[Lanes]{};
    for (std::size_t t = 0; t < count; ++t) {
      for (std::size_t l = 0; l < Lanes; ++l)
        greatest[l] = std::max(greatest[l], magnitude(x[t * Lanes + l]));
    }

    const volatile std::uint32_t hidden = ~0U;  // As above.
    const std::uint32_t ones = hidden;
    std::uint32_t kept[Lanes];
    float scales[Lanes];
    for (std::size_t l = 0; l < Lanes; ++l) kept[l] = mask(greatest[l]) & ones;
    for (std::size_t l = 0; l < Lanes; ++l) scales[l] = scale(greatest[l]);
    std::memcpy(run.to, scales, lanes * sizeof(float));

    std::byte* to = run.to + lanes * sizeof(float);
    for (std::size_t t = 0; t < count; t += terms, to += 2 * lanes * terms) {
      word planes[2][Lanes];
      for (std::size_t l = 0; l < Lanes; ++l) {
        std::uint32_t highs = IsUnsigned ? 0x80808080 : 0;
        std::uint32_t lows = highs;
#pragma GCC unroll 4
        for (std::size_t k = 0; k < terms; ++k) {
          const std::int32_t q = level(x[(t + k) * Lanes + l], greatest[l], kept[l]);
          highs ^= (static_cast<std::uint32_t>(high(q)) & 0xffU) << 8 * k;
          lows ^= (static_cast<std::uint32_t>(q) & 0xffU) << 8 * k;
        }
        planes[0][l] = static_cast<word>(highs);
        planes[1][l] = static_cast<word>(lows);
      }
      if (lanes == Lanes) {
        std::memcpy(to, planes, sizeof planes);
      } else {
        std::memcpy(to, planes[0], lanes * terms);
        std::memcpy(to + lanes * terms, planes[1], lanes * terms);
      }
    }
  }
};

}  // namespace samebits::detail
