#pragma once

#include <cstdint>

namespace samebits::detail {

/// How a GPU computes a matrix product. No tiling changes a bit of the result.
///
/// A work group has a tile of the results, and takes `depth` terms of it at a time.
struct product_tiling {
  /// The rows or the columns of a tile.
  struct side {
    std::int64_t items;  ///< Work items or, with tensor cores, warps.
    std::int64_t each;   ///< How many each of those has.

    /// In local memory, the operand of this side has its terms next to each other, not its rows or
    /// columns.
    bool keeps_terms_together = false;

    std::int64_t size() const { return items * each; }
  };

  side rows;
  side columns;
  std::int64_t depth;
  std::int64_t work_group;   ///< All of it loads, though the sums may need fewer work items.
  std::int64_t buffers = 2;  ///< How many steps of `depth` local memory holds.
  bool uses_tensor_cores = false;
};

/// Four more elements in each row of local memory shift the next row to other banks.
inline std::int64_t pitch_in_local_memory(const product_tiling::side& x, std::int64_t depth) {
  return x.keeps_terms_together ? depth + 4 : x.size() + (x.size() >= 4 ? 4 : 0);
}

/// Of one operand, for one step.
inline std::int64_t elements_in_local_memory(const product_tiling::side& x, std::int64_t depth) {
  return pitch_in_local_memory(x, depth) * (x.keeps_terms_together ? x.size() : depth);
}

}  // namespace samebits::detail
