#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "samebits/cpu/machine.hpp"
#include "samebits/cpu/products/scope_program.hpp"
#include "samebits/host/fixed16/packing.hpp"
#include "samebits/plan/products/packed_operands.hpp"

namespace samebits::detail {

/// A product in fixed16, whose operands are packed. A thread takes a *block* of the results, and
/// for each run sweeps a few rows at a time across the block's panels, which stay in the
/// second-level cache. After the last run, each *strip* of rows goes through the rest of the body.
class fixed16_product {
 public:
  fixed16_product(const fused& body, const fixed16_loops& loops, const host_resources& on)
      : product_(body, matrix_product::sides::stay),
        loops_(loops),
        of_rows_{loops.words, product_.terms()},
        panels_{loops.words, product_.terms(), product_.columns()},
        block_(block_for(on.threads())),
        results_(product_, 0,
                 {{product_.batch, 1},
                  {product_.by_row.side, std::min(strip_rows, block_.rows)},
                  {product_.by_column.side, std::min(block_.columns, product_.columns())}},
                 product_.body.stores, on.unit, product_.id,
                 affine::of(product_.batch)
                     .add(affine::of(product_.by_row.side, block_.columns))
                     .add(affine::of(product_.by_column.side))) {}

  /// Each thread takes the next block that no other has. Neighbours share their panels.
  void run(const stage_arguments& arguments, const host_resources& on) const {
    const std::int64_t down = divide_up(product_.rows(), block_.rows);
    const std::int64_t across = divide_up(product_.columns(), block_.columns);
    const std::int64_t blocks = product_.batches() * down * across;
    const double work = static_cast<double>(block_.rows * block_.columns) *
                        static_cast<double>(product_.terms()) / 4;
    const auto part = [](std::int64_t k, std::int64_t each, std::int64_t extent) {
      return interval{k * each, std::min(each, extent - k * each)};
    };
    std::atomic<std::int64_t> taken = 0;
    on.pool.run(on.threads_for(blocks, work) - 1, [&] {
      if (taken >= blocks) return;
      const std::shared_ptr<storage> sums = allocate_host(4 * block_.rows * block_.columns);
      scope_program::runner rest(results_, arguments, on.unit);
      for (std::int64_t next = taken++; next < blocks; next = taken++) {
        compute_block(arguments, next / (down * across),
                      part(next % down, block_.rows, product_.rows()),
                      part(next / down % across, block_.columns, product_.columns()),
                      reinterpret_cast<float*>(sums->host), rest);
      }
    });
  }

 private:
  struct block_size {
    std::int64_t rows;
    std::int64_t columns;
  };

  static constexpr std::int64_t strip_rows = 24;

  /// The largest that the cache holds, or smaller until each thread has several.
  block_size block_for(std::int64_t threads) const {
    const std::int64_t lanes = loops_.words.panel_lanes;
    const std::int64_t most_rows = fixed16_loops::row_counts[0];
    const auto even = [](std::int64_t extent, std::int64_t most, std::int64_t unit) {
      return round_up(divide_up(extent, divide_up(extent, most)), unit);
    };
    block_size size{even(product_.rows(), 192, most_rows), even(product_.columns(), 256, lanes)};
    while (threads > 1 && (size.rows > most_rows || size.columns > lanes) &&
           product_.batches() * divide_up(product_.rows(), size.rows) *
                   divide_up(product_.columns(), size.columns) <
               8 * threads) {
      if (size.columns > lanes && (2 * size.columns >= size.rows || size.rows == most_rows)) {
        size.columns = round_up(size.columns / 2, lanes);
      } else {
        size.rows = round_up(size.rows / 2, most_rows);
      }
    }
    return {std::min(size.rows, product_.rows()), size.columns};
  }

  void compute_block(const stage_arguments& arguments, std::int64_t batch, const interval& rows,
                     const interval& columns, float* sums, scope_program::runner& rest) const {
    const auto matrix = [&](const matrix_product::factor& x) {
      return arguments.reads[x.value] +
             product_.value_at(product_.start_of_matrix(x), product_.batch, batch);
    };
    const std::byte* a = matrix(product_.by_row) + rows.start * of_rows_.row_pitch();
    const std::byte* b =
        matrix(product_.by_column) + columns.start / panels_.lanes() * panels_.panel_pitch();
    rest[product_.batch] = {batch, 1};
    rest[product_.by_column.side] = columns;
    for (std::int64_t k = 0; k < product_.terms(); k += run_length) {
      interruption::point();
      const std::int64_t terms = std::min(run_length, product_.terms() - k);
      const std::int64_t run = k / run_length;
      for (std::int64_t i = 0; i < rows.count; i += strip_rows) {
        const std::int64_t count = std::min(strip_rows, rows.count - i);
        // With one run, each strip's sums are finished before the next strip needs their place.
        float* const strip = sums + (product_.terms() > run_length ? i * block_.columns : 0);
        add_strip({.rows = a + run * of_rows_.run_pitch() + i * of_rows_.row_pitch(),
                   .row_pitch = of_rows_.row_pitch(),
                   .plane_bytes = of_rows_.plane_bytes(terms),
                   .panel = b + run * panels_.run_pitch(),
                   .lanes = panels_.lanes(),
                   .words = divide_up(terms, loops_.words.terms_in_word),
                   .sums = strip,
                   .pitch = block_.columns,
                   .is_first = k == 0},
                  count, columns.count);
        if (k + terms < product_.terms()) continue;
        rest[product_.by_row.side] = {rows.start + i, count};
        rest.finish_sums(reinterpret_cast<std::byte*>(strip));
      }
    }
  }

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

  const matrix_product product_;
  const fixed16_loops& loops_;
  fixed16_rows of_rows_;
  fixed16_panels panels_;
  block_size block_;
  scope_program results_;
};

inline node_ptr arrange_fixed16_for_cpu(const node_ptr& x, const host_machine& on) {
  return with_operands_packed(x, on, {packing_target::reader::host, on.resources.unit});
}

inline void lower_fixed16_for_cpu(const fused& body, const host_machine& on, host_stage& to) {
  const auto product = std::make_shared<const fixed16_product>(
      body, fixed16_loops_for(on.resources.unit), on.resources);
  to.products.push_back([product](const stage_arguments& arguments, const host_resources& with) {
    product->run(arguments, with);
  });
}

SAMEBITS_INLINE product_lowering<host_machine, host_stage> fixed16_on_cpu() {
  return {arrange_fixed16_for_cpu, lower_fixed16_for_cpu};
}

}  // namespace samebits::detail
