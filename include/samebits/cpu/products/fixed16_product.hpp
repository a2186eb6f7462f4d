#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "samebits/cpu/products/scaled_blocks.hpp"
#include "samebits/host/fixed16/packing.hpp"
#include "samebits/plan/products/packed_operands.hpp"

namespace samebits::detail {

/// A product in fixed16, whose operands are packed. For each run, it sweeps a few rows at a time
/// across a block's panels, which stay in the second-level cache.
class fixed16_product {
 public:
  fixed16_product(const fused& body, const host_resources& on)
      : blocks(body, {fixed16_loops::row_counts[0], fixed16_loops_for(on.unit).words.panel_lanes},
               8, on),
        loops_(fixed16_loops_for(on.unit)),
        of_rows_{loops_.words, blocks.product.terms()},
        panels_{loops_.words, blocks.product.terms(), blocks.product.columns()} {}

  const scaled_blocks blocks;

  void compute(const scaled_blocks::block& own) const {
    const std::int64_t all_terms = blocks.product.terms();
    const std::byte* a = own.a + own.rows.start * of_rows_.row_pitch();
    const std::byte* b = own.b + own.columns.start / panels_.lanes() * panels_.panel_pitch();
    for (std::int64_t k = 0; k < all_terms; k += run_length) {
      interruption::point();
      const std::int64_t terms = std::min(run_length, all_terms - k);
      const std::int64_t run = k / run_length;
      for (std::int64_t i = 0; i < own.rows.count; i += scaled_blocks::strip_rows) {
        // With one run, each strip's sums are finished before the next strip needs their place.
        float* const strip = own.sums + (all_terms > run_length ? i * blocks.size.columns : 0);
        add_strip({.rows = a + run * of_rows_.run_pitch() + i * of_rows_.row_pitch(),
                   .row_pitch = of_rows_.row_pitch(),
                   .plane_bytes = of_rows_.plane_bytes(terms),
                   .panel = b + run * panels_.run_pitch(),
                   .lanes = panels_.lanes(),
                   .words = divide_up(terms, loops_.words.terms_in_word),
                   .sums = strip,
                   .pitch = blocks.size.columns,
                   .is_first = k == 0},
                  std::min(scaled_blocks::strip_rows, own.rows.count - i), own.columns.count);
        if (k + terms == all_terms) own.finish(i, strip);
      }
    }
  }

 private:
  /// `corner` is the strip's first tile.
  void add_strip(fixed16_tile corner, std::int64_t rows, std::int64_t columns) const {
    const std::int64_t panel_pitch = panels_.panel_pitch();
    for (std::size_t kind = 0; rows > 0;) {
      const std::int64_t count = fixed16_loops::row_counts[kind];
      if (count > rows || loops_.tiles[kind] == nullptr) {
        ++kind;
        continue;
      }
      fixed16_tile tile = corner;
      for (std::int64_t j = 0; j < columns; j += tile.lanes) {
        tile.sums = corner.sums + j;
        tile.panel = corner.panel + j / tile.lanes * panel_pitch;
        loops_.tiles[kind](tile);
      }
      corner.rows += count * corner.row_pitch;
      corner.sums += count * corner.pitch;
      rows -= count;
    }
  }

  const fixed16_loops& loops_;
  fixed16_rows of_rows_;
  fixed16_panels panels_;
};

inline node_ptr arrange_fixed16_for_cpu(const node_ptr& x, const host_machine& on) {
  return with_operands_packed(x, on, {packing_target::reader::host, on.resources.unit});
}

SAMEBITS_INLINE product_lowering<host_machine, host_stage> fixed16_on_cpu() {
  return {arrange_fixed16_for_cpu, lower_scaled_for_cpu<fixed16_product>};
}

}  // namespace samebits::detail
