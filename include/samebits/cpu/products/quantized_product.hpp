#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "samebits/cpu/products/scaled_blocks.hpp"
#include "samebits/host/quantized/loops.hpp"
#include "samebits/plan/products/packed_operands.hpp"

namespace samebits::detail {

/// A product with quantized weights, whose rows are rounded. It prepares one run of a panel at a
/// time, and sweeps all of a block's rows across that while it is in the first-level cache.
class quantized_product {
 public:
  quantized_product(const fused& body, const host_resources& on)
      : format_(body.steps[body.product().value()].as<product_step>()->of->weights),
        loops_(quantized_loops_for(on.unit, format_.bits)),
        blocks(body, {loops_.most_rows, weight_format::panel}, 2, on) {}

 private:
  weight_format format_;
  quantized_loops loops_;

 public:
  const scaled_blocks blocks;

  void compute(const scaled_blocks::block& own) const {
    const std::int64_t runs = divide_up(blocks.product.terms(), run_length);
    const std::int64_t panels = divide_up(own.columns.count, weight_format::panel);
    weight_run prepared;  // NOLINT(*-member-init)

    // A few rows read the weights as they lie. Many rows are better kept in the cache.
    if (own.rows.count <= scaled_blocks::strip_rows) {
      for (std::int64_t panel = 0; panel < panels; ++panel) {
        for (std::int64_t run = 0; run < runs; ++run) add_run(own, panel, run, prepared);
      }
    } else {
      for (std::int64_t run = 0; run < runs; ++run) {
        for (std::int64_t panel = 0; panel < panels; ++panel) add_run(own, panel, run, prepared);
      }
    }
    for (std::int64_t i = 0; i < own.rows.count; i += scaled_blocks::strip_rows)
      own.finish(i, own.sums + i * blocks.size.columns);
    interruption::point();
  }

 private:
  void add_run(const scaled_blocks::block& own, std::int64_t panel, std::int64_t run,
               weight_run& prepared) const {
    const std::int64_t terms = blocks.product.terms();
    const std::int64_t in_row = divide_up(terms, weight_format::block);
    const std::int64_t first = run * weight_run::most_blocks;
    const bool unpacks = own.rows.count > 1;
    prepared.blocks = std::min(weight_run::most_blocks, in_row - first);
    loops_.prepare({format_,
                    own.b + (own.columns.start / weight_format::panel + panel) * panel_bytes_,
                    first, unpacks, prepared});
    quantized_tile tile{format_,
                        prepared,
                        reinterpret_cast<const row_block*>(own.a) + own.rows.start * in_row + first,
                        in_row,
                        own.sums + panel * weight_format::panel,
                        blocks.size.columns,
                        run == 0};
    if (!unpacks) return loops_.of_stored(tile);
    for (std::int64_t left = own.rows.count; left > 0;) {
      const std::int64_t count =
          left >= loops_.most_rows ? loops_.most_rows : std::min<std::int64_t>(left, 2);
      (count > 2 ? loops_.of_most_rows : count == 2 ? loops_.of_two_rows : loops_.of_one_row)(tile);
      tile.rows += count * tile.row_pitch;
      tile.sums += count * tile.pitch;
      left -= count;
    }
  }

  std::int64_t panel_bytes_ = format_.panel_bytes(blocks.product.terms());
};

inline host_routine byte_rounding_on_host(const node& x) {
  return [rows = x.operands[0]->shape[0],
          terms = x.operands[0]->shape[1]](const routine_call& call) {
    const auto round = quantized_loops_for(call.unit, 8).round;
    const std::int64_t in_row = divide_up(terms, weight_format::block);
    call.share(rows, 4 * static_cast<double>(terms), [&](std::int64_t first, std::int64_t stop) {
      for (std::int64_t i = first; i < stop; ++i)
        round(
            {call.operand<float>(0) + i * terms, terms, call.result_as<row_block>() + i * in_row});
    });
  };
}

inline node_ptr arrange_quantized_for_cpu(const node_ptr& x, const host_machine& on) {
  return with_operands_packed(x, on, {packing_target::reader::host, on.resources.unit});
}

}  // namespace samebits::detail
