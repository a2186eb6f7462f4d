#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "samebits/cpu/machine.hpp"
#include "samebits/cpu/products/scope_program.hpp"

namespace samebits::detail {

/// What all scaled products share on `sb::cpu`. A thread takes the next *block* of the results that
/// no other has. Neighbours share their columns. Once a *strip* of its rows has its sums, that goes
/// through the rest of the body.
class scaled_blocks {
 public:
  static constexpr std::int64_t strip_rows = 24;

  struct extents {
    std::int64_t rows;
    std::int64_t columns;
  };

  /// One thread's block.
  struct block {
    const std::byte* a;  ///< The batch's packed matrices.
    const std::byte* b;
    interval rows;
    interval columns;
    float* sums;  ///< Room for a whole block, in row-major order.

    /// Finishes the strip whose first row has this number within the block.
    function_ref<void(std::int64_t row, float* sums)> finish;
  };

  /// A block's sides are multiples of `unit`. It is as large as the cache holds, or smaller until
  /// each thread has so many `turns`.
  scaled_blocks(const fused& body, extents unit, std::int64_t turns, const host_resources& on)
      : product(body, matrix_product::sides::stay),
        size(size_for(unit, on.threads() > 1 ? turns * on.threads() : 1)),
        results_(product, 0,
                 {{product.batch, 1},
                  {product.by_row.side, std::min(strip_rows, size.rows)},
                  {product.by_column.side, std::min(size.columns, product.columns())}},
                 product.body.stores, on.unit, product.id,
                 affine::of(product.batch)
                     .add(affine::of(product.by_row.side, size.columns))
                     .add(affine::of(product.by_column.side))) {}

  const matrix_product product;
  const extents size;

  void run(const stage_arguments& arguments, const host_resources& on,
           function_ref<void(const block&)> compute) const {
    const std::int64_t down = divide_up(product.rows(), size.rows);
    const std::int64_t across = divide_up(product.columns(), size.columns);
    const std::int64_t blocks = product.batches() * down * across;
    const double work = static_cast<double>((size.rows + 3) * size.columns) *
                        static_cast<double>(product.terms()) / 4;
    const auto part = [](std::int64_t k, std::int64_t each, std::int64_t extent) {
      return interval{k * each, std::min(each, extent - k * each)};
    };
    std::atomic<std::int64_t> taken = 0;
    on.pool.run(on.threads_for(blocks, work) - 1, [&] {
      if (taken >= blocks) return;
      const std::shared_ptr<storage> sums = allocate_host(4 * size.rows * size.columns);
      scope_program::runner rest(results_, arguments, on.unit);
      for (std::int64_t next = taken++; next < blocks; next = taken++) {
        const std::int64_t batch = next / (down * across);
        const interval rows = part(next % down, size.rows, product.rows());
        const interval columns = part(next / down % across, size.columns, product.columns());
        const auto matrix = [&](const matrix_product::factor& x) {
          return arguments.reads[x.value] +
                 product.value_at(product.start_of_matrix(x), product.batch, batch);
        };
        const auto finish = [&](std::int64_t row, float* strip) {
          rest[product.batch] = {batch, 1};
          rest[product.by_row.side] = {rows.start + row, std::min(strip_rows, rows.count - row)};
          rest[product.by_column.side] = columns;
          rest.finish_sums(reinterpret_cast<std::byte*>(strip));
        };
        compute({matrix(product.by_row), matrix(product.by_column), rows, columns,
                 reinterpret_cast<float*>(sums->host), finish});
      }
    });
  }

 private:
  extents size_for(extents unit, std::int64_t enough) const {
    const auto even = [](std::int64_t extent, std::int64_t most, std::int64_t multiple) {
      return round_up(divide_up(extent, divide_up(extent, most)), multiple);
    };
    extents made{even(product.rows(), 192, unit.rows), even(product.columns(), 256, unit.columns)};
    while ((made.rows > unit.rows || made.columns > unit.columns) &&
           product.batches() * divide_up(product.rows(), made.rows) *
                   divide_up(product.columns(), made.columns) <
               enough) {
      if (made.columns > unit.columns &&
          (2 * made.columns >= made.rows || made.rows == unit.rows)) {
        made.columns = round_up(made.columns / 2, unit.columns);
      } else {
        made.rows = round_up(made.rows / 2, unit.rows);
      }
    }
    return {std::min(made.rows, product.rows()), made.columns};
  }

  scope_program results_;
};

/// Makes a `Product` the work of the stage. It has `blocks`, and computes one in `compute`.
template <class Product>
void lower_scaled_for_cpu(const fused& body, const host_machine& on, host_stage& to) {
  const auto product = std::make_shared<const Product>(body, on.resources);
  to.products.push_back([product](const stage_arguments& arguments, const host_resources& with) {
    product->blocks.run(arguments, with, [&](const auto& block) { product->compute(block); });
  });
}

}  // namespace samebits::detail
