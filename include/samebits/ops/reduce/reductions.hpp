#pragma once

#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/reduce/reduced_axes.hpp"

// Sums and products follow one pairwise tree over the reduced elements in row-major order: the
// first p of n, where p is the largest power of two below n, and then the rest.

namespace samebits {

SAMEBITS_RULE(sum, !x.is_fixed(), "sum is for integers, floats and bool; cast<float>() first");
SAMEBITS_RULE(prod, x.is_number(), "prod is for integers and floats; all() is for bool");
SAMEBITS_RULE(min, x.is_number(), "min is for integers and floats; all() is for bool");
SAMEBITS_RULE(max, x.is_number(), "max is for integers and floats; any() is for bool");
SAMEBITS_RULE(mean, x.is_number(), "mean is for integers and floats; cast<float>() first");
SAMEBITS_RULE(variance, x.is_number(), "variance is for integers and floats; cast<float>() first");
SAMEBITS_RULE(stddev, x.is_number(), "stddev is for integers and floats; cast<float>() first");
SAMEBITS_RULE(any, x.is_bool(), "any is for bool; compare first");
SAMEBITS_RULE(all, x.is_bool(), "all is for bool; compare first");

namespace detail {

template <any_operand X>
auto to_accumulator(const X& x) {
  return cast_if_needed(x, derive<accumulator_dtype>(dtype_in(x)));
}

/// `result`, in the dtype that is F of x's.
template <auto F, any_operand X, any_operand Y>
derived_expr<F, X> rounded_for(const X& x, const Y& result) {
  return cast_if_needed(result, derive<F>(dtype_in(x)));
}

template <any_operand W>
auto variance_over(const reduction& over, const W& x) {
  const auto d = over.deviation(x);
  const auto y = over.mean(d * d);
  return with_dtype_of(y, make_composite({"variance", over.axes()}, y.untyped(), {x.untyped()}));
}

}  // namespace detail

/// Integers and bool wrap in 64 bits.
template <detail::any_operand X>
detail::derived_expr<detail::total_dtype, X> sum(const X& x,
                                                 const axis_list& axes = axis_list::all(),
                                                 keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::sum>("sum", dtype_in(x));
  const reduction over("sum", x.shape(), axes, keep);
  return rounded_for<total_dtype>(x, over.sum(to_accumulator(x)));
}

/// Integers wrap in 64 bits.
template <detail::any_operand X>
detail::derived_expr<detail::total_dtype, X> prod(const X& x,
                                                  const axis_list& axes = axis_list::all(),
                                                  keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::prod>("prod", dtype_in(x));
  const reduction over("prod", x.shape(), axes, keep);
  const auto factors = to_accumulator(x);
  return rounded_for<total_dtype>(x, over.folded(product_fold(factors), factors));
}

/// NaN propagates, and -0 < +0.
template <detail::any_operand X>
detail::expr_like<X> min(const X& x, const axis_list& axes = axis_list::all(),
                         keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::min>("min", dtype_in(x));
  const reduction over("min", x.shape(), axes, keep);
  return from_working(dtype_in(x), over.not_empty().min(to_working(x)).untyped());
}

/// NaN propagates, and -0 < +0.
template <detail::any_operand X>
detail::expr_like<X> max(const X& x, const axis_list& axes = axis_list::all(),
                         keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::max>("max", dtype_in(x));
  const reduction over("max", x.shape(), axes, keep);
  return from_working(dtype_in(x), over.not_empty().max(to_working(x)).untyped());
}

/// sum / n. Of integers it is a float: the exact quotient, rounded once.
template <detail::any_operand X>
detail::derived_expr<detail::mean_dtype, X> mean(const X& x,
                                                 const axis_list& axes = axis_list::all(),
                                                 keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::mean>("mean", dtype_in(x));
  const reduction over("mean", x.shape(), axes, keep);
  return rounded_for<mean_dtype>(x, over.mean(to_working(x)));
}

/// mean(d * d), with d = x - mean(x). Of integers it is a float.
template <detail::any_operand X>
detail::derived_expr<detail::mean_dtype, X> variance(const X& x,
                                                     const axis_list& axes = axis_list::all(),
                                                     keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::variance>("variance", dtype_in(x));
  const reduction over("variance", x.shape(), axes, keep);
  return rounded_for<mean_dtype>(x, variance_over(over, to_working(x)));
}

/// sqrt(variance(x)), with one rounding to a 16-bit float.
template <detail::any_operand X>
detail::derived_expr<detail::mean_dtype, X> stddev(const X& x,
                                                   const axis_list& axes = axis_list::all(),
                                                   keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::stddev>("stddev", dtype_in(x));
  const reduction over("stddev", x.shape(), axes, keep);
  return rounded_for<mean_dtype>(x, sqrt(variance_over(over, to_working(x))));
}

template <detail::any_operand X>
detail::expr_like<X> any(const X& x, const axis_list& axes = axis_list::all(),
                         keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::any>("any", dtype_in(x));
  const reduction over("any", x.shape(), axes, keep);
  return over.folded(*look_up<fold, rules::any, folds::any>(dtype_in(x)), expr_like<X>(x));
}

template <detail::any_operand X>
detail::expr_like<X> all(const X& x, const axis_list& axes = axis_list::all(),
                         keepdims_t keep = detail::dropdims) {
  using namespace detail;
  require<rules::all>("all", dtype_in(x));
  const reduction over("all", x.shape(), axes, keep);
  return over.folded(*look_up<fold, rules::all, folds::all>(dtype_in(x)), expr_like<X>(x));
}

}  // namespace samebits
