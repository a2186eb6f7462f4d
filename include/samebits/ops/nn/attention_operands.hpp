#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/indexing/gathers.hpp"
#include "samebits/ops/nn/attention_formula.hpp"

namespace samebits::detail {

template <class W>
inline constexpr attention_arithmetic arithmetic_of_attention{
    &plain_dot_product<W>::value,
    &op_for<ops::real_arithmetic<ops::minus, W>>,
    &op_for<ops::multiply<W>>,
    &op_for<ops::divide<W>>,
    &op_for<deferred<ops::elementary<"exp", math::exp_quick, math::exp_slow>, W>>,
    &op_for<deferred<ops::elementary<"tanh", math::tanh_quick, math::tanh_slow>, W>>,
    folds::max<W>::value};

inline constexpr op attention_in_float{.name = "attention", .result = dtype::f32};

/// It is a template so that only its users need the backends' part.
template <std::same_as<attention_job> Job>
node_ptr make_attention_routine(const Job& job, const shape& result,
                                std::vector<node_ptr> operands) {
  return make_node(routine_node{job, &attention_on_cpu, &write_attention, &attention_in_float},
                   dtype::f32, result, std::move(operands));
}

/// The last axis but two counts the heads.
inline std::int64_t heads_in(const shape& x) { return x.size() >= 3 ? x[x.size() - 3] : 1; }

/// How many groups of heads share their keys. It is 0 if broadcasting does that, or none do.
inline std::int64_t groups_of_heads(const shape& q, const shape& k, const shape& v) {
  const std::int64_t shared = std::max(heads_in(k), heads_in(v));
  return shared > 1 && heads_in(q) > shared && heads_in(q) % shared == 0 ? shared : 0;
}

/// `x` with two axes for its heads, of which the first counts the groups.
inline node_ptr with_heads_grouped(const node_ptr& x, std::int64_t groups) {
  if (groups == 0 || x->shape.size() < 3) return x;
  const std::span<const std::int64_t> extents(x->shape);
  const std::int64_t own = std::min(groups, heads_in(x->shape));
  const dims leading =
      followed_by(extents.first(extents.size() - 3), {own, heads_in(x->shape) / own});
  return make_reshape(x, followed_by(leading, extents.last(2)));
}

/// Checks the shapes of attention, and builds it in either of two ways, which have the same bits.
/// `W` is float, or double for the formula alone. `Mask` is bool or `W`.
template <class W, class Mask>
class attention_operands {
 public:
  /// `inputs` are q, k and v in `W`, and perhaps a mask.
  attention_operands(std::vector<node_ptr> inputs, const attention_options& options)
      : x_(std::move(inputs)), options_(options) {
    if (std::min({rank(0), rank(1), rank(2)}) < 2) refuse("each needs at least two axes");
    if (from_end(0, 1) != from_end(1, 1)) refuse("the queries and the keys differ in width");
    if (from_end(2, 2) != keys()) refuse("each key needs one row of values");
    groups_ = groups_of_heads(x_[0]->shape, x_[1]->shape, x_[2]->shape);
    for (std::size_t k = 0; k < 3; ++k) {
      shape own = batch_of(x_[k]->shape);
      if (k > 0 && groups_ > 0 && from_end(k, 3) == groups_) own = own.with(own.size() - 1, 1);
      if (!broadcast_together(batch_, own))
        refuse("their batch axes do not broadcast, nor do the heads form groups");
      batch_ = broadcast(who, batch_, own);
    }
    const shape of_scores = followed_by(batch_, {queries(), keys()});
    if (x_.size() > 3 && !broadcasts_to(x_[3]->shape, of_scores)) {
      fail(who, "the mask's shape {} does not broadcast to the scores', {}", x_[3]->shape.str(),
           of_scores.str());
    }
    if (options.key_counts) check_counts(options.key_counts->shape());
    if (has_own_ranges() && !std::same_as<W, float>)
      fail(who, "a window and counts of keys are not for double; use a mask, or cast<float>()");
    if (has_own_ranges() && !fits_routine()) {
      refuse(format("with a window or counts, keys are at most {} wide and fewer than 2^31",
                    attention_job::widest));
    }
  }

  /// Only the routine gives each query its own range of keys. It also reads a long cache for one
  /// query more quickly.
  bool needs_routine() const {
    constexpr std::int64_t long_cache = 512;
    return has_own_ranges() || (queries() == 1 && keys() >= long_cache && suits_routine());
  }

  /// Whether the scores would overflow a CPU's caches.
  bool has_many_scores() const {
    constexpr double many = 1 << 21;
    return static_cast<double>(batch_.count()) * static_cast<double>(queries() * keys()) >= many &&
           suits_routine();
  }

  /// Each group of heads becomes an axis, along which its keys broadcast.
  node_ptr by_formula() const {
    const auto grouped = [&](std::size_t k) { return with_heads_grouped(x_[k], groups_); };
    const auto mask = x_.size() > 3 ? std::optional(expr<Mask>(grouped(3))) : std::nullopt;
    const attender<W, Mask> formula(expr<W>(grouped(0)), expr<W>(grouped(1)), expr<W>(grouped(2)),
                                    mask, options_);
    return make_reshape(formula.result().untyped(), result());
  }

