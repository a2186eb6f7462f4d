#pragma once

#include <cstddef>
#include <optional>

#include "samebits/onnx/operators/activations.hpp"
#include "samebits/onnx/operators/products.hpp"

// The Gelu family, and products with what the optimizers fold into them.

namespace samebits::detail::importer::microsoft {

/// `x` plus input i, if there is one.
inline any_expr plus_input(const call& c, const any_expr& x, std::size_t i) {
  return c.has(i) ? x + broadcast_to(c.wide(i), x.shape()) : x;
}

inline void fused_conv(call& c) {
  const any_expr y = plus_input(c, c.result_of(convolve, c.wide()), 3);
  if (c.attribute("activation") == nullptr) return c.give_rounded(y);
  const activation_record f = activation_named(c.text("activation"));
  const auto parameter = [&](std::size_t k, std::optional<float> usual) {
    const proto::attribute* given = c.attribute("activation_params");
    return given != nullptr && k < given->reals.size() ? given->reals[k] : usual.value_or(0);
  };
  c.give_rounded(f.apply(y, parameter(0, f.alpha), parameter(1, f.beta)));
}

/// Selu calls its second parameter gamma.
inline void fused_gemm(call& c) {
  const any_expr y = c.result_of(general_product, c.wide());
  if (c.attribute("activation") == nullptr) return c.give_rounded(y);
  const activation_record f = activation_named(c.text("activation"));
  const float second = c.real("activation_beta", c.real("activation_gamma", f.beta.value_or(0)));
  c.give_rounded(f.apply(y, c.real("activation_alpha", f.alpha.value_or(0)), second));
}

/// With its batch transposed, an operand has its rows first.
inline void fused_matmul(call& c) {
  const auto operand = [&](any_expr x, const char* of_batch, const char* of_matrix) {
    if (x.rank() > 2 && c.flag(of_batch)) x = with_axis_moved(x, 0, x.rank() - 2);
    return widened(
        x.rank() > 1 && c.flag(of_matrix) ? with_axis_moved(x, x.rank() - 1, x.rank() - 2) : x);
  };
  const any_expr y = times_second_input(c, operand(c.in(), "transBatchA", "transA"),
                                        operand(c.as_in_file(1), "transBatchB", "transB"));
  c.give_rounded(times(y, c.real("alpha", 1)));
}

inline void quick_gelu(call& c) {
  const float alpha = c.real("alpha", 1.702F);
  c.give_rounded(alpha == 1 ? silu(c.wide()) : c.wide() * sigmoid(alpha * c.wide()));
}

/// The tanh approximation as one sigmoid, which is half the work of `gelu_tanh`.
inline any_expr fast_gelu(const any_expr& x) {
  const any_expr linear = full({}, 1.5957691216057307, x.dtype());
  const any_expr cubic = full({}, 0.071354816272600249, x.dtype());
  return x * sigmoid(x * (linear + cubic * (x * x)));
}

inline operator_table fused_operators() {
  const auto exact = [](call& c) { c.give_rounded(gelu(plus_input(c, c.wide(), 1))); };
  const auto by_tanh = [](call& c) { c.give_rounded(fast_gelu(plus_input(c, c.wide(), 1))); };
  const auto after_product = [](call& c) {
    const any_expr y = times_second_input(c, c.wide(), widened(c.as_in_file(1)));
    c.give_rounded(fast_gelu(plus_input(c, y, 2)));
  };
  return {
      {"BiasGelu", {exact}},
      {"FastGelu", {by_tanh}},
      {"FusedConv",
       {.compute = fused_conv,
        .weights = {weight_input::filters},
        .attributes = "activation=Clip|HardSigmoid|HardSwish|LeakyRelu|Relu|Sigmoid|Tanh "
                      "activation_params auto_pad dilations group kernel_shape pads strides"}},
      {"FusedGemm",
       {.compute = fused_gemm,
        .weights = float_matrix,
        .attributes = "activation=Elu|HardSigmoid|LeakyRelu|Relu|ScaledTanh|Selu|Sigmoid|Softplus|"
                      "Softsign|Tanh|ThresholdedRelu activation_alpha activation_beta "
                      "activation_gamma alpha beta transA transB"}},
      {"FusedMatMul",
       {.compute = fused_matmul,
        .weights = float_matrix,
        .attributes = "alpha transA transB transBatchA transBatchB"}},
      {"Gelu", {.compute = exact, .most_inputs = 1}},
      {"GemmFastGelu", {.compute = after_product, .weights = float_matrix}},
      {"QuickGelu", {.compute = quick_gelu, .attributes = "alpha"}},
      {"TransposeMatMul",
       {.compute = fused_matmul, .weights = float_matrix, .attributes = "alpha transA transB"}},
  };
}

}  // namespace samebits::detail::importer::microsoft
