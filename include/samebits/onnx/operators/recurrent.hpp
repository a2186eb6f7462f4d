#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "samebits/onnx/operators/activations.hpp"
#include "samebits/onnx/operators/quantized.hpp"

// RNN, GRU, LSTM and DynamicQuantizeLSTM. The library unrolls a layer, so a node runs a few steps
// of one direction at a time. A sequence of any length then uses the same few plans.

namespace samebits::detail::importer {

/// The activations that a layer names, or none if they are the usual ones. Each takes the next of
/// the alphas and of the betas, if it has such a parameter.
inline std::vector<activation> named_activations(const call& c, cell kind) {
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
  bool are_usual = true;
  for (const std::string& name : listed("activations").strings) {
    const activation_record f = activation_named(name);
    const bool is_gate =
        kind != cell::rnn && all.size() % (static_cast<std::size_t>(kind) - 1) == 0;
    are_usual = are_usual && name == (is_gate ? "Sigmoid" : "Tanh");
    all.emplace_back([f, a = next(alphas, f.alpha), b = next(betas, f.beta)](const expr<float>& x) {
      return f.apply(x, a, b).as<float>();
    });
  }
  return are_usual ? std::vector<activation>() : all;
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
        activations_(named_activations(c, kind)),
        is_quantized_(c.type().ends_with("DynamicQuantizeLSTM")) {
    if (is_quantized_) bytes_ = dynamically_quantized(x_);
  }

  void give_all() const {
    const shape states{x_.shape()[1], c_.with_rank(r, 3, 3).shape()[is_quantized_ ? 1 : 2]};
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
  static constexpr i64 most_steps = 32;  // or a quarter as many of bytes, whose steps are longer

  /// The places of the node's inputs. The last two are not the node's, but come of quantizing x.
  enum input : std::uint8_t {
    x,
    w,
    r,
    bias,
    lengths,
    initial_h,
    initial_c,
    peepholes,
    w_scale,
    w_zero,
    r_scale,
    r_zero,
    x_scale,
    x_zero,
  };
  using inputs = std::array<std::optional<any_expr>, x_zero + 1>;

  static bool is_weight(std::size_t i) {
    return (i >= w && i <= bias) || (i >= peepholes && i <= r_zero);
  }

  any_expr time_first(const any_expr& values) const {
    return batch_first_ ? transpose(values, {1, 0, 2}) : values;
  }

  bool is_reversed(i64 d) const { return d == 1 || way_ == direction::reverse; }

  /// Those of direction d, with the steps first.
  inputs inputs_of(i64 d) const {
    inputs own{x_};
    if (bytes_) {
      own[x] = bytes_->bytes;
      own[x_scale] = bytes_->scale;
      own[x_zero] = bytes_->zero;
    }
    for (const input i :
         {w, r, bias, initial_h, initial_c, peepholes, w_scale, w_zero, r_scale, r_zero}) {
      if (i > peepholes ? !is_quantized_ : i > r && !c_.has(i)) continue;
      const any_expr all = i == initial_h || i == initial_c ? time_first(c_.wide(i)) : c_.wide(i);
      if (extent_of(all, 0) != directions_)
        reject("its input {} has shape {}, for {} directions", +i, all.shape().str(), directions_);
      own[i] = slice(all, 0, d, d + 1);
    }
    for (const input i : {w_zero, r_zero}) {
      if (is_quantized_ && !zero_point(c_, i)) own[i].reset();
    }
    if (c_.has(lengths)) own[lengths] = cast<std::int32_t>(c_.in(lengths));
    return own;
  }

  /// `a` times the weights of bytes in input i, whose scale and zero point are at `scale`.
  static node_ptr times_bytes(const quantized_operand& a, const inputs& given, input i,
                              input scale) {
    const auto own = [&](std::size_t k) {
      return given[k] ? std::optional(squeeze(*given[k], 0)) : std::nullopt;
    };
    return in_floats(integer_matmul(a.bytes, a.zero, own(i).value(), own(scale + 1)), a.scale,
                     own(scale).value())
        .untyped();
  }

  /// The whole sequence was quantized at once, and each state is by itself.
  recurrent_products products_of(const inputs& given) const {
    if (!is_quantized_) return {c_.product_for(w), c_.product_for(r)};
    return {[&](const node_ptr&, const node_ptr&) {
              return times_bytes({given[x].value(), given[x_scale].value(), given[x_zero].value()},
                                 given, w, w_scale);
            },
            [&](const node_ptr& h, const node_ptr&) {
              return times_bytes(dynamically_quantized(as_expr(h)), given, r, r_scale);
            }};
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
    // Of bytes, the layer needs only the shapes, with the weights transposed.
    const auto operand = [&](input i) {
      const any_expr& y = given[i].value();
      return !is_quantized_ ? y
                            : zeros((i == x ? y : transpose(y, {0, 2, 1})).shape(), float_dtype);
    };
    const auto [outputs, h, cell_state] =
        detail::recurrent(kind_, operand(x), operand(w), operand(r), options, products_of(given));
    return kind_ == cell::lstm ? sequence{outputs, h, cell_state} : sequence{outputs, h};
  }

  sequence in_stretches(i64 d, const shape& states) const {
    tensor_store& store = c_.store();
    const i64 steps = x_.shape()[0];
    const any_tensor y = store.on().empty(x_.dtype(), followed_by({steps, 1}, states));
    inputs whole = inputs_of(d);
    if (bytes_) {
      const auto values = store.eval({bytes_->bytes, bytes_->scale, bytes_->zero});
      std::tie(whole[x], whole[x_scale], whole[x_zero]) = std::tie(values[0], values[1], values[2]);
    }
    const any_tensor all_x = as_tensor(store.computed(whole[x].value().untyped()));
    inputs now = whole;
    std::vector<any_tensor> results;
    for (i64 done = 0, count = 0; done < steps; done += count) {
      count =
          std::min(power_of_two_within(steps - done), is_quantized_ ? most_steps / 4 : most_steps);
      const i64 first = is_reversed(d) ? steps - done - count : done;
      now[x] = slice(all_x, 0, first, first + count);
      if (whole[lengths]) now[lengths] = *whole[lengths] - first;
      std::vector<kept_programs::input> given;
      for (std::size_t i = 0; i < now.size(); ++i)
        given.push_back({now[i], is_weight(i) && c_.has(i) && c_.is_fixed(i)});
      results = c_.run_kept(d, given, [&](const std::vector<std::optional<any_expr>>& stand_ins) {
        inputs own;
        std::copy(stand_ins.begin(), stand_ins.end(), own.begin());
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
  bool is_quantized_;
  std::optional<quantized_operand> bytes_;  // of x
};

template <cell Kind>
void recurrent_layer_of(call& c) {
  recurrent_node(c, Kind).give_all();
}

inline operator_table recurrent_operators() {
  return {
      {"GRU", {.compute = recurrent_layer_of<cell::gru>, .is_recurrent = true}},
      {"LSTM", {.compute = recurrent_layer_of<cell::lstm>, .is_recurrent = true}},
      {"RNN", {.compute = recurrent_layer_of<cell::rnn>, .is_recurrent = true}},
  };
}

}  // namespace samebits::detail::importer
