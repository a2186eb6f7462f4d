#pragma once

#include <algorithm>
#include <numbers>
#include <string_view>
#include <utility>

#include "samebits/graph/key.hpp"
#include "samebits/ops/nn/activations.hpp"
#include "samebits/ops/nn/row_scale.hpp"
#include "samebits/transforms/gradients/attention_rule.hpp"

// The table of the rules that are found by an operator's name: those of maps and of composites.
// docs/gradients.md has the same formulas.
namespace samebits::detail::gradients {

inline bool is_map(const node& x, std::string_view name) {
  return x.as<map_node>() != nullptr && !x.function()->is_users && x.function()->name == name;
}

template <class W>
bool is_constant(const expr<W>& x, int value) {
  const auto* constant = x.untyped()->template as<constant_node>();
  return constant != nullptr && constant->bits == to_bits(static_cast<W>(value));
}

/// Whether two nodes are the same, or were written alike, as in (a - b) * (a - b).
inline bool are_alike(const node& a, const node& b, int depth = 4) {
  if (&a == &b) return true;
  if (depth == 0 || (key() << a).bytes() != (key() << b).bytes() || a.as<composite_node>())
    return false;
  if (const auto* constant = a.as<constant_node>())
    return constant->bits == b.as<constant_node>()->bits;
  if (const auto* leaf = a.as<leaf_node>()) {
    const array& other = b.as<leaf_node>()->data;
    return other.memory && leaf->data.memory == other.memory && leaf->data.layout == other.layout;
  }
  return std::equal(
      a.operands.begin(), a.operands.end(), b.operands.begin(),
      [&](const node_ptr& x, const node_ptr& y) { return are_alike(*x, *y, depth - 1); });
}

/// Whether `x` is a sum or a mean of squares, whose root is a norm.
inline bool adds_squares(const node* x) {
  const auto is_scalar = [](const node_ptr& y) { return y->as<constant_node>() != nullptr; };
  const auto is_sum = [](const node& y) {
    return y.as<reduce_node>() && y.as<reduce_node>()->by.is_sum;
  };
  bool is_summed = false;
  for (; !x->operands.empty(); x = inputs_of(*x)[0].get()) {
    if (is_named(*x, "variance")) return true;
    if (is_map(*x, "multiply") && are_alike(*x->operands[0], *x->operands[1])) return is_summed;
    const bool by_scalar = x->operands.size() == 2 && is_scalar(x->operands[1]);
    const bool adds = is_sum(*x) || (by_scalar && is_map(*x, "add"));
    const bool scales = by_scalar && (is_map(*x, "divide") || is_map(*x, "multiply"));
    if (!adds && !scales && !x->as<view_node>() && !is_map(*x, "cast")) break;
    is_summed |= adds;
  }
  return false;
}

template <class W>
class named_rules {
  using X = expr<W>;
  using at = const site<W>&;
  using out = shares<W>;

 public:
  using rule = out (*)(at);

