#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "samebits/cpu/machine.hpp"
#include "samebits/cpu/products/lanewise_product.hpp"
#include "samebits/cpu/products/worker.hpp"
#include "samebits/plan/products/arrange.hpp"
#include "samebits/plan/products/passes.hpp"

namespace samebits::detail {

/// Each thread takes the next block that no other has.
inline void run_blocks(const product_program& program, const stage_arguments& arguments,
                       const host_resources& on) {
  const matrix_product& product = program.product;
  const std::int64_t blocks = program.blocks.count(product);
  const double work = static_cast<double>(program.blocks.rows * program.blocks.columns) *
                      static_cast<double>(product.length()) / 4;
  std::atomic<std::int64_t> taken = 0;
  on.pool.run(on.threads_for(blocks, work) - 1, [&] {
    if (taken >= blocks) return;
    product_worker worker(program, arguments, on.unit);
    for (std::int64_t next = taken++; next < blocks; next = taken++) {
      interruption::point();
      worker.compute_block(next);
    }
  });
}

/// A network's first layer. Its few planes are copied into pixels, whose patches need no gathering.
inline bool is_picture(const node& image, const product_node& product) {
  const std::int64_t channels = image.shape[image.shape.size() - 1];
  return !product.stride.empty() && channels > 1 && channels <= 4;
}

inline node_ptr arrange_for_cpu(const node_ptr& x, const host_machine& on) {
  const auto segment_for = [&](const matrix_product& alone) {
    return segment_for_cores(alone, on.resources.threads());
  };
  const auto wants_copy = [](const matrix_product& alone, const matrix_product::factor& side) {
    return cores_want_copy(alone, side);
  };
  const product_advice advice{segment_for, wants_copy};

  // Most products of a network need neither copies nor segments, and planning them takes time.
  constexpr std::int64_t longest_left_whole = 4 * run_length;
  const product_node& product = *x->as<product_node>();
  const shape& weights = x->operands[1]->shape;
  const std::size_t first_term = weights.size() - 1 - product.stride.size();
  if (product.panel_lanes > 0 && is_picture(*x->operands[0], product))
    return with_product_arranged(x->with({make_stored(x->operands[0]), x->operands[1]}), on,
                                 advice);
  if (product.panel_lanes > 0 &&
      shape(std::span(weights).subspan(first_term)).count() <= longest_left_whole)
    return x;
  return with_product_arranged(x, on, advice);
}

inline void lower_for_cpu(const fused& body, const host_machine& on, host_stage& to) {
  const auto add_product = [&](const matrix_product& pass) {
    const auto program =
        std::make_shared<const product_program>(pass, on.resources.threads(), on.resources.unit);
    to.products.push_back([program](const stage_arguments& arguments, const host_resources& with) {
      run_blocks(*program, arguments, with);
    });
  };
  for_each_pass(body, on, add_product,
                [&](const fused& pass) { to.add_passes(pass, on, lanewise_product::find); });
}

SAMEBITS_INLINE product_lowering<host_machine, host_stage> products_on_cpu() {
  return {arrange_for_cpu, lower_for_cpu};
}

}  // namespace samebits::detail
