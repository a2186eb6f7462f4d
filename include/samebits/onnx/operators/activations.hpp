#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>

#include "samebits/onnx/operators/helpers.hpp"

namespace samebits::detail::importer {

/// An activation with up to two parameters. A recurrent layer names these too.
struct activation_record {
  any_expr (*apply)(const any_expr& x, float alpha, float beta);
  std::optional<float> alpha{};  ///< Its default, if it takes one.
  std::optional<float> beta{};
};

inline std::map<std::string_view, activation_record> shared_activations() {
  using in = const any_expr&;
  return {
      {"Elu", {[](in x, float a, float) { return elu(x, a); }, 1.F}},
      {"HardSigmoid", {[](in x, float a, float b) { return clamp(x * a + b, 0, 1); }, 0.2F, 0.5F}},
      {"LeakyRelu", {[](in x, float a, float) { return leaky_relu(x, a); }, 0.01F}},
      {"Relu", {[](in x, float, float) { return relu(x); }}},
      {"Sigmoid", {[](in x, float, float) { return sigmoid(x); }}},
      {"Softplus", {[](in x, float, float) { return softplus(x); }}},
      {"Softsign", {[](in x, float, float) { return x / (1 + abs(x)); }}},
      {"ThresholdedRelu", {[](in x, float a, float) { return where(x > a, x, 0); }, 1.F}},
  };
}

/// The one that a recurrent or a fused node names, in any case.
inline activation_record activation_named(std::string_view name) {
  auto known = shared_activations();
  using in = const any_expr&;
  known.insert(
      {{"Affine", {[](in x, float a, float b) { return a * x + b; }, 1.F, 0.F}},
       {"Clip", {[](in x, float a, float b) { return clamp(x, a, b); }, -infinity, infinity}},
       {"HardSwish", {[](in x, float, float) { return hard_swish(x); }}},
       {"ScaledTanh", {[](in x, float a, float b) { return a * tanh(b * x); }, 1.F, 1.F}},
       {"Selu", {[](in x, float a, float b) { return b * elu(x, a); }, 1.67326319F, 1.05070102F}},
       {"Tanh", {[](in x, float, float) { return tanh(x); }}}});
  for (const auto& [candidate, f] : known) {
    if (std::equal(candidate.begin(), candidate.end(), name.begin(), name.end(),
                   [](char a, char b) { return (a | 32) == (b | 32); }))
      return f;
  }
  reject("it names the activation {}", in_quotes(name));
}

inline void shared_activation(call& c) {
  const activation_record f = shared_activations().at(c.type());
  c.give_rounded(
      f.apply(c.wide(), c.real("alpha", f.alpha.value_or(0)), c.real("beta", f.beta.value_or(0))));
}

inline void gaussian_unit(call& c) {
  const bool by_tanh = c.choice<bool>("approximate", {{"none", false}, {"tanh", true}});
  c.give_rounded(by_tanh ? gelu_tanh(c.wide()) : gelu(c.wide()));
}

/// Before opset 7, a list of slopes is one for each channel.
inline void parametric_relu(call& c) {
  const any_expr x = c.wide();
  const bool by_channel = c.opset() < 7 && c.in(1).rank() == 1 && x.rank() > 2;
  const any_expr slope = by_channel ? along_axis(c.wide(1), 1, x.rank()) : c.wide(1);
  c.give_rounded(where(x < 0, slope * x, x));
}

/// trunc(x + addend) of integers, exactly. It wraps.
inline any_expr plus_fraction(const any_expr& x, float addend) {
  const any_expr below = cast<i64>(constant(addend), downward);
  const any_expr above = -cast<i64>(constant(-addend), downward);
  const any_expr is_negative = cast(x, index_dtype, saturate) < -below;
  return x + cast(where(is_negative, above, below), x.dtype());
}

inline void shrink(call& c) {
  const any_expr x = c.wide();
  const float limit = c.real("lambd", 0.5F);
  const float bias = c.real("bias", 0);
  if (x.dtype().is_floating())
    return c.give_rounded(where(x < -limit, x + bias, where(x > limit, x - bias, 0)));
  const any_expr wide = cast(x, index_dtype, saturate);
  const any_expr whole = cast<i64>(constant(limit), downward);
  c.give(where(wide < negate(whole, saturate), plus_fraction(x, bias),
               where(wide > whole, plus_fraction(x, -bias), 0)));
}

inline void scaled_elu(call& c) {
  const bool is_old = c.opset() < 6;
  c.give_rounded(c.real("gamma", is_old ? 1.0507F : 1.05070102F) *
                 elu(c.wide(), c.real("alpha", is_old ? 1.6732F : 1.67326319F)));
}

inline void continuous_elu(call& c) {
  const float alpha = c.real("alpha", 1);
  const any_expr x = c.wide();
  const any_expr ratio = x / alpha;
  if (alpha <= 0) return c.give_rounded(where(x < 0, alpha * expm1(ratio), x));
  c.give_rounded(where(ratio == infinity, x, alpha * elu(ratio, 1)));
}

inline void swish(call& c) {
  const float alpha = c.real("alpha", 1);
  c.give_rounded(alpha == 1 ? silu(c.wide()) : c.wide() * sigmoid(alpha * c.wide()));
}

/// The first input through another operator, times the second.
template <void (*Gate)(call&)>
void gated(call& c) {
  if (c.in().shape() != c.in(1).shape())
    reject("its inputs have the shapes {} and {}", c.in().shape().str(), c.in(1).shape().str());
  c.give_rounded(c.result_of(Gate, c.wide()) * c.wide(1));
}

inline void mish(call& c) {
  const any_expr x = c.wide();
  c.give_rounded(x * tanh(softplus(x)));
}

inline operator_table activation_operators() {
  operator_table all{
      {"Celu", {continuous_elu}}, {"GeGLU", {gated<gaussian_unit>}},
      {"Gelu", {gaussian_unit}},  {"HardSwish", {[](call& c) { c.give(hard_swish(c.in())); }}},
      {"Mish", {mish}},           {"PRelu", {parametric_relu}},
      {"Selu", {scaled_elu}},     {"Shrink", {shrink}},
      {"SwiGLU", {gated<swish>}}, {"Swish", {swish}},
  };
  for (const auto& [name, f] : shared_activations())
    all.emplace(name, operator_record{shared_activation});
  return all;
}

}  // namespace samebits::detail::importer