  /// Null if there is none.
  static rule find(std::string_view name) {
    // clang-format off
    static constexpr std::pair<std::string_view, rule> table[] = {
      {"add",        [](at s) -> out { return {s.g, s.g}; }},
      {"subtract",   [](at s) -> out { return {s.g, -s.g}; }},
      {"multiply",   [](at s) -> out { return {s.g * s.x(1), s.g * s.x(0)}; }},
      {"divide",     [](at s) -> out { const X q = s.g / s.x(1); return {q, -(q * s.y())}; }},
      {"fma",        [](at s) -> out { return {s.g * s.x(1), s.g * s.x(0), s.g}; }},
      {"negate",     [](at s) -> out { return {-s.g}; }},
      {"abs",        [](at s) -> out { return {s.g * sign(s.x())}; }},
      {"absdiff",    [](at s) -> out { const X d = s.g * sign(s.x(0) - s.x(1)); return {d, -d}; }},
      {"minimum",    [](at s) -> out { return {if_less(s, 0, 1), if_less(s, 1, 0)}; }},
      {"maximum",    [](at s) -> out { return {if_less(s, 1, 0), if_less(s, 0, 1)}; }},
      {"clamp",      of_clamp},
      {"where",      of_where},
      {"fmod",       of_remainder},
      {"remainder",  of_remainder},
      {"cast",       [](at s) -> out { return {s.g}; }},
      {"dequantize", of_dequantize},
      {"sign",       none},
      {"floor",      none},
      {"ceil",       none},
      {"trunc",      none},
      {"round",      none},

      {"sqrt",       of_sqrt},
      {"rsqrt",      [](at s) -> out { return {s.g * (s.y() * s.y() * s.y() * -0.5F)}; }},
      {"pow",        of_pow},
      {"plain_pow",  of_pow},
      {"exp",        [](at s) -> out { return {s.g * s.y()}; }},
      {"exp2",       [](at s) -> out { return {s.g * (s.y() * ln2)}; }},
      {"expm1",      [](at s) -> out { return {s.g * exp(s.x())}; }},
      {"log",        [](at s) -> out { return {s.g / s.x()}; }},
      {"log2",       [](at s) -> out { return {s.g / (s.x() * ln2)}; }},
      {"log1p",      [](at s) -> out { return {s.g / (s.x() + 1)}; }},
      {"sin",        [](at s) -> out { return {s.g * cos(s.x())}; }},
      {"cos",        [](at s) -> out { return {s.g * -sin(s.x())}; }},
      {"tan",        [](at s) -> out { return {s.g * (1 + s.y() * s.y())}; }},
      {"asin",       [](at s) -> out { return {s.g / sqrt(one_less_square(s.x()))}; }},
      {"acos",       [](at s) -> out { return {-s.g / sqrt(one_less_square(s.x()))}; }},
      {"atan",       [](at s) -> out { return {s.g / (1 + s.x() * s.x())}; }},
      {"atan2",      of_atan2},
      {"sinh",       [](at s) -> out { return {s.g * cast_if_needed<W>(cosh(single(s)))}; }},
      {"cosh",       [](at s) -> out { return {s.g * cast_if_needed<W>(sinh(single(s)))}; }},
      {"tanh",       [](at s) -> out { return {s.g * (1 - s.y() * s.y())}; }},
      {"asinh",      [](at s) -> out { return {s.g / sqrt(1 + s.x() * s.x())}; }},
      {"acosh",      [](at s) -> out { return {s.g / sqrt((s.x() - 1) * (s.x() + 1))}; }},
      {"atanh",      [](at s) -> out { return {s.g / one_less_square(s.x())}; }},
      {"erf",        [](at s) -> out { return {s.g * slope_of_erf(s.x())}; }},
      {"erfc",       [](at s) -> out { return {s.g * -slope_of_erf(s.x())}; }},

      {"relu",       [](at s) -> out { return {where(s.y() <= 0, 0, s.g)}; }},
      {"leaky_relu", [](at s) -> out { return {where(s.x() > 0, s.g, s.g * s.named().parameter)}; }},
      {"elu",        of_elu},
      {"softplus",   [](at s) -> out { return {s.g * sigmoid(s.x())}; }},
      {"sigmoid",    [](at s) -> out { return {s.g * (s.y() * (1 - s.y()))}; }},
      {"silu",       of_silu},
      {"gelu",       of_gelu},
      {"gelu_tanh",  of_gelu_tanh},
      {"hard_swish", of_hard_swish},

      {"softmax",      [](at s) -> out { return {s.y() * (s.g - total(s, s.g * s.y()))}; }},
      {"log_softmax",  [](at s) -> out { return {s.g - exp(s.y()) * total(s, s.g)}; }},
      {"layer_norm",   of_layer_norm},
      {"rms_norm",     of_rms_norm},
      {"l2_normalize", of_l2_normalize},
      {"batch_norm",   of_batch_norm},
      {"variance",     of_variance},
      {"attention",    [](at s) { return attention_rule<W>(s).result(); }},
      {marks::branch,  [](at s) -> out { return {X(make_stored(s.g.untyped()))}; }},
    };
    // clang-format on
    for (const auto& [known, found] : table) {
      if (known == name) return found;
    }
    return nullptr;
  }

 private:
  static constexpr W ln2 = std::numbers::ln2_v<W>;

  static out none(at /*s*/) { return {}; }

  /// A costly slope would slow down the product that it would otherwise fuse with.
  static X apart(const X& g) { return g.size() < 1 << 20 ? g : X(make_stored(g.untyped())); }

  static X one_less_square(const X& x) { return (1 - x) * (1 + x); }
  static X slope_of_erf(const X& x) { return exp(-(x * x)) * (2 * std::numbers::inv_sqrtpi_v<W>); }

  /// The input of a function that only float has.
  static auto single(at s) { return expr<deferred<float, W>>(s.input(0)); }

  /// The gradient where one input is less than another, and half of it where they are equal.
  static X if_less(at s, std::size_t a, std::size_t b) {
    return where(s.x(a) == s.x(b), s.g * 0.5F, where(s.x(a) > s.x(b), 0, s.g));
  }

  static out of_clamp(at s) {
    const X x = s.x(0);
    const X low = s.x(1);
    const X high = s.x(2);
    return {where((x >= low) & (x <= high), s.g, 0), where((x < low) & (low <= high), s.g, 0),
            where((x > high) | (low > high), s.g, 0)};
  }

  static out of_where(at s) {
    const expr<bool> condition(s.input(0));
    return {std::nullopt, where(condition, s.g, 0), where(condition, 0, s.g)};
  }

  static out of_remainder(at s) { return {s.g, s.g * round((s.y() - s.x(0)) / s.x(1))}; }

  static out of_dequantize(at s) {
    const X unscaled(
        make_map(*s.of.function(), {s.input(0), constant(W(1)).untyped(), s.input(2)}));
    return {std::nullopt, s.g * unscaled};
  }

  static out of_sqrt(at s) {
    if (!adds_squares(s.input(0).get())) return {s.g / (s.y() * 2)};
    return {where(s.y() == 0, 0, s.g / (where(s.y() == 0, 1, s.y()) * 2))};
  }

