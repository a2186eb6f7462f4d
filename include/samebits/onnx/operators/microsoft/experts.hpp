#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/microsoft/block_weights.hpp"
#include "samebits/onnx/operators/sequences.hpp"

namespace samebits::detail::importer::microsoft {

/// MoE and QMoE. The host reads which experts were chosen, and each then runs on its own tokens.
/// Their count is rounded up to a power of two, so that a few programs serve all experts and
/// lengths.
class mixture_of_experts {
 public:
  static constexpr std::size_t most_inputs = 14;

  explicit mixture_of_experts(call& c)
      : c_(c),
        is_quantized_(c.type().ends_with("QMoE")),
        experts_(c.with_rank(1, 2, 2).shape()[1]),
        chosen_(c.integer("k", 1)),
        x_(reshape(widened(c.with_rank(0, 2, 3)), {c.in(1).shape()[0], extent_of(c.in(), -1)})) {
    if (chosen_ < 1 || chosen_ > experts_)
      reject("it cannot choose {} of {} experts", chosen_, experts_);
    for (std::size_t i = 2; i < c.input_count(); ++i) {
      if (c.has(i) && c.with_rank(i, 2, 3).shape()[0] != experts_)
        reject("its input {} has shape {}, for {} experts", i, c.in(i).shape().str(), experts_);
    }
  }

  void give() const {
    if (x_.size() == 0) return c_.give(c_.in());
    tensor_store& store = c_.store();
    const auto routes = c_.run_kept(0, {{c_.in(1), false}}, [&](const inputs& given) {
      return routed(widened(given[0].value()));
    });
    const any_tensor choices = store.on_host(routes[0]);
    std::vector<list> choices_of(static_cast<std::size_t>(experts_));
    for (i64 i = 0; i < choices.size(); ++i)
      choices_of.at(static_cast<std::size_t>(choices.as<const i64>().data()[i])).push_back(i);

    // The tokens of each expert in turn, and the row among them of each choice.
    list tokens;
    list rows(static_cast<std::size_t>(choices.size()));
    list ends;
    for (const list& own : choices_of) {
      const std::size_t end = tokens.size() + (own.empty() ? 0 : std::bit_ceil(own.size()));
      for (const i64 choice : own) {
        rows[static_cast<std::size_t>(choice)] = std::ssize(tokens);
        tokens.push_back(choice / chosen_);
      }
      tokens.resize(end);
      ends.push_back(static_cast<i64>(end));
    }
    const any_expr y = take(outputs_of(store.eval(take(x_, tensor_of(tokens), 0)), ends),
                            tensor_of(rows, choices.shape()), 0);
    c_.give_rounded(reshape(sum(y * expand_dims(routes[1], 2), {1}), c_.in().shape()));
  }

 private:
  using inputs = std::vector<std::optional<any_expr>>;

  /// The places of a layer's inputs. Those of floats have no scales or zero points.
  struct layer {
    std::size_t weights, bias, scales = 0, zero_points = 0;
  };

  layer layer_at(std::size_t k) const {
    return is_quantized_ ? layer{2 + 3 * k, 4 + 3 * k, 3 + 3 * k, 11 + k}
                         : layer{2 + 2 * k, 3 + 2 * k};
  }

  /// The experts of each token, and their shares.
  sequence routed(const any_expr& logits) const {
    const any_expr choices = top_k(with_one_zero(logits), chosen_, 1).second;
    return {choices, c_.flag("normalize_routing_weights")
                         ? softmax(take_along_axis(logits, choices, 1), 1)
                         : take_along_axis(softmax(logits, 1), choices, 1)};
  }

  any_expr outputs_of(const any_tensor& sorted, const list& ends) const {
    sequence outputs;
    const auto apply = [&](const inputs& own) { return sequence{expert_of(own)}; };
    for (i64 expert = 0, start = 0; expert < experts_; ++expert) {
      const i64 stop = ends[static_cast<std::size_t>(expert)];
      if (stop == start) continue;
      std::vector<kept_programs::input> given(most_inputs);
      given[0].value = slice(sorted, 0, std::exchange(start, stop), stop);
      for (std::size_t i = 2; i < most_inputs; ++i) {
        if (c_.has(i)) given[i].value = slice(c_.in(i), 0, expert, expert + 1);
      }
      outputs.emplace_back(c_.run_kept(1, given, apply)[0]);
    }
    return joined(c_.store(), outputs, 0);
  }

