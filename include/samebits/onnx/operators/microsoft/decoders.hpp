#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "samebits/onnx/operators/microsoft/attention.hpp"

// GroupQueryAttention and the rotary embeddings, as the builders of language models write them.

namespace samebits::detail::importer::microsoft {

/// The positions of so many tokens of each sequence, from a list of the first ones.
inline any_expr positions_from(const any_expr& first, i64 tokens) {
  return reshape(first, {-1, 1}) + arange(tokens, first.dtype());
}

/// The input of a rotary node, with an axis for its heads. Without their count, the tables' width
/// tells.
inline any_expr heads_to_rotate(const call& c) {
  const any_expr x = widened(c.with_rank(0, 3, 4));
  const i64 of_table = std::max<i64>(2 * c.with_rank(2, 2, 2).shape()[1], 1);
  const i64 named = c.integer("num_heads", 0);
  return x.rank() == 4 ? x : split_heads(x, named > 0 ? named : x.shape()[2] / of_table);
}

/// One position is that of the first token.
inline void rotary_by_positions(call& c) {
  const any_expr heads = heads_to_rotate(c);
  const any_expr positions =
      c.in(1).rank() < 2 ? positions_from(reshape(c.in(1), {}), heads.shape()[2]) : c.in(1);
  give_rotated(c, heads, 2, positions);
}

/// A token has a position in time, in height and in width, and each angle follows one of them.
inline void rotary_by_three_positions(call& c) {
  const list sections = c.ints("mrope_section", {});
  const i64 of_table = c.with_rank(2, 2, 2).shape()[1];
  const auto fits = [&](i64 count) { return count >= 0 && count <= of_table; };
  if (sections.size() != 3 || !std::all_of(sections.begin(), sections.end(), fits))
    reject("its attribute mrope_section must have 3 counts of its {} angles", of_table);
  const i64 count = sections[0] + sections[1] + sections[2];
  list followed;
  for (i64 k = 0; k < count; ++k) {
    const bool is_own = k / 3 < sections[static_cast<std::size_t>(k % 3)];
    followed.push_back(c.flag("mrope_layout") ? (is_own ? k % 3 : 0)
                                              : (k >= sections[0]) + (k >= count - sections[2]));
  }
  const any_expr positions =
      transpose(take(c.with_rank(1, 3, 3), tensor_of(followed), 0), {1, 2, 0});
  const auto table = [&](std::size_t i) {
    const any_expr angles = take_along_axis(slice(c.with_rank(i, 2, 2), 1, 0, count),
                                            reshape(positions, {-1, count}), 0);
    return expand_dims(widened(reshape(angles, positions.shape())), 1);
  };
  c.give_rounded(like_first_input(
      c, rotary_embedding(heads_to_rotate(c), table(2), table(3), {c.flag("interleaved")})));
}

/// The length of each sequence is read as the node runs, so one plan serves a cache of one size. A
/// cache that grows needs a plan for each size anyway, and gets a simpler one if it is full.
class group_query_attention {
 public:
  explicit group_query_attention(call& c)
      : c_(c), qkv_(projections()), tokens_(qkv_[0].shape()[2]) {
    const i64 batch = qkv_[0].shape()[0];
    const i64 held = c.has(past_key) ? c.with_rank(past_key, 4, 4).shape()[2] : 0;
    const i64 total = shape{c.scalar(total_length)}[0];
    if (c.in(lengths).size() != batch)
      reject("it has {} lengths for {} sequences", c.in(lengths).size(), batch);
    if (qkv_[1].shape()[2] != tokens_ || total < tokens_)
      reject("it has {} queries, {} new keys and {} in all", tokens_, qkv_[1].shape()[2], total);
    if (slides() && (window() < 1 || held < window()))
      reject("its sliding cache of {} cannot hold a window of {}", held, window());
    if (!slides() && total > held + tokens_)
      reject("{} keys in its cache and {} new ones are not {} in all", held, tokens_, total);
    capacity_ = slides() ? held + tokens_ : std::max(held, total);
    starts_empty_ = total == tokens_;
    // The padding of a causal prompt is as good as tokens.
    is_full_ = !slides() && total == held + tokens_ && !has_sinks() &&
               ((starts_empty_ && c.flag("causal", true)) ||
                c.ints(lengths) == list(static_cast<std::size_t>(batch), total - 1));
    if (is_full_) return;
    after_ = reshape(converted(c.in(lengths), count_dtype), {batch, 1, 1, 1}) + 1;
    before_ = starts_empty_ ? zeros(after_.shape(), count_dtype) : maximum(after_ - tokens_, 0);
    first_row_ = slides() ? resident(before_) : before_;
  }