  /// `pow` is correctly rounded, so the first two have the bits of the general formula.
  static out of_pow(at s) {
    const X x = s.x(0);
    const X n = s.x(1);
    if (!s.varies[1] && is_constant(n, 2)) return {s.g * (n * x)};
    if (!s.varies[1] && is_constant(n, 3)) return {s.g * (n * (x * x))};
    return {where(n == 0, 0, s.g * (n * pow(where(n == 0, 1, x), n - 1))),
            s.g * (s.y() * log(where((x == 0) & (n >= 0), 1, x)))};
  }

  static out of_atan2(at s) {
    const X squares = s.x(0) * s.x(0) + s.x(1) * s.x(1);
    const X q = s.g / where(squares == 0, 1, squares);
    return {q * s.x(1), q * -s.x(0)};
  }

  static out of_elu(at s) {
    const auto is_positive = s.x() > 0;
    return {
        where(is_positive, s.g, s.g * (exp(where(is_positive, 0, s.x())) * s.named().parameter))};
  }

  static out of_silu(at s) {
    const X gate = sigmoid(s.x());
    return {s.g * (gate * (1 + s.x() * (1 - gate)))};
  }

  static out of_gelu(at s) {
    constexpr W root_of_half = std::numbers::sqrt2_v<W> / 2;
    constexpr auto height = static_cast<W>(0.39894228040143268);  // of the normal density
    const X x = s.x();
    return {apart(s.g) * (erfc(x * -root_of_half) * 0.5F + x * (exp(x * x * -0.5F) * height))};
  }

  /// Past 30 the slope is 0 or 1 exactly, and a square could overflow.
  static out of_gelu_tanh(at s) {
    constexpr auto linear = static_cast<W>(0.79788456080286536);
    constexpr auto cubic = static_cast<W>(0.035677408136300125);
    constexpr auto three_cubics = static_cast<W>(0.10703222440890038);
    const X x = clamp(s.x(), -30, 30);
    const X square = x * x;
    const X t = tanh(x * (square * cubic + linear));
    return {apart(s.g) * ((1 + t + x * (1 - t * t) * (square * three_cubics + linear)) * 0.5F)};
  }

  static out of_hard_swish(at s) {
    return {where(s.x() <= -3, 0, where(s.x() < 3, s.g * (s.x() / 3 + 0.5F), s.g))};
  }

  // Norms. Each works on its rows again, at a scale at which their squares stay in range.

  static reduction rows(at s) { return {"grad", s.x().shape(), s.named().axes, keepdims}; }
  static X total(at s, const X& x) { return rows(s).sum(x); }
  static X average(at s, const X& x) { return total(s, x) / rows(s).length(); }
  static X scale_of(at s) { return row_scale(rows(s).max(abs(s.x())), s.named().parameter); }
  static X eps_at(at s, const X& scale) { return scale * s.named().parameter * scale; }

  static out of_layer_norm(at s) {
    const X scale = scale_of(s);
    const X d = s.x() * scale - average(s, s.x() * scale);
    const X r = 1 / sqrt(average(s, d * d) + eps_at(s, scale));
    const X n = d * r;
    return {(s.g - average(s, s.g) - n * average(s, s.g * n)) * (r * scale)};
  }

  static out of_rms_norm(at s) {
    const X scale = scale_of(s);
    const X d = s.x() * scale;
    const X r = 1 / sqrt(average(s, d * d) + eps_at(s, scale));
    const X n = d * r;
    return {(s.g - n * average(s, s.g * n)) * (r * scale)};
  }

  static out of_l2_normalize(at s) {
    const X scale = scale_of(s);
    const X d = s.x() * scale;
    const X squares = total(s, d * d);
    const X eps = eps_at(s, scale);
    const X r = 1 / sqrt(maximum(squares, eps));
    const X n = d * r;
    return {(s.g - n * where(squares < eps, 0, total(s, s.g * n))) * (r * scale)};
  }

  /// Gamma and beta are among its inputs, so that two sums serve all four parameters.
  static out of_batch_norm(at s) {
    shape channels;
    for (const node_ptr& x : inputs_of(s.of).subspan(1))
      channels = broadcast("grad", channels, x->shape);
    const X r = 1 / sqrt(s.x(2) + s.named().parameter);
    const X gain = s.varies.size() > 3 ? r * s.x(3) : r;
    const X of_beta = summed_to(s.g, channels);
    const X of_gamma = summed_to(s.g * (s.x(0) - s.x(1)), channels) * r;
    out all{s.g * gain, of_beta * -gain, of_gamma * (gain * r * -0.5F), of_gamma, of_beta};
    all.resize(s.varies.size());
    return all;
  }

  /// The mean adds nothing, since the deviations add up to 0.
  static out of_variance(at s) {
    const X d = s.x() - average(s, s.x());
    return {d * (reshape(s.g, total(s, d).shape()) * 2 / rows(s).length())};
  }
};

}  // namespace samebits::detail::gradients
