#pragma once

#include "node.hpp"

namespace samebits::onnx_test {

/// `f(x, axes[, keepdims])`, with the axes from the second input or the attribute.
inline recipe reduction(auto f) {
  return [f](node& n) {
    if (n.type() == onnx_type<double>) throw left_out("no elementary functions on double");
    list axes = n.ints(1, n.ints("axes"));
    if (axes.empty() && n.integer("noop_with_empty_axes") == 0) axes = axes_from(0, n.in().rank());
    n.give(n.integer("keepdims", 1) != 0 ? f(n.in(), axes, keepdims) : f(n.in(), axes));
  };
}

/// `f(x, axis[, keepdims])`. The last index is the first of the flipped input.
inline recipe index_reduction(auto f) {
  return of<float>([f](node& n, floats x) {
    const i64 axis = n.integer("axis");
    const auto first = [&](floats v) {
      return n.integer("keepdims", 1) != 0 ? f(v, axis, keepdims) : f(v, axis);
    };
    if (n.integer("select_last_index") == 0) return first(x);
    return x.shape()[(axis + x.rank()) % x.rank()] - 1 - first(flip(x, axis));
  });
}

inline expr<float> hardmax(node& n, floats x) {
  const auto axis = i64((n.integer("axis", -1) + x.rank()) % x.rank());
  const auto places = followed_by(arange<i64>(x.shape()[axis]), i64(x.rank()) - 1 - axis);
  return cast<float>(argmax(x, axis, keepdims) == places);
}

/// Each output sums the inputs that a triangular mask lets through.
inline expr<double> cumulative_sum(node& n, const expr<double>& x) {
  const auto axis = i64((n.scalar<i32>(1) + x.rank()) % x.rank());
  const auto from = followed_by(arange<i64>(x.shape()[axis]), i64(x.rank()) - 1 - axis);
  const auto lead = (expand_dims(from, -1) - from) * (n.integer("reverse") != 0 ? -1 : 1);
  return sum(where(lead >= n.integer("exclusive"), expand_dims(x, axis), 0.), {axis + 1});
}

inline float epsilon(const node& n) { return n.real("epsilon", 1e-5F); }

/// Input i, made to broadcast along the channels.
inline expr<float> per_channel(const node& n, int i) {
  return followed_by(n.in(i), i64(n.in().rank()) - 2);
}

inline void batch_normalization(node& n) {
  const auto x = n.in(), gamma = per_channel(n, 1), beta = per_channel(n, 2);
  if (n.integer("training_mode") == 0) {
    return n.give(batch_norm(x, per_channel(n, 3), per_channel(n, 4), epsilon(n), gamma, beta));
  }
  const float momentum = n.real("momentum", 0.9F);
  n.give(layer_norm(x, {0, 2, 3}, epsilon(n), gamma, beta));
  n.give(n.in(3) * momentum + mean(x, {0, 2, 3}) * (1 - momentum));
  n.give(n.in(4) * momentum + variance(x, {0, 2, 3}) * (1 - momentum));
}

inline void layer_normalization(node& n) {
  const list axes = axes_from(n.integer("axis", -1), n.in().rank());
  n.give(layer_norm(n.in(), axes, epsilon(n), n.in(1), n.in(2)));
  n.give(mean(n.in(), axes, keepdims));
  n.give(rsqrt(variance(n.in(), axes, keepdims) + epsilon(n)));
}

/// At ONNX's own tolerance, these cases pass even without the window's sum.
inline void local_response_normalization(node& n) {
  n.give(lrn(n.in(), {.size = n.integer("size"),
                      .alpha = n.real("alpha", 1e-4F),
                      .beta = n.real("beta", 0.75F),
                      .bias = n.real("bias", 1)}),
         2e-6);
}

inline pool_options pool_geometry(const node& n, const shape& x) {
  const list size = n.ints("kernel_shape"), ones(size.size(), 1), stride = n.ints("strides", ones);
  const list pads = n.ints("pads", list(2 * size.size(), 0));
  list before(pads.begin(), pads.begin() + std::ssize(size));
  list after(pads.begin() + std::ssize(size), pads.end());
  const std::string automatic = n.text("auto_pad", "");
  for (std::size_t i = 0; automatic.starts_with("SAME") && i < size.size(); ++i) {
    const i64 total = size[i] - 1 - (x[i + 2] - 1) % stride[i];
    before[i] = (total + (automatic == "SAME_LOWER" ? 1 : 0)) / 2;
    after[i] = total - before[i];
  }
  return {.axes = axes_from(2, x.size()),
          .size = size,
          .stride = stride,
          .before = before,
          .after = after,
          .dilation = n.ints("dilations", ones),
          .ceil_mode = n.integer("ceil_mode") != 0,
          .count_padding = n.integer("count_include_pad") != 0};
}

inline recipes reduction_recipes() {
  return {
      {"ArgMax", index_reduction([](const auto&... a) { return argmax(a...); })},
      {"ArgMin", index_reduction([](const auto&... a) { return argmin(a...); })},
      {"AveragePool",
       of<float>([](node& n, floats x) { return avg_pool(x, pool_geometry(n, x.shape())); })},
      {"BatchNormalization", batch_normalization},
      {"CumSum", of<double>(cumulative_sum)},
      {"GlobalAveragePool", of<float>([](node&, floats x) {
         return mean(x, {2, 3}, keepdims);
       })},
      {"GlobalMaxPool", of<float>([](node&, floats x) {
         return max(x, {2, 3}, keepdims);
       })},
      {"Hardmax", of<float>(hardmax)},
      {"InstanceNormalization", of<float>([](node& n, floats x) {
         return layer_norm(x, {2, 3}, epsilon(n), per_channel(n, 1), per_channel(n, 2));
       })},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax",
       of<float>([](node& n, floats x) { return log_softmax(x, n.integer("axis", -1)); })},
      {"LRN", local_response_normalization},
      {"MaxPool", of<float, u8>([](node& n, const auto& x) {
         if (n.output_count() == 2) throw left_out("max_pool gives no indices");
         return max_pool(x, pool_geometry(n, x.shape()));
       })},
      {"MeanVarianceNormalization", of<float>([](node&, floats x) {
         return layer_norm(x, {0, 2, 3}, 0.F);
       })},
      {"ReduceL1", reduction([](floats x, const auto&... a) { return sum(abs(x), a...); })},
      {"ReduceL2", reduction([](floats x, const auto&... a) { return sqrt(sum(x * x, a...)); })},
      {"ReduceLogSum", reduction([](const auto&... a) { return log(sum(a...)); })},
      {"ReduceLogSumExp",
       reduction([](floats x, const auto&... a) { return log(sum(exp(x), a...)); })},
      {"ReduceMax", reduction([](const auto&... a) { return samebits::max(a...); })},
      {"ReduceMean", reduction([](const auto&... a) { return mean(a...); })},
      {"ReduceMin", reduction([](const auto&... a) { return samebits::min(a...); })},
      {"ReduceProd", reduction([](const auto&... a) { return prod(a...); })},
      {"ReduceSum", reduction([](const auto&... a) { return sum(a...); })},
      {"ReduceSumSquare", reduction([](floats x, const auto&... a) { return sum(x * x, a...); })},
      {"Softmax", of<float>([](node& n, floats x) { return softmax(x, n.integer("axis", -1)); })},
  };
}

}  // namespace samebits::onnx_test
