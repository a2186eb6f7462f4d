#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/graph/views.hpp"
#include "samebits/ops/elementwise/choice.hpp"
#include "samebits/ops/elementwise/infix.hpp"
#include "samebits/ops/indexing/assembly.hpp"

// NumPy's operators that only move elements about. They keep every bit, and take typed operands and
// those with run-time dtypes alike.
namespace samebits {
namespace detail {

/// The products of the extents before `axis`, and after it.
inline axis_split split_at(const shape& extents, std::size_t axis) {
  axis_split split{1, extents[axis], 1};
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (i != axis) (i < axis ? split.outer : split.inner) *= extents[i];
  }
  return split;
}

/// `x` with each run of `run` slices along `axis` there `times` times.
inline node_ptr make_repeats(std::string_view who, const node_ptr& x, std::size_t axis,
                             std::int64_t run, std::int64_t times) {
  if (times < 0) fail(who, "the count {} is negative", times);
  if (times == 1) return x;
  const auto [outer, length, inner] = split_at(x->shape, axis);
  const shape result = x->shape.with(axis, shape{length, times}.count());
  if (result.count() == 0) return make_constant(x->type, 0, result);
  const shape runs{outer * length / run, 1, run * inner};
  return make_reshape(make_broadcast(who, make_reshape(x, runs), runs.with(1, times)), result);
}

/// The elements for which `keeps` holds of their distance to the right of the diagonal, and
/// zeros elsewhere.
template <detail::any_operand X, class Keeps>
expr_like<X> triangle(std::string_view who, const X& x, Keeps keeps) {
  using index = deferred<std::int64_t, X>;
  if (x.rank() < 2) fail(who, "shape {} needs at least two axes", x.shape().str());
  const auto row = expand_dims(arange<index>(x.shape()[x.rank() - 2]), 1);
  const auto column = arange<index>(x.shape()[x.rank() - 1]);
  const node_ptr all = node_of(x);
  return with_dtype_of(x, make_choice(keeps(column - row), all, make_constant(all->type, 0)));
}

}  // namespace detail

/// Operands of one shape, one after the other along a new axis.
template <std::ranges::input_range R, detail::any_operand X = std::ranges::range_value_t<R>>
detail::expr_like<X> stack(std::int64_t axis, R&& operands) {
  std::vector<detail::expr_like<X>> pieces;
  shape first;
  for (const X& x : operands) {
    if (pieces.empty()) first = x.shape();
    if (x.shape() != first)
      detail::fail("stack", "shapes {} and {} differ", first.str(), x.shape().str());
    detail::checked_axis("stack", axis, x.rank() + 1);
    pieces.push_back(expand_dims(detail::expr_like<X>(x), axis));
  }
  if (pieces.empty()) detail::fail("stack", "there is nothing to join");
  return concatenate(axis, pieces);
}

template <detail::any_operand X, detail::any_operand... More>
detail::expr_like<X, More...> stack(std::int64_t axis, const X& first, const More&... more) {
  using namespace detail;
  return samebits::stack(
      axis, std::vector<expr_like<X, More...>>{first, expr_as("stack", dtype_in(first), more)...});
}

/// The views of `x` before, between and after these places along `axis`, clipped as by `slice`.
template <detail::any_operand X>
std::vector<X> split(const X& x, const std::vector<std::int64_t>& places, std::int64_t axis) {
  detail::checked_axis("split", axis, x.rank());
  std::vector<X> pieces;
  pieces.reserve(places.size() + 1);
  std::int64_t start = 0;
  for (const std::int64_t stop : places)
    pieces.push_back(slice(x, axis, std::exchange(start, stop), stop));
  pieces.push_back(slice(x, axis, start, end));
  return pieces;
}

/// So many equal views. Only a number without braces means this.
template <detail::any_operand X, std::integral Count>
std::vector<X> split(const X& x, Count sections, std::int64_t axis) {
  const std::int64_t extent = x.shape()[detail::checked_axis("split", axis, x.rank())];
  const auto count = static_cast<std::int64_t>(sections);
  if (count < 1 || extent % count != 0) {
    detail::fail("split",
                 "an extent of {} does not fall into {} equal parts; list the places instead",
                 extent, sections);
  }
  std::vector<std::int64_t> places;
  for (std::int64_t i = 1; i < count; ++i) places.push_back(i * (extent / count));
  return samebits::split(x, places, axis);
}

/// A view without these axes, whose extents must be 1.
template <detail::any_operand X>
X squeeze(const X& x, const dims& axes) {
  const dims dropped = detail::checked_axes("squeeze", axes, x.rank());
  for (const std::int64_t axis : dropped) {
    if (x.shape()[static_cast<std::size_t>(axis)] != 1)
      detail::fail("squeeze", "axis {} of shape {} does not have extent 1", axis, x.shape().str());
  }
  return detail::viewed(x, [&](const detail::layout& from) {
    return from.only(detail::other_axes(dropped, x.rank()));
  });
}

/// A view without any axis of extent 1.
template <detail::any_operand X>
X squeeze(const X& x) {
  dims ones;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] == 1) ones.push_back(axis);
  }
  return samebits::squeeze(x, ones);
}

/// All of `x`, so many times along each of the last axes. Further counts add axes in front.
template <detail::any_operand X>
detail::expr_like<X> tile(const X& x, const dims& times) {
  const std::size_t rank = std::max(x.rank(), times.size());
  detail::node_ptr y = detail::make_reshape(
      detail::node_of(x), detail::followed_by(std::vector<int>(rank - x.rank(), 1), x.shape()));
  for (std::size_t k = 0, axis = rank - times.size(); axis < rank; ++k, ++axis)
    y = detail::make_repeats("tile", y, axis, y->shape[axis], times[k]);
  return detail::with_dtype_of(x, y);
}

/// Each slice along `axis`, so many times in a row.
template <detail::any_operand X>
detail::expr_like<X> repeat(const X& x, std::int64_t times, std::int64_t axis) {
  const std::size_t along = detail::checked_axis("repeat", axis, x.rank());
  return detail::with_dtype_of(x,
                               detail::make_repeats("repeat", detail::node_of(x), along, 1, times));
}

/// `x` moved `shift` places up along `axis`. What leaves at one end comes in at the other.
template <detail::any_operand X>
detail::expr_like<X> roll(const X& x, std::int64_t shift, std::int64_t axis) {
  const std::size_t along = detail::checked_axis("roll", axis, x.rank());
  const std::int64_t n = x.shape()[along];
  const std::int64_t cut = n == 0 ? 0 : (n - shift % n) % n;
  const detail::expr_like<X> all(x);
  return concatenate(axis, std::vector{slice(all, axis, cut, n), slice(all, axis, 0, cut)});
}

/// `x` with zeros above the diagonal of its last two axes that lies k places to the right.
template <detail::any_operand X>
detail::expr_like<X> tril(const X& x, std::int64_t k = 0) {
  return detail::triangle("tril", x, [k](const auto& diagonal) { return diagonal <= k; });
}

/// The same with zeros below it.
template <detail::any_operand X>
detail::expr_like<X> triu(const X& x, std::int64_t k = 0) {
  return detail::triangle("triu", x, [k](const auto& diagonal) { return diagonal >= k; });
}

}  // namespace samebits
