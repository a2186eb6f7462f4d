#pragma once

#include <cstdint>

#include "samebits/graph/kinds/product.hpp"

namespace samebits::detail {

/// The sizes of one packed matrix on a device. kernels/products/fixed16.cl gives its layout.
struct fixed16_device_layout {
  static constexpr std::int64_t lines_in_group = 8;
  static constexpr std::int64_t terms_in_slab = 64;

  std::int64_t lines;
  std::int64_t terms;

  std::int64_t padded_lines() const {
    return lines < lines_in_group ? lines : round_up(lines, lines_in_group);
  }
  std::int64_t slabs() const { return divide_up(terms, terms_in_slab); }
  std::int64_t runs() const { return divide_up(terms, run_length); }

  std::int64_t bytes() const {
    constexpr std::int64_t alignment = 32;
    return round_up(padded_lines() * (2 * slabs() * terms_in_slab + 4 * runs()), alignment);
  }
};

/// The length of a row of the runs' totals. A work item stores up to 16 of them at once.
inline std::int64_t fixed16_padded_columns(std::int64_t columns) { return round_up(columns, 16); }

}  // namespace samebits::detail
