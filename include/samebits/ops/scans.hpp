#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <type_traits>

#include "samebits/ops/arrangement.hpp"
#include "samebits/ops/folds.hpp"
#include "samebits/ops/host_scan.hpp"

namespace samebits {

struct scan_options {
  bool exclusive = false;  ///< Element k covers the first k elements, and not k + 1.
  bool reverse = false;    ///< Both are counted from the end.
};

namespace detail {

/// `empty` is the result for no elements. Integers wrap, so the host scans them without a sign.
template <class Join, operand X, class T = dtype_of<X>, class Sum = accumulator_t<T>>
expr<total_t<T>> scanned(std::string_view who, const X& x, std::int64_t axis,
                         const scan_options& options, const fold& by, int empty) {
  using held = std::conditional_t<integer<Sum>, std::uint64_t, Sum>;
  const axis_split over = split_at(x.shape(), checked_axis(who, axis, x.rank()));
  const expr<Sum> terms = cast_if_needed<Sum>(x);
  if (x.size() == 0) return cast_if_needed<total_t<T>>(terms);
  const scan_job job{by, over, options.reverse, options.exclusive,
                     to_bits(static_cast<Sum>(empty))};
  return cast_if_needed<total_t<T>>(
      expr<Sum>(make_node(routine_node{job, &host_scan<held, Join>::prepare, by.function},
                          dtype_for<Sum>, x.shape(), {terms.untyped()})));
}

}  // namespace detail

/// Element k is the `sum` of the first k + 1 elements along `axis`, with its tree and its dtype.
template <operand X, class T = dtype_of<X>>
expr<detail::total_t<T>> cumsum(const X& x, std::int64_t axis, const scan_options& options = {}) {
  detail::rules::cumsum::require<T>();
  return detail::scanned<std::plus<>>("cumsum", x, axis, options,
                                      detail::sum_fold<detail::accumulator_t<T>>, 0);
}

/// The same with `prod`.
template <operand X, class T = dtype_of<X>>
expr<detail::total_t<T>> cumprod(const X& x, std::int64_t axis, const scan_options& options = {}) {
  detail::rules::cumprod::require<T>();
  return detail::scanned<std::multiplies<>>("cumprod", x, axis, options,
                                            detail::product_fold<detail::accumulator_t<T>>, 1);
}

}  // namespace samebits
