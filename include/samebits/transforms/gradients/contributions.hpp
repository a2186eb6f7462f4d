#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "samebits/transforms/gradients/indexing_rules.hpp"

// A value's gradient is the sum of the contributions of its users, in order. That of a slice is
// zero outside the slice, and is not written out: many slices cost no more than the whole.
namespace samebits::detail::gradients {

/// With a value seen as rows of `length` elements, the same columns of each row.
struct contribution {
  node_ptr values;          ///< (rows, columns). If it is whole, it has any shape.
  std::int64_t length = 0;  ///< 0 if it is whole.
  std::int64_t start = 0;

  std::int64_t stop() const { return start + values->shape[1]; }
};

/// What `g`, the gradient of a view, contributes to the `count` elements that it is a view of.
template <class W>
class view_rule {
 public:
  view_rule(expr<W> g, const layout& seen, std::int64_t count)
      : g_(std::move(g)), seen_(seen), count_(count) {
    for (std::size_t axis = 0; axis < seen_.rank(); ++axis) {
      const auto along = static_cast<std::int64_t>(axis);
      if (seen_.strides[axis] == 0) seen_.shape = seen_.shape.with(axis, 1);
      if (seen_.strides[axis] >= 0) continue;
      seen_ = seen_.flipped(along);
      g_ = flip(g_, along);
    }
    g_ = summed_to(g_, seen_.shape);
  }

  contribution result() const {
    if (const auto box = as_box()) return *box;
    const auto all = arange<deferred<std::int64_t, W>>(count_).untyped();
    const node_ptr positions = make_node(view_node{seen_}, all->type, seen_.shape, {all});
    return {added_at({count_}, positions, g_).untyped()};
  }

 private:
  /// Nearly every view is a box within the elements, once those have the right shape.
  std::optional<contribution> as_box() const {
    std::vector<std::int64_t> order;
    for (std::size_t axis = 0; axis < seen_.rank(); ++axis) order.push_back(std::ssize(order));
    const auto stride = [&](std::int64_t axis) {
      return seen_.strides[static_cast<std::size_t>(axis)];
    };
    std::stable_sort(order.begin(), order.end(),
                     [&](auto a, auto b) { return stride(a) > stride(b); });
    layout box = seen_.only(order).merged();
    if (box.rank() == 0 || box.strides[box.rank() - 1] > 1) {
      if (box.rank() == max_rank) return std::nullopt;
      box = {followed_by(box.shape, {1}), followed_by(box.strides, {1}), box.offset};
    }

    expr<W> g = reshape(transpose(g_, order), box.shape);
    contribution part;
    std::int64_t rows = 1;
    for (std::size_t k = 0; k < box.rank(); ++k) {
      const std::int64_t length = k == 0 ? count_ : box.strides[k - 1];
      const std::int64_t before = box.offset % length / box.strides[k];
      const std::int64_t after = length / box.strides[k] - before - box.shape[k];
      if (length % box.strides[k] != 0 || after < 0) return std::nullopt;
      if (before + after == 0) continue;
      if (part.length > 0) {
        g = pad(g, static_cast<std::int64_t>(k), before, after, 0);
      } else {
        part = {nullptr, length, before * box.strides[k]};
        rows = count_ / length;
      }
    }
    part.values = (part.length > 0 ? reshape(g, {rows, -1}) : transpose(g_, order)).untyped();
    return part;
  }

  expr<W> g_;
  layout seen_;
  std::int64_t count_;
};

/// The sum of some contributions, one by one from the first.
template <class W>
class running_total {
 public:
  static expr<W> of(std::span<const contribution> all, const shape& extents) {
    running_total sum(extents, all.size());
    while (!all.empty()) {
      const auto differs = [&](const contribution& x) { return x.length != all[0].length; };
      const auto count =
          static_cast<std::size_t>(std::find_if(all.begin(), all.end(), differs) - all.begin());
      const auto alike = std::exchange(all, all.subspan(count)).first(count);
      if (alike[0].length > 0 && count > 1 && sum.add_by_columns(alike)) continue;
      for (const contribution& x : alike) sum.add(x);
    }
    return sum.total_.value_or(constant(W(), extents));
  }

 private:
  using X = expr<W>;

  /// A plan would keep many large contributions, to add them in one stage.
  running_total(const shape& extents, std::size_t count)
      : extents_(extents), stores_sums_(count > 4 && extents.count() >= 1 << 14) {}

  void add(const contribution& x) {
    const X values(x.values);
    const X whole =
        reshape(x.length > 0 ? pad(values, 1, x.start, x.length - x.stop(), 0) : values, extents_);
    const bool is_first = !total_;
    total_ = total_ ? *total_ + whole : whole;
    if (stores_sums_ && !is_first)
      total_ = X(make_mark(marks::alias, make_stored(total_->untyped())));
  }

  /// Adds parts of rows of one length, by the stretches of columns in which none starts or stops.
  /// It returns false if those would cut the parts into too many pieces.
  bool add_by_columns(std::span<const contribution> parts) {
    constexpr std::size_t most_pieces = 32;
    const std::int64_t length = parts[0].length;
    std::map<std::int64_t, std::vector<const contribution*>> by_start{{0, {}}, {length, {}}};
    for (const contribution& x : parts) by_start.insert({{x.start, {}}, {x.stop(), {}}});
    std::size_t pieces = 0;
    for (const contribution& x : parts) {
      for (auto at = by_start.find(x.start); at->first < x.stop(); ++at, ++pieces)
        at->second.push_back(&x);
      if (pieces > most_pieces * parts.size()) return false;
    }

    const shape rows{extents_.count() / length, length};
    std::vector<X> stretches;
    for (auto at = by_start.begin(); at->first < length; ++at) {
      const std::int64_t start = at->first;
      const std::int64_t stop = std::next(at)->first;
      std::optional<X> sum;
      if (total_) sum = slice(reshape(*total_, rows), 1, start, stop);
      for (const contribution* x : at->second) {
        const X piece = slice(X(x->values), 1, start - x->start, stop - x->start);
        sum = sum ? *sum + piece : piece;
      }
      // The zeros that are left out would have made -0 into +0.
      const bool lacks_some = at->second.size() < parts.size();
      stretches.push_back(!sum         ? constant(W(), rows.with(1, stop - start))
                          : lacks_some ? *sum + 0
                                       : *sum);
    }
    total_ = reshape(concatenate(1, stretches), extents_);
    return true;
  }

  shape extents_;
  bool stores_sums_;
  std::optional<X> total_;
};

}  // namespace samebits::detail::gradients
