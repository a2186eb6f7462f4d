#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "samebits/llm/run/cached_attention.hpp"
#include "samebits/llm/run/weight_reader.hpp"

namespace samebits::detail::decoder {

/// The modules that the families have in common.
namespace weights {
inline constexpr weight_name input_norm{"attn_norm", "input_layernorm"};
inline constexpr weight_name query{"attn_q", "self_attn.q_proj"};
inline constexpr weight_name key{"attn_k", "self_attn.k_proj"};
inline constexpr weight_name value{"attn_v", "self_attn.v_proj"};
inline constexpr weight_name query_norm{"attn_q_norm", "self_attn.q_norm"};
inline constexpr weight_name key_norm{"attn_k_norm", "self_attn.k_norm"};
inline constexpr weight_name output{"attn_output", "self_attn.o_proj"};
inline constexpr weight_name mlp_norm{"ffn_norm", "post_attention_layernorm"};
inline constexpr weight_name gate{"ffn_gate", "mlp.gate_proj"};
inline constexpr weight_name up{"ffn_up", "mlp.up_proj"};
inline constexpr weight_name down{"ffn_down", "mlp.down_proj"};
}  // namespace weights

/// What a layer reads besides its input and its weights.
struct layer_inputs {
  const batch_shape& sizes;
  std::int64_t window;
  expr<std::int32_t> indices;
  expr<float> cos;  ///< (T, 1, half a head)
  expr<float> sin;
  any_expr cache;  ///< `attention` puts the new keys in it.
};

/// The parts from which a family builds a layer. Its input has a row for each token of the batch.
class layer : public weight_reader {
 public:
  layer(weight_store& store, const architecture& of, std::string prefix, layer_inputs& inputs)
      : weight_reader(store, of, std::move(prefix)), inputs_(inputs) {}

  /// Each is (T, heads, the width of a head).
  std::array<expr<float>, 3> queries_keys_values(const expr<float>& x) {
    const std::int64_t of_keys = model.key_heads * model.head_width;
    const auto all = linear({{weights::query, model.heads * model.head_width},
                             {weights::key, of_keys},
                             {weights::value, of_keys}},
                            x);
    const auto heads = reshape(all, {x.shape()[0], -1, model.head_width});
    return {slice(heads, 1, 0, model.heads), slice(heads, 1, model.heads, -model.key_heads),
            slice(heads, 1, -model.key_heads, end)};
  }

  expr<float> rotated(const expr<float>& x) const {
    return rotary_embedding(x, inputs_.cos, inputs_.sin,
                            {.interleaved = model.has_interleaved_pairs});
  }

  /// Causal attention, and then the projection of its heads.
  expr<float> attention(const expr<float>& q, const expr<float>& k, const expr<float>& v) {
    // Side by side, one kernel finishes all three.
    const expr<float> all = stored(concatenate(1, q, k, v));
    const batch_shape& sizes = inputs_.sizes;
    inputs_.cache =
        with_rows(inputs_.cache, part_of(inputs_.indices, sizes.places_at(), {sizes.tokens}),
                  slice(all, 1, model.heads, end));
    const auto heads = attend_in_batch(
        slice(all, 1, 0, model.heads), inputs_.cache, sizes, inputs_.indices,
        {.scale = 1 / std::sqrt(model.score_divisor), .causal = true, .window = inputs_.window});
    return linear(weights::output, reshape(heads, {sizes.tokens, -1}), model.width);
  }

  expr<float> gated_mlp(expr<float> (*activation)(const expr<float>&), const expr<float>& x) {
    // A product's kernel is slow if it both computes much and reads more after its sums.
    const auto gates = stored(activation(linear(weights::gate, x, model.hidden_width)));
    return linear(weights::down, gates * linear(weights::up, x, model.hidden_width), model.width);
  }

 private:
  layer_inputs& inputs_;
};

}  // namespace samebits::detail::decoder
