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
  static_assert(number<dtype_of<X>>, "samebits: relu is for integers and floats");
  return maximum(x, dtype_of<X>(0));
}

template <operand X>
expr<dtype_of<X>> leaky_relu(const X& x, float slope) {
  static_assert(floating<dtype_of<X>>, "samebits: leaky_relu is for floats; cast<float>() first");
  return detail::in_working_type(x, [&](const auto& w) { return where(w < 0.F, w * slope, w); });
}

template <operand X>
expr<dtype_of<X>> hard_swish(const X& x) {
  static_assert(floating<dtype_of<X>>, "samebits: hard_swish is for floats; cast<float>() first");
  return detail::in_working_type(
      x, [](const auto& w) { return detail::finite_below(w) * (clamp(w + 3.F, 0.F, 6.F) / 6.F); });
}

template <operand X>
expr<dtype_of<X>> sigmoid(const X& x) {
  static_assert(detail::works_in_float<dtype_of<X>>,
                "samebits: sigmoid is for half, bfloat16 and float; cast<float>() first");
  return detail::in_working_type(x, detail::logistic);
}

template <operand X>
expr<dtype_of<X>> silu(const X& x) {
  static_assert(detail::works_in_float<dtype_of<X>>,
                "samebits: silu is for half, bfloat16 and float; cast<float>() first");
  return detail::in_working_type(
      x, [](const auto& w) { return detail::finite_below(w) * detail::logistic(w); });
}

/// Through erfc, because 1 + erf cancels for negative x.
template <operand X>
expr<dtype_of<X>> gelu(const X& x) {
  static_assert(detail::works_in_float<dtype_of<X>>,
                "samebits: gelu is for half, bfloat16 and float; cast<float>() first");
  return detail::in_working_type(
      x, [](const auto& w) { return (detail::finite_below(w) * 0.5F) * erfc(w * -0.70710678F); });
}

template <operand X>
expr<dtype_of<X>> elu(const X& x, float scale) {
  static_assert(detail::works_in_float<dtype_of<X>>,
                "samebits: elu is for half, bfloat16 and float; cast<float>() first");
  return detail::in_working_type(
      x, [&](const auto& w) { return where(w < 0.F, scale * expm1(w), w); });
}

/// log(1 + exp(x)), in a form that does not overflow.
template <operand X>
expr<dtype_of<X>> softplus(const X& x) {
  static_assert(detail::works_in_float<dtype_of<X>>,
                "samebits: softplus is for half, bfloat16 and float; cast<float>() first");
  return detail::in_working_type(
      x, [](const auto& w) { return maximum(w, 0.F) + log1p(exp(-abs(w))); });
}

}  // namespace samebits