  void give_all() const {
    const any_expr keys = appended(past_key, positioned(1));
    const any_expr values = appended(past_value, qkv_[2]);
    c_.give_rounded(joined_heads(attended(positioned(0), widened(keys), widened(values))));
    c_.give(evicted(keys));
    c_.give(evicted(values));
  }

 private:
  static constexpr any_dtype count_dtype = any_dtype::of<std::int32_t>();

  /// The places of the node's inputs, after q, k and v.
  enum input : std::uint8_t {
    past_key = 3,
    past_value,
    lengths,
    total_length,
    cosines,
    sines,
    positions,
    bias,
    sinks,
    query_gains = 14,
  };

  i64 window() const { return std::max<i64>(c_.integer("local_window_size", -1), 0); }
  bool slides() const { return c_.flag("sliding_window_cache"); }

  bool has_sinks() const { return c_.has(sinks) || c_.integer("smooth_softmax", 0) == 1; }

  /// Without keys, the first input has all three side by side.
  std::array<any_expr, 3> projections() const {
    const i64 heads = c_.integer("num_heads");
    const i64 shared = c_.integer("kv_num_heads");
    if (shared < 1 || heads < 1 || heads % shared != 0 || heads > max_window_parameter)
      reject("{} heads of queries cannot share {} of keys", heads, shared);
    const auto own = [&](std::size_t i, i64 count) {
      return split_heads(widened(c_.with_rank(i, 3, 3)), count);
    };
    if (c_.has(1)) return {own(0, heads), own(1, shared), own(2, shared)};
    const sequence pieces = pieces_of(own(0, heads + 2 * shared), 1, {heads, shared, shared});
    return {pieces[0], pieces[1], pieces[2]};
  }

  /// The queries or the keys, normalized and rotated if the node says so.
  any_expr positioned(std::size_t k) const {
    any_expr x = qkv_[k];
    if (c_.has(query_gains + k)) {
      const float eps =
          c_.real(k == 0 ? "q_norm_epsilon" : "k_norm_epsilon", c_.real("qk_norm_epsilon", 1e-6F));
      x = rms_norm(x, {3}, eps) * c_.wide(query_gains + k);
    }
    if (!c_.flag("do_rotary")) return x;
    const bool interleaved = c_.flag("rotary_interleaved");
    const i64 count = 2 * c_.with_rank(cosines, 2, 2).shape()[1];
    if (c_.has(positions) || !is_full_) {
      const any_expr at =
          c_.has(positions) ? c_.with_rank(positions, 2, 2) : positions_from(before_, tokens_);
      return rotated(c_, x, count, cosines, at, interleaved);
    }
    const auto rows = [&](std::size_t i) {
      if (extent_of(c_.in(i), 0) < capacity_)
        reject("its tables have {} positions, and it has {} tokens", extent_of(c_.in(i), 0),
               capacity_);
      return widened(slice(c_.in(i), 0, capacity_ - tokens_, capacity_));
    };
    return rotary_embedding(x, rows(cosines), rows(sines), {interleaved});
  }

  /// How many of so many tokens a sliding cache holds. It drops all but a window when it is full.
  any_expr resident(const any_expr& count) const {
    const i64 held = capacity_ - tokens_;
    return where(count <= held, count, (count - window()) % (held - window() + 1) + window());
  }

  /// The cache in input i, with the new rows after each sequence's old ones.
  any_expr appended(std::size_t i, const any_expr& rows) const {
    const any_expr fresh = converted(rows, c_.in().dtype());
    if (starts_empty_) return with_length(fresh, 2, capacity_);
    if (c_.with_rank(i, 4, 4).shape().with(2, tokens_) != fresh.shape())
      reject("its cache has shape {}, and its new rows {}", c_.in(i).shape().str(),
             fresh.shape().str());
    if (is_full_) return concatenate(2, c_.in(i), fresh);
    const any_expr old = with_length(c_.in(i), 2, capacity_);
    const auto places = [&](i64 count) { return along_axis(arange(count, count_dtype), 2, 4); };
    if (tokens_ == 1) return where(places(capacity_) == first_row_, fresh, old);
    return scatter(old, first_row_ + places(tokens_), fresh, 2);
  }

