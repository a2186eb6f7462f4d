#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/nn/activations.hpp"
#include "samebits/ops/products/matmul.hpp"

// ONNX's recurrent layers, unrolled into matrix products and element-wise operators. The 16-bit
// floats work in float throughout, and round their results once.
namespace samebits {

SAMEBITS_RULE(recurrent, x.is_floating(), "rnn, gru and lstm are for floats; cast<float>() first");

enum class direction : std::uint8_t { forward, reverse, bidirectional };

using activation = std::function<expr<float>(const expr<float>&)>;

/// With D directions, a batch of B, H hidden units and G gates. `X` is an expression's type.
template <class X>
struct recurrent_options {
  std::optional<X> bias{};       ///< (D, 2 * G * H): the input's, and then the state's.
  std::optional<X> initial_h{};  ///< (D, B, H); zeros.
  std::optional<X> initial_c{};  ///< The same, of `lstm`.
  std::optional<X> peepholes{};  ///< Of `lstm`: (D, 3 * H), for the gates i, o and f.

  /// (B). Past its length, a sequence keeps its state, and its outputs are 0.
  std::optional<expr<std::int32_t>> lengths{};
  samebits::direction direction = samebits::direction::forward;
  bool batch_first =
      false;  ///< The batch is the first axis of the input, the states and the outputs.

  /// For each direction: tanh for `rnn`; sigmoid and tanh for `gru`; sigmoid, tanh, tanh for
  /// `lstm`. A layer in double has only those.
  std::vector<activation> activations{};
  std::optional<float> clip{};       ///< Bounds the magnitude of what a gate's activation takes.
  bool linear_before_reset = false;  ///< Of `gru`; PyTorch's has it.
  bool input_forget = false;         ///< Of `lstm`: the forget gate is 1 - the input gate.

  /// The same options, with `convert` of each tensor.
  template <class Convert>
  auto converted(Convert convert) const {
    using Y = std::invoke_result_t<Convert, const X&>;
    const auto each = [&](const std::optional<X>& x) {
      return x ? std::optional<Y>(convert(*x)) : std::nullopt;
    };
    return recurrent_options<Y>{each(bias), each(initial_h),     each(initial_c), each(peepholes),
                                lengths,    direction,           batch_first,     activations,
                                clip,       linear_before_reset, input_forget};
  }
};

namespace detail {

/// A kind of layer. Its value is its number of gates.
enum class cell : std::uint8_t { rnn = 1, gru = 3, lstm = 4 };

constexpr std::string_view name_of(cell kind) {
  return kind == cell::rnn ? "rnn" : kind == cell::gru ? "gru" : "lstm";
}

/// What takes the place of `matmul` with each of a layer's weights, if anything does.
struct recurrent_products {
  using product = std::function<node_ptr(const node_ptr& a, const node_ptr& b)>;

  product with_w{};
  product with_r{};
};

/// `X` is `expr<float>` or `expr<double>`.
template <class X>
class recurrent_layer {
 public:
  recurrent_layer(cell kind, const X& x, X w, X r, recurrent_options<X> options,
                  recurrent_products products)
      : kind_(kind),
        products_(std::move(products)),
        x_(x),
        w_(std::move(w)),
        r_(std::move(r)),
        options_(std::move(options)) {
    if (x.rank() != 3 || r_.rank() != 3)
      fail(who(), "the input and the weights need three axes each");
    if (options_.batch_first) x_ = transpose(x, {1, 0, 2});
    batch_ = x_.shape()[1];
    hidden_ = r_.shape()[2];
    check();
  }

  /// All outputs, (steps, D, B, H); the last h; and the last c.
  std::array<X, 3> results() const {
    std::array<std::vector<X>, 3> by_direction;
    for (std::int64_t d = 0; d < directions(); ++d) {
      const std::array<X, 3> one = run(d);
      for (std::size_t k = 0; k < 3; ++k) by_direction[k].push_back(one[k]);
    }
    const X y = stack(1, by_direction[0]);
    const std::int64_t axis = options_.batch_first ? 1 : 0;
    return {options_.batch_first ? transpose(y, {2, 0, 1, 3}) : y, stack(axis, by_direction[1]),
            stack(axis, by_direction[2])};
  }

 private:
  static constexpr bool is_float = std::same_as<X, expr<float>>;

  struct state {
    X h;
    X c;
  };

  std::string_view who() const { return name_of(kind_); }
  std::int64_t gates() const { return static_cast<std::int64_t>(kind_); }
  std::int64_t directions() const { return options_.direction == direction::bidirectional ? 2 : 1; }
  std::int64_t activations() const { return kind_ == cell::rnn ? 1 : gates() - 1; }

