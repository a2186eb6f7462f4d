#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "samebits/plan/plan.hpp"

namespace samebits::detail {

/// The scaled product `x` over packed operands. Products that share an operand share its packing.
inline node_ptr with_operands_packed(const node_ptr& x, const machine& on,
                                     const packing_target& target) {
  const dot_product* const arithmetic = x->as<product_node>()->arithmetic;
  std::vector<node_ptr> operands{x->operands[0], x->operands[1]};
  for (std::size_t side = 0; side < operands.size(); ++side) {
    if (is_packed_operand(*operands[side])) continue;
    node_ptr& known = on.packed_operands[{arithmetic, operands[side].get(), side}];
    if (!known) known = arithmetic->packed(operands[side], side, target);
    operands[side] = known;
  }
  return x->with(std::move(operands));
}

}  // namespace samebits::detail
