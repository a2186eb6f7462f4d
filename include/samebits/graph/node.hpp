#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "samebits/core/storage.hpp"
#include "samebits/graph/op.hpp"

namespace samebits::detail {

/// A tensor. In a plan it has no memory, and `slot` says which input takes its place.
struct leaf_node {
  array data;
  int slot = -1;
};

/// One value everywhere. In a plan, `slot` says which scalar takes its place, if any.
struct constant_node {
  std::uint64_t bits;
  int slot = -1;
};

/// Each element's row-major index.
struct index_node {};

/// The operand, taken as a flat row-major array, seen through a layout.
struct view_node {
  detail::layout layout;
};

/// An operator over operands that broadcast.
struct map_node {
  const op* function;
};

/// A binary operator, and the value that leaves the other operand as it is.
struct fold {
  const op* function;
  std::uint64_t identity;
  bool any_order;  ///< Every order of folding gives the same bits.
};

/// The pairwise tree over `axes`, which ascend and hold at least two elements.
struct reduce_node {
  fold by;
  dims axes;

  /// Plans cut a long tree into subtrees of `segment` elements, a power of two. Such a node has two
  /// axes: `segment_axis` counts the subtrees, and the other the elements that are not reduced.
  std::int64_t segment = 0;
  std::size_t segment_axis = 0;
};

/// A fold, from the identity and in row-major order, of the taps that lie inside the operand.
/// Along axes[k], tap t of output i is at i * stride[k] + t * dilation[k] - before[k].
struct window_node {
  fold by;
  dims axes;  ///< Ascending.
  dims size;
  dims stride;
  dims dilation;
  dims before;
};

/// Operands, none empty, one after the other along an axis.
struct concat_node {
  std::size_t axis;
};

struct node;
using node_ptr = std::shared_ptr<const node>;
using node_kind = std::variant<leaf_node, constant_node, index_node, view_node, map_node,
                               reduce_node, window_node, concat_node>;

/// One immutable step of an expression.
struct node {
  node_kind kind;
  dtype type;
  samebits::shape shape;
  mutable std::vector<node_ptr> operands;  ///< Mutable for the destructor alone.
  std::int64_t depth = 0;                  ///< Greater than any operand's.

  node(node_kind what, dtype element_type, const samebits::shape& extents,
       std::vector<node_ptr> inputs)
      : kind(std::move(what)), type(element_type), shape(extents), operands(std::move(inputs)) {
    for (const node_ptr& operand : operands) depth = std::max(depth, operand->depth + 1);
  }
  node(const node&) = delete;
  node& operator=(const node&) = delete;

  /// The outermost destructor on a thread releases all operands below it, so that a deep
  /// expression cannot overflow the stack.
  ~node() {
    thread_local std::vector<node_ptr>* releasing = nullptr;
    if (releasing != nullptr) {
      for (node_ptr& operand : operands) releasing->push_back(std::move(operand));
      return;
    }
    releasing = &operands;
    while (!operands.empty()) {
      const node_ptr last = std::move(operands.back());
      operands.pop_back();
    }
    releasing = nullptr;
  }

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }

  /// The operator that computes its values, if one does.
  const op* function() const {
    if (const auto* map = as<map_node>()) return map->function;
    if (const auto* reduce = as<reduce_node>()) return reduce->by.function;
    if (const auto* window = as<window_node>()) return window->by.function;
    return nullptr;
  }

  /// This node over other operands of the same shapes.
  node_ptr with(std::vector<node_ptr> others) const {
    return std::make_shared<const node>(kind, type, shape, std::move(others));
  }
};

inline node_ptr make_node(node_kind kind, dtype type, const shape& shape,
                          std::vector<node_ptr> operands = {}) {
  return std::make_shared<const node>(std::move(kind), type, shape, std::move(operands));
}

inline node_ptr make_leaf(const array& data, int slot = -1) {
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

/// The axes below `rank` that are not among `axes`.
inline dims other_axes(const dims& axes, std::size_t rank) {
  dims others;
  for (std::int64_t axis = 0; axis < static_cast<std::int64_t>(rank); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

inline dims followed_by(dims first, const dims& second) {
  for (const std::int64_t value : second) first.push_back(value);
  return first;
}

}  // namespace samebits::detail
