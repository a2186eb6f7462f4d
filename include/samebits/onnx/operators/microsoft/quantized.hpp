#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/onnx/operators/microsoft/fused.hpp"
#include "samebits/onnx/operators/norms.hpp"
#include "samebits/onnx/operators/pools.hpp"
#include "samebits/onnx/operators/recurrent.hpp"

// What the quantizers write. The products take bytes as they are. Any other QLinear node is its
// operator on floats, between a dequantization and a quantization.

namespace samebits::detail::importer::microsoft {

inline any_expr zero_at(const call& c, std::size_t i, any_dtype type) {
  return c.has(i) ? reshape(c.in(i), {}) : zeros({}, type);
}

/// Input i, whose scale and zero point follow it.
inline any_expr floats_at(const call& c, std::size_t i) {
  return dequantize(c.in(i), reshape(c.wide(i + 1), {}), zero_at(c, i + 2, c.in(i).dtype()));
}

/// `y` in bytes like input `like`, by the scale in input i and the zero point after it.
inline any_expr bytes_of(const call& c, const any_expr& y, std::size_t i, std::size_t like = 0) {
  const any_dtype type = c.has(i + 1) ? c.in(i + 1).dtype() : c.in(like).dtype();
  return quantize(y, reshape(c.wide(i), {}), zero_at(c, i + 1, type), type);
}

/// Another operator on `x`, whose channels may be its last axis.
inline any_expr on_image(const call& c, void (*other)(call&), const any_expr& x,
                         bool channels_last) {
  if (!channels_last || x.rank() < 3) return c.result_of(other, x);
  return with_axis_moved(c.result_of(other, with_axis_moved(x, x.rank() - 1, 1)), 1, x.rank() - 1);
}

template <void (*Other)(call&)>
void through_floats(call& c) {
  c.give(bytes_of(c, on_image(c, Other, floats_at(c, 0), c.flag("channels_last")), 3));
}

/// The pool runs on the axes as they are, so that its result is stored in that order.
inline void pool_channels_last(call& c) {
  const auto pool = [](call& first) {
    const std::size_t last = first.in().rank() - 1;
    pool_options options = options_of(first, pool_window(first));
    options.axes = axes_from(1, last);
    first.give(max_pool(with_axis_moved(first.in(), 1, last), options));
  };
  c.give(c.result_of(pool, with_axis_moved(c.with_rank(0, 3), c.in().rank() - 1, 1)));
}

inline void linear_concat(call& c) {
  sequence pieces;
  for (std::size_t i = 2; i < c.input_count(); i += 3)
    pieces.push_back(bytes_of(c, floats_at(c, i), 0, i));
  c.give(concatenate(c.integer("axis"), pieces));
}

/// The bias is integers. Without a scale for the result, that is floats.
inline void linear_gemm(call& c) {
  const auto operand = [&](std::size_t i, const char* is_transposed) {
    return c.flag(is_transposed) ? transpose(c.with_rank(i, 2, 2)) : c.with_rank(i, 2, 2);
  };
  const any_expr sums = plus_input(c,
                                   integer_matmul(operand(0, "transA"), zero_point(c, 2),
                                                  operand(3, "transB"), zero_point(c, 5)),
                                   6);
  const any_expr scale = times(reshape(c.in(1), {}), c.real("alpha", 1)) * per_column(c.in(4));
  if (!c.has(7)) return c.give(cast<float>(sums) * scale);
  const any_dtype type = c.has(8) ? c.in(8).dtype() : c.in().dtype();
  c.give(
      quantize(cast<float>(sums) * (scale / reshape(c.in(7), {})), 1.F, zero_at(c, 8, type), type));
}

inline void integer_matmul_to_float(call& c) {
  const any_expr sums = integer_matmul(c, {.a = 0, .a_zero = 4, .b = 1, .b_zero = 5});
  c.give_rounded(plus_input(c, in_floats(sums, c.in(2), c.in(3)), 6), 2);
}

inline void quantize_and_multiply(call& c) {
  const auto [bytes, scale, zero] = dynamically_quantized(widened(c.with_rank(0, 1)));
  const any_expr sums = integer_matmul(bytes, zero, c.with_rank(1, 1), zero_point(c, 3));
  c.give_rounded(plus_input(c, in_floats(sums, scale, c.in(2)), 4));
}

inline operator_table quantized_operators() {
  const auto add = [](call& c) { c.give(bytes_of(c, floats_at(c, 0) + floats_at(c, 3), 6)); };
  const auto multiply = [](call& c) { c.give(bytes_of(c, floats_at(c, 0) * floats_at(c, 3), 6)); };
  const auto leaky = [](call& c) {
    c.give(bytes_of(c, leaky_relu(floats_at(c, 0), c.real("alpha", 0.01F)), 3));
  };
  const auto logistic = [](call& c) { c.give(bytes_of(c, sigmoid(floats_at(c, 0)), 3)); };
  const auto choose = [](call& c) {
    c.give(bytes_of(c, where(c.in(), floats_at(c, 1), floats_at(c, 4)), 7, 1));
  };
  const auto convolve = [](call& c) {
    c.give(on_image(c, linear_conv, c.in(), c.flag("channels_last")));
  };
  return {
      {"DequantizeLinear", {.compute = dequantize_linearly, .attributes = "axis"}},
      {"DynamicQuantizeLSTM",
       {.compute = recurrent_layer_of<cell::lstm>,
        .lacks_double = true,
        .is_recurrent = true,
        .attributes = "activation_alpha activation_beta activations clip direction hidden_size "
                      "input_forget"}},
      {"DynamicQuantizeMatMul",
       {.compute = quantize_and_multiply, .weights = {weight_input::matrix}}},
      {"MatMulIntegerToFloat",
       {.compute = integer_matmul_to_float, .weights = {weight_input::matrix}}},
      {"NhwcMaxPool",
       {.compute = pool_channels_last,
        .attributes = "auto_pad ceil_mode dilations kernel_shape pads strides",
        .most_outputs = 1}},
      {"QGemm",
       {.compute = linear_gemm,
        .weights = {weight_input::matrix, 3},
        .attributes = "alpha transA transB"}},
      {"QLinearAdd", {add}},
      {"QLinearAveragePool",
       {.compute = through_floats<average_pool>,
        .attributes =
            "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"}},
      {"QLinearConcat", {.compute = linear_concat, .attributes = "axis"}},
      {"QLinearConv",
       {.compute = convolve,
        .weights = {weight_input::filters, 3},
        .attributes = "auto_pad channels_last dilations group kernel_shape pads strides"}},
      {"QLinearGlobalAveragePool",
       {.compute = through_floats<global_average_pool>, .attributes = "channels_last"}},
      {"QLinearLeakyRelu", {.compute = leaky, .attributes = "alpha"}},
      {"QLinearMul", {multiply}},
      {"QLinearSigmoid", {logistic}},
      {"QLinearSoftmax", {.compute = through_floats<softmax_of_input>, .attributes = "axis opset"}},
      {"QLinearWhere", {choose}},
      {"QuantizeLinear", {.compute = quantize_linearly, .attributes = "axis"}},
  };
}

}  // namespace samebits::detail::importer::microsoft
