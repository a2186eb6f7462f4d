#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "samebits/onnx/operators/attention.hpp"
#include "samebits/onnx/operators/sequences.hpp"

namespace samebits::detail::importer {

/// LinearAttention. As in a recurrent node, a few tokens are traced, and more go in stretches whose
/// programs are kept.
class linear_attention_node {
 public:
  /// The values and the state have so many `heads`.
  linear_attention_node(call& c, i64 of_keys, i64 heads)
      : c_(c), tokens_(c.with_rank(0, 3, 3).shape()[1]) {
    const std::string rule = c.text("update_rule", "gated_delta");
    if (c.has(decay) != rule.starts_with("gated") || c.has(beta) != rule.ends_with("delta"))
      reject("its inputs decay and beta do not go with its rule {}", rule);
    const i64 of_queries = c.integer("q_num_heads");
    if (std::min({of_keys, of_queries, heads}) < 1 || heads % of_keys != 0 ||
        std::max(of_queries, heads) % std::min(of_queries, heads) != 0)
      reject("it cannot have {} heads of queries, {} of keys and {} of values", of_queries, of_keys,
             heads);

    // Each is (batch, heads of the state, tokens, features), with an axis for the queries of a
    // head.
    const auto by_heads = [&](input i, i64 own) {
      if (extents_of(c.with_rank(i, 3, 3), 0, 2) != extents_of(c.in(), 0, 2))
        reject("its inputs have the shapes {} and {}", c.in().shape().str(), c.in(i).shape().str());
      return split_heads(converted(c.in(i), float_dtype), own);
    };
    all_[key] = repeat(by_heads(key, of_keys), heads / of_keys, 1);
    all_[query] = repeat(by_heads(query, of_queries), divide_up(heads, of_queries), 1);
    all_[value] = by_heads(value, heads);
    if (c.has(decay)) all_[decay] = by_heads(decay, heads);
    if (c.has(beta)) all_[beta] = by_heads(beta, extent_of(c.in(beta), -1) == 1 ? 1 : heads);
    const shape states{c.in().shape()[0], heads, all_[key]->shape()[3], all_[value]->shape()[3]};
    all_[state] = c.has(state) ? converted(c.in(state), float_dtype) : zeros(states, float_dtype);
    if (all_[state]->shape() != states)
      reject("its state has shape {}, but must have {}", all_[state]->shape().str(), states.str());
  }

  void give_all() const {
    const sequence results = tokens_ <= most_traced_steps ? steps_of(all_) : in_stretches();
    c_.give_rounded(joined_heads(results[0]));
    for (std::size_t k = 1; k < results.size(); ++k)
      c_.give_rounded(results[k], c_.has(state) ? state : query);
  }

 private:
  static constexpr i64 most_traced_steps = 4;
  static constexpr i64 most_steps = 16;

  /// The places of the node's inputs.
  enum input : std::uint8_t { query, key, value, state, decay, beta };
  using inputs = std::vector<std::optional<any_expr>>;

  /// The outputs, the last state and, if they are wanted, all states.
  sequence steps_of(const inputs& given) const {
    any_expr s = given[state].value();
    const shape of_queries = given[query].value().shape();
    const float named = c_.real("scale", 0);
    const float scale = named != 0 ? named : attention_scale({}, of_queries[3]);
    sequence outputs{zeros(of_queries.with(2, 0).with(3, s.shape()[3]), float_dtype)};
    sequence states{slice(expand_dims(s, 1), 1, 0, 0)};
    for (i64 t = 0; t < of_queries[2]; ++t) {
      const auto row = [&](input i) { return slice(given[i].value(), 2, t, t + 1); };
      const auto column = [&](input i) { return transpose(row(i), {0, 1, 3, 2}); };
      if (given[decay]) s = exp(column(decay)) * s;
      const any_expr update =
          given[beta] ? row(beta) * (row(value) - matmul(row(key), s)) : row(value);
      s = s + column(key) * update;
      const any_expr q = reshape(
          row(query), s.shape().with(2, of_queries[1] / s.shape()[1]).with(3, of_queries[3]));
      outputs.push_back(reshape(matmul(q, s) * scale, outputs[0].shape().with(2, 1)));
      states.push_back(expand_dims(s, 1));
    }
    if (!c_.wants(2)) return {concatenate(2, outputs), s};
    return {concatenate(2, outputs), s, concatenate(1, states)};
  }

  sequence in_stretches() const {
    tensor_store& store = c_.store();
    std::array<std::optional<any_tensor>, beta + 1> whole;
    for (std::size_t i = 0; i < whole.size(); ++i) {
      if (all_[i]) whole[i] = as_tensor(store.computed(all_[i]->untyped()));
    }
    sequence outputs;
    sequence states;
    for (i64 done = 0, count = 0; done < tokens_; done += count) {
      count = std::min(power_of_two_within(tokens_ - done), most_steps);
      std::vector<kept_programs::input> given(whole.size());
      for (std::size_t i = 0; i < whole.size(); ++i) {
        if (whole[i])
          given[i].value = i == state ? *whole[i] : slice(*whole[i], 2, done, done + count);
      }
      const auto results =
          c_.run_kept(0, given, [&](const inputs& some) { return steps_of(some); });
      outputs.emplace_back(results[0]);
      whole[state] = results[1];
      if (c_.wants(2)) states.emplace_back(results[2]);
    }
    if (!c_.wants(2)) return {joined(store, outputs, 2), whole[state].value()};
    return {joined(store, outputs, 2), whole[state].value(), joined(store, states, 1)};
  }

  call& c_;
  i64 tokens_;
  inputs all_ = inputs(beta + 1);
};

inline void linear_attention(call& c) {
  const i64 of_keys = c.integer("kv_num_heads");
  const i64 of_values = c.integer("v_num_heads", 0);
  if (of_values != 0 && c.integer("q_num_heads") != of_keys)
    reject("with v_num_heads it needs as many heads of queries as of keys");
  linear_attention_node(c, of_keys, of_values != 0 ? of_values : of_keys).give_all();
}

}  // namespace samebits::detail::importer
