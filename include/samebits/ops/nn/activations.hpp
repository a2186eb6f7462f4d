#pragma once

#include <limits>

#include "samebits/ops/elementwise/elementary.hpp"
#include "samebits/ops/elementwise/infix.hpp"
#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/working_type.hpp"

// Each works in float on the 16-bit floats, and rounds once.
namespace samebits {

SAMEBITS_RULE(relu, x.is_number(), "relu is for integers and floats");
SAMEBITS_RULE(leaky_relu, x.is_floating(), "leaky_relu is for floats; cast<float>() first");
SAMEBITS_RULE(hard_swish, x.is_floating(), "hard_swish is for floats; cast<float>() first");
SAMEBITS_RULE(sigmoid, x.is_floating(), "sigmoid is for floats; cast<float>() first");
SAMEBITS_RULE(silu, x.is_floating(), "silu is for floats; cast<float>() first");
SAMEBITS_RULE(gelu, x.is_floating(), "gelu is for floats; cast<float>() first");
SAMEBITS_RULE(elu, x.is_floating(), "elu is for floats; cast<float>() first");
SAMEBITS_RULE(softplus, x.is_floating(), "softplus is for floats; cast<float>() first");
SAMEBITS_RULE(gelu_tanh, x.is_floating(), "gelu_tanh is for floats; cast<float>() first");

namespace detail {

template <any_operand X>
X logistic(const X& x) {
  return 1.F / (1.F + exp(-x));
}

/// `x`, with the lowest finite value for -inf, whose product with a gate of 0 would be NaN.
template <any_operand X>
X finite_below(const X& x) {
  return maximum(x, constant_like(x, std::numeric_limits<float>::lowest(),
                                  std::numeric_limits<double>::lowest()));
}

/// `pow(x, 3)`, as far as `gelu_tanh` can tell: past 2^40 the tanh is 1, and where the cube
/// underflows it adds nothing. This sum is the correctly rounded cube of each of the 2^23
/// significands of float.
template <any_operand X>
X cube_for_tanh(const X& x) {
  if constexpr (may_be<is_up_to_float, decltype(dtype_in(x))>) {
    if (is_up_to_float(dtype_in(x))) {
      const X y = clamp(x, -0x1p40F, 0x1p40F);
      const X square = y * y;
      return fma(square, y, fma(y, y, -square) * y);
    }
  }
  return pow(x, 3.F);
}

}  // namespace detail

template <detail::any_operand X>
detail::expr_like<X> relu(const X& x) {
  return detail::composite<detail::rules::relu>({"relu"}, x,
                                                [](const auto& w) { return maximum(w, 0); });
}

template <detail::any_operand X>
detail::expr_like<X> leaky_relu(const X& x, float slope) {
  return detail::composite<detail::rules::leaky_relu>(
      {.name = "leaky_relu", .parameter = slope}, x,
      [&](const auto& w) { return where(w < 0.F, w * slope, w); });
}

template <detail::any_operand X>
detail::expr_like<X> hard_swish(const X& x) {
  return detail::composite<detail::rules::hard_swish>({"hard_swish"}, x, [](const auto& w) {
    return detail::finite_below(w) * (clamp(w + 3.F, 0.F, 6.F) / 6.F);
  });
}

template <detail::any_operand X>
detail::expr_like<X> sigmoid(const X& x) {
  return detail::composite<detail::rules::sigmoid>(
      {"sigmoid"}, x, [](const auto& w) { return detail::logistic(w); });
}

template <detail::any_operand X>
detail::expr_like<X> silu(const X& x) {
  return detail::composite<detail::rules::silu>(
      {"silu"}, x, [](const auto& w) { return detail::finite_below(w) * detail::logistic(w); });
}

/// Through erfc, because 1 + erf cancels for negative x.
template <detail::any_operand X>
detail::expr_like<X> gelu(const X& x) {
  return detail::composite<detail::rules::gelu>({"gelu"}, x, [](const auto& w) {
    return (detail::finite_below(w) * 0.5F) *
           erfc(w * detail::constant_like(w, -0.70710678F, -0.70710678118654752));
  });
}

/// The tanh approximation of GELU, in ONNX's order of operations.
template <detail::any_operand X>
detail::expr_like<X> gelu_tanh(const X& x) {
  return detail::composite<detail::rules::gelu_tanh>({"gelu_tanh"}, x, [](const auto& w) {
    // ONNX takes the root of the float 2 / pi, which is one ulp below the nearest float.
    const auto root_of_two_over_pi = detail::constant_like(w, 0.79788453F, 0.79788456080286536);
    const auto cubic = detail::constant_like(w, 0.044715F, 0.044715) * detail::cube_for_tanh(w);
    return (0.5F * w) * (1.F + tanh(root_of_two_over_pi * (w + cubic)));
  });
}

template <detail::any_operand X>
detail::expr_like<X> elu(const X& x, float scale) {
  return detail::composite<detail::rules::elu>(
      {.name = "elu", .parameter = scale}, x,
      [&](const auto& w) { return where(w < 0.F, scale * expm1(w), w); });
}

/// log(1 + exp(x)), in a form that does not overflow.
template <detail::any_operand X>
detail::expr_like<X> softplus(const X& x) {
  return detail::composite<detail::rules::softplus>(
      {"softplus"}, x, [](const auto& w) { return maximum(w, 0.F) + log1p(exp(-abs(w))); });
}

}  // namespace samebits
