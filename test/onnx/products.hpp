#pragma once

#include "node.hpp"

namespace samebits::onnx_test {

inline expr<float> gemm(node& n, floats a) {
  const auto product = matmul(n.integer("transA") != 0 ? transpose(a) : a,
                              n.integer("transB") != 0 ? transpose(n.in(1)) : n.in(1));
  return product * n.real("alpha", 1) + (n.has(2) ? n.in(2) : constant(0.F)) * n.real("beta", 1);
}

inline conv_options conv_geometry(const node& n, const shape& x) {
  const auto axes = std::ssize(x) - 2;
  const list ones(axes, 1), pads = n.ints("pads", list(2 * axes, 0));
  return {.stride = n.ints("strides", ones),
          .before = list(pads.begin(), pads.begin() + axes),
          .after = list(pads.begin() + axes, pads.end()),
          .dilation = n.ints("dilations", ones),
          .groups = n.integer("group", 1)};
}

/// Shares out the padding of one axis, as `auto_pad` says.
inline void share_padding(const node& n, auto& options, std::size_t axis, i64 total) {
  options.before[axis] = n.text("auto_pad", "") == "SAME_UPPER" ? total / 2 : total - total / 2;
  options.after[axis] = total - options.before[axis];
}

template <class T>
expr<T> convolved(const node& n, const expr<T>& x, const expr<T>& w) {
  conv_options o = conv_geometry(n, x.shape());
  for (std::size_t i = 0; n.text("auto_pad", "").starts_with("SAME") && i + 2 < x.rank(); ++i) {
    const i64 reach = (w.shape()[i + 2] - 1) * o.dilation[i];
    share_padding(n, o, i, std::max<i64>(reach - (x.shape()[i + 2] - 1) % o.stride[i], 0));
  }
  return conv(x, w, o);
}

/// An `output_shape` says how much to crop or, if it is larger than the whole result, to add.
inline expr<float> conv_transposed(node& n, floats x) {
  const auto w = n.in(1);
  const conv_options given = conv_geometry(n, x.shape());
  conv_transpose_options o{given.stride, given.before,
                           given.after,  given.dilation,
                           given.groups, n.ints("output_padding", list(x.rank() - 2, 0))};
  const list wanted = n.ints("output_shape");
  const bool is_same = n.text("auto_pad", "").starts_with("SAME");
  for (std::size_t i = 0; (is_same || !wanted.empty()) && i + 2 < x.rank(); ++i) {
    const i64 extent = x.shape()[i + 2];
    const i64 whole = (extent - 1) * o.stride[i] + (w.shape()[i + 2] - 1) * o.dilation[i] + 1 +
                      o.output_padding[i];
    const i64 excess = whole - (wanted.empty() ? extent * o.stride[i] : wanted[i]);
    share_padding(n, o, i, std::max<i64>(excess, 0));
    o.output_padding[i] += std::max<i64>(-excess, 0);
  }
  return conv_transpose(x, w, o);
}

/// The bytes of input i, less their zero point if the node has that input.
inline expr<i32> centred(const node& n, int i, int zero_point) {
  return n.has(zero_point) ? subtract<i32>(n.in<u8>(i), n.in<u8>(zero_point))
                           : cast<i32>(n.in<u8>(i));
}

/// The sums of a QLinear operator, in its result's scale.
inline expr<u8> requantized(const node& n, const expr<i32>& sums) {
  return quantize<u8>(cast<float>(sums) * (n.in(1) * n.in(4)), n.in(6), n.in<u8>(7));
}

inline recipes product_recipes() {
  return {
      {"Conv", of<float>([](node& n, floats x) { return convolved(n, x, n.in(1)); })},
      {"ConvInteger", [](node& n) { n.give(convolved(n, centred(n, 0, 2), centred(n, 1, 3))); }},
      {"ConvTranspose", of<float>(conv_transposed)},
      {"Gemm", of<float>(gemm)},
      {"MatMul", of<float>([](node& n, floats a) { return matmul(a, n.in(1)); })},
      {"MatMulInteger", [](node& n) { n.give(matmul(centred(n, 0, 2), centred(n, 1, 3))); }},
      {"QLinearConv",
       [](node& n) { n.give(requantized(n, convolved(n, centred(n, 0, 2), centred(n, 3, 5)))); }},
      {"QLinearMatMul",
       [](node& n) { n.give(requantized(n, matmul(centred(n, 0, 2), centred(n, 3, 5)))); }},
  };
}

}  // namespace samebits::onnx_test
