#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

#include "samebits/onnx/operators/helpers.hpp"

// Attention, and the operators that serve it.

namespace samebits::detail::importer {

/// (batch, heads, tokens, features) of `x`, which has its heads side by side along its third axis.
inline any_expr split_heads(const any_expr& x, i64 heads) {
  if (heads < 1 || x.shape()[2] % heads != 0)
    reject("{} features do not fall into {} heads", x.shape()[2], heads);
  return transpose(reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads}),
                   {0, 2, 1, 3});
}

inline any_expr joined_heads(const any_expr& y) {
  return reshape(transpose(y, {0, 2, 1, 3}),
                 {y.shape()[0], y.shape()[2], y.shape()[1] * y.shape()[3]});
}

/// Input i with an axis for its heads, if it has none.
inline any_expr by_head(const call& c, std::size_t i, const char* head_count) {
  const any_expr& x = c.with_rank(i, 3, 4);
  return x.rank() == 4 ? x : split_heads(x, c.integer(head_count));
}

/// The inverse of that, for a result like the first input.
inline any_expr like_first_input(const call& c, const any_expr& y) {
  return c.in().rank() == 4 ? y : joined_heads(y);
}

class attention_node {
 public:
  explicit attention_node(call& c)
      : c_(c),
        q_(by_head(c, 0, "q_num_heads")),
        k_(with_past(by_head(c, 1, "kv_num_heads"), 4)),
        v_(with_past(by_head(c, 2, "kv_num_heads"), 5)),
        queries_(q_.shape()[2]),
        keys_(k_.shape()[2]),
        past_(c.has(4) ? c.in(4).shape()[2] : 0) {
    if (k_.shape()[1] == 0 || q_.shape()[1] % k_.shape()[1] != 0)
      reject("{} heads of queries cannot share {} of keys", q_.shape()[1], k_.shape()[1]);
  }

  void give_all() const {
    c_.give_rounded(like_first_input(c_, ungrouped(attended())));
    c_.give(k_);
    c_.give(v_);
    if (!c_.wants(3)) return;
    const i64 stage = c_.integer("qk_matmul_output_mode", 0);
    if (stage < 0 || stage > 3) reject("its attribute qk_matmul_output_mode is {}", stage);
    c_.give_rounded(ungrouped(scores()[static_cast<std::size_t>(stage)]));
  }

 private:
  any_expr with_past(const any_expr& x, std::size_t i) const {
    return c_.has(i) ? concatenate(2, c_.with_rank(i, 4, 4), x) : x;
  }

  /// (batch, groups, heads in a group, ...), widened. The heads of a group share their keys.
  any_expr grouped(any_expr x) const {
    while (x.rank() < 4) x = expand_dims(x, 0);
    const i64 groups = x.shape()[1] == 1 ? 1 : k_.shape()[1];
    return reshape(widened(x),
                   followed_by({x.shape()[0], groups, x.shape()[1] / groups}, extents_of(x, 2)));
  }

  any_expr ungrouped(const any_expr& x) const {
    return reshape(x, followed_by({x.shape()[0], q_.shape()[1]}, extents_of(x, 3)));
  }

  /// The node's mask, if it has one, with the keys hidden that its other options hide.
  std::optional<any_expr> mask(bool causal) const {
    std::optional<any_expr> all;
    if (c_.has(3)) {
      const any_expr given =
          c_.in(3).dtype().is_bool() ? c_.in(3) : converted(c_.in(3), c_.wide().dtype());
      // From opset 24 on, a mask that is too short hides the other keys, even if its length is 1.
      const bool broadcasts = given.rank() == 0 || (c_.opset() < 24 && extent_of(given, -1) == 1);
      const i64 missing = broadcasts ? 0 : keys_ - extent_of(given, -1);
      all = missing > 0 ? padded(given, -1, 0, missing, extreme(given.dtype(), false)) : given;
    }
    const auto allow = [&](const any_expr& seen) {
      all = !all ? seen : all->dtype().is_bool() ? *all && seen : where(seen, *all, -infinity);
    };
    const any_expr key = arange(keys_, index_dtype);
    any_expr query = expand_dims(arange(queries_, index_dtype), 1) + past_;
    if (c_.has(6)) {
      const any_expr lengths = reshape(c_.in(6), {-1, 1, 1, 1});
      query += lengths - queries_;
      allow(key < lengths);
    }
    if (causal) allow(key <= query);
    if (const i64 left = c_.integer("left_window_size", -1); left >= 0) allow(query - key <= left);
    if (const i64 right = c_.integer("right_window_size", -1); right >= 0)
      allow(key - query <= right);
    return all ? std::optional(grouped(*all)) : all;
  }

