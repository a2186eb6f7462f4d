#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "samebits/graph/views.hpp"
#include "samebits/ops/assembly.hpp"
#include "samebits/ops/elementary.hpp"
#include "samebits/ops/matmul.hpp"
#include "samebits/ops/reductions.hpp"

namespace samebits {

struct attention_options {
  std::optional<float> scale{};  ///< 1 / sqrt(float(the queries' last extent)).
  bool causal = false;           ///< Query i of Lq has only the keys up to i + Lk - Lq, of Lk.
};

namespace detail {

/// Attention in float. `Mask` is bool or float.
///
/// No query's result depends on another query. So they go in slices, which keeps the scores of only
/// one slice in memory, and lets a causal slice leave out the keys that none of its queries has.
template <class Mask>
class attender {
 public:
  attender(const expr<float>& q, const expr<float>& k, const expr<float>& v,
           const std::optional<expr<Mask>>& mask, const attention_options& options)
      : q_(q), k_(k), v_(v), mask_(mask), is_causal_(options.causal) {
    check_shapes();
    const auto by_width = [](float width) { return 1 / std::sqrt(width); };
    scale_ = options.scale.value_or(
        in_default_environment(by_width, nearest_real<float>(from_end(q, 1))));
    if (mask_) mask_ = broadcast_to(*mask_, broadcast(who, mask->shape(), {queries(), keys()}));
  }

  expr<float> result() const {
    const std::int64_t each = queries_in_a_slice();
    std::vector<expr<float>> slices{of_queries(0, std::min(each, queries()))};
    for (std::int64_t first = each; first < queries(); first += each)
      slices.push_back(of_queries(first, std::min(first + each, queries())));
    // Otherwise a plan may work on all slices side by side, and need all their scores at once.
    if (scores() > most_scores && slices.size() > 1) {
      for (expr<float>& part : slices) part = expr<float>(make_stored(part.untyped()));
    }
    return concatenate(-2, slices);
  }

 private:
  static constexpr std::string_view who = "attention";
  static constexpr float infinity = std::numeric_limits<float>::infinity();
  static constexpr std::int64_t most_scores = 1 << 26;

  static std::int64_t from_end(const expr<float>& x, std::size_t n) {
    return x.shape()[x.rank() - n];
  }

  std::int64_t queries() const { return from_end(q_, 2); }
  std::int64_t keys() const { return from_end(k_, 2); }
  std::int64_t scores() const { return batch_.count() * queries() * keys(); }

  void check_shapes() {
    const auto refuse = [&](std::string_view why) {
      fail(who, "shapes {}, {} and {} do not fit: {}", q_.shape().str(), k_.shape().str(),
           v_.shape().str(), why);
    };
    if (std::min({q_.rank(), k_.rank(), v_.rank()}) < 2) refuse("each needs at least two axes");
    if (from_end(q_, 1) != from_end(k_, 1)) refuse("the queries and the keys differ in width");
    if (from_end(v_, 2) != keys()) refuse("each key needs one row of values");
    for (const shape& whole : {q_.shape(), k_.shape(), v_.shape()}) {
      if (!broadcast_together(batch_, batch_of(whole))) refuse("their batch axes do not broadcast");
      batch_ = broadcast(who, batch_, batch_of(whole));
    }
    const shape of_scores = followed_by(batch_, {queries(), keys()});
    if (mask_ && !broadcasts_to(mask_->shape(), of_scores)) {
      fail(who, "the mask's shape {} does not broadcast to the scores', {}", mask_->shape().str(),
           of_scores.str());
    }
  }

  std::int64_t queries_in_a_slice() const {
    constexpr std::int64_t scores_worth_skipping = 1 << 22;
    constexpr std::int64_t causal_slices = 4;
    constexpr std::int64_t tile = 128;
    std::int64_t slices = std::max<std::int64_t>(divide_up(scores(), most_scores), 1);
    if (is_causal_ && scores() >= scores_worth_skipping && 2 * queries() > keys())
      slices = std::max(slices, causal_slices);
    return std::max(round_up(divide_up(queries(), slices), tile), tile);
  }

  expr<float> of_queries(std::int64_t first, std::int64_t stop) const {
    // The first query has this many keys, and each later one has one more.
    const std::int64_t fewest = is_causal_ ? first + keys() - queries() + 1 : keys();
    const std::int64_t most = std::min(fewest + (stop - first - 1), keys());
    if (most <= 0 || first == stop)
      return constant(0.F, followed_by(batch_, {stop - first, from_end(v_, 1)}));

    const expr<float> k(with_axis_last(slice(k_, -2, 0, most).untyped(), k_.rank() - 2));
    expr<float> s = matmul(slice(q_, -2, first, stop), k) * scale_;
    if (mask_) {
      const expr<Mask> part = slice(slice(*mask_, -2, first, stop), -1, 0, most);
      if constexpr (std::same_as<Mask, bool>) {
        s = where(part, s, -infinity);
      } else {
        s = s + part;
      }
    }
    product_node weighted{&dot_product_for<float, float, float>};
    if (fewest < most) {
      const auto query = expand_dims(arange<std::int64_t>(stop - first), 1);
      s = where(arange<std::int64_t>(most) < query + fewest, s, -infinity);
      weighted.is_causal = true;
      weighted.first_row_terms = fewest;
    }
    // With a finite maximum, a row of -inf has a total of 0. Any other row's is at least 1, or NaN.
    const auto e = exp(s - maximum(max(s, {-1}, keepdims), std::numeric_limits<float>::lowest()));
    const auto total = sum(e, {-1}, keepdims);
    const expr<float> sums(make_matmul(weighted, e.untyped(), slice(v_, -2, 0, most).untyped()));
    return where(total == 0.F, 0.F, sums / total);
  }

  expr<float> q_;
  expr<float> k_;
  expr<float> v_;
  std::optional<expr<Mask>> mask_;
  bool is_causal_;
  float scale_ = 1;
  shape batch_;
};

template <class Mask, operand Q, class T = dtype_of<Q>>
expr<T> attended(const Q& q, const operand auto& k, const operand auto& v,
                 const std::optional<expr<Mask>>& mask, const attention_options& options) {
  rules::attention::require<T>();
  const auto wide = [](const auto& x) { return cast_if_needed<float>(as_expr<T>("attention", x)); };
  return cast_if_needed<T>(attender<Mask>(wide(q), wide(k), wide(v), mask, options).result());
}

}  // namespace detail

/// With s = matmul(q, k's last two axes swapped) * scale and e = exp(s - max(s)), this is
/// matmul(e, v) / sum(e). A query with no key, or with nothing but -inf, gives 0.
template <operand Q, operand K, operand V>
expr<dtype_of<Q>> attention(const Q& q, const K& k, const V& v,
                            const attention_options& options = {}) {
  return detail::attended<bool>(q, k, v, std::nullopt, options);
}

/// A float mask is added to s, and s is -inf where a bool mask is false.
template <operand Q, operand K, operand V, operand M>
expr<dtype_of<Q>> attention(const Q& q, const K& k, const V& v, const M& mask,
                            const attention_options& options = {}) {
  detail::rules::attention_mask::require<dtype_of<Q>, dtype_of<M>>();
  using Mask = std::conditional_t<std::same_as<dtype_of<M>, bool>, bool, float>;
  return detail::attended<Mask>(q, k, v, detail::cast_if_needed<Mask>(mask), options);
}

}  // namespace samebits
