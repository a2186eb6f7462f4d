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

// Attention as a composition of products, reductions and maps.
namespace samebits {

struct attention_options {
  std::optional<float> scale{};  ///< 1 / sqrt(the queries' last extent).
  bool causal = false;           ///< Query i of Lq has only the keys up to i + Lk - Lq, of Lk.
  float softcap = 0;             ///< If it is positive, s becomes tanh(s / softcap) * softcap.

  /// If it is positive, a query has no key that is so many or more before its own place.
  std::int64_t window = 0;

  /// For each sequence, how many of the first keys there are, in place of Lk. Its axes are the
  /// queries' first ones.
  std::optional<expr<std::int32_t>> key_counts{};
};

namespace detail {

template <class W = float>
W attention_scale(const attention_options& options, std::int64_t width) {
  const auto by_width = [](W n) { return 1 / std::sqrt(n); };
  return options.scale ? *options.scale : in_default_environment(by_width, nearest_real<W>(width));
}

/// The scores of queries and keys: scaled, then capped, and then masked. `W` is float or
/// double, and `Mask` is bool or `W`.
template <class W, class Mask>
std::array<expr<W>, 3> attention_scores(const expr<W>& q, const expr<W>& k,
                                        const std::optional<expr<Mask>>& mask,
                                        const attention_options& options) {
  const expr<W> transposed(with_axis_last(k.untyped(), k.rank() - 2));
  const expr<W> scaled =
      matmul(q, transposed) * attention_scale<W>(options, q.shape()[q.rank() - 1]);
  const float cap = options.softcap;
  const expr<W> capped = cap > 0 ? tanh(scaled / cap) * cap : scaled;
  if (!mask) return {scaled, capped, capped};
  if constexpr (std::same_as<Mask, bool>) {
    return {scaled, capped, where(*mask, capped, -std::numeric_limits<W>::infinity())};
  } else {
    return {scaled, capped, capped + *mask};
  }
}

/// Attention over all keys or causal, with the same `W` and `Mask`. The leading axes broadcast.
///
/// No query's result depends on another query. So they go in slices, which keeps the scores of only
/// one slice in memory, and lets a causal slice leave out the keys that none of its queries has.
template <class W, class Mask>
class attender {
 public:
  attender(const expr<W>& q, const expr<W>& k, const expr<W>& v,
           const std::optional<expr<Mask>>& mask, const attention_options& options)
      : q_(q), k_(k), v_(v), mask_(mask), options_(options) {
    for (const shape& whole : {q.shape(), k.shape(), v.shape()})
      batch_ = broadcast(who, batch_, batch_of(whole));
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
      return constant(W(), followed_by(batch_, {stop - first, from_end(v_, 1)}));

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
    const auto e = exp(s - maximum(max(s, {-1}, keepdims), std::numeric_limits<W>::lowest()));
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

}  // namespace detail
}  // namespace samebits
