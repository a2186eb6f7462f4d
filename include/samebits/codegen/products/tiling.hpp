#pragma once

#include <cstdint>

#include "samebits/core/multipliers.hpp"

namespace samebits::detail {

/// How a GPU computes a matrix product. No tiling changes a bit of the result.
///
/// A work group has a tile of the results, and takes a *slab* of `depth` terms at a time.
struct product_tiling {
  /// How an operand gets to the work items.
  enum class route : std::uint8_t {
    local_by_term,  ///< Through local memory, with a line for each term.
    local_by_side,  ///< The same, with a line for each row or column.
    registers,      ///< No two work items need the same element, so each loads its own.
  };

  /// The rows or the columns of a tile.
  struct side {
    std::int64_t items = 1;  ///< Work items or, with tensor cores, warps.
    std::int64_t each = 1;   ///< How many each of those has.
    route goes = route::local_by_term;

    std::int64_t size() const { return items * each; }
  };

  side rows;
  side columns;
  std::int64_t depth = 1;
  std::int64_t work_group = 1;  ///< All of it loads, though the sums may need fewer work items.
  std::int64_t buffers = 2;     ///< How many slabs local memory holds.
  multipliers uses = multipliers::plain;

  bool uses_tensor_cores() const { return uses >= multipliers::mma; }
};

/// Four more elements in each row of local memory shift the next row to other banks.
inline std::int64_t pitch_in_local_memory(const product_tiling::side& x, std::int64_t depth) {
  return x.goes == product_tiling::route::local_by_side ? depth + 4
                                                        : x.size() + (x.size() >= 4 ? 4 : 0);
}

/// Of one operand, for one slab.
inline std::int64_t elements_in_local_memory(const product_tiling::side& x, std::int64_t depth) {
  using route = product_tiling::route;
  if (x.goes == route::registers) return 0;
  return pitch_in_local_memory(x, depth) * (x.goes == route::local_by_side ? x.size() : depth);
}

}  // namespace samebits::detail
