#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/graph/shortcut.hpp"
#include "samebits/plan/accesses.hpp"
#include "samebits/plan/placement.hpp"
#include "samebits/plan/plan.hpp"

// The first thing that a plan does. It rewrites a graph, with no change to its bits, into the form
// that the partition expects.

namespace samebits::detail {

/// `x`, with a reduction that is too long for the machine cut into segments. A power of two of
/// neighbours is a subtree, so the tree over such segments is the same tree.
inline node_ptr with_long_reduction_cut(const node_ptr& x, const machine& on) {
  const auto* reduce = x->as<reduce_node>();
  if (reduce == nullptr || x->count() == 0) return x;
  const std::int64_t results = x->count();
  const std::int64_t length = x->operands[0]->count() / results;
  if (length <= on.short_reduction) return x;
  const fused alone = fuser::run({{x.get(), layout::dense(x->shape)}});
  const auto segment = on.segment_for(alone);
  if (!segment) return x;

  // Segments that are close in memory are numbered alike, to be read at the same time.
  const std::size_t axis = access_pattern(alone).reads_along(alone.reduced[0]) ? 1 : 0;
  const shape parts = shape{results, results}.with(axis, divide_up(length, *segment));
  const node_ptr partial =
      make_node(reduce_node{reduce->by, reduce->axes, *segment, axis}, x->type, parts, x->operands);
  return with_long_reduction_cut(
      make_node(reduce_node{reduce->by, {axis}}, x->type, x->shape, {partial}), on);
}

/// `x`, with a view that both picks a small part and repeats it made into two views. The part is
/// then a node, and can be stored.
inline node_ptr with_broadcast_apart(const node_ptr& x) {
  const auto* view = x->as<view_node>();
  if (view == nullptr || x->count() == 0 || x->operands[0]->operands.empty()) return x;
  layout part = view->layout;
  for (std::size_t axis = 0; axis < part.rank(); ++axis) {
    if (part.strides[axis] == 0) part.shape = part.shape.with(axis, 1);
  }
  if (part.shape == x->shape || 2 * part.shape.count() > x->operands[0]->count()) return x;
  return make_node(view_node{layout::dense(part.shape).broadcast("plan", x->shape)}, x->type,
                   x->shape, {make_node(view_node{part}, x->type, part.shape, x->operands)});
}

/// `x`, with a fold of everything taking the elements as they lie, if every order gives its bits.
inline node_ptr without_needless_order(const node_ptr& x) {
  const auto* reduce = x->as<reduce_node>();
  if (reduce == nullptr || !reduce->by.any_order || x->count() != 1) return x;
  node_ptr all = x->operands[0];
  while (all->as<view_node>() && all->count() == all->operands[0]->count() &&
         !all->as<view_node>()->layout.overlaps_itself())
    all = all->operands[0];
  if (all == x->operands[0]) return x;
  return make_node(reduce_node{reduce->by, {0}}, x->type, x->shape,
                   {make_reshape(all, {all->count()})});
}

/// `x`, or its general formula if it is a shortcut that would save nothing. A reduction that is cut
/// into segments takes stages of its own, and those always run.
inline node_ptr without_idle_shortcut(const node_ptr& x, const machine& on) {
  if (!is_shortcut(*x)) return x;
  const node* decides = deciding_reduction(*x);
  const node_ptr& general = x->operands[shortcut_parts::general];
  if (decides == nullptr || x->count() == 0) return general;
  const node& rows = *decides->operands[0];
  const bool is_cut = rows.as<reduce_node>() != nullptr && rows.as<reduce_node>()->segment > 0;
  return !is_cut && on.takes_shortcut(rows.count() / decides->count()) ? x : general;
}

/// The roots of `graph` with slots for its tensors and scalars, its composites opened, each common
/// subexpression once, and the rewrites above.
inline std::vector<node_ptr> normalized(const flat_graph& graph, std::span<const placement> inputs,
                                        const machine& on) {
  std::vector<node_ptr> leaves;
  std::size_t scalars = 0;
  std::unordered_map<std::string, node_ptr> made;
  return graph.rebuild([&](const node& x, std::vector<node_ptr> operands) {
    if (x.as<constant_node>()) return make_node(constant_node{0, scalars++}, x.type, x.shape);
    if (x.as<leaf_node>()) {
      const std::size_t slot = leaves.size();
      const placement& where = inputs[slot];
      leaves.push_back(where.same_as < slot ? leaves[where.same_as]
                                            : make_leaf({nullptr, where.layout, x.type}, slot));
      return leaves.back();
    }
    if (x.as<composite_node>()) return opened(x, operands, on.prefers_routines);
    key identity;
    identity << x;
    for (const node_ptr& operand : operands) identity << operand.get();
    node_ptr& same = made[identity.bytes()];
    if (same) return same;
    same = without_needless_order(with_broadcast_apart(x.with(std::move(operands))));
    same = same->as<product_node>() ? on.arranged(same) : with_long_reduction_cut(same, on);
    return same = without_idle_shortcut(same, on);
  });
}

}  // namespace samebits::detail
