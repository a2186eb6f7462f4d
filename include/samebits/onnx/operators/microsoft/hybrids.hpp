#pragma once

#include <algorithm>

#include "samebits/onnx/operators/linear_attention.hpp"
#include "samebits/onnx/operators/microsoft/fused.hpp"

// The layers of language models that keep a state in place of a cache of keys, and their gates.

namespace samebits::detail::importer::microsoft {

/// Here kv_num_heads counts the heads of the values, and the keys have as many as their width
/// tells.
inline void attend_linearly(call& c) {
  const i64 of_queries = c.integer("q_num_heads");
  const i64 features = extent_of(c.with_rank(0, 3, 3), 2) / std::max<i64>(of_queries, 1);
  const i64 of_keys = extent_of(c.with_rank(1, 3, 3), 2) / std::max<i64>(features, 1);
  linear_attention_node(c, of_keys, c.integer("kv_num_heads")).give_all();
}

inline void decay_and_rate(call& c) {
  c.give_rounded(c.wide(2) * softplus(c.wide() + c.wide(1)));
  if (c.wants(1)) c.give_rounded(sigmoid(c.wide(3)));
}

/// Each head is normalized by itself.
inline void gated_norm(call& c) {
  const any_expr heads = reshape(c.wide(), {-1, c.in(1).size()});
  const any_expr y = rms_norm(heads, {1}, c.real("epsilon", 1e-5F)) * flattened(c.wide(1));
  const bool is_sigmoid = c.text("activation", "silu") == "sigmoid";
  c.give_rounded(reshape(y, c.in().shape()) * (is_sigmoid ? sigmoid(c.wide(2)) : silu(c.wide(2))));
}

inline operator_table hybrid_operators() {
  return {
      {"CausalConvWithState",
       {.compute = convolve_causally,
        .attributes = "activation=none|silu|swish channels_last=0 dilation ndim=1 state_window=0",
        .most_outputs = 2}},
      {"GatedAdd",
       {.compute = [](call& c) { c.give(c.in() + c.in(1) * c.in(2)); }, .most_inputs = 3}},
      {"GatedRMSNorm",
       {.compute = gated_norm, .attributes = "activation=sigmoid|silu|swish epsilon"}},
      {"LinearAttention",
       {.compute = attend_linearly,
        .attributes = "chunk_size kv_num_heads q_num_heads scale state_window=0 "
                      "update_rule=linear|gated|delta|gated_delta",
        .most_outputs = 2}},
      {"LinearAttentionGate", {decay_and_rate}},
  };
}

}  // namespace samebits::detail::importer::microsoft
