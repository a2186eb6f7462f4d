#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "samebits/graph/views.hpp"
#include "samebits/ops/elementwise/elementary.hpp"
#include "samebits/ops/indexing/assembly.hpp"
#include "samebits/ops/products/matmul.hpp"
#include "samebits/ops/reduce/reductions.hpp"

namespace samebits {

SAMEBITS_RULE(attention, is_up_to_float(x),
              "attention is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(attention_mask, y.is_bool() || y == x || y == any_dtype::of<float>(),
              "an attention mask is bool, float, or of the queries' dtype");

struct attention_options {
  std::optional<float> scale{};  ///< 1 / sqrt(float(the queries' last extent)).
  bool causal = false;           ///< Query i of Lq has only the keys up to i + Lk - Lq, of Lk.
  float softcap = 0;             ///< If it is positive, s becomes tanh(s / softcap) * softcap.
};

namespace detail {

inline float attention_scale(const attention_options& options, std::int64_t width) {
  const auto by_width = [](float n) { return 1 / std::sqrt(n); };
  return options.scale.value_or(in_default_environment(by_width, nearest_real<float>(width)));
}

/// The scores of queries and keys: scaled, then capped, and then masked. `W` is float, and `Mask`
/// is bool or float.
template <class W, class Mask>
std::array<expr<W>, 3> attention_scores(const expr<W>& q, const expr<W>& k,
                                        const std::optional<expr<Mask>>& mask,
                                        const attention_options& options) {
  const expr<W> transposed(with_axis_last(k.untyped(), k.rank() - 2));
  const expr<W> scaled = matmul(q, transposed) * attention_scale(options, q.shape()[q.rank() - 1]);
  const float cap = options.softcap;
  const expr<W> capped = cap > 0 ? tanh(scaled / cap) * cap : scaled;
  if (!mask) return {scaled, capped, capped};
  if constexpr (std::same_as<Mask, bool>) {
    return {scaled, capped, where(*mask, capped, -std::numeric_limits<W>::infinity())};
  } else {
    return {scaled, capped, capped + *mask};
  }
}

/// Attention, with the same `W` and `Mask`.
///
/// No query's result depends on another query. So they go in slices, which keeps the scores of only
/// one slice in memory, and lets a causal slice leave out the keys that none of its queries has.
template <class W, class Mask>
class attender {
 public:
  attender(const expr<W>& q, const expr<W>& k, const expr<W>& v,
           const std::optional<expr<Mask>>& mask, const attention_options& options)
      : q_(q), k_(k), v_(v), mask_(mask), options_(options) {
    check_shapes();
    if (mask_) mask_ = broadcast_to(*mask_, broadcast(who, mask->shape(), {queries(), keys()}));
  }

  expr<W> result() const {
    const std::int64_t each = queries_in_a_slice();
    std::vector<expr<W>> slices{of_queries(0, std::min(each, queries()))};
    for (std::int64_t first = each; first < queries(); first += each)
      slices.push_back(of_queries(first, std::min(first + each, queries())));
    // Otherwise a plan may work on all slices side by side, and need all their scores at once.
    if (scores() > most_scores && slices.size() > 1) {
      for (expr<W>& part : slices) part = expr<W>(make_stored(part.untyped()));
    }
    return concatenate(-2, slices);
  }

 private:
  static constexpr std::string_view who = "attention";
  static constexpr float infinity = std::numeric_limits<float>::infinity();
  static constexpr std::int64_t most_scores = 1 << 26;

  static std::int64_t from_end(const expr<W>& x, std::size_t n) { return x.shape()[x.rank() - n]; }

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
    if (options_.causal && scores() >= scores_worth_skipping && 2 * queries() > keys())
      slices = std::max(slices, causal_slices);
    return std::max(round_up(divide_up(queries(), slices), tile), tile);
  }

