#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "samebits/ops/nn/attention_operands.hpp"
#include "samebits/transforms/gradients/site.hpp"

namespace samebits::detail::gradients {

/// The backward pass of `attention`. It computes the scores again, for a slice of the queries at a
/// time.
template <class W>
class attention_rule {
 public:
  explicit attention_rule(const site<W>& s)
      : s_(s),
        named_(s.named()),
        groups_(groups_of_heads(s.x(0).shape(), s.x(1).shape(), s.x(2).shape())),
        q_(grouped(make_barrier(s.input(0)))),
        k_(grouped(s.input(1))),
        v_(grouped(s.input(2))),
        g_(grouped(as_factor(s.g.untyped()))),
        mean_(make_mark(
            marks::alias,
            make_stored(sum(g_ * X(grouped(s.y().untyped())), {-1}, keepdims).untyped()))) {
    for (const node_ptr& x : inputs_of(s.of).subspan(3)) {
      if (x->type == dtype::s32) {
        take_counts(x);
      } else {
        mask_ =
            grouped(make_broadcast("grad", x, broadcast("grad", x->shape, {queries(), keys()})));
      }
    }
    // Keys that no query has may hold anything.
    if (counts_ || named_.window > 0) {
      const auto is_used =
          has_key(expand_dims(arange<index>(keys()), 1), constant<index>(0), false);
      k_ = where(is_used, k_, 0);
      v_ = where(is_used, v_, 0);
    }
  }

  shares<W> result() {
    if (keys() == 0) return {};
    const std::int64_t each = queries_in_a_slice();
    for (std::int64_t first = 0; first < queries(); first += each)
      add_slice(first, std::min(first + each, queries()));
    // Otherwise a plan may keep the sums of all slices, to add them at once.
    const auto add = [&](const X& a, const X& b) {
      return dk_.size() > 4 ? X(make_stored((a + b).untyped())) : a + b;
    };
    shares<W> all{for_input(0, concatenate(-2, dq_)), for_input(1, pairwise<X>(dk_, add)),
                  for_input(2, pairwise<X>(dv_, add))};
    if (!dmask_.empty()) all.push_back(for_input(3, concatenate(-2, dmask_)));
    return all;
  }

 private:
  using X = expr<W>;
  using index = deferred<std::int64_t, W>;

  static constexpr W infinity = std::numeric_limits<W>::infinity();

  static X transposed(const X& x) { return X(with_axis_last(x.untyped(), x.rank() - 2)); }

  node_ptr grouped(const node_ptr& x) const { return with_heads_grouped(x, groups_); }
  std::int64_t queries() const { return q_.shape()[q_.rank() - 2]; }
  std::int64_t keys() const { return k_.shape()[k_.rank() - 2]; }

  X for_input(std::size_t k, const X& gradient) const {
    return reshape(summed_to(gradient, grouped(s_.input(k))->shape), s_.input(k)->shape);
  }

  /// The axes of the counts are the first of the result's.
  void take_counts(const node_ptr& counts) {
    dims extents = counts->count() == 1 ? shape() : counts->shape;
    while (extents.size() < s_.g.rank()) extents.push_back(1);
    counts_ = cast<index>(expr<deferred<std::int32_t, W>>(grouped(make_reshape(counts, extents))));
  }

  expr<bool> has_key(const expr<index>& key, const expr<index>& query, bool is_causal) const {
    const expr<index> count = counts_.value_or(constant<index>(keys()));
    const expr<index> own = query + (count - queries());
    const expr<bool> is_early = is_causal ? key <= own : key < count;
    return named_.window > 0 ? is_early & (own - key < named_.window) : is_early;
  }

  /// Short slices leave out more keys, and their length is part of the rule. A power of two of runs
  /// is a subtree of the sums over all queries, so that length changes no bit.
  std::int64_t queries_in_a_slice() const {
    constexpr std::int64_t most_scores = 1 << 24;
    if (named_.flag || named_.window > 0) return run_length / 2;
    const std::int64_t of_a_query = batch_of(g_.shape()).count() * keys();
    return power_of_two_within(std::max(most_scores / of_a_query, run_length));
  }

  void add_slice(std::int64_t first, std::int64_t stop) {
    // It leaves out the keys that none of its queries can have.
    const std::int64_t ahead = keys() - queries();
    const std::int64_t most =
        named_.flag ? std::clamp<std::int64_t>(stop + ahead, 1, keys()) : keys();
    const std::int64_t least =
        named_.window > 0 && !counts_
            ? std::max<std::int64_t>(first + ahead + 1 - std::min(named_.window, keys()), 0)
            : 0;
    const auto of_queries = [&](const X& x) { return slice(x, -2, first, stop); };
    const X q = of_queries(q_);
    const X g = of_queries(g_);
    const X k = slice(k_, -2, least, most);

    const W scale = attention_scale<W>({named_.scale}, q.shape()[q.rank() - 1]);
    X scores = matmul(q, transposed(k)) * scale;
    const X capped = named_.cap > 0 ? tanh(scores / named_.cap) : scores;
    if (named_.cap > 0) scores = capped * named_.cap;
    if (mask_) {
      const node_ptr part = slice(of_queries(X(mask_)), -1, least, most).untyped();
      scores =
          part->type == dtype::b8 ? where(expr<bool>(part), scores, -infinity) : scores + X(part);
    }
    if (named_.flag || named_.window > 0 || counts_) {
      const auto query = expand_dims(arange<index>(stop - first), 1) + first;
      scores = where(has_key(arange<index>(most - least) + least, query, named_.flag), scores,
                     -infinity);
    }
    const X top(make_mark(marks::stop, max(scores, {-1}, keepdims).untyped()));
    const X e = exp(scores - maximum(top, std::numeric_limits<W>::lowest()));
    const X total = sum(e, {-1}, keepdims);
    const X p = e / where(total == 0, 1, total);

    const X dmask = p * (matmul(g, transposed(slice(v_, -2, least, most))) - of_queries(mean_));
    const X ds = (named_.cap > 0 ? dmask * (1 - capped * capped) : dmask) * scale;
    const auto of_all_keys = [&](const X& x, std::int64_t axis) {
      return pad(x, axis, least, keys() - most, 0);
    };
    dq_.push_back(matmul(ds, k));
    dk_.push_back(of_all_keys(matmul(transposed(ds), q), -2));
    dv_.push_back(of_all_keys(matmul(transposed(p), g), -2));
    if (mask_ && s_.varies[3]) {
      const shape own = followed_by(batch_of(mask_->shape), {stop - first, most - least});
      dmask_.push_back(of_all_keys(summed_to(dmask, own), -1));
    }
  }

  const site<W>& s_;
  const composite_node& named_;
  std::int64_t groups_;
  X q_;
  X k_;
  X v_;
  X g_;
  X mean_;  // of the gradients of each query's weights, under those weights
  node_ptr mask_;
  std::optional<expr<index>> counts_;
  std::vector<X> dq_;  // by slice
  std::vector<X> dk_;
  std::vector<X> dv_;
  std::vector<X> dmask_;
};

}  // namespace samebits::detail::gradients
