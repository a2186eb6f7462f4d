#pragma once

#include <cstddef>

#include "samebits/onnx/operators/helpers.hpp"

// Softmax and its kin, the norms, and the losses.

namespace samebits::detail::importer {

/// f(x, axis). Before opset 13, all axes from `axis` on count as one. QLinearSoftmax names its
/// opset.
template <class F>
void along_classes(call& c, F f) {
  const any_expr& x = c.in();
  if (c.integer("opset", c.opset()) >= 13) return c.give(f(x, c.axis(-1)));
  const std::size_t axis = c.axis(1);
  const shape rows = followed_by(extents_of(x, 0, axis), {extents_of(x, axis).count()});
  c.give(reshape(f(reshape(x, rows), axis), x.shape()));
}

inline void softmax_of_input(call& c) {
  along_classes(c, [](const any_expr& x, std::size_t axis) { return softmax(x, axis); });
}

inline any_expr hardmax(const any_expr& x, std::size_t axis) {
  if (x.size() == 0) return x;
  return cast(argmax(with_one_zero(x), axis, keepdims) == places_along(x.shape(), axis), x.dtype());
}

inline float epsilon(const call& c) { return c.real("epsilon", 1e-5F); }

/// An input in the first one's working dtype, as it broadcasts along the axes from 1 on.
inline any_expr per_channel(const call& c, std::size_t i) {
  const any_expr x = converted(c.in(i), c.wide().dtype());
  return with_trailing_axes(x, c.in().rank() - std::min(x.rank() + 1, c.in().rank()));
}

inline void batch_normalization(call& c) {
  const any_expr x = c.wide();
  const any_expr gamma = per_channel(c, 1);
  const any_expr beta = per_channel(c, 2);
  if (!(c.opset() >= 14 ? c.flag("training_mode") : c.wants(1))) {
    return c.give_rounded(
        batch_norm(x, per_channel(c, 3), per_channel(c, 4), epsilon(c), gamma, beta));
  }
  const dims axes = c.flag("spatial", true) ? other_axes({1}, x.rank()) : dims{0};
  const any_expr momentum = full({}, c.real("momentum", 0.9F), x.dtype());
  const auto give_running = [&](std::size_t i, const any_expr& current) {
    c.give_rounded(converted(c.in(i), x.dtype()) * momentum + current * (1 - momentum), i);
  };
  c.give_rounded(layer_norm(x, axes, epsilon(c), gamma, beta));
  give_running(3, mean(x, axes));
  give_running(4, variance(x, axes));
  c.give_rounded(mean(x, axes));
  c.give_rounded(variance(x, axes));
}

inline void instance_normalization(call& c) {
  const dims axes = axes_from(2, c.with_rank(0, 2).rank());
  c.give_rounded(layer_norm(c.wide(), axes, epsilon(c), per_channel(c, 1), per_channel(c, 2)));
}

/// Before opset 21, the scale and the bias have an entry for each group.
inline void group_normalization(call& c) {
  const any_expr x = widened(c.with_rank(0, 2));
  const i64 groups = c.integer("num_groups");
  if (groups < 1 || x.shape()[1] % groups != 0)
    reject("{} channels do not fall into {} groups", x.shape()[1], groups);
  const shape grouped{x.shape()[0], groups, x.shape()[1] / groups, extents_of(x, 2).count()};
  const auto parameter = [&](std::size_t i) { return reshape(c.wide(i), {groups, -1, 1}); };
  c.give_rounded(reshape(
      layer_norm(reshape(x, grouped), {2, 3}, epsilon(c), parameter(1), parameter(2)), x.shape()));
}

/// Gives the mean of each row if the norm is `centred`, and then 1 / its deviation.
inline void give_statistics(call& c, const any_expr& x, const dims& axes, float eps, bool centred) {
  const any_dtype stash = c.dtype("stash_type", float_dtype);
  const any_expr scale = minimum(scale_of_rows(x, axes), 1);
  const any_expr y = x * scale;
  const any_expr spread = centred ? variance(y, axes, keepdims) : mean(y * y, axes, keepdims);
  if (centred) c.give(converted(mean(y, axes, keepdims) / scale, stash));
  c.give(converted(scale / sqrt(spread + scale * eps * scale), stash));
}

inline void layer_normalization(call& c) {
  const any_expr x = c.wide();
  const dims axes = axes_from(c.axis(-1), x.rank());
  const any_expr scaled = layer_norm(x, axes, epsilon(c)) * c.wide(1);
  c.give_rounded(c.has(2) ? scaled + c.wide(2) : scaled);
  if (c.wants(1) || c.wants(2)) give_statistics(c, x, axes, epsilon(c), true);
}

/// ONNX Runtime's SimplifiedLayerNormalization has a second output.
inline void rms_normalization(call& c) {
  const dims axes = axes_from(c.axis(-1), c.in().rank());
  const any_expr unit = rms_norm(c.wide(), axes, epsilon(c));
  c.give_rounded(unit * converted(c.in(1), unit.dtype()), 1);
  if (c.wants(1)) give_statistics(c, c.wide(), axes, epsilon(c), false);
}

/// ONNX's formula takes the variance as a difference. Where that cancels or overflows, the result
/// is worked out from the deviations.
inline void mean_variance_normalization(call& c) {
  const any_expr x = c.wide();
  const list given = c.ints("axes", {0, 2, 3});
  const dims axes = given.empty() ? axes_from(0, x.rank()) : distinct_axes(given, x.rank());
  if (x.size() == 0) return c.give_rounded(x);
  const float eps = c.real("epsilon", 1e-9F);
  const any_expr centre = mean(x, axes, keepdims);
  const any_expr squares = mean(x * x, axes, keepdims);
  const any_expr difference = squares - centre * centre;
  const any_expr is_sound = squares < infinity && difference * 256 >= squares;

  const any_expr deviation = stddev(x, axes, keepdims);
  const any_expr unit =
      layer_norm(x, axes, 0) / where(deviation < infinity, 1 + eps / deviation, 1);
  const any_expr is_flat = min(x, axes, keepdims) == max(x, axes, keepdims);
  c.give_rounded(
      where(is_sound, (x - centre) / (sqrt(difference) + eps), where(is_flat, x - x, unit)));
}

inline void lp_normalization(call& c) {
  const i64 p = c.integer("p", 2);
  if (p != 1 && p != 2) reject("its attribute p is {}, but must be 1 or 2", p);
  const dims axes{c.axis(-1)};
  const any_expr x = c.wide() * scale_of_rows(c.wide(), axes);
  const any_expr total = sum(p == 1 ? abs(x) : x * x, axes, keepdims);
  c.give_rounded(where(total == 0, 0, x / (p == 1 ? total : sqrt(total))));
}

inline void local_response_normalization(call& c) {
  c.give(lrn(c.in(), {.size = c.integer("size"),
                      .alpha = c.real("alpha", 1e-4F),
                      .beta = c.real("beta", 0.75F),
                      .bias = c.real("bias", 1)}));
}

/// The loss of log-probabilities, (N, classes, ...), for the labels and the weights in inputs 1 and
/// 2.
inline any_expr likelihood_loss(const call& c, const any_expr& scores) {
  any_expr counts = full(c.in(1).shape(), true, any_dtype::of<bool>());
  if (c.attribute("ignore_index") != nullptr)
    counts = converted(c.in(1), index_dtype) != c.integer("ignore_index");
  const any_expr labels = where(counts, c.in(1), 0);
  const any_expr weights =
      where(counts, c.has(2) ? take(c.wide(2), labels, 0) : full({}, 1, scores.dtype()), 0);
  const any_expr chosen = squeeze(take_along_axis(scores, expand_dims(labels, 1), 1), 1);
  any_expr losses = where(counts, -chosen * weights, 0);
  if (c.text("reduction", "mean") == "none") return losses;
  const bool is_mean = c.choice<bool>("reduction", {{"mean", true}, {"sum", false}});
  return is_mean ? sum(losses) / sum(weights) : sum(losses);
}

inline void cross_entropy_loss(call& c) {
  const any_expr scores = log_softmax(c.wide(), 1);
  c.give_rounded(likelihood_loss(c, scores));
  c.give_rounded(scores);
}

inline operator_table norm_operators() {
  const auto log_soft = [](call& c) {
    along_classes(c, [](const any_expr& x, std::size_t axis) { return log_softmax(x, axis); });
  };
  return {
      {"BatchNormalization", {batch_normalization}},
      {"GroupNormalization", {group_normalization}},
      {"Hardmax", {[](call& c) { along_classes(c, hardmax); }}},
      {"InstanceNormalization", {instance_normalization}},
      {"LayerNormalization", {.compute = layer_normalization, .is_slow_to_plan = true}},
      {"LogSoftmax", {log_soft}},
      {"LpNormalization", {lp_normalization}},
      {"LRN", {local_response_normalization}},
      {"MeanVarianceNormalization", {mean_variance_normalization}},
      {"NegativeLogLikelihoodLoss",
       {[](call& c) { c.give_rounded(likelihood_loss(c, c.wide())); }}},
      {"RMSNormalization", {.compute = rms_normalization, .dtype_input = 1}},
      {"SimplifiedLayerNormalization", {.compute = rms_normalization, .dtype_input = 1}},
      {"Softmax", {softmax_of_input}},
      {"SoftmaxCrossEntropyLoss", {cross_entropy_loss}},
  };
}

}  // namespace samebits::detail::importer
