#pragma once

#include <algorithm>
#include <array>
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

/// A few steps are traced like any node. More go in stretches, whose lengths are powers of two and
/// whose programs are kept, so that a new length needs few plans or none.
class recurrent_node {
 public:
  recurrent_node(call& c, cell kind)
      : c_(c),
        kind_(kind),
        batch_first_(c.flag("layout")),
        way_(c.choice<direction>("direction", {{"forward", direction::forward},
                                               {"reverse", direction::reverse},
                                               {"bidirectional", direction::bidirectional}})),
        directions_(way_ == direction::bidirectional ? 2 : 1),
        x_(time_first(widened(c.with_rank(0, 3, 3)))),
        activations_(named_activations(c)) {}

  void give_all() const {
    const shape states{x_.shape()[1], c_.with_rank(2, 3, 3).shape()[2]};
    if (const i64 named = c_.integer("hidden_size", states[1]); named != states[1])
      reject("its attribute hidden_size is {}, but its weights have {}", named, states[1]);
    std::array<sequence, 3> results;  // the outputs and both states, by direction
    for (i64 d = 0; d < directions_; ++d) {
      const sequence own =
          x_.shape()[0] <= most_traced_steps ? steps_of(d, inputs_of(d)) : in_stretches(d, states);
      for (std::size_t k = 0; k < results.size(); ++k)
        results[k].push_back(own[std::min(k, own.size() - 1)]);
    }
    const any_expr y = concatenate(1, results[0]);
    c_.give_rounded(batch_first_ ? transpose(y, {2, 0, 1, 3}) : y);
    c_.give_rounded(time_first(concatenate(0, results[1])));
    c_.give_rounded(time_first(concatenate(0, results[2])));
  }

 private:
  static constexpr i64 most_traced_steps = 4;
  static constexpr i64 most_steps = 32;

  /// The places of the node's inputs.
  enum input : std::uint8_t { x, w, r, bias, lengths, initial_h, initial_c, peepholes };
  using inputs = std::array<std::optional<any_expr>, peepholes + 1>;

  any_expr time_first(const any_expr& values) const {
    return batch_first_ ? transpose(values, {1, 0, 2}) : values;
  }

  bool is_reversed(i64 d) const { return d == 1 || way_ == direction::reverse; }

  /// Those of direction d, with the steps first.
  inputs inputs_of(i64 d) const {
    inputs own{x_};
    for (const input i : {w, r, bias, initial_h, initial_c, peepholes}) {
      if (i > r && !c_.has(i)) continue;
      const any_expr all = i == initial_h || i == initial_c ? time_first(c_.wide(i)) : c_.wide(i);
      if (extent_of(all, 0) != directions_)
        reject("its input {} has shape {}, for {} directions", +i, all.shape().str(), directions_);
      own[i] = slice(all, 0, d, d + 1);
    }
    if (c_.has(lengths)) own[lengths] = cast<std::int32_t>(c_.in(lengths));
    return own;
  }

  /// The outputs of direction d, and its last one or two states.
  sequence steps_of(i64 d, const inputs& given) const {
    const i64 each = kind_ == cell::rnn ? 1 : static_cast<i64>(kind_) - 1;
    if (!activations_.empty() && std::ssize(activations_) < directions_ * each)
      reject("it names {} activations, and needs {}", activations_.size(), directions_ * each);
    const auto own = activations_.begin() + (activations_.empty() ? 0 : d * each);
    const recurrent_options<any_expr> options{
        .bias = given[bias],
        .initial_h = given[initial_h],
        .initial_c = given[initial_c],
        .peepholes = given[peepholes],
        .lengths =
            given[lengths] ? std::optional(given[lengths]->as<std::int32_t>()) : std::nullopt,
        .direction = is_reversed(d) ? direction::reverse : direction::forward,
        .activations = {own, own + (activations_.empty() ? 0 : each)},
        .clip = c_.attribute("clip") != nullptr ? std::optional(c_.real("clip")) : std::nullopt,
        .linear_before_reset = c_.flag("linear_before_reset"),
        .input_forget = c_.flag("input_forget")};
    const auto [outputs, h, cell_state] =
        detail::recurrent(kind_, given[x].value(), given[w].value(), given[r].value(), options,
                          {c_.product_for(w), c_.product_for(r)});
    return kind_ == cell::lstm ? sequence{outputs, h, cell_state} : sequence{outputs, h};
  }

  sequence in_stretches(i64 d, const shape& states) const {
    tensor_store& store = c_.store();
    const i64 steps = x_.shape()[0];
    const any_tensor y = store.on().empty(float_dtype, followed_by({steps, 1}, states));
    const any_tensor all_x = as_tensor(store.computed(x_.untyped()));
    const inputs whole = inputs_of(d);
    inputs now = whole;
    std::vector<any_tensor> results;
    for (i64 done = 0, count = 0; done < steps; done += count) {
      count = std::min(power_of_two_within(steps - done), most_steps);
      const i64 first = is_reversed(d) ? steps - done - count : done;
      now[x] = slice(all_x, 0, first, first + count);
      if (whole[lengths]) now[lengths] = *whole[lengths] - first;
      std::vector<kept_programs::input> given;
      for (std::size_t i = 0; i < now.size(); ++i)
        given.push_back({now[i], (i == w || i == r || i == bias || i == peepholes) && c_.has(i) &&
                                     c_.is_fixed(i)});
      results = c_.run_kept(d, given, [&](const std::vector<std::optional<any_expr>>& stand_ins) {
        inputs own;
        std::ranges::copy(stand_ins, own.begin());
        return steps_of(d, own);
      });
      store.on().assign(slice(y, 0, first, first + count), results[0]);
      now[initial_h] = results[1];
      if (kind_ == cell::lstm) now[initial_c] = results[2];
    }
    results[0] = y;
    return {results.begin(), results.end()};
  }

  call& c_;
  cell kind_;
  bool batch_first_;
  direction way_;
  i64 directions_;
  any_expr x_;  // (steps, batch, inputs)
  std::vector<activation> activations_;
};

template <cell Kind>
void recurrent_layer_of(call& c) {
  recurrent_node(c, Kind).give_all();
}

inline operator_table recurrent_operators() {
  return {
      {"GRU",
       {.compute = recurrent_layer_of<cell::gru>, .is_elementary = true, .is_recurrent = true}},
      {"LSTM",
       {.compute = recurrent_layer_of<cell::lstm>, .is_elementary = true, .is_recurrent = true}},
      {"RNN",
       {.compute = recurrent_layer_of<cell::rnn>, .is_elementary = true, .is_recurrent = true}},
  };
}

}  // namespace samebits::detail::importer