  expr<W> of_queries(std::int64_t first, std::int64_t stop) const {
    // The first query has this many keys, and each later one has one more.
    const std::int64_t fewest = options_.causal ? first + keys() - queries() + 1 : keys();
    const std::int64_t most = std::min(fewest + (stop - first - 1), keys());
    if (most <= 0 || first == stop)
      return constant(0.F, followed_by(batch_, {stop - first, from_end(v_, 1)}));

    std::optional<expr<Mask>> part;
    if (mask_) part = slice(slice(*mask_, -2, first, stop), -1, 0, most);
    expr<W> s =
        attention_scores(slice(q_, -2, first, stop), slice(k_, -2, 0, most), part, options_)[2];
    product_node weighted{&plain_dot_product<W>::value};
    if (fewest < most) {
      const auto query = expand_dims(arange<deferred<std::int64_t, W>>(stop - first), 1);
      s = where(arange<deferred<std::int64_t, W>>(most) < query + fewest, s, -infinity);
      weighted.is_causal = true;
      weighted.first_row_terms = fewest;
    }
    // With a finite maximum, a row of -inf has a total of 0. Any other row's is at least 1, or NaN.
    const auto e = exp(s - maximum(max(s, {-1}, keepdims), std::numeric_limits<float>::lowest()));
    const auto total = sum(e, {-1}, keepdims);
    const expr<W> sums(make_matmul(weighted, e.untyped(), slice(v_, -2, 0, most).untyped()));
    return where(total == 0.F, 0.F, sums / total);
  }

  expr<W> q_;
  expr<W> k_;
  expr<W> v_;
  std::optional<expr<Mask>> mask_;
  attention_options options_;
  shape batch_;
};

template <class Mask, any_operand Q>
expr_like<Q> attended(const Q& q, const any_operand auto& k, const any_operand auto& v,
                      const std::optional<expr<Mask>>& mask, const attention_options& options) {
  constexpr std::string_view who = "attention";
  using real = deferred<float, Q>;
  const auto type = dtype_in(q);
  require<rules::attention>(who, type);
  if (!std::isfinite(options.softcap) || options.softcap < 0)
    fail(who, "the softcap is {}, but must be finite and positive, or 0 for none", options.softcap);
  std::vector<node_ptr> inputs{to_working(q).untyped(), to_working(who, type, k).untyped(),
                               to_working(who, type, v).untyped()};
  const expr<real> y = attender<real, Mask>(expr<real>(inputs[0]), expr<real>(inputs[1]),
                                            expr<real>(inputs[2]), mask, options)
                           .result();
  if (mask) inputs.push_back(mask->untyped());
  const composite_node named{.name = who,
                             .parameter = attention_scale(options, q.shape()[q.rank() - 1]),
                             .cap = options.softcap,
                             .flag = options.causal};
  return from_working(type, make_composite(named, y.untyped(), std::move(inputs)));
}

constexpr any_dtype mask_dtype(any_dtype x) { return x.is_bool() ? x : any_dtype::of<float>(); }

}  // namespace detail

/// With s = matmul(q, k's last two axes swapped) * scale and e = exp(s - max(s)), this is
/// matmul(e, v) / sum(e). A query with no key, or with nothing but -inf, gives 0.
template <detail::any_operand Q, detail::any_operand K, detail::any_operand V>
detail::expr_like<Q, K, V> attention(const Q& q, const K& k, const V& v,
                                     const attention_options& options = {}) {
  return detail::attended<bool>(q, k, v, std::nullopt, options);
}

/// A float mask is added to s, and s is -inf where a bool mask is false.
template <detail::any_operand Q, detail::any_operand K, detail::any_operand V,
          detail::any_operand M>
detail::expr_like<Q, K, V, M> attention(const Q& q, const K& k, const V& v, const M& mask,
                                        const attention_options& options = {}) {
  using namespace detail;
  require<rules::attention_mask>("attention", dtype_in(q), dtype_in(mask));
  const auto with_mask_of = [&]<class Mask>(Mask) {
    return node_ptr(attended<Mask>(q, k, v, cast_if_needed<Mask>(mask), options).untyped());
  };
  return with_dtype_of(
      q, with_type<rules::one_of<bool, float>>(derive<mask_dtype>(dtype_in(mask)), with_mask_of));
}

}  // namespace samebits