  any_expr expert_of(const inputs& own) const {
    const any_expr& x = own[0].value();
    any_expr gate = through(0, x, own);
    std::optional<any_expr> up;
    if (const i64 fusion = c_.integer("swiglu_fusion", 0); fusion != 0) {
      const any_expr pairs =
          reshape(gate, fusion == 1 ? dims{x.shape()[0], -1, 2} : dims{x.shape()[0], 2, -1});
      gate = entry_of(pairs, fusion == 1 ? 2 : 1, 0);
      up = entry_of(pairs, fusion == 1 ? 2 : 1, 1);
    } else if (c_.has(layer_at(2).weights)) {
      up = through(2, x, own);
    }
    const std::string name = c_.text("activation_type", "relu");
    if (name.ends_with("glu") && !up) reject("its activation {} has no second operand", name);
    if (name == "swiglu") {
      const float limit = c_.real("swiglu_limit", infinity);
      gate = minimum(gate, limit);
      gate = gate * sigmoid(c_.real("activation_alpha", 1) * gate);
      up = clamp(up.value(), -limit, limit) + c_.real("activation_beta", 0);
    } else if (name != "identity") {
      gate = name == "relu" ? relu(gate) : name == "silu" ? silu(gate) : fast_gelu(gate);
    }
    return through(1, up ? gate * *up : gate, own);
  }

  any_expr through(std::size_t k, const any_expr& x, const inputs& own) const {
    const layer at = layer_at(k);
    if (!c_.has(at.weights) || (is_quantized_ && !c_.has(at.scales)))
      reject("its layer {} lacks weights or scales", k + 1);
    const any_expr w = transpose(is_quantized_ ? dequantized(k, own)
                                               : widened(squeeze(own[at.weights].value(), 0)));
    const any_expr y = times_weights(c_, x, w, at.weights);
    return own[at.bias] ? y + widened(own[at.bias].value()) : y;
  }

  /// A row has one block, or several. The zero points of whole rows are packed down the column.
  any_expr dequantized(std::size_t k, const inputs& own) const {
    const layer at = layer_at(k);
    const i64 bits =
        c_.integer(format("fc{}_expert_weight_bits", k + 1), c_.integer("expert_weight_bits", 4));
    const any_expr levels = fields_of_bytes(squeeze(own[at.weights].value(), 0), bits);
    const any_expr scales = widened(own[at.scales].value());
    const shape blocks{levels.shape()[0], scales.rank() == 3 ? scales.shape()[2] : 1, 1};
    const any_expr zero =
        own[at.zero_points]
            ? cast<float>(reshape(slice(fields_of_bytes(own[at.zero_points].value(), bits), -1, 0,
                                        extent_of(scales, -1)),
                                  blocks))
            : full({}, 1 << (bits - 1), float_dtype);
    const any_expr by_block = cast<float>(reshape(levels, {blocks[0], blocks[1], -1}));
    return reshape((by_block - zero) * reshape(scales, blocks), levels.shape());
  }

  call& c_;
  bool is_quantized_;
  i64 experts_;
  i64 chosen_;  // for each token
  any_expr x_;
};

inline operator_table expert_operators() {
#define SAMEBITS_OF_EXPERTS                                                                \
  "activation_alpha activation_beta activation_type=geglu|gelu|identity|relu|silu|swiglu " \
  "k normalize_routing_weights swiglu_fusion=0|1|2 swiglu_limit "                          \
  "swiglu_limit_after_activation=0 use_sparse_mixer=0"
  const auto mix = [](call& c) { mixture_of_experts(c).give(); };
  return {
      {"MoE",
       {.compute = mix, .lacks_double = true, .attributes = SAMEBITS_OF_EXPERTS, .most_inputs = 8}},
      {"QMoE",
       {.compute = mix,
        .lacks_double = true,
        .attributes = SAMEBITS_OF_EXPERTS
        " accuracy_level block_size expert_weight_bits=2|4|8 fc1_expert_weight_bits=2|4|8 "
        "fc2_expert_weight_bits=2|4|8 fc3_expert_weight_bits=2|4|8 quant_type=int "
        "weights_prepacked=-1|0",
        .most_inputs = mixture_of_experts::most_inputs}},
  };
#undef SAMEBITS_OF_EXPERTS
}

}  // namespace samebits::detail::importer::microsoft
