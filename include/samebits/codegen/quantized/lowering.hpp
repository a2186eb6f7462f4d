#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/codegen/device_machine.hpp"
#include "samebits/codegen/quantized/writer.hpp"
#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/plan/products/packed_operands.hpp"

namespace samebits::detail {

inline void write_byte_rounding(device_stage& of) {
  const shape& extents = of.value.operands[0]->shape;
  const rounded_rows_on_device made{extents[0], extents[1]};
  of.texts = {kernels::quantized_rows};
  routine_kernel(of, std::max(made.bytes(), extents.count()))
      .define("WHOLE_BLOCKS",
              int{of.operand(0).is_aligned && made.terms % weight_format::block == 0})
      .reads(of.operand(0))
      .writes(of.result())
      .numbers(made.rows, made.terms)
      .divisors(made.padded_blocks())
      .call_for_each("sb_round_rows", made.bands() * made.padded_blocks() * made.band,
                     weight_format::block);
}

/// The same values, which a plan loads from one stretch of memory.
inline node_ptr in_dense_memory(const node_ptr& x) {
  const node* below = x.get();
  while (below->as<view_node>() != nullptr && below->as<view_node>()->layout.is_dense() &&
         below->count() == below->operands[0]->count())
    below = below->operands[0].get();
  const auto* leaf = below->as<leaf_node>();
  const bool is_dense = leaf != nullptr
                            ? leaf->data.layout.is_dense()
                            : !below->operands.empty() && below->as<view_node>() == nullptr;
  return is_dense ? x : make_stored(x);
}

inline node_ptr arrange_quantized_for_device(const node_ptr& x, const device_machine& on) {
  const std::vector<node_ptr>& given = x->operands;
  const quantized_tiler tiler({x->shape[0], x->as<product_node>()->scaled_terms}, x->shape[1],
                              on.device());
  if (is_packed_operand(*given[0]) || !tiler.has_one_row())
    return with_operands_packed(x, on, {packing_target::reader::device});
  if (given.size() == 2 || !tiler.takes_norm())
    return x->with({in_dense_memory(given[0]), given[1]});
  return x->with({in_dense_memory(given[2]), given[1], in_dense_memory(given[3])});
}

inline void lower_quantized_for_device(const fused& body, const device_machine& /*on*/,
                                       device_stage& to) {
  const matrix_product product(body, matrix_product::sides::stay);
  to.kernels.push_back(quantized_writer(to.context, product).write());
}

}  // namespace samebits::detail
