#pragma once

#include <cstddef>

#include "samebits/llm/families/llama.hpp"

// Qwen2 and Qwen3, by Yang and others. Qwen2 is Llama with biases on its queries, keys and values.
// Qwen3 has a norm of each head's query and key instead.

namespace samebits::detail::decoder {

inline expr<float> qwen3_layer(layer& l, expr<float> x) {
  const auto [q, k, v] = l.queries_keys_values(l.rms_norm(weights::input_norm, x));
  const auto queries = l.rms_norm(weights::query_norm, q);
  const auto keys = l.rms_norm(weights::key_norm, k);
  x += l.rotary_attention(queries, keys, v);
  return x + l.gated_mlp(silu<expr<float>>, l.rms_norm(weights::mlp_norm, x));
}

/// The last layers may have a window.
inline void configure_qwen(architecture& model, const settings& file) {
  if (!file.flag("use_sliding_window")) return model.windows.assign(model.windows.size(), 0);
  if (model.has_listed_windows) return;
  for (auto i = static_cast<std::size_t>(file.count("max_window_layers", 28, 0));
       i < model.windows.size(); ++i)
    model.windows[i] = file.count("sliding_window", 0);
}

inline constexpr family qwen2{"qwen2",     "qwen2",       "silu", R"({"sliding_window": 4096})",
                              llama_layer, configure_qwen};

inline constexpr family qwen3{"qwen3",     "qwen3",
                              "silu",      R"({"sliding_window": 4096, "head_dim": 128})",
                              qwen3_layer, configure_qwen};

}  // namespace samebits::detail::decoder
