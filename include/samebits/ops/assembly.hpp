#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/ops/cast.hpp"

// Expressions that are made from nothing, or of others side by side.

namespace samebits {
namespace detail {

inline node_ptr join_along(std::string_view who, std::int64_t given_axis,
                           std::vector<node_ptr> pieces) {
  if (pieces.empty()) fail(who, "there is nothing to join");
  const dtype type = pieces.front()->type;
  const shape first = pieces.front()->shape;
  const std::size_t axis = checked_axis(who, given_axis, first.size());
  shape whole = first.with(axis, 0);
  for (const node_ptr& piece : pieces) {
    const shape& next = piece->shape;
    if (next.size() != first.size() || next.with(axis, 0) != first.with(axis, 0)) {
      fail(who, "shapes {} and {} differ in more than axis {}", first.str(), next.str(), axis);
    }
    whole = whole.with(axis, whole[axis] + next[axis]);
  }
  if (whole.count() == 0) return make_constant(type, 0, whole);
  std::erase_if(pieces, [](const node_ptr& piece) { return piece->shape.count() == 0; });
  return make_concat(axis, std::move(pieces));
}

inline void require_widths(std::int64_t before, std::int64_t after) {
  if (before < 0 || after < 0)
    fail("pad", "the widths {} and {} must not be negative; slice() crops", before, after);
}

}  // namespace detail

/// `value` everywhere. It takes no memory until it is evaluated.
template <element T, element S>
expr<T> full(const shape& shape, S value) {
  return constant(detail::scalar_as<T>("full", value), shape);
}

/// `cast<T>` of 0, 1, ... count - 1.
template <element T>
expr<T> arange(std::int64_t count) {
  if (count < 0) detail::fail("arange", "the count {} is negative", count);
  return detail::cast_if_needed<T>(
      expr<std::int64_t>(detail::make_node(detail::index_node{}, detail::dtype::s64, {count})));
}

/// The operands one after the other along `axis`, with every bit kept.
template <operand X, operand... More>
expr<dtype_of<X>> concatenate(std::int64_t axis, const X& first, const More&... more) {
  using T = dtype_of<X>;
  constexpr std::string_view who = "concatenate";
  return expr<T>(detail::join_along(
      who, axis, {detail::node_of(first), detail::as_expr<T>(who, more).untyped()...}));
}

template <std::ranges::input_range R, operand X = std::ranges::range_value_t<R>>
expr<dtype_of<X>> concatenate(std::int64_t axis, R&& operands) {
  std::vector<detail::node_ptr> pieces;
  std::ranges::transform(operands, std::back_inserter(pieces), detail::node_of<X>);
  return expr<dtype_of<X>>(detail::join_along("concatenate", axis, std::move(pieces)));
}

/// `x`, with `before` and `after` copies of `value` at the ends of `axis`.
template <operand X, element S>
expr<dtype_of<X>> pad(const X& x, std::int64_t axis, std::int64_t before, std::int64_t after,
                      S value) {
  using T = dtype_of<X>;
  const std::size_t along = detail::checked_axis("pad", axis, x.rank());
  detail::require_widths(before, after);
  const T filler = detail::scalar_as<T>("pad", value);
  return samebits::concatenate(axis, constant(filler, x.shape().with(along, before)), x,
                               constant(filler, x.shape().with(along, after)));
}

}  // namespace samebits
