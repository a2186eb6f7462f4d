#pragma once

#include <cstdint>
#include <utility>

#include "samebits/graph/any_expr.hpp"

// Views of a tensor are tensors, and views of an expression are expressions. None copies.
// Negative axes and indices count from the end.

namespace samebits {
namespace detail {

/// An operand of x's type and dtype that stands for `other`, an array or a node.
template <detail::any_operand X, class Untyped>
X like(const X& x, Untyped other) {
  if constexpr (detail::dynamic_operand<X>) {
    return with_untyped(x, std::move(other));
  } else {
    return X(std::move(other));
  }
}

template <detail::any_operand X, class Change>
X viewed(const X& x, Change change) {
  if constexpr (has_memory<X>) {
    return like(x, x.untyped().with(change(x.untyped().layout)));
  } else {
    return like(x, make_view(x.untyped(), change));
  }
}

}  // namespace detail

/// x[start:stop:step] along `axis`, clipped as in Python. `sb::end` is an open stop.
template <detail::any_operand X>
X slice(const X& x, std::int64_t axis, std::int64_t start, std::int64_t stop,
        std::int64_t step = 1) {
  return detail::viewed(
      x, [&](const detail::layout& from) { return from.sliced(axis, start, stop, step); });
}

template <detail::any_operand X>
X flip(const X& x, std::int64_t axis) {
  return detail::viewed(x, [&](const detail::layout& from) { return from.flipped(axis); });
}

/// Axis i of the result is axis axes[i] of `x`.
template <detail::any_operand X>
X transpose(const X& x, const dims& axes) {
  return detail::viewed(x, [&](const detail::layout& from) { return from.transposed(axes); });
}

/// Reverses the order of the axes.
template <detail::any_operand X>
X transpose(const X& x) {
  dims axes;
  for (std::size_t axis = x.rank(); axis-- > 0;) axes.push_back(axis);
  return transpose(x, axes);
}

template <detail::any_operand X>
X broadcast_to(const X& x, const shape& to) {
  return detail::viewed(
      x, [&](const detail::layout& from) { return from.broadcast("broadcast_to", to); });
}

/// The same elements in row-major order. One extent may be -1.
template <detail::any_operand X>
X reshape(const X& x, const dims& extents) {
  const shape to = detail::resolve_shape("reshape", x.shape(), extents);
  if constexpr (detail::has_memory<X>) {
    const auto layout = x.untyped().layout.reshaped(to);
    if (!layout) {
      detail::fail("reshape",
                   "shape {} with strides {} cannot become {} without a copy; eval() the tensor "
                   "first, or reshape sb::expr(tensor)",
                   x.shape().str(), x.strides().str(), to.str());
    }
    return detail::like(x, x.untyped().with(*layout));
  } else {
    return detail::like(x, detail::make_reshape(x.untyped(), to));
  }
}

/// Inserts an extent of 1, which becomes axis `axis` of the result.
template <detail::any_operand X>
X expand_dims(const X& x, std::int64_t axis) {
  if (x.rank() == max_rank) {
    detail::fail("expand_dims", "shape {} already has the most axes, {}", x.shape().str(),
                 max_rank);
  }
  const std::size_t at = detail::checked_axis("expand_dims", axis, x.rank() + 1);
  dims extents;
  for (std::size_t i = 0; i <= x.rank(); ++i) {
    extents.push_back(i == at ? 1 : x.shape()[i < at ? i : i - 1]);
  }
  return reshape(x, extents);
}

}  // namespace samebits
