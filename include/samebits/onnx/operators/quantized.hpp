#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "samebits/onnx/operators/bits.hpp"
#include "samebits/onnx/operators/products.hpp"

// Quantization, and products of quantized tensors.
//
// Those multiply the bytes as they are, since that is what processors have instructions for. The
// zero points come in afterwards, exactly: over n terms, the sum of (a - p) * (b - q) is
// sum(a * b) - q * sum(a) - p * (sum(b) - n * q). The sums of weights are products by ones, since
// only a product reads packed weights quickly.

namespace samebits::detail::importer {

inline constexpr any_dtype sum_dtype = any_dtype::of<std::int32_t>();

/// A scale or a zero point for all of the first input, for each slice along an axis, or for each
/// block of slices.
inline any_expr broadcast_over_input(const call& c, const any_expr& x) {
  const i64 block = c.integer("block_size", 0);
  if (x.size() == 1) return reshape(x, {});
  const std::size_t axis = c.axis(1);
  if (block == 0) return along_axis(x, axis, c.in().rank());
  return slice(repeat(x, block, axis), axis, 0, c.in().shape()[axis]);
}

/// The narrow float that is nearest to the float `x`, ties to even, in the dtype that holds it.
inline any_expr nearest_narrow_float(const any_expr& x, const narrow_type& type, bool saturates) {
  using enum narrow_type::kind;
  if (type.is == power_of_two) reject("it cannot quantize to {}", type.name);
  const any_expr binade =
      with_bits_of(with_bits_of(x, any_dtype::of<std::uint32_t>()) & 0x7f800000U, float_dtype);
  const any_expr step =
      clamp(binade, std::ldexp(1.F, 1 - type.bias), 0x1p20F) * std::ldexp(1.F, -type.fraction_bits);
  any_expr y = round(x / step) * step;
  if (saturates || type.is == only_numbers) y = clamp(y, -type.greatest, type.greatest);
  const float beyond = type.is == ieee ? infinity : std::numeric_limits<float>::quiet_NaN();
  y = where(abs(y) > type.greatest, y * beyond, y);
  if (type.is == only_numbers) y = where(isnan(y), type.greatest, y);
  return cast<bfloat16>(type.is == one_zero ? y + 0 : y);
}

/// From opset 23 on, the quotient is taken in a dtype that is named, or else in the scale's.
inline void quantize_linearly(call& c) {
  const narrow_type* const narrow = c.node().narrow;
  const any_dtype to = narrow != nullptr ? any_dtype(narrow->held_as())
                       : c.has(2)        ? c.in(2).dtype()
                                         : c.dtype("output_dtype", any_dtype::of<std::uint8_t>());
  const any_expr zero = c.has(2) ? broadcast_over_input(c, c.in(2)) : zeros({}, to);
  const bool follows_scale = c.opset() >= 23 && c.in(1).dtype().is_floating();
  const any_dtype precision = c.dtype("precision", follows_scale ? c.in(1).dtype() : float_dtype);
  if (!precision.is_floating()) reject("its attribute precision is {}", precision.name());
  const any_expr x = converted(c.in(), precision);
  const any_expr scale = broadcast_over_input(c, converted(c.in(1), precision));
  if (narrow != nullptr && !narrow->is_integer())
    return c.give(
        nearest_narrow_float(converted(x / scale, float_dtype), *narrow, c.flag("saturate", true)));
  const any_expr q = precision == float_dtype
                         ? quantize(x, scale, zero, to)
                         : quantize(converted(round(x / scale), float_dtype), 1.F, zero, to);
  if (narrow == nullptr) return c.give(q);
  const auto greatest = static_cast<int>(narrow->greatest);
  c.give(clamp(q, greatest + 1 - (1 << narrow->bits), greatest));
}

inline void dequantize_linearly(call& c) {
  const any_expr& q = c.in();
  const any_expr scale = broadcast_over_input(c, converted(c.in(1), float_dtype));
  const any_expr zero = c.has(2) ? broadcast_over_input(c, c.in(2)) : zeros({}, q.dtype());
  const bool is_narrow_float = c.node().narrow != nullptr && q.dtype().is_floating();
  const any_expr y = is_narrow_float          ? (widened(q) - widened(zero)) * scale
                     : q.dtype() == sum_dtype ? cast<float>(q - zero) * scale
                                              : dequantize(q, scale, zero);
  c.give(converted(y, c.dtype("output_dtype", c.in(1).dtype())));
}

/// Bytes, with their scale and their zero point.
struct quantized_operand {
  any_expr bytes;
  any_expr scale;
  any_expr zero;
};

/// `x` in bytes that cover its range, and 0.
inline quantized_operand dynamically_quantized(const any_expr& x) {
  const any_expr none = zeros({}, x.dtype());
  const any_expr low = x.size() > 0 ? minimum(min(x), 0) : none;
  const any_expr range = (x.size() > 0 ? maximum(max(x), 0) : none) - low;
  const any_expr scale = where(range == 0, 1, range / 255);
  const any_expr zero = cast<std::uint8_t>(0 - low / scale, nearest_even);
  return {quantize(x, scale, zero, zero.dtype()), scale, zero};
}

inline void quantize_dynamically(call& c) {
  const auto [bytes, scale, zero] = dynamically_quantized(c.in());
  for (const any_expr& y : {bytes, scale, zero}) c.give(y);
}

/// None if it is left out, or is sure to be all zeros.
inline std::optional<any_expr> zero_point(const call& c, std::size_t i) {
  if (!c.has(i)) return std::nullopt;
  if (c.is_fixed(i) && c.in(i).size() <= most_kept_on_host) {
    const list points = c.ints(i);
    if (std::count(points.begin(), points.end(), 0) == std::ssize(points)) return std::nullopt;
  }
  return c.in(i).size() == 1 ? reshape(c.in(i), {}) : c.in(i);
}

inline any_expr sum_of_bytes(const any_expr& x, const dims& axes) {
  return cast(sum(x, axes, keepdims), sum_dtype);
}

/// The scale or the zero point of a left operand, of which a list has an entry for each row.
inline any_expr per_row(const any_expr& x) {
  if (x.size() == 1) return reshape(x, {});
  return x.rank() == 1 ? expand_dims(x, 1) : x;
}

inline any_expr per_column(const any_expr& x) { return x.size() == 1 ? reshape(x, {}) : x; }

/// The inputs of a product that are its operands and their zero points.
struct quantized_inputs {
  std::size_t a;
  std::size_t a_zero;
  std::size_t b;
  std::size_t b_zero;
};

inline constexpr quantized_inputs of_integer_node{0, 2, 1, 3};
inline constexpr quantized_inputs of_linear_node{0, 2, 3, 5};

/// The product of `given_a` - p and `given_b` - q.
inline any_expr integer_matmul(const any_expr& given_a, const std::optional<any_expr>& p,
                               const any_expr& given_b, const std::optional<any_expr>& q) {
  const any_expr a = given_a.rank() == 1 ? expand_dims(given_a, 0) : given_a;
  const any_expr b = given_b.rank() == 1 ? expand_dims(given_b, 1) : given_b;
  any_expr sums = matmul(a, b, sum_dtype);
  any_expr of_b = matmul(ones({1, extent_of(b, -2)}, a.dtype()), b, sum_dtype);
  if (q) {
    sums -= cast(*q, sum_dtype) * sum_of_bytes(a, {-1});
    of_b -= cast(*q, sum_dtype) * extent_of(b, -2);
  }
  if (p) sums -= cast(per_row(*p), sum_dtype) * of_b;
  if (given_a.rank() == 1) sums = squeeze(sums, -2);
  return given_b.rank() == 1 ? squeeze(sums, -1) : sums;
}

inline any_expr integer_matmul(const call& c, const quantized_inputs& at) {
  return integer_matmul(c.with_rank(at.a, 1), zero_point(c, at.a_zero), c.with_rank(at.b, 1),
                        zero_point(c, at.b_zero));
}

/// The padding is the input's zero point.
inline any_expr integer_conv(const call& c, const quantized_inputs& at) {
  any_expr x = c.in(at.a);
  const any_expr& w = c.in(at.b);
  conv_options options = conv_options_of(c, w);
  const auto p = zero_point(c, at.a_zero);
  for (std::size_t i = 0; p && i < options.before.size(); ++i) {
    x = padded(x, i + 2, std::exchange(options.before[i], 0), std::exchange(options.after[i], 0),
               reshape(*p, {}));
  }
  any_expr sums = conv(x, w, sum_dtype, options);
  const auto by_filter = [&](const any_expr& y) { return along_axis(y, 1, x.rank()); };
  any_expr of_w = conv(ones(w.shape().with(0, 1).with(1, x.shape()[1]), x.dtype()), w, sum_dtype,
                       {.groups = options.groups});
  if (const auto given = zero_point(c, at.b_zero)) {
    const any_expr q = by_filter(cast(*given, sum_dtype));
    const any_expr units = full(w.shape().with(0, options.groups), 1, w.dtype());
    const any_expr of_x = conv(x, units, sum_dtype, options);
    sums -= q * (options.groups == 1 ? of_x : repeat(of_x, w.shape()[0] / options.groups, 1));
    of_w -= q * extents_of(w, 1).count();
  }
  return p ? sums - cast(*p, sum_dtype) * of_w : sums;
}

/// The sums of a product of bytes as floats. Its operands' scales are for all, or for each row of
/// the first and each column of the second.
inline any_expr in_floats(const any_expr& sums, const any_expr& of_a, const any_expr& of_b) {
  return cast<float>(sums) * (per_row(widened(of_a)) * per_column(widened(of_b)));
}

/// Gives the sums of a QLinear node, whose operands' scales multiply to `scale`.
inline void give_requantized(call& c, const any_expr& sums, const any_expr& scale) {
  const any_expr factor = scale / per_row(c.wide(6));
  c.give(quantize(cast<float>(sums) * factor, 1.F, per_row(c.in(7)), c.in(7).dtype()));
}

inline void linear_matmul(call& c) {
  give_requantized(c, integer_matmul(c, of_linear_node),
                   per_row(c.wide(1)) * per_column(c.wide(4)));
}

inline void linear_conv(call& c) {
  const any_expr sums = with_bias(c, integer_conv(c, of_linear_node), 8);
  give_requantized(c, sums, reshape(c.wide(1), {}) * along_axis(c.wide(4), 1, sums.rank()));
}

inline operator_table quantized_operators() {
  return {
      {"ConvInteger",
       {.compute = [](call& c) { c.give(integer_conv(c, of_integer_node)); },
        .weights = {weight_input::filters}}},
      {"DequantizeLinear", {dequantize_linearly}},
      {"DynamicQuantizeLinear", {quantize_dynamically}},
      {"MatMulInteger",
       {.compute = [](call& c) { c.give(integer_matmul(c, of_integer_node)); },
        .weights = {weight_input::matrix}}},
      {"QLinearConv", {.compute = linear_conv, .weights = {weight_input::filters, 3}}},
      {"QLinearMatMul", {.compute = linear_matmul, .weights = {weight_input::matrix, 3}}},
      {"QuantizeLinear", {quantize_linearly}},
  };
}

}  // namespace samebits::detail::importer
