#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/graph/node.hpp"

// The nodes that many operators make, with their shapes worked out.

namespace samebits::detail {

inline node_ptr make_leaf(const array& data, std::size_t slot = 0) {
  return make_node(leaf_node{data, slot}, data.type, data.shape());
}

inline node_ptr make_constant(dtype type, std::uint64_t bits, const shape& shape = {}) {
  return make_node(constant_node{bits}, type, shape);
}

inline node_ptr make_map(const op& function, std::vector<node_ptr> operands) {
  shape extents = operands.front()->shape;
  for (const node_ptr& x : operands) {
    if (x->shape != extents) extents = broadcast(function.name, extents, x->shape);
  }
  return make_node(map_node{&function}, function.result, extents, std::move(operands));
}

/// `x` seen through `change(layout)`. A view of a view is one view.
template <class Change>
node_ptr make_view(const node_ptr& x, Change change) {
  const auto* inner = x->as<view_node>();
  const layout seen = change(inner ? inner->layout : layout::dense(x->shape));
  return make_node(view_node{seen}, x->type, seen.shape, {inner ? x->operands[0] : x});
}

inline node_ptr make_reshape(const node_ptr& x, const shape& to) {
  if (x->shape == to) return x;
  if (const auto* inner = x->as<view_node>(); inner && inner->layout.reshaped(to)) {
    return make_view(x, [&](const layout& from) { return *from.reshaped(to); });
  }
  return make_node(view_node{layout::dense(to)}, x->type, to, {x});
}

inline node_ptr make_broadcast(std::string_view who, const node_ptr& x, const shape& to) {
  if (x->shape == to) return x;
  return make_view(x, [&](const layout& from) { return from.broadcast(who, to); });
}

/// Axis i of the result is axis `order[i]` of `x`.
inline node_ptr make_transpose(const node_ptr& x, const dims& order) {
  return make_view(x, [&](const layout& from) { return from.only(order); });
}

/// The same values, which a plan stores before it uses them.
inline node_ptr make_stored(const node_ptr& x) {
  const view_node copy{.layout = layout::dense(x->shape), .is_copied = true};
  return make_node(copy, x->type, x->shape, {x});
}

inline node_ptr make_composite(const composite_node& named, const node_ptr& composition,
                               std::vector<node_ptr> inputs) {
  inputs.insert(inputs.begin(), composition);
  return make_node(named, composition->type, composition->shape, std::move(inputs));
}

/// What takes the place of the composite `x`, out of these operands.
inline const node_ptr& opened(const node& x, const std::vector<node_ptr>& operands,
                              bool is_for_cpu) {
  return is_for_cpu && x.as<composite_node>()->has_routine ? operands.back() : operands[0];
}

/// Whether `x` only makes floats of 16-bit floats.
inline bool widens_floats(const node& x) {
  return x.as<map_node>() != nullptr && x.function()->in_chain.code == opcode::widen;
}

/// The values of `x` as the 16-bit floats that they were widened from, or else `x` itself.
inline node_ptr before_widening(const node_ptr& x) {
  if (widens_floats(*x)) return x->operands[0];
  if (x->as<view_node>() == nullptr) return x;
  const node_ptr narrow = before_widening(x->operands[0]);
  return narrow == x->operands[0] ? x : make_node(x->kind, narrow->type, x->shape, {narrow});
}

/// Joins checked, non-empty pieces. A node takes at most four, so that one always fits a kernel.
inline node_ptr make_concat(std::size_t axis, std::vector<node_ptr> pieces) {
  constexpr std::size_t most = 4;
  while (pieces.size() > 1) {
    std::vector<node_ptr> joined;
    for (std::size_t first = 0; first < pieces.size(); first += most) {
      std::vector<node_ptr> group;
      std::int64_t extent = 0;
      for (std::size_t i = first; i < std::min(first + most, pieces.size()); ++i) {
        group.push_back(pieces[i]);
        extent += pieces[i]->shape[axis];
      }
      const node_ptr& head = pieces[first];
      joined.push_back(group.size() == 1 ? head
                                         : make_node(concat_node{axis}, head->type,
                                                     head->shape.with(axis, extent), group));
    }
    pieces = std::move(joined);
  }
  return pieces.front();
}

}  // namespace samebits::detail
