#pragma once

#include <array>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/nn/row_scale.hpp"
#include "samebits/ops/reduce/reduced_axes.hpp"

// Each norm may take `gamma`, or `gamma` and `beta`: the result * gamma + beta, before a 16-bit
// float is rounded. They broadcast, as do `mean` and `var`, and have x's dtype or float.

namespace samebits {

SAMEBITS_RULE(norm, x.is_floating(), "norms are for floats; cast<float>() first");
SAMEBITS_RULE(norm_parameter, y == x || y == any_dtype::of<float>(),
              "gamma, beta, mean and var have the input's dtype, or float");

namespace detail {

template <class... Weights>
concept gamma_and_beta = sizeof...(Weights) <= 2;

/// A tensor, an expression or a scalar that goes with a norm of `x`, in the working dtype.
template <any_operand X, argument P>
auto norm_parameter(std::string_view who, const X& x, const P& parameter) {
  const auto working = derive<working_dtype>(dtype_in(x));
  require<rules::norm_parameter>(who, dtype_in(x), dtype_or(parameter, dtype_in(x)));
  require_broadcast(who, x, parameter);
  return expr_as(who, working, cast_operand(parameter, working));
}

/// `normalized`, times gamma and plus beta as far as those are given.
template <any_operand X, any_operand W, argument... Weights>
W scale_and_shift([[maybe_unused]] std::string_view who, const X& x, W normalized,
                  const Weights&... weights) {
  [[maybe_unused]] const std::array<W, sizeof...(Weights)> given{
      norm_parameter(who, x, weights)...};
  if constexpr (sizeof...(Weights) > 0) normalized = normalized * given[0];
  if constexpr (sizeof...(Weights) > 1) normalized = normalized + given[1];
  return normalized;
}

/// What a norm's formula is given besides its operand.
struct norm_rows {
  reduction over;
  float eps;
  bool is_half;  ///< The operand was widened from half.
};

/// formula(x in its working dtype, its rows) as a composite, and then the weights.
template <any_operand X, class Formula, argument... Weights>
expr_like<X> row_norm(std::string_view who, const X& x, const axis_list& axes, float eps,
                      Formula formula, const Weights&... weights) {
  require<rules::norm>(who, dtype_in(x));
  const norm_rows rows{{who, x.shape(), axes, keepdims}, eps, any_dtype::of<half>() == dtype_in(x)};
  const auto w = to_working(x);
  const node_ptr named =
      make_composite({who, rows.over.axes(), eps}, formula(w, rows).untyped(), {w.untyped()});
  return from_working(dtype_in(x),
                      scale_and_shift(who, x, with_dtype_of(w, named), weights...).untyped());
}

inline constexpr float infinite = std::numeric_limits<float>::infinity();

/// x - mean(x) at the row's `scale`. Its sums do not wait for that, so one pass can take them all.
template <any_operand W>
W scaled_deviation(const reduction& over, const W& x, const W& scale) {
  const W total = over.sum(x);
  const W scaled_total =
      where(abs(total) < infinite, total * scale, over.sum(x * 0x1p-40F) * (scale * 0x1p40F));
  return x * scale - scaled_total / over.length();
}

template <any_operand W>
W layer_normalized(const W& x, const norm_rows& rows) {
  const reduction& over = rows.over;
  const W mean = over.sum(x) / over.length();
  const W d = x - mean;
  const W variance = over.sum(d * d) / over.length();

  // The rounded mean of equal elements need not equal them, so a flat row is multiplied by zero.
  const W least = over.min(x);
  const W greatest = over.max(x);
  const W scale = row_scale(maximum(greatest, -least), rows.eps);
  const auto is_flat = least == greatest;
  const W scaled = scaled_deviation(over, x, where(is_flat, 0.F, scale));
  const W scaled_eps = where(is_flat, rows.eps, scale * rows.eps * scale);
  W general = scaled / sqrt(over.sum(scaled * scaled) / over.length() + scaled_eps);
  if (over.length() > longest_ordinary_row) return general;
  return with_shortcut(predicate<rules::norm, is_ordinary_row>("layer_norm", variance, mean),
                       d / sqrt(variance + rows.eps), general);
}

/// x / sqrt(regularized(total(x * x), eps))
template <any_operand W>
W divided_by_length(const W& x, const norm_rows& rows, auto total, auto regularized) {
  const W squares = total(x * x);
  W quick = x / sqrt(regularized(squares, rows.eps));
  if (rows.is_half) return quick;  // No such sum leaves the range of float.

  auto in_range = squares < infinite;
  const auto squares_at = [&](const W& scale) {
    const W y = x * scale;
    return total(y * y);
  };
  W scale = where(in_range, 1.F, scale_down(x));
  W scaled_squares = where(in_range, squares, squares_at(scale_down(x)));
  if (rows.eps == 0) {
    const auto is_tiny = squares < constant_like(x, std::numeric_limits<float>::min(),
                                                 std::numeric_limits<double>::min());
    scale = where(is_tiny, scale_up(x), scale);
    scaled_squares = where(is_tiny, squares_at(scale_up(x)), scaled_squares);
    in_range = in_range & !is_tiny;
  }
  return with_shortcut(in_range, quick,
                       x * scale / sqrt(regularized(scaled_squares, scale * rows.eps * scale)));
}

template <any_operand W>
W rms_normalized(const W& x, const norm_rows& rows) {
  const auto mean = [&](const W& squares) { return rows.over.sum(squares) / rows.over.length(); };
  return divided_by_length(x, rows, mean, std::plus());
}

template <any_operand W>
W l2_normalized(const W& x, const norm_rows& rows) {
  return divided_by_length(
      x, rows, [&](const W& squares) { return rows.over.sum(squares); },
      [](const W& total, const auto& least) { return maximum(total, least); });
}

}  // namespace detail

/// (x - mean(x)) / sqrt(variance(x) + eps)
template <detail::any_operand X, argument... Weights>
requires detail::gamma_and_beta<Weights...> detail::expr_like<X, Weights...> layer_norm(
    const X& x, const axis_list& axes, float eps, const Weights&... weights) {
  const auto formula = [](const auto&... all) { return detail::layer_normalized(all...); };
  return detail::row_norm("layer_norm", x, axes, eps, formula, weights...);
}

/// x / sqrt(mean(x * x) + eps)
template <detail::any_operand X, argument... Weights>
requires detail::gamma_and_beta<Weights...> detail::expr_like<X, Weights...> rms_norm(
    const X& x, const axis_list& axes, float eps, const Weights&... weights) {
  const auto formula = [](const auto&... all) { return detail::rms_normalized(all...); };
  return detail::row_norm("rms_norm", x, axes, eps, formula, weights...);
}

/// x / sqrt(maximum(sum(x * x), eps))
template <detail::any_operand X, argument... Weights>
requires detail::gamma_and_beta<Weights...> detail::expr_like<X, Weights...> l2_normalize(
    const X& x, const axis_list& axes, float eps, const Weights&... weights) {
  const auto formula = [](const auto&... all) { return detail::l2_normalized(all...); };
  return detail::row_norm("l2_normalize", x, axes, eps, formula, weights...);
}

/// (x - mean) / sqrt(var + eps)
template <detail::any_operand X, argument Mean, argument Var, argument... Weights>
requires detail::gamma_and_beta<Weights...> detail::expr_like<X, Mean, Var, Weights...> batch_norm(
    const X& x, const Mean& mean, const Var& var, float eps, const Weights&... weights) {
  using namespace detail;
  constexpr std::string_view who = "batch_norm";
  require<rules::norm>(who, dtype_in(x));
  const auto w = to_working(x);
  const auto centre = norm_parameter(who, x, mean);
  const auto variance = norm_parameter(who, x, var);
  const node_ptr y =
      scale_and_shift(who, x, (w - centre) / sqrt(variance + eps), weights...).untyped();
  const std::vector<node_ptr> inputs{w.untyped(), centre.untyped(), variance.untyped(),
                                     norm_parameter(who, x, weights).untyped()...};
  return from_working(dtype_in(x), make_composite({.name = who, .parameter = eps}, y, inputs));
}

}  // namespace samebits
