#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/ops/elementwise/cast.hpp"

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

template <argument S>
requires(!detail::any_operand<S>) any_expr
    full(const shape& shape, const S& value, any_dtype type) {
  return broadcast_to(detail::expr_as("full", type, value), shape);
}

/// `cast<T>` of 0, 1, ... count - 1.
template <element T>
expr<T> arange(std::int64_t count) {
  if (count < 0) detail::fail("arange", "the count {} is negative", count);
  return detail::cast_if_needed<T>(
      expr<std::int64_t>(detail::make_node(detail::index_node{}, detail::dtype::s64, {count})));
}

template <std::same_as<any_dtype> Dtype>
any_expr arange(std::int64_t count, Dtype type) {
  return detail::cast_if_needed(arange<std::int64_t>(count), type);
}

/// The operands one after the other along `axis`, with every bit kept.
template <detail::any_operand X, detail::any_operand... More>
detail::expr_like<X, More...> concatenate(std::int64_t axis, const X& first, const More&... more) {
  using namespace detail;
  constexpr std::string_view who = "concatenate";
  return with_dtype_of(
      first, join_along(who, axis, {node_of(first), node_as(who, dtype_in(first), more)...}));
}

template <std::ranges::input_range R, detail::any_operand X = std::ranges::range_value_t<R>>
detail::expr_like<X> concatenate(std::int64_t axis, R&& operands) {
  using namespace detail;
  std::vector<node_ptr> pieces;
  std::optional<decltype(dtype_in(std::declval<X>()))> type;
  for (const X& piece : operands) {
    if (!type) type = dtype_in(piece);
    pieces.push_back(node_as("concatenate", *type, piece));
  }
  node_ptr joined = join_along("concatenate", axis, std::move(pieces));
  return with_dtype(type.value(), std::move(joined));
}

/// `x`, with `before` and `after` copies of `value` at the ends of `axis`.
template <detail::any_operand X, argument S>
requires(!detail::any_operand<S>) detail::expr_like<X, S> pad(const X& x, std::int64_t axis,
                                                              std::int64_t before,
                                                              std::int64_t after, const S& value) {
  using namespace detail;
  const std::size_t along = checked_axis("pad", axis, x.rank());
  require_widths(before, after);
  const node_ptr filler = node_as("pad", dtype_in(x), value);
  const auto margin = [&](std::int64_t width) {
    return make_constant(filler->type, filler->as<constant_node>()->bits,
                         x.shape().with(along, width));
  };
  return with_dtype_of(x, join_along("pad", axis, {margin(before), node_of(x), margin(after)}));
}

}  // namespace samebits
