#pragma once

#include "samebits/llm/families/layer.hpp"

// Llama, by Touvron and others, and the models that are built alike, such as Mistral and SmolLM2.

namespace samebits::detail::decoder {

inline expr<float> llama_layer(layer& l, expr<float> x) {
  const auto [q, k, v] = l.queries_keys_values(l.rms_norm(weights::input_norm, x));
  x += l.rotary_attention(q, k, v);
  return x + l.gated_mlp(silu<expr<float>>, l.rms_norm(weights::mlp_norm, x));
}

/// A GGUF file has the rows of queries and keys in another order, so that pairs are neighbours.
inline void configure_llama(architecture& model, const settings& /*file*/) {
  model.has_interleaved_pairs = model.is_gguf;
}

inline void configure_mistral(architecture& model, const settings& file) {
  if (!model.has_listed_windows)
    model.windows.assign(model.windows.size(), file.count("sliding_window", 0));
}

inline constexpr family llama{
    "llama",
    "llama",
    "silu",
    R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008,
    "num_hidden_layers": 32, "num_attention_heads": 32, "max_position_embeddings": 2048})",
    llama_layer,
    configure_llama};

inline constexpr family mistral{
    "",
    "mistral",
    "silu",
    R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336,
    "num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8,
    "max_position_embeddings": 131072, "sliding_window": 4096})",
    llama_layer,
    configure_mistral};

}  // namespace samebits::detail::decoder
