#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>

#include "samebits/ops/elementary.hpp"
#include "samebits/ops/real.hpp"
#include "samebits/ops/reduced_axes.hpp"
#include "samebits/ops/row_scale.hpp"

// Each norm may take `gamma`, or `gamma` and `beta`: the result * gamma + beta, before a 16-bit
// float is rounded. They broadcast, as do `mean` and `var`, and have x's dtype or float.

namespace samebits {
namespace detail {

template <class... Weights>
concept gamma_and_beta = sizeof...(Weights) <= 2;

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

/// `normalized`, times gamma and plus beta as far as those are given, in x's dtype.
template <operand X, class W, class... Weights>
expr<dtype_of<X>> scale_and_shift([[maybe_unused]] std::string_view who, const X& x,
                                  expr<W> normalized, const Weights&... weights) {
  [[maybe_unused]] const std::array<expr<W>, sizeof...(Weights)> given{
      norm_parameter(who, x, weights)...};
  if constexpr (sizeof...(Weights) > 0) normalized = normalized * given[0];
  if constexpr (sizeof...(Weights) > 1) normalized = normalized + given[1];
  return cast_if_needed<dtype_of<X>>(normalized);
}

/// x - mean(x) at the row's `scale`. Its sums do not wait for that, so one pass can take them all.
template <class W>
expr<W> scaled_deviation(const reduction& over, const expr<W>& x, const expr<W>& scale) {
  constexpr W shrink = 0x1p-40F;
  const expr<W> total = over.sum(x);
  const expr<W> scaled_total = where(abs(total) < std::numeric_limits<W>::infinity(), total * scale,
                                     over.sum(x * shrink) * (scale * (1 / shrink)));
  return x * scale - scaled_total / scalar_as<W>("layer_norm", over.length());
}

template <operand X, class W = working_t<dtype_of<X>>>
expr<W> layer_normalized(const X& given, const axis_list& axes, float eps) {
  const reduction over("layer_norm", given.shape(), axes, keepdims);
  const expr<W> x = norm_input(given);
  const expr<W> mean = over.mean(x);
  const expr<W> d = x - mean;
  const expr<W> variance = over.mean(d * d);

  // The rounded mean of equal elements need not equal them, so a flat row is multiplied by zero.
  const expr<W> least = over.min(x);
  const expr<W> greatest = over.max(x);
  const expr<W> scale = row_scale(maximum(greatest, -least), eps);
  const expr<bool> is_flat = least == greatest;
  const expr<W> scaled = scaled_deviation(over, x, where(is_flat, W(0), scale));
  const expr<W> scaled_eps = where(is_flat, eps, scale * eps * scale);
  expr<W> general = scaled / sqrt(over.mean(scaled * scaled) + scaled_eps);
  if (over.length() > longest_ordinary_row) return general;
  return with_shortcut(samebits::apply<is_ordinary_row<W>>(variance, mean),
                       d / sqrt(variance + eps), general);
}

/// x / sqrt(regularized(total(x * x), eps))
template <operand X, class W = working_t<dtype_of<X>>>
expr<W> divided_by_length(const X& given, float eps, auto total, auto regularized) {
  using limits = std::numeric_limits<W>;
  const expr<W> x = norm_input(given);
  const expr<W> squares = total(x * x);
  expr<W> quick = x / sqrt(regularized(squares, eps));
  if (std::same_as<dtype_of<X>, half>) return quick;  // No such sum leaves the range of float.

  expr<bool> in_range = squares < limits::infinity();
  const auto squares_at = [&](W scale) {
    const expr<W> y = x * scale;
    return total(y * y);
  };
  expr<W> scale = where(in_range, W(1), scale_down<W>);
  expr<W> scaled_squares = where(in_range, squares, squares_at(scale_down<W>));
  if (eps == 0) {
    const expr<bool> is_tiny = squares < limits::min();
    scale = where(is_tiny, scale_up<W>, scale);
    scaled_squares = where(is_tiny, squares_at(scale_up<W>), scaled_squares);
    in_range = in_range & !is_tiny;
  }
  return with_shortcut(in_range, quick,
                       x * scale / sqrt(regularized(scaled_squares, scale * eps * scale)));
}

auto rms_normalized(const operand auto& x, const axis_list& axes, float eps) {
  const reduction over("rms_norm", x.shape(), axes, keepdims);
  return divided_by_length(
      x, eps, [&](const auto& squares) { return over.mean(squares); }, std::plus());
}

auto l2_normalized(const operand auto& x, const axis_list& axes, float eps) {
  const reduction over("l2_normalize", x.shape(), axes, keepdims);
  return divided_by_length(
      x, eps, [&](const auto& squares) { return over.sum(squares); },
      [](const auto& total, const auto& least) { return maximum(total, least); });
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
template <operand X, class... Weights>
requires detail::gamma_and_beta<Weights...> expr<dtype_of<X>> layer_norm(
    const X& x, const axis_list& axes, float eps, const Weights&... weights) {
  return detail::scale_and_shift("layer_norm", x, detail::layer_normalized(x, axes, eps),
                                 weights...);
}

/// x / sqrt(mean(x * x) + eps)
template <operand X, class... Weights>
requires detail::gamma_and_beta<Weights...> expr<dtype_of<X>> rms_norm(const X& x,
                                                                       const axis_list& axes,
                                                                       float eps,
                                                                       const Weights&... weights) {
  return detail::scale_and_shift("rms_norm", x, detail::rms_normalized(x, axes, eps), weights...);
}

/// x / sqrt(maximum(sum(x * x), eps))
template <operand X, class... Weights>
requires detail::gamma_and_beta<Weights...> expr<dtype_of<X>> l2_normalize(
    const X& x, const axis_list& axes, float eps, const Weights&... weights) {
  return detail::scale_and_shift("l2_normalize", x, detail::l2_normalized(x, axes, eps),
                                 weights...);
}

/// (x - mean) / sqrt(var + eps)
template <operand X, class... Weights>
requires detail::gamma_and_beta<Weights...> expr<dtype_of<X>> batch_norm(
    const X& x, const auto& mean, const auto& var, float eps, const Weights&... weights) {
  return detail::scale_and_shift("batch_norm", x, detail::batch_normalized(x, mean, var, eps),
                                 weights...);
}

}  // namespace samebits
