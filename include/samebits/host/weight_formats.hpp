#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/graph/product_loops.hpp"
#include "samebits/host/lanes.hpp"

// How a product's loops make words of an operand whose elements are narrower, as they read it.
//
// A format is made for each vector of a tile. `read` takes the lanes' elements of one word from
// lines of memory, one for each term, and `read_packed` from a panel. `part` takes one of `parts`
// words from four bytes of each lane's own line.

namespace samebits::detail {

namespace narrow_lanes {
#define SAMEBITS_LANES SAMEBITS_NARROW_FLOAT_VECTORS
#include "samebits/host/weight_formats.inc"
#undef SAMEBITS_LANES

/// Two bytes, as 16-bit integers.
template <bool IsSigned>
struct byte_pairs {
  static constexpr int element_bytes = 1;
  static constexpr int parts = 2;

  void start(const product_tile& /*tile*/, int /*lane*/) {}

  SAMEBITS_NARROW_FLOAT_VECTORS
  void read(words& x, const std::byte* line, std::int64_t word_bytes) const {
    x = reinterpret_cast<words>(load_bytes<IsSigned>(line) & 0xffff) |
        reinterpret_cast<words>(load_bytes<IsSigned>(line + word_bytes / 2)) << 16;
  }

  SAMEBITS_NARROW_FLOAT_VECTORS
  void read_packed(words& x, const std::byte* from) const { x = load_byte_pairs<IsSigned>(from); }

  SAMEBITS_NARROW_FLOAT_VECTORS
  void part(words& x, const words& four, int k) const {
    using shorts = typename vector_of<std::conditional_t<IsSigned, std::int16_t, std::uint16_t>,
                                      2 * lanes>::type;
    const words two = k == 0 ? four & 0xffff : four >> 16;
    x = reinterpret_cast<words>(reinterpret_cast<shorts>((two & 0xff) << 8 | two << 16) >> 8);
  }
};

}  // namespace narrow_lanes

#if defined(__x86_64__)
namespace wide_lanes {
#define SAMEBITS_LANES SAMEBITS_WIDE_VECTORS
#include "samebits/host/weight_formats.inc"
#undef SAMEBITS_LANES
}  // namespace wide_lanes
#endif

}  // namespace samebits::detail