  node_ptr by_routine() const {
    if (result().count() == 0) return make_constant(dtype::f32, 0, result());
    // With no keys the result is 0, and so is any count that passes its check.
    if (keys() == 0) {
      const expr<deferred<std::int32_t, W>> counts(checked_counts(result().size()));
      return make_broadcast(who, cast<W>(counts).untyped(), result());
    }
    const shape all = batch_.empty() ? shape{1} : batch_;
    const std::size_t last = all.size() - 1;
    const std::int64_t heads = all[last];
    const node_ptr counts = checked_counts(all.size());
    const std::int64_t shared = std::max(from_end(1, 3), from_end(2, 3));
    const std::int64_t groups = counts->shape[last] > 1 ? heads : shared;

    // All other leading axes become one, and keys are repeated if their heads differ in their
    // counts.
    const auto arranged = [&](node_ptr x, std::int64_t count, const dims& matrix) {
      const std::int64_t own = x->shape.size() > 2 ? x->shape[x->shape.size() - 3] : 1;
      if (own > 1 && own < count) x = repeat(expr<W>(x), count / own, -3).untyped();
      x = make_broadcast(who, x, followed_by(all.with(last, count), matrix));
      return make_reshape(x, followed_by({all.count() / heads, count}, matrix));
    };
    const auto as_cached = [&](std::size_t k) {
      const node_ptr floats = width() > 0 || k == 2 ? x_[k] : make_constant(dtype::f32, 0, {1});
      return before_widening(
          arranged(floats, groups, {keys(), std::max<std::int64_t>(from_end(k, 1), 1)}));
    };
    std::vector<node_ptr> operands{arranged(width() > 0 ? x_[0] : make_constant(dtype::f32, 0, {1}),
                                            heads, {queries(), std::max<std::int64_t>(width(), 1)}),
                                   as_cached(1), as_cached(2),
                                   make_reshape(make_broadcast(who, counts, all.with(last, groups)),
                                                {all.count() / heads, groups, 1})};
    if (x_.size() > 3) operands.push_back(arranged(x_[3], heads, {queries(), keys()}));

    const attention_job job{
        &arithmetic_of_attention<W>, to_bits(attention_scale(options_, width())),
        options_.softcap > 0 ? to_bits(options_.softcap) : 0, options_.causal, options_.window};
    return make_reshape(
        make_attention_routine(job, {all.count() / heads, heads, queries(), from_end(2, 1)},
                               std::move(operands)),
        result());
  }

 private:
  static constexpr std::string_view who = "attention";

  std::size_t rank(std::size_t k) const { return x_[k]->shape.size(); }

  /// It is 1 if there is no such axis.
  std::int64_t from_end(std::size_t k, std::size_t n) const {
    return rank(k) >= n ? x_[k]->shape[rank(k) - n] : 1;
  }

  std::int64_t queries() const { return from_end(0, 2); }
  std::int64_t keys() const { return from_end(1, 2); }
  std::int64_t width() const { return from_end(0, 1); }
  shape result() const { return followed_by(batch_, {queries(), from_end(2, 1)}); }

  bool has_own_ranges() const {
    return options_.key_counts || (options_.window > 0 && options_.window < keys());
  }
  bool fits_routine() const { return width() <= attention_job::widest && keys() < most_in_int32; }

  /// False if the routine would have to copy k, v or the mask, to give them dense rows.
  bool suits_routine() const {
    const auto has_rows = [&](const node_ptr& x) {
      const node_ptr stored = before_widening(x);
      const node& narrow = *stored;
      const layout* seen = narrow.as<leaf_node>()   ? &narrow.as<leaf_node>()->data.layout
                           : narrow.as<view_node>() ? &narrow.as<view_node>()->layout
                                                    : nullptr;
      return seen == nullptr || seen->strides[seen->rank() - 1] == 1;
    };
    return fits_routine() && has_rows(x_[1]) && has_rows(x_[2]) &&
           (x_.size() < 4 || from_end(3, 1) == keys());
  }

  [[noreturn]] void refuse(std::string_view why) const {
    fail(who, "shapes {}, {} and {} do not fit: {}", x_[0]->shape.str(), x_[1]->shape.str(),
         x_[2]->shape.str(), why);
  }

  void check_counts(const shape& counts) const {
    const auto fits = [](std::int64_t own, std::int64_t extent) {
      return own == 1 || own == extent;
    };
    if (counts.count() == 1 || (counts.size() <= batch_.size() &&
                                std::equal(counts.begin(), counts.end(), batch_.begin(), fits)))
      return;
    fail(who, "the counts of keys have shape {}, but the sequences are the first axes of {}",
         counts.str(), batch_.str());
  }

  /// The counts, with their range checked, and padded to `axes` axes.
  node_ptr checked_counts(std::size_t axes) const {
    dims extents;
    const shape own = options_.key_counts ? options_.key_counts->shape() : shape();
    while (extents.size() < axes)
      extents.push_back(extents.size() < own.size() ? own[extents.size()] : 1);
    if (!options_.key_counts)
      return make_constant(dtype::s32, static_cast<std::uint64_t>(keys()), extents);
    const index_rule rule{"attention", keys() + 1, false,
                          "a count of keys is negative, or more than there are keys"};
    return make_reshape(
        make_node(check_node{rule}, dtype::s32, own, {options_.key_counts->untyped()}), extents);
  }

  std::vector<node_ptr> x_;
  const attention_options& options_;
  shape batch_;
  std::int64_t groups_ = 0;  // of heads
};

}  // namespace samebits::detail
