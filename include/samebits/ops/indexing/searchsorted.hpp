#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "samebits/ops/indexing/sorting.hpp"

namespace samebits {

/// Whether a value goes before the elements that equal it, or after them.
enum class side : std::uint8_t { left, right };

namespace detail {

/// Keys in the order of `sort`, but for the two zeros, which are equal as they are for `<`.
template <any_operand X>
auto search_keys(const X& x) {
  if constexpr (may_be<is_real, decltype(dtype_in(x))>) {
    if (is_real(dtype_in(x))) return sort_keys(x + 0);
  }
  return sort_keys(x);
}

/// A binary search with no branch, in rows of keys that are not empty. Each step halves the
/// candidates for the last key that precedes the value.
template <class Position, any_operand Keys>
expr<std::int64_t> count_preceding(const Keys& keys, const Keys& values, side ties) {
  const std::size_t axis = keys.rank() - 1;
  const auto precedes = [&](const expr<Position>& place) {
    const Keys key = gathered(keys, axis, place);
    return cast_if_needed<bool>(ties == side::left ? key < values : key <= values);
  };
  expr<Position> first = constant<Position>(0, only_along(axis, 1, keys.rank()));
  for (std::int64_t count = keys.shape()[axis]; count > 1; count -= count / 2) {
    const expr<Position> middle = first + count / 2;
    first = where(precedes(middle), middle, first);
  }
  return cast_if_needed<std::int64_t>(first + cast<Position>(precedes(first)));
}

}  // namespace detail

/// For each value, how many elements of the ascending `sorted` are less, or with `side::right` not
/// greater. That is the index at which to insert it. NaN is the greatest, and -0 equals +0.
///
/// If `sorted` has one axis, `values` has any shape. Otherwise each row of `values` is sought in
/// its own row of `sorted`: the two have one rank, and broadcast but for the last axis.
template <detail::any_operand X, argument V>
detail::expr_of<std::int64_t, X, V> searchsorted(const X& sorted, const V& values,
                                                 side ties = side::left) {
  using namespace detail;
  constexpr std::string_view who = "searchsorted";
  if (ties > side::right) fail(who, "{} is neither of the two sides", static_cast<int>(ties));
  const expr_like<X, V> keys = sorted;
  const expr_like<X, V> sought = expr_as(who, dtype_in(sorted), values);
  const bool is_one_row = keys.rank() == 1;
  if (keys.rank() == 0 || (!is_one_row && keys.rank() != sought.rank())) {
    fail(who, "the sorted elements of shape {} need one axis, or as many as the values of shape {}",
         keys.shape().str(), sought.shape().str());
  }
  const std::size_t last = keys.rank() - 1;
  const shape to =
      is_one_row ? sought.shape() : broadcast(who, keys.shape().with(last, 1), sought.shape());
  if (keys.size() == 0 || to.count() == 0) return constant<std::int64_t>(0, to);

  using narrow = deferred<std::int32_t, X>;
  using wide = deferred<std::int64_t, X>;
  const auto rows = search_keys(is_one_row ? reshape(sought, {-1}) : sought);
  return reshape(keys.shape()[last] <= most_in_int32
                     ? count_preceding<narrow>(search_keys(keys), rows, ties)
                     : count_preceding<wide>(search_keys(keys), rows, ties),
                 to);
}

}  // namespace samebits