  attention_options options() const {
    const auto scale =
        c_.attribute("scale") != nullptr ? std::optional(c_.real("scale")) : std::nullopt;
    return {.scale = scale, .softcap = std::max(0.F, c_.real("softcap", 0))};
  }

  /// With a cap, the keys that a causal node hides are masked, and so still multiply their values.
  any_expr attended() const {
    const bool causal = c_.flag("is_causal");
    attention_options how = options();
    how.causal = causal && !c_.has(6) && past_ + queries_ == keys_ && how.softcap <= 0;
    const auto hidden = mask(causal && !how.causal);
    return hidden ? attention(grouped(q_), grouped(k_), grouped(v_), *hidden, how)
                  : attention(grouped(q_), grouped(k_), grouped(v_), how);
  }

  /// Scaled, capped, masked and normalized.
  std::array<any_expr, 4> scores() const {
    const auto hidden = mask(c_.flag("is_causal"));
    const auto under = [&]<class W, class Mask>(W, Mask) {
      const auto [scaled, capped, masked] =
          attention_scores(grouped(q_).as<W>(), grouped(k_).as<W>(),
                           hidden ? std::optional(hidden->as<Mask>()) : std::nullopt, options());
      return std::array<any_expr, 3>{scaled, capped, masked};
    };
    const auto in = [&](auto real) {
      return hidden && hidden->dtype().is_bool() ? under(real, bool()) : under(real, real);
    };
    const auto [scaled, capped, masked] = c_.wide().dtype() == float_dtype ? in(0.F) : in(0.);
    return {scaled, capped, masked,
            where(max(masked, {-1}, keepdims) == -infinity, 0, softmax(masked, -1))};
  }

  call& c_;
  any_expr q_;
  any_expr k_;
  any_expr v_;
  i64 queries_;
  i64 keys_;
  i64 past_;
};

/// `x` is (batch, heads, tokens, features). Its first `count` features turn by the angles whose
/// cosines and sines are input i and the next, or else the rows of those at `positions`.
inline any_expr rotated(const call& c, const any_expr& x, i64 count, std::size_t i,
                        const std::optional<any_expr>& positions, bool interleaved) {
  if (count % 2 != 0) reject("it cannot rotate {} features in pairs", count);
  const auto table = [&](std::size_t k) {
    const any_expr rows = widened(positions ? take(c.in(k), *positions, 0) : c.in(k));
    const any_expr angles = expand_dims(slice(rows, -1, 0, count / 2), 1);
    return broadcast_to(angles, angles.shape().with(angles.rank() - 1, count / 2));
  };
  return rotary_embedding(x, table(i), table(i + 1), {interleaved});
}

/// Gives the result of a RotaryEmbedding, whose input is `x`, and whose cosines are input i.
inline void give_rotated(call& c, const any_expr& x, std::size_t i,
                         const std::optional<any_expr>& positions) {
  const i64 given = shape{c.integer("rotary_embedding_dim", 0)}[0];
  c.give_rounded(like_first_input(
      c, rotated(c, x, given > 0 ? given : x.shape()[3], i, positions, c.flag("interleaved"))));
}

inline void rotary(call& c) {
  give_rotated(c, widened(by_head(c, 0, "num_heads")), 1,
               c.has(3) ? std::optional(c.in(3)) : std::nullopt);
}

/// Writes each batch's update into its cache, from that batch's index on.
inline void tensor_scatter(call& c) {
  const any_expr& cache = c.with_rank(0, 2);
  const std::size_t axis = c.axis(-2);
  any_expr places = places_along(c.with_rank(1, cache.rank(), cache.rank()).shape(), axis);
  if (c.has(2)) places += along_axis(c.in(2), 0, cache.rank());
  if (c.choice<bool>("mode", {{"linear", false}, {"circular", true}}))
    places = remainder(places, cache.shape()[axis]);
  c.give(scatter(cache, places, c.in(1), axis));
}

inline operator_table attention_operators() {
  return {
      {"Attention", {[](call& c) { attention_node(c).give_all(); }}},
      {"RotaryEmbedding", {rotary}},
      {"TensorScatter", {tensor_scatter}},
  };
}

}  // namespace samebits::detail::importer
