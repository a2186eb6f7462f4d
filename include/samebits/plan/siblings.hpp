#pragma once

#include <cstdint>

#include "samebits/graph/node.hpp"

namespace samebits::detail {

/// The one value that `x` is computed from by maps and scalars alone, which may be `x` itself.
inline const node* sole_source(const node* x) {
  constexpr int most_maps = 4;
  for (int maps = 0; maps < most_maps && x->as<map_node>() != nullptr; ++maps) {
    const node* source = nullptr;
    for (const node_ptr& operand : x->operands) {
      if (operand->as<constant_node>() != nullptr) continue;
      if (source != nullptr && source != operand.get()) return x;
      source = operand.get();
    }
    if (source == nullptr) break;
    x = source;
  }
  return x;
}

/// A node's depth, but one that all siblings have, so that their turns come together.
inline std::int64_t shared_depth(const node& x) {
  const auto* reduce = x.as<reduce_node>();
  if (reduce == nullptr || reduce->segment == 0) return x.depth;
  return sole_source(x.operands[0].get())->depth + 1;
}

/// Whether two nodes fold the same segments of one value, as its least and its greatest element do.
/// Then one stage can compute both, and reads that value once.
inline bool are_siblings(const node& a, const node& b) {
  const auto* of_a = a.as<reduce_node>();
  const auto* of_b = b.as<reduce_node>();
  if (of_a == nullptr || of_b == nullptr || of_a->segment == 0) return false;
  const node* source = sole_source(a.operands[0].get());
  return of_a->segment == of_b->segment && of_a->segment_axis == of_b->segment_axis &&
         of_a->axes == of_b->axes && a.operands[0]->shape == b.operands[0]->shape &&
         source == sole_source(b.operands[0].get());
}

}  // namespace samebits::detail
