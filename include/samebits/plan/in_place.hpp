#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/plan/placement.hpp"

namespace samebits::detail {

/// Whether output `i` is a scatter into the very tensor that it overwrites, which nothing else
/// reads. Only the updates then need writing, as a decoder's cache wants, and later stages can read
/// the output.
inline bool is_scatter_in_place(const flat_graph& graph, const placements& where, std::size_t i) {
  const node& root = *graph.roots()[i];
  const auto* routine = root.as<routine_node>();
  if (routine == nullptr || !routine->updates()) return false;
  const auto* leaf = root.operands[0]->as<leaf_node>();
  if (leaf == nullptr || root.type == dtype::b8) return false;
  const placement& in = where.inputs[leaf->slot];
  const placement& out = where.outputs[i];
  if (in.shared.how != overlap::aligned || in.shared.output != i || !in.layout.is_dense() ||
      !out.layout.is_dense() || out.layout.offset != 0 || !out.readable)
    return false;

  // An input that overlaps several outputs names only the last.
  const auto may_meet_it = [&](const placement& x) {
    return x.same_as != leaf->slot && x.shared.how != overlap::none &&
           (x.shared.how == overlap::partial || x.shared.output == i);
  };
  const auto uses = [&](const std::vector<node_ptr>& xs) {
    return std::count(xs.begin(), xs.end(), root.operands[0]);
  };
  std::ptrdiff_t readers = uses(graph.roots());
  for (const node* x : graph.nodes()) readers += uses(x->operands);
  return readers == 1 && std::none_of(where.inputs.begin(), where.inputs.end(), may_meet_it);
}

}  // namespace samebits::detail