  void check() const {
    const auto require = [&](std::string_view what, const auto& given, const shape& wanted) {
      if (given && given->shape() != wanted)
        fail(who(), "{} has shape {}, but must have {}", what, given->shape().str(), wanted.str());
    };
    const shape states = options_.batch_first ? shape{batch_, directions(), hidden_}
                                              : shape{directions(), batch_, hidden_};
    require("w", &w_, {directions(), gates() * hidden_, x_.shape()[2]});
    require("r", &r_, {directions(), gates() * hidden_, hidden_});
    require("bias", options_.bias, {directions(), 2 * gates() * hidden_});
    require("initial_h", options_.initial_h, states);
    require("initial_c", options_.initial_c, states);
    require("peepholes", options_.peepholes, {directions(), 3 * hidden_});
    require("lengths", options_.lengths, {batch_});
    if (kind_ != cell::lstm && (options_.initial_c || options_.peepholes || options_.input_forget))
      fail(who(), "initial_c, peepholes and input_forget are for lstm");
    const std::vector<activation>& given = options_.activations;
    if (!given.empty() && !is_float)
      fail(who(), "a layer in double has the usual activations; for others, cast<float>() first");
    if (!given.empty() && (std::ssize(given) != directions() * activations() ||
                           std::count(given.begin(), given.end(), nullptr) > 0))
      fail(who(), "it takes {} activations, or none for the usual ones",
           directions() * activations());
  }

  static X entry(const X& x, std::int64_t axis, std::int64_t i) {
    return squeeze(slice(x, axis, i, i + 1), axis);
  }

  static X zeros_of(const shape& extents) { return constant(dtype_of<X>(), extents); }

  static X times(const recurrent_products::product& other, const X& a, const X& b) {
    return other ? X(other(a.untyped(), b.untyped())) : matmul(a, b);
  }

  /// Gates `first` up to `stop` of something that has them along its last axis.
  X part(const X& x, std::int64_t first, std::int64_t stop) const {
    return slice(x, -1, first * hidden_, stop * hidden_);
  }
  X gate(const X& x, std::int64_t k) const { return part(x, k, k + 1); }

  X activated(std::int64_t d, std::int64_t k, const X& x) const {
    if constexpr (is_float) {
      if (!options_.activations.empty())
        return options_.activations[static_cast<std::size_t>(d * activations() + k)](x);
    }
    return k == 0 && kind_ != cell::rnn ? sigmoid(x) : tanh(x);
  }

  X clipped(const X& x) const {
    return options_.clip ? clamp(x, -*options_.clip, *options_.clip) : x;
  }

  /// h times some gates' recurrent weights, and their bias.
  X from_state(std::int64_t d, const X& h, std::int64_t first, std::int64_t stop) const {
    const X product = times(products_.with_r, h, part(transpose(entry(r_, 0, d)), first, stop));
    return options_.bias
               ? product + part(entry(*options_.bias, 0, d), gates() + first, gates() + stop)
               : product;
  }

  state gru_step(std::int64_t d, const X& input, const X& h) const {
    const X recurrent = from_state(d, h, 0, options_.linear_before_reset ? 3 : 2);
    const X update = activated(d, 0, clipped(gate(input, 0) + gate(recurrent, 0)));
    const X reset = activated(d, 0, clipped(gate(input, 1) + gate(recurrent, 1)));
    const X kept =
        options_.linear_before_reset ? reset * gate(recurrent, 2) : from_state(d, reset * h, 2, 3);
    const X next = (1.F - update) * activated(d, 1, clipped(gate(input, 2) + kept)) + update * h;
    return {next, next};
  }

  state lstm_step(std::int64_t d, const X& input, const state& last) const {
    const X sums = input + from_state(d, last.h, 0, 4);
    const auto opening = [&](std::int64_t k, const X& c) {
      const X sum = gate(sums, k);
      return activated(
          d, 0,
          clipped(options_.peepholes ? sum + gate(entry(*options_.peepholes, 0, d), k) * c : sum));
    };
    const X admitted = opening(0, last.c);
    const X kept = options_.input_forget ? 1.F - admitted : opening(2, last.c);
    const X c = kept * last.c + admitted * activated(d, 1, clipped(gate(sums, 3)));
    return {opening(1, c) * activated(d, 2, c), c};
  }

  state step(std::int64_t d, const X& input, const state& last) const {
    if (kind_ == cell::gru) return gru_step(d, input, last.h);
    if (kind_ == cell::lstm) return lstm_step(d, input, last);
    const X next = activated(d, 0, clipped(input + from_state(d, last.h, 0, 1)));
    return {next, next};
  }

