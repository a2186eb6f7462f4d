#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "samebits/graph/backend.hpp"

// The *weights* of a product are its second operand. If they never change, they can be copied once
// into the order in which the backend reads them best.
namespace samebits::detail {

/// What the axes of some weights are for. Each list has the slowest first.
struct weight_axes {
  dims batch;
  dims results;  ///< A matrix's columns, or a convolution's filters.
  dims terms;    ///< A matrix's rows, or a convolution's taps and then its channels.
};

/// The order of the axes in memory that a backend likes, slowest first. The terms of a sum lie side
/// by side, with two exceptions. A device reads a matrix of floats a little more quickly the other
/// way. And with channels last, the lanes of a depthwise convolution are its filters.
inline dims preferred_order(const layout_preferences& preferences, const weight_axes& axes,
                            const shape& extents, dtype type, bool may_be_depthwise) {
  const bool is_matrix = axes.terms.size() == 1;
  const bool is_depthwise =
      may_be_depthwise && extents[static_cast<std::size_t>(axes.terms[axes.terms.size() - 1])] == 1;
  const bool results_last = is_matrix ? size_of(type) > 1 && preferences.row_major_matrices
                                      : is_depthwise && preferences.channels_last;
  return followed_by(axes.batch, results_last ? followed_by(axes.terms, axes.results)
                                              : followed_by(axes.results, axes.terms));
}

/// The same for the weights of the node `x`.
inline dims preferred_order(const layout_preferences& preferences, const node& x) {
  const product_node& product = *x.as<product_node>();
  const node& weights = *x.operands[1];
  const std::size_t rank = weights.shape.size();
  const std::size_t first_term = rank - 1 - product.stride.size();
  const std::size_t first_result = product.stride.empty() ? first_term - 1 : 0;
  const weight_axes axes{axes_from(0, first_result), axes_from(first_result, first_term),
                         axes_from(first_term, rank)};
  return preferred_order(preferences, axes, weights.shape, weights.type, !product.is_transposed);
}

/// The first node under `x` that is neither a view nor a widening.
inline const node& source_of(const node& x) {
  const node* below = &x;
  while (below->as<view_node>() != nullptr || is_cheap_widening(*below))
    below = below->operands[0].get();
  return *below;
}

/// How far apart the first elements along each axis of `x` are, in the memory of its source.
inline dims strides_in_source(const node& x) {
  const auto position = [&](std::int64_t index) {
    for (const node* y = &x; y != &source_of(x); y = y->operands[0].get()) {
      if (const auto* view = y->as<view_node>()) index = view->layout.position(index);
    }
    const auto* leaf = source_of(x).as<leaf_node>();
    return leaf != nullptr ? leaf->data.layout.position(index) : index;
  };
  dims strides = layout::dense(x.shape).strides;
  for (std::size_t axis = 0; axis < strides.size(); ++axis)
    strides[axis] = x.shape[axis] > 1 ? std::abs(position(strides[axis]) - position(0)) : 0;
  return strides;
}

/// A stored copy of `x`. A widening stays outside it, so that 16-bit weights keep their size.
inline node_ptr stored_before_widening(const node_ptr& x) {
  const node& seen = x->as<view_node>() != nullptr ? *x->operands[0] : *x;
  if (!is_cheap_widening(seen)) return make_stored(x);
  const node_ptr& narrow = seen.operands[0];
  const node_ptr view =
      &seen == x.get() ? narrow : make_node(x->kind, narrow->type, x->shape, {narrow});
  return make_node(seen.kind, x->type, x->shape, {make_stored(view)});
}

/// `weights` as a view of a stored copy whose axes are in this order. If they lie so already, or
/// are a broadcast, they stay as they are.
inline node_ptr laid_out(const node_ptr& weights, const dims& order) {
  const dims strides = strides_in_source(*weights);
  bool is_in_order = true;
  std::int64_t slower = max_elements;
  for (const std::int64_t axis : order) {
    if (weights->shape[static_cast<std::size_t>(axis)] == 1) continue;
    const std::int64_t stride = strides[static_cast<std::size_t>(axis)];
    if (stride == 0) return weights;
    is_in_order = is_in_order && stride < slower;
    slower = stride;
  }
  if (is_in_order) return weights;
  const node_ptr copy = stored_before_widening(make_transpose(weights, order));
  const layout back = layout::dense(copy->shape).only(inverse_of(order));
  return make_node(view_node{back}, copy->type, back.shape, {copy});
}

}  // namespace samebits::detail
