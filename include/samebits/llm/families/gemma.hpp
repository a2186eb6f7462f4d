#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

#include "samebits/llm/families/layer.hpp"

// The text model of Gemma 3, by the Gemma Team. Each half of a layer stands between two norms, and
// five layers in six see only a window of keys, under a rotation of their own.

namespace samebits::detail::decoder {

inline expr<float> gemma3_layer(layer& l, expr<float> x) {
  constexpr weight_name after_attention{"post_attention_norm", "post_attention_layernorm"};
  constexpr weight_name before_mlp{"ffn_norm", "pre_feedforward_layernorm"};
  constexpr weight_name after_mlp{"post_ffw_norm", "post_feedforward_layernorm"};

  const auto [q, k, v] = l.queries_keys_values(l.rms_norm(weights::input_norm, x));
  const auto queries = l.rms_norm(weights::query_norm, q);
  const auto keys = l.rms_norm(weights::key_norm, k);
  x += l.rms_norm(after_attention, l.rotary_attention(queries, keys, v));
  return x + l.rms_norm(after_mlp, l.gated_mlp(gelu_tanh<expr<float>>, l.rms_norm(before_mlp, x)));
}

inline void configure_gemma3(architecture& model, const settings& file) {
  model.embedding_scale = std::sqrt(static_cast<float>(model.width));
  model.logit_cap = file.real("final_logit_softcapping", 0);
  model.adds_one_to_gains = !model.is_gguf;  // A GGUF file has added it.
  if (file.flag("use_bidirectional_attention"))
    file.refuse("use_bidirectional_attention", "is for encoders, which we do not run");

  // A GGUF file lacks this divisor. It differs from the width of a head only in the model of 27B.
  constexpr std::int64_t layers_of_27b = 62;
  if (!model.is_gguf) model.score_divisor = file.real("query_pre_attn_scalar");
  if (model.is_gguf && model.layers() == layers_of_27b)
    model.score_divisor = static_cast<float>(model.width) / static_cast<float>(model.heads);

  if (model.rotations.size() == 1)
    model.rotations.push_back(
        {file.real(model.is_gguf ? "rope.freq_base_swa" : "rope_local_base_freq", 10000)});
  const std::string prefix = model.is_gguf ? "attention." : "";
  if (model.has_listed_windows) return;
  const auto period = static_cast<std::size_t>(file.count(prefix + "sliding_window_pattern", 6));
  for (std::size_t i = 0; i < model.windows.size(); ++i)
    model.windows[i] = (i + 1) % period != 0 ? file.count(prefix + "sliding_window", 0, 0) : 0;
}

inline constexpr family gemma3{
    "gemma3",
    "gemma3_text",
    "gelu_pytorch_tanh",
    R"({"vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216,
    "num_hidden_layers": 26, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
    "max_position_embeddings": 131072, "rope_theta": 1e6, "query_pre_attn_scalar": 256,
    "sliding_window": 4096, "tie_word_embeddings": true})",
    gemma3_layer,
    configure_gemma3};

}  // namespace samebits::detail::decoder
