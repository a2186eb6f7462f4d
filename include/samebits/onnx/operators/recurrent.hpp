#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "samebits/onnx/operators/activations.hpp"

// RNN, GRU and LSTM. The library unrolls a layer, so a node runs a few steps of one direction at a
// time. A sequence of any length then uses the same few plans.

namespace samebits::detail::importer {

/// The activations that a layer names, whatever their case. Each takes the next of the alphas and
/// of the betas, if it has such a parameter.
inline std::vector<activation> named_activations(const call& c) {
  auto known = shared_activations();
  using in = const any_expr&;
  known.insert(
      {{"Tanh", {[](in x, float, float) { return tanh(x); }}},
       {"Affine", {[](in x, float a, float b) { return a * x + b; }, false, 1.F, 0.F}},
       {"ScaledTanh", {[](in x, float a, float b) { return a * tanh(b * x); }, true, 1.F, 1.F}}});
  const auto listed = [&](const char* name) {
    return c.attribute(name) != nullptr ? *c.attribute(name) : proto::attribute();
  };
  const auto next = [](std::vector<float>& rest, std::optional<float> usual) {
    if (!usual || rest.empty()) return usual.value_or(0);
    const float first = rest.front();
    rest.erase(rest.begin());
    return first;
  };
  std::vector<float> alphas = listed("activation_alpha").reals;
  std::vector<float> betas = listed("activation_beta").reals;
  std::vector<activation> all;
  for (const std::string& name : listed("activations").strings) {
    const auto found = std::find_if(known.begin(), known.end(), [&](const auto& entry) {
      return std::ranges::equal(entry.first, name,
                                [](char a, char b) { return (a | 32) == (b | 32); });
    });
    if (found == known.end()) reject("it names the activation {}", in_quotes(name));
    all.emplace_back([f = found->second.apply, a = next(alphas, found->second.alpha),
                      b = next(betas, found->second.beta)](const expr<float>& x) {
      return f(x, a, b).as<float>();
    });
  }
  return all;
}

class recurrent_node {
 public:
  recurrent_node(call& c, cell kind)
      : c_(c),
        store_(c.store()),
        kind_(kind),
        batch_first_(c.flag("layout")),
        way_(c.choice<direction>("direction", {{"forward", direction::forward},
                                               {"reverse", direction::reverse},
                                               {"bidirectional", direction::bidirectional}})),
        directions_(way_ == direction::bidirectional ? 2 : 1),
        x_(store_.eval(time_first(widened(c.with_rank(0, 3, 3))))),
        activations_(named_activations(c)) {}

  void give_all() const {
    const shape states{x_.shape()[1], c_.with_rank(2, 3, 3).shape()[2]};
    if (const i64 named = c_.integer("hidden_size", states[1]); named != states[1])
      reject("its attribute hidden_size is {}, but its weights have {}", named, states[1]);
    const any_tensor y =
        store_.on().empty(float_dtype, followed_by({x_.shape()[0], directions_}, states));
    sequence hs;
    sequence cs;
    for (i64 d = 0; d < directions_; ++d) {
      const recurrent_options<any_expr> last = run(d, slice(y, 1, d, d + 1));
      hs.push_back(last.initial_h.value());
      cs.push_back(last.initial_c.value_or(hs.back()));
    }
    c_.give_rounded(batch_first_ ? transpose(y, {2, 0, 1, 3}) : y);
    c_.give_rounded(time_first(concatenate(0, hs)));
    c_.give_rounded(time_first(concatenate(0, cs)));
  }

 private:
  static constexpr i64 most_steps = 32;

  any_expr time_first(const any_expr& x) const {
    return batch_first_ ? transpose(x, {1, 0, 2}) : x;
  }

  /// Direction d of an input, as a tensor.
  std::optional<any_expr> part(std::size_t i, i64 d, bool is_state = false) const {
    if (!c_.has(i)) return std::nullopt;
    const any_expr all = is_state ? time_first(c_.wide(i)) : c_.wide(i);
    if (extent_of(all, 0) != directions_)
      reject("its input {} has shape {}, for {} directions", i, all.shape().str(), directions_);
    const any_tensor there = as_tensor(store_.resident(store_.eval_anywhere(all).untyped()));
    return slice(there, 0, d, d + 1);
  }

  recurrent_options<any_expr> options_of(i64 d) const {
    const i64 each = kind_ == cell::rnn ? 1 : static_cast<i64>(kind_) - 1;
    if (!activations_.empty() && std::ssize(activations_) < directions_ * each)
      reject("it names {} activations, and needs {}", activations_.size(), directions_ * each);
    const auto own = activations_.begin() + (activations_.empty() ? 0 : d * each);
    return {
        .bias = part(3, d),
        .initial_h = part(5, d, true),
        .initial_c = part(6, d, true),
        .peepholes = part(7, d),
        .direction = d == 1 || way_ == direction::reverse ? direction::reverse : direction::forward,
        .activations = {own, own + (activations_.empty() ? 0 : each)},
        .clip = c_.attribute("clip") != nullptr ? std::optional(c_.real("clip")) : std::nullopt,
        .linear_before_reset = c_.flag("linear_before_reset"),
        .input_forget = c_.flag("input_forget")};
  }

  /// Writes one direction's outputs to `y`, and returns its options with the last state in them.
  /// The steps go in stretches whose lengths are powers of two.
  recurrent_options<any_expr> run(i64 d, const any_tensor& y) const {
    recurrent_options<any_expr> options = options_of(d);
    const any_expr w = part(1, d).value_or(any_expr());
    const any_expr r = part(2, d).value_or(any_expr());
    const i64 steps = x_.shape()[0];
    i64 done = 0;
    do {
      const i64 count = steps == 0 ? 0 : std::min(power_of_two_within(steps - done), most_steps);
      const i64 first = options.direction == direction::reverse ? steps - done - count : done;
      if (c_.has(4)) options.lengths = (cast<std::int32_t>(c_.in(4)) - first).as<std::int32_t>();
      const any_expr inputs = slice(x_, 0, first, first + count);
      const auto [outputs, h, cell_state] = detail::recurrent(kind_, inputs, w, r, options);
      const std::vector<any_tensor> results = store_.eval(
          kind_ == cell::lstm ? sequence{outputs, h, cell_state} : sequence{outputs, h});
      store_.on().assign(slice(y, 0, first, first + count), results[0]);
      options.initial_h = results[1];
      if (kind_ == cell::lstm) options.initial_c = results[2];
      done += count;
    } while (done < steps);
    return options;
  }

  call& c_;
  tensor_store& store_;
  cell kind_;
  bool batch_first_;
  direction way_;
  i64 directions_;
  any_tensor x_;  // (steps, batch, inputs)
  std::vector<activation> activations_;
};

template <cell Kind>
void recurrent_layer_of(call& c) {
  recurrent_node(c, Kind).give_all();
}

inline operator_table recurrent_operators() {
  return {
      {"GRU", {.compute = recurrent_layer_of<cell::gru>, .is_elementary = true}},
      {"LSTM", {.compute = recurrent_layer_of<cell::lstm>, .is_elementary = true}},
      {"RNN", {.compute = recurrent_layer_of<cell::rnn>, .is_elementary = true}},
  };
}

}  // namespace samebits::detail::importer
