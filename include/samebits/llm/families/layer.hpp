#pragma once

#include <array>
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

/// The parts from which a family builds a layer. Its input has a row for each token of the batch.
class layer : public weight_reader {
 public:
  layer(weight_store& store, const architecture& of, std::string prefix, cached_attention& attend)
      : weight_reader(store, of, std::move(prefix)), attend_(attend) {}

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

  /// Rotates the queries and the keys by their positions, attends causally, and projects the heads.
  expr<float> rotary_attention(const expr<float>& q, const expr<float>& k, const expr<float>& v) {
    return linear(weights::output, reshape(attend_(q, k, v), {q.shape()[0], -1}), model.width);
  }

  expr<float> gated_mlp(expr<float> (*activation)(const expr<float>&), const expr<float>& x) {
    // A product's kernel is slow if it both computes much and reads more after its sums.
    const auto gates = stored(activation(linear(weights::gate, x, model.hidden_width)));
    return linear(weights::down, gates * linear(weights::up, x, model.hidden_width), model.width);
  }

 private:
  cached_attention& attend_;
};

}  // namespace samebits::detail::decoder
