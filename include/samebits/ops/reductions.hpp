#pragma once

#include <concepts>

#include "samebits/ops/real.hpp"
#include "samebits/ops/reduced_axes.hpp"

// Sums and products follow one pairwise tree over the reduced elements in row-major order: the
// first p of n, where p is the largest power of two below n, and then the rest.

namespace samebits {

/// Integers and bool wrap in 64 bits.
template <operand X, class T = dtype_of<X>>
expr<detail::total_t<T>> sum(const X& x, const axis_list& axes = axis_list::all(),
                             keepdims_t keep = detail::dropdims) {
  detail::rules::sum::require<T>();
  const detail::reduction over("sum", x.shape(), axes, keep);
  return detail::cast_if_needed<detail::total_t<T>>(
      over.sum(detail::cast_if_needed<detail::accumulator_t<T>>(x)));
}

/// Integers wrap in 64 bits.
template <operand X, class T = dtype_of<X>>
expr<detail::total_t<T>> prod(const X& x, const axis_list& axes = axis_list::all(),
                              keepdims_t keep = detail::dropdims) {
  detail::rules::prod::require<T>();
  const detail::reduction over("prod", x.shape(), axes, keep);
  return detail::cast_if_needed<detail::total_t<T>>(
      over.prod(detail::cast_if_needed<detail::accumulator_t<T>>(x)));
}

/// NaN propagates, and -0 < +0.
template <operand X, class T = dtype_of<X>>
expr<T> min(const X& x, const axis_list& axes = axis_list::all(),
            keepdims_t keep = detail::dropdims) {
  detail::rules::min::require<T>();
  const detail::reduction over("min", x.shape(), axes, keep);
  return detail::in_working_type(x, [&](const auto& w) { return over.not_empty().min(w); });
}

/// NaN propagates, and -0 < +0.
template <operand X, class T = dtype_of<X>>
expr<T> max(const X& x, const axis_list& axes = axis_list::all(),
            keepdims_t keep = detail::dropdims) {
  detail::rules::max::require<T>();
  const detail::reduction over("max", x.shape(), axes, keep);
  return detail::in_working_type(x, [&](const auto& w) { return over.not_empty().max(w); });
}

/// sum / n. Of integers it is a float: the exact quotient, rounded once.
template <operand X, class T = dtype_of<X>>
expr<detail::mean_t<T>> mean(const X& x, const axis_list& axes = axis_list::all(),
                             keepdims_t keep = detail::dropdims) {
  detail::rules::mean::require<T>();
  const detail::reduction over("mean", x.shape(), axes, keep);
  return detail::cast_if_needed<detail::mean_t<T>>(over.mean(detail::to_working_type(x)));
}

/// mean(d * d), with d = x - mean(x). Of integers it is a float.
template <operand X, class T = dtype_of<X>>
expr<detail::mean_t<T>> variance(const X& x, const axis_list& axes = axis_list::all(),
                                 keepdims_t keep = detail::dropdims) {
  detail::rules::variance::require<T>();
  const detail::reduction over("variance", x.shape(), axes, keep);
  const auto d = over.deviation(detail::to_working_type(x));
  return detail::cast_if_needed<detail::mean_t<T>>(over.mean(d * d));
}

/// sqrt(variance(x)), with one rounding to a 16-bit float.
template <operand X, class T = dtype_of<X>>
expr<detail::mean_t<T>> stddev(const X& x, const axis_list& axes = axis_list::all(),
                               keepdims_t keep = detail::dropdims) {
  detail::rules::stddev::require<T>();
  const detail::reduction over("stddev", x.shape(), axes, keep);
  const auto d = over.deviation(detail::to_working_type(x));
  return detail::cast_if_needed<detail::mean_t<T>>(sqrt(over.mean(d * d)));
}

template <operand X>
expr<bool> any(const X& x, const axis_list& axes = axis_list::all(),
               keepdims_t keep = detail::dropdims) {
  detail::rules::any::require<dtype_of<X>>();
  return detail::reduction("any", x.shape(), axes, keep).folded(detail::any_fold, expr<bool>(x));
}

template <operand X>
expr<bool> all(const X& x, const axis_list& axes = axis_list::all(),
               keepdims_t keep = detail::dropdims) {
  detail::rules::all::require<dtype_of<X>>();
  return detail::reduction("all", x.shape(), axes, keep).folded(detail::all_fold, expr<bool>(x));
}

}  // namespace samebits
