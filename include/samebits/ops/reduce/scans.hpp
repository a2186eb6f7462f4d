#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <type_traits>

#include "samebits/host/routines/scan.hpp"
#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/reduce/reductions.hpp"

namespace samebits {

SAMEBITS_RULE(cumsum, !x.is_fixed(),
              "cumsum is for integers, floats and bool; cast<float>() first");
SAMEBITS_RULE(cumprod, x.is_number(), "cumprod is for integers and floats; cast<T>() first");

struct scan_options {
  bool exclusive = false;  ///< Element k covers the first k elements, and not k + 1.
  bool reverse = false;    ///< Both are counted from the end.
};

namespace detail {

/// Integers wrap, so the host scans them without a sign.
template <class Sum, class Join>
struct scan_loops {
  static constexpr routine_loops value =
      &host_scan<std::conditional_t<integer<Sum>, std::uint64_t, Sum>, Join>::prepare;
};

/// The scan of `terms`, which are in the dtype that `by` folds.
template <class Join, any_operand X>
X scanned(std::string_view who, const X& terms, std::int64_t axis, const scan_options& options,
          const fold& by) {
  const axis_split over = split_at(terms.shape(), checked_axis(who, axis, terms.rank()));
  if (terms.size() == 0) return terms;
  const scan_job job{by, over, options.reverse, options.exclusive, by.is_sum ? 0 : by.identity};
  const routine_loops loops =
      *look_up<routine_loops, rules::accumulators, scan_loops, Join>(dtype_in(terms));
  return with_dtype_of(terms, make_node(routine_node{job, loops, &write_scan, by.function},
                                        by.function->result, terms.shape(), {terms.untyped()}));
}

}  // namespace detail

/// Element k is the `sum` of the first k + 1 elements along `axis`, with its tree and its dtype.
template <detail::any_operand X>
detail::derived_expr<detail::total_dtype, X> cumsum(const X& x, std::int64_t axis,
                                                    const scan_options& options = {}) {
  using namespace detail;
  require<rules::cumsum>("cumsum", dtype_in(x));
  const auto terms = to_accumulator(x);
  return rounded_for<total_dtype>(
      x, scanned<std::plus<>>("cumsum", terms, axis, options, sum_fold(terms)));
}

/// The same with `prod`.
template <detail::any_operand X>
detail::derived_expr<detail::total_dtype, X> cumprod(const X& x, std::int64_t axis,
                                                     const scan_options& options = {}) {
  using namespace detail;
  require<rules::cumprod>("cumprod", dtype_in(x));
  const auto terms = to_accumulator(x);
  return rounded_for<total_dtype>(
      x, scanned<std::multiplies<>>("cumprod", terms, axis, options, product_fold(terms)));
}

}  // namespace samebits
