#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/host/routines/sort.hpp"
#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/indexing/gathers.hpp"
#include "samebits/ops/reduce/reductions.hpp"

// Sorts are stable in both directions. -0 < +0, and all NaNs are equal and the greatest.
namespace samebits {

enum class sort_order : std::uint8_t { ascending, descending };

inline constexpr sort_order ascending = sort_order::ascending;
inline constexpr sort_order descending = sort_order::descending;

namespace detail {

/// Sorts, scatters and histograms count elements in 32 bits.
inline constexpr std::int64_t most_counted = std::numeric_limits<std::uint32_t>::max();

/// An unsigned integer that ascends with x.
template <class T>
struct sort_key : nan_blind, flush_proof {
  using key = bits_t<T>;
  using signature = key(T);
  static constexpr std::string_view name = "sort";
  static constexpr key top = key{1} << (8 * sizeof(T) - 1);

  static constexpr key infinity() {
    if constexpr (narrow_float<T>) {
      return T::infinity_bits;
    } else {
      return to_bits(std::numeric_limits<T>::infinity());
    }
  }

  static std::string opencl(std::string_view x) {
    const std::string bits = format("as_{}({})", opencl_type<key>, x);
    const std::string ascends =
        floating<T> ? format("({0} & {1}) > {2} ? {3} : {0} & {4} ? ~{0} : {0} | {4}", bits,
                             hex(top - 1, sizeof(T)), hex(infinity(), sizeof(T)),
                             hex(highest<key>, sizeof(T)), hex(top, sizeof(T)))
                    : format("{} ^ {}", bits, hex(std::is_signed_v<T> ? top : 0, sizeof(T)));
    return format("({})({})", opencl_type<key>, ascends);
  }

  static auto reference(const auto& xs) {
    return each([](T x) { return place(x); }, xs);
  }

 private:
  static key place(T x) {
    if constexpr (floating<T>) {
      const key magnitude = to_bits(x) % top;
      const key finite = to_bits(x) >= top ? top - 1 - magnitude : top + magnitude;
      return magnitude > infinity() ? highest<key> : finite;
    } else {
      return to_bits(x) - to_bits(std::numeric_limits<T>::min());
    }
  }
};

template <class Key>
struct order_loops {
  static constexpr routine_loops value = &host_order<Key>::prepare;
};

namespace rules {
using bit_patterns = one_of<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;
}  // namespace rules

/// Fixed point sorts as its raw integer.
constexpr any_dtype stored_dtype(any_dtype x) { return any_dtype(x.untyped()); }

template <any_operand X>
auto sort_keys(const X& x) {
  const op& key =
      *look_up<op, rules::such_that<is_not_fixed>, sort_key>(derive<stored_dtype>(dtype_in(x)));
  return with_dtype(derive<bits_dtype>(dtype_in(x)), make_map(key, {node_of(x)}));
}

/// The indices that sort each row of keys.
template <any_operand Keys>
expr<std::int64_t> order_of(const Keys& keys) {
  if (keys.size() == 0 || keys.shape()[keys.rank() - 1] == 1)
    return constant<std::int64_t>(0, keys.shape());
  const routine_loops loops =
      *look_up<routine_loops, rules::bit_patterns, order_loops>(dtype_in(keys));
  return expr<std::int64_t>(make_node(routine_node{order_job{}, loops, &write_order}, dtype::s64,
                                      keys.shape(), {keys.untyped()}));
}

/// The first k of `order_of`, for a matrix.
///
/// A long row is cut into groups of neighbours. Its k least keys lie in the k groups whose own
/// least come first, so only those are sorted. The time is then about that of one pass over the
/// keys.
template <any_operand Keys, class Index = deferred<std::int64_t, Keys>>
expr<Index> first_of_order(const Keys& keys, std::int64_t k) {
  constexpr std::int64_t short_row = 2048;
  const std::int64_t rows = keys.shape()[0];
  const std::int64_t n = keys.shape()[1];
  if (n <= short_row || n < 16 * k) return slice(order_of(keys), 1, 0, k);

  const std::uint64_t last_key = min_fold(keys).identity;
  const std::int64_t group = std::int64_t{1}
                             << std::bit_width(static_cast<std::uint64_t>(n / k)) / 2;
  const auto padded = pad(keys, 1, 0, round_up(n, group) - n, last_key);
  const expr<Index> best = first_of_order(min(reshape(padded, {rows, -1, group}), {2}), k);
  const expr<Index> groups = gathered(best, 1, order_of(cast<std::uint32_t>(best)));
  const auto places = reshape(expand_dims(groups, 2) * group + arange<Index>(group), {rows, -1});
  const auto candidates = where(places < n, gathered(keys, 1, minimum(places, n - 1)), last_key);
  const expr<Index> chosen = first_of_order(candidates, k);
  const Index shift = std::countr_zero(static_cast<std::uint64_t>(group));
  return gathered(groups, 1, chosen >> shift) * group + (chosen & (group - 1));
}

/// The first k indices of the sort of `x` along `axis`, or all of them.
template <any_operand X>
expr<std::int64_t> sorted_indices(std::string_view who, const X& x, std::size_t axis,
                                  sort_order order, std::int64_t k) {
  const std::int64_t n = x.shape()[axis];
  if (n > most_counted) fail(who, "an axis of {} is too long: the limit is 2^32 - 1", n);
  if (x.size() == 0 || k == 0) return constant<std::int64_t>(0, x.shape().with(axis, k));

  const bool is_last = axis + 1 == x.rank();
  auto keys = sort_keys(x);
  if (order == descending) keys = ~keys;
  const dims axis_last = followed_by(other_axes({axis}, x.rank()), {axis});
  if (!is_last) keys = transpose(keys, axis_last);
  expr<std::int64_t> rows = k == n ? order_of(keys)
                                   : reshape(first_of_order(reshape(keys, {-1, n}), k),
                                             keys.shape().with(x.rank() - 1, k));
  return is_last ? rows : transpose(rows, inverse_of(axis_last));
}

}  // namespace detail

/// The indices along `axis` that put `x` in order.
template <detail::any_operand X>
detail::expr_of<std::int64_t, X> argsort(const X& x, std::int64_t axis,
                                         sort_order order = ascending) {
  const std::size_t along = detail::checked_axis("argsort", axis, x.rank());
  return detail::sorted_indices("argsort", x, along, order, x.shape()[along]);
}

/// `x` in order along `axis`, with every bit kept. Beside its `argsort`, it sorts only once.
template <detail::any_operand X>
detail::expr_like<X> sort(const X& x, std::int64_t axis, sort_order order = ascending) {
  const std::size_t along = detail::checked_axis("sort", axis, x.rank());
  return detail::gathered(x, along,
                          detail::sorted_indices("sort", x, along, order, x.shape()[along]));
}

/// The first k values and indices of the descending sort.
template <detail::any_operand X>
std::pair<detail::expr_like<X>, detail::expr_of<std::int64_t, X>> top_k(const X& x, std::int64_t k,
                                                                        std::int64_t axis) {
  const std::size_t along = detail::checked_axis("top_k", axis, x.rank());
  if (k < 0 || k > x.shape()[along])
    detail::fail("top_k", "k is {}, but must be from 0 to {}", k, x.shape()[along]);
  const expr<std::int64_t> indices = detail::sorted_indices("top_k", x, along, descending, k);
  return {detail::gathered(x, along, indices), indices};
}

}  // namespace samebits
