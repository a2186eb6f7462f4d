#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "samebits/plan/normalize.hpp"
#include "samebits/plan/products/matrix_product.hpp"
#include "samebits/plan/products/parts.hpp"
#include "samebits/support/function_ref.hpp"

// The rewrites of a product that come before the partition. They change no bit.
namespace samebits::detail {

/// What a machine is asked about a product.
struct product_advice {
  /// The terms in each segment into which it is best cut, a power of two of runs. It is left whole
  /// if it has no more than that.
  function_ref<std::int64_t(const matrix_product&)> segment_for;

  /// Whether an operand is worth copying first, with its terms side by side.
  function_ref<bool(const matrix_product&, const matrix_product::factor&)> wants_copy;
};

/// The product `x` as it would be if it were a stage by itself, to ask the machine about. Of a
/// transposed one it is the part with the most terms.
inline matrix_product product_alone(const node& x) {
  vector<fused> parts = parts_of(fuser::run({{&x, layout::dense(x.shape)}}));
  const auto terms_of = [](const fused& part) {
    return part.space.count_over(part.scopes.back().taps);
  };
  return matrix_product(*std::max_element(
      parts.begin(), parts.end(), [&](auto& a, auto& b) { return terms_of(a) < terms_of(b); }));
}

/// The operands of the product `x`, with dense copies for those that the machine reads slowly.
inline std::vector<node_ptr> copied_operands(const node& x, const matrix_product& alone,
                                             const machine& on, const product_advice& advice) {
  std::vector<node_ptr> operands = x.operands;
  for (const matrix_product::factor& side : {alone.by_row, alone.by_column}) {
    node_ptr& operand = operands[side.operand];
    if (side.operand == 1 && alone.is_packed()) continue;
    if (operand->bytes() > on.largest_buffer || !advice.wants_copy(alone, side)) continue;
    if (operand->count() > alone.main_load(side)->source->count()) continue;  // It is broadcast.
    operand = make_stored(operand);
  }
  return operands;
}

/// The product `x`, with its operands copied and its terms cut into segments, where the machine
/// gains by that. The segments' sums are subtrees too. Since none of them is -0, nor is their
/// total.
inline node_ptr with_product_arranged(const node_ptr& x, const machine& on,
                                      const product_advice& advice) {
  const matrix_product alone = product_alone(*x);
  const bool is_untiled = alone.is_better_untiled(on.longest_untiled_product);
  const std::vector<node_ptr> operands =
      is_untiled ? x->operands : copied_operands(*x, alone, on, advice);

  product_node product = *x->as<product_node>();
  product.segment = is_untiled ? run_length : advice.segment_for(alone);
  const std::int64_t segments = divide_up(alone.terms(), product.segment);
  if (segments == 1 || x->bytes() > on.largest_buffer / segments) return x->with(operands);
  const node_ptr partial = make_node(product, x->type, followed_by({segments}, x->shape), operands);
  return with_long_reduction_cut(
      make_node(reduce_node{product.arithmetic->sum, {0}}, x->type, x->shape, {partial}), on);
}

}  // namespace samebits::detail