  any_expr evicted(const any_expr& cache) const {
    if (!slides()) return cache;
    const any_expr dropped = first_row_ + (after_ - before_) - resident(after_);
    const any_expr row = along_axis(arange(capacity_ - tokens_, count_dtype), 2, 4) + dropped;
    return take_along_axis(cache, minimum(row, capacity_ - 1), 2);
  }

  /// The bias has a column for each position, and this has one for each row of the cache.
  any_expr bias_by_row() const {
    const any_expr given = widened(c_.with_rank(bias, 4, 4));
    if (!slides()) return with_length(given, 3, capacity_);
    const any_expr position = arange(capacity_, count_dtype) + (before_ - first_row_);
    return take_along_axis(given, minimum(position, given.shape()[3] - 1), 3);
  }

  any_expr attended(const any_expr& q, const any_expr& keys, const any_expr& values) const {
    attention_options options{.scale = scale_of(c_),
                              .causal = c_.flag("causal", true),
                              .softcap = std::max(0.F, c_.real("softcap", 0)),
                              .window = window()};
    if (!is_full_) {
      const any_expr counts = options.causal ? first_row_ + tokens_ : after_;
      if (has_sinks()) return with_sinks(q, keys, values, counts, options);
      options.key_counts = flattened(counts).as<std::int32_t>();
    } else if (tokens_ == 1) {
      // With a count, attention is one routine, which is quicker to plan and to run.
      options.key_counts = full({}, capacity_, count_dtype).as<std::int32_t>();
    }
    return c_.has(bias) ? attention(q, keys, values, bias_by_row(), options)
                        : attention(q, keys, values, options);
  }

  /// A sink is one more key, which every query sees, whose score is given and whose value is 0.
  any_expr with_sinks(const any_expr& q, const any_expr& keys, const any_expr& values,
                      const any_expr& counts, const attention_options& options) const {
    const any_expr row = arange(capacity_, count_dtype);
    const any_expr own_row = first_row_ + expand_dims(arange(tokens_, count_dtype), 1);
    any_expr seen = row < counts;
    if (options.causal) seen = seen && row <= own_row;
    if (options.window > 0) seen = seen && own_row - row < std::min(options.window, capacity_);
    const any_expr none = zeros({}, q.dtype());
    const any_expr sink = c_.has(sinks) ? along_axis(c_.wide(sinks), 1, 4) : none;
    const any_expr mask =
        concatenate(3, broadcast_to(sink, q.shape().with(3, 1)),
                    broadcast_to(where(seen, c_.has(bias) ? bias_by_row() : none, -infinity),
                                 q.shape().with(3, capacity_)));
    const auto after_sink = [&](const any_expr& x) {
      return padded(where(expand_dims(row, 1) < counts, x, 0), 2, 1, 0, none);
    };
    return attention(q, after_sink(keys), after_sink(values), mask,
                     {.scale = options.scale, .softcap = options.softcap});
  }

  call& c_;
  std::array<any_expr, 3> qkv_;
  i64 tokens_;
  i64 capacity_ = 0;  // of the cache with the new rows, before any are evicted
  bool starts_empty_ = false;
  bool is_full_ = false;  // Each sequence fills the cache. The next three are then not needed.

  // For each sequence, as (batch, 1, 1, 1).
  any_expr before_;     // how many tokens it had
  any_expr after_;      // how many it has now, without padding
  any_expr first_row_;  // where the cache takes its first new token
};

inline operator_table decoder_operators() {
  return {
      {"GroupQueryAttention",
       {.compute = [](call& c) { group_query_attention(c).give_all(); },
        .lacks_double = true,
        .attributes = "causal do_rotary k_norm_epsilon k_quant_type=NONE kv_cache_bit_width=0 "
                      "kv_num_heads local_window_size num_heads q_norm_epsilon qk_norm_epsilon "
                      "qk_output=0 rotary_interleaved scale sliding_window_cache smooth_softmax "
                      "softcap v_quant_type=NONE",
        .most_inputs = 16,
        .most_outputs = 3}},
      {"MRotaryEmbedding",
       {.compute = rotary_by_three_positions,
        .attributes = "interleaved is_packed_batching=0 mrope_layout=0|1 mrope_section num_heads "
                      "rotary_embedding_dim scale=1"}},
      {"RotaryEmbedding",
       {.compute = rotary_by_positions,
        .attributes = "interleaved is_packed_batching=0 num_heads rotary_embedding_dim scale=1"}},
  };
}

}  // namespace samebits::detail::importer::microsoft