  std::array<X, 3> run(std::int64_t d) const {
    const auto initial = [&](const std::optional<X>& given) {
      return given ? entry(*given, options_.batch_first ? 1 : 0, d) : zeros_of({batch_, hidden_});
    };
    const std::int64_t steps = x_.shape()[0];
    X x = x_;
    // No result depends on what lies past a length, but a NaN there would reach the gradients.
    if (options_.lengths) {
      const auto places = reshape(arange<deferred<std::int32_t, X>>(steps), {steps, 1, 1});
      x = where(places < expand_dims(*options_.lengths, 1), x, 0.F);
    }
    X inputs = times(products_.with_w, x, transpose(entry(w_, 0, d)));
    if (options_.bias) inputs = inputs + part(entry(*options_.bias, 0, d), 0, gates());

    const bool is_reversed = d == 1 || options_.direction == direction::reverse;
    state last{initial(options_.initial_h), initial(options_.initial_c)};
    std::vector<X> outputs;
    for (std::int64_t n = 0; n < steps; ++n) {
      const std::int64_t t = is_reversed ? steps - 1 - n : n;
      const state next = step(d, entry(inputs, 0, t), last);
      if (options_.lengths) {
        const expr<bool> goes_on = expand_dims(*options_.lengths, 1) > t;
        last = {where(goes_on, next.h, last.h), where(goes_on, next.c, last.c)};
        outputs.push_back(where(goes_on, last.h, 0.F));
      } else {
        last = next;
        outputs.push_back(next.h);
      }
    }
    if (is_reversed) std::reverse(outputs.begin(), outputs.end());
    return {steps == 0 ? zeros_of({0, batch_, hidden_}) : stack(0, outputs), last.h, last.c};
  }

  cell kind_;
  recurrent_products products_;
  X x_;  // (steps, B, inputs)
  X w_;
  X r_;
  recurrent_options<X> options_;
  std::int64_t batch_ = 0;
  std::int64_t hidden_ = 0;
};

/// `Y` is an expression's type.
template <any_operand Y>
std::array<Y, 3> recurrent(cell kind, const Y& x, const any_operand auto& w,
                           const any_operand auto& r, const recurrent_options<Y>& options,
                           const recurrent_products& products = {}) {
  const auto type = dtype_in(x);
  require<rules::recurrent>(name_of(kind), type);
  using nodes = std::array<node_ptr, 3>;
  const auto in = [&]<class W>(W) {
    const auto wide = [&](const auto& y) {
      return expr<W>(to_working(name_of(kind), type, y).untyped());
    };
    const auto [y, h, c] =
        recurrent_layer<expr<W>>(kind, wide(x), wide(w), wide(r), options.converted(wide), products)
            .results();
    return nodes{y.untyped(), h.untyped(), c.untyped()};
  };
  const auto [y, h, c] =
      with_type<rules::one_of<float, double>, nodes>(derive<working_dtype>(type), in);
  return {from_working(type, y), from_working(type, h), from_working(type, c)};
}

}  // namespace detail

/// ONNX's RNN of `x`, (steps, B, inputs), with the weights `w`, (D, G * H, inputs), and `r`,
/// (D, G * H, H). It gives all outputs, (steps, D, B, H), and the last state, (D, B, H).
template <detail::any_operand X, detail::any_operand W, detail::any_operand R,
          class Y = detail::expr_like<X, W, R>>
std::tuple<Y, Y> rnn(const X& x, const W& w, const R& r,
                     const std::type_identity_t<recurrent_options<Y>>& options = {}) {
  const auto [y, h, c] = detail::recurrent(detail::cell::rnn, Y(x), w, r, options);
  return {y, h};
}

/// ONNX's GRU, whose gates are z, r and h.
template <detail::any_operand X, detail::any_operand W, detail::any_operand R,
          class Y = detail::expr_like<X, W, R>>
std::tuple<Y, Y> gru(const X& x, const W& w, const R& r,
                     const std::type_identity_t<recurrent_options<Y>>& options = {}) {
  const auto [y, h, c] = detail::recurrent(detail::cell::gru, Y(x), w, r, options);
  return {y, h};
}

/// ONNX's LSTM, whose gates are i, o, f and c. It also gives the last cell state.
template <detail::any_operand X, detail::any_operand W, detail::any_operand R,
          class Y = detail::expr_like<X, W, R>>
std::tuple<Y, Y, Y> lstm(const X& x, const W& w, const R& r,
                         const std::type_identity_t<recurrent_options<Y>>& options = {}) {
  const auto [y, h, c] = detail::recurrent(detail::cell::lstm, Y(x), w, r, options);
  return {y, h, c};
}

}  // namespace samebits
