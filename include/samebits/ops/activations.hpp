#pragma once

#include <limits>

#include "samebits/ops/elementary.hpp"
#include "samebits/ops/operators.hpp"
#include "samebits/ops/working_type.hpp"

namespace samebits {
namespace detail {

inline expr<float> logistic(const expr<float>& x) { return 1.F / (1.F + exp(-x)); }

/// `x`, with the lowest finite value for -inf, whose product with a gate of 0 would be NaN.
template <class W>
expr<W> finite_below(const expr<W>& x) {
  return maximum(x, std::numeric_limits<W>::lowest());
}

}  // namespace detail

template <operand X>
expr<dtype_of<X>> relu(const X& x) {
  detail::rules::relu::require<dtype_of<X>>();
  return maximum(x, dtype_of<X>(0));
}

template <operand X>
expr<dtype_of<X>> leaky_relu(const X& x, float slope) {
  detail::rules::leaky_relu::require<dtype_of<X>>();
  return detail::in_working_type(x, [&](const auto& w) { return where(w < 0.F, w * slope, w); });
}

template <operand X>
expr<dtype_of<X>> hard_swish(const X& x) {
  detail::rules::hard_swish::require<dtype_of<X>>();
  return detail::in_working_type(
      x, [](const auto& w) { return detail::finite_below(w) * (clamp(w + 3.F, 0.F, 6.F) / 6.F); });
}

template <operand X>
expr<dtype_of<X>> sigmoid(const X& x) {
  detail::rules::sigmoid::require<dtype_of<X>>();
  return detail::in_working_type(x, detail::logistic);
}

template <operand X>
expr<dtype_of<X>> silu(const X& x) {
  detail::rules::silu::require<dtype_of<X>>();
  return detail::in_working_type(
      x, [](const auto& w) { return detail::finite_below(w) * detail::logistic(w); });
}

/// Through erfc, because 1 + erf cancels for negative x.
template <operand X>
expr<dtype_of<X>> gelu(const X& x) {
  detail::rules::gelu::require<dtype_of<X>>();
  return detail::in_working_type(
      x, [](const auto& w) { return (detail::finite_below(w) * 0.5F) * erfc(w * -0.70710678F); });
}

template <operand X>
expr<dtype_of<X>> elu(const X& x, float scale) {
  detail::rules::elu::require<dtype_of<X>>();
  return detail::in_working_type(
      x, [&](const auto& w) { return where(w < 0.F, scale * expm1(w), w); });
}

/// log(1 + exp(x)), in a form that does not overflow.
template <operand X>
expr<dtype_of<X>> softplus(const X& x) {
  detail::rules::softplus::require<dtype_of<X>>();
  return detail::in_working_type(
      x, [](const auto& w) { return maximum(w, 0.F) + log1p(exp(-abs(w))); });
}

}  // namespace samebits
