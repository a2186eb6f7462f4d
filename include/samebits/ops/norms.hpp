#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "samebits/ops/elementary.hpp"
#include "samebits/ops/real.hpp"
#include "samebits/ops/reduced_axes.hpp"

// Each norm has an overload with `gamma` and `beta`: the result * gamma + beta, before a 16-bit
// float is rounded. They broadcast, as do `mean` and `var`, and have x's dtype or float.

namespace samebits {
namespace detail {

template <operand X>
auto norm_input(const X& x) {
  rules::norm::require<dtype_of<X>>();
  return to_working_type(x);
}

/// A tensor, an expression or a scalar that goes with a norm of `x`, in the working type.
template <operand X, class P, class W = working_t<dtype_of<X>>>
expr<W> norm_parameter(std::string_view who, const X& x, const P& parameter) {
  if constexpr (operand<P>) {
    rules::norm_parameter::require<dtype_of<X>, dtype_of<P>>();
    require_broadcast(who, x, parameter);
    return cast_if_needed<W>(parameter);
  } else {
    return as_expr<W>(who, parameter);
  }
}

template <operand X, class W>
expr<dtype_of<X>> scale_and_shift(std::string_view who, const X& x, const expr<W>& normalized,
                                  const auto& gamma, const auto& beta) {
  return cast_if_needed<dtype_of<X>>(normalized * norm_parameter(who, x, gamma) +
                                     norm_parameter(who, x, beta));
}

auto layer_normalized(const operand auto& x, const axis_list& axes, float eps) {
  const reduction over("layer_norm", x.shape(), axes, keepdims);
  const auto d = over.deviation(norm_input(x));
  return d / sqrt(over.mean(d * d) + eps);
}

auto rms_normalized(const operand auto& x, const axis_list& axes, float eps) {
  const reduction over("rms_norm", x.shape(), axes, keepdims);
  const auto w = norm_input(x);
  return w / sqrt(over.mean(w * w) + eps);
}

auto l2_normalized(const operand auto& x, const axis_list& axes, float eps) {
  const reduction over("l2_normalize", x.shape(), axes, keepdims);
  const auto w = norm_input(x);
  return w / sqrt(maximum(over.sum(w * w), eps));
}

auto batch_normalized(const operand auto& x, const auto& mean, const auto& var, float eps) {
  return (norm_input(x) - norm_parameter("batch_norm", x, mean)) /
         sqrt(norm_parameter("batch_norm", x, var) + eps);
}

}  // namespace detail

template <operand X>
expr<dtype_of<X>> softmax(const X& x, std::int64_t axis) {
  detail::rules::softmax::require<dtype_of<X>>();
  const detail::reduction over("softmax", x.shape(), axis, keepdims);
  return detail::in_working_type(x, [&](const auto& w) {
    const auto e = exp(w - over.max(w));
    return e / over.sum(e);
  });
}

template <operand X>
expr<dtype_of<X>> log_softmax(const X& x, std::int64_t axis) {
  detail::rules::log_softmax::require<dtype_of<X>>();
  const detail::reduction over("log_softmax", x.shape(), axis, keepdims);
  return detail::in_working_type(x, [&](const auto& w) {
    const auto d = w - over.max(w);
    return d - log(over.sum(exp(d)));
  });
}

/// (x - mean(x)) / sqrt(variance(x) + eps)
template <operand X>
expr<dtype_of<X>> layer_norm(const X& x, const axis_list& axes, float eps) {
  return detail::cast_if_needed<dtype_of<X>>(detail::layer_normalized(x, axes, eps));
}

template <operand X>
expr<dtype_of<X>> layer_norm(const X& x, const axis_list& axes, float eps, const auto& gamma,
                             const auto& beta) {
  return detail::scale_and_shift("layer_norm", x, detail::layer_normalized(x, axes, eps), gamma,
                                 beta);
}

/// x / sqrt(mean(x * x) + eps)
template <operand X>
expr<dtype_of<X>> rms_norm(const X& x, const axis_list& axes, float eps) {
  return detail::cast_if_needed<dtype_of<X>>(detail::rms_normalized(x, axes, eps));
}

template <operand X>
expr<dtype_of<X>> rms_norm(const X& x, const axis_list& axes, float eps, const auto& gamma,
                           const auto& beta) {
  return detail::scale_and_shift("rms_norm", x, detail::rms_normalized(x, axes, eps), gamma, beta);
}

/// x / sqrt(maximum(sum(x * x), eps))
template <operand X>
expr<dtype_of<X>> l2_normalize(const X& x, const axis_list& axes, float eps) {
  return detail::cast_if_needed<dtype_of<X>>(detail::l2_normalized(x, axes, eps));
}

template <operand X>
expr<dtype_of<X>> l2_normalize(const X& x, const axis_list& axes, float eps, const auto& gamma,
                               const auto& beta) {
  return detail::scale_and_shift("l2_normalize", x, detail::l2_normalized(x, axes, eps), gamma,
                                 beta);
}

/// (x - mean) / sqrt(var + eps)
template <operand X>
expr<dtype_of<X>> batch_norm(const X& x, const auto& mean, const auto& var, float eps) {
  return detail::cast_if_needed<dtype_of<X>>(detail::batch_normalized(x, mean, var, eps));
}

template <operand X>
expr<dtype_of<X>> batch_norm(const X& x, const auto& mean, const auto& var, float eps,
                             const auto& gamma, const auto& beta) {
  return detail::scale_and_shift("batch_norm", x, detail::batch_normalized(x, mean, var, eps),
                                 gamma, beta);
}

}  // namespace samebits
