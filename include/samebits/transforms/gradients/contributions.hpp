#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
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
  view_rule(expr<W> g, layout seen, std::int64_t count)
      : g_(std::move(g)), seen_(std::move(seen)), count_(count) {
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

/// Neighbouring parts with rows of one length, in layers within which none overlaps another. Each
/// element has its contributions in the order of the layers.
template <class W>
class layered_parts {
 public:
  void add(const contribution& part) {
    std::size_t next = layers_.size();
    while (next > 0 && !overlaps(layers_[next - 1], part)) --next;
    if (next == layers_.size()) layers_.emplace_back();
    layers_[next].emplace(part.start, part);
  }

  /// Each layer as a whole contribution. Zeros that were left out would have made -0 into +0.
  std::vector<expr<W>> wholes() const {
    std::vector<expr<W>> all;
    for (const layer& parts : layers_) {
      const contribution& first = parts.begin()->second;
      const auto zeros = [&](std::int64_t width) {
        return constant(W(), first.values->shape.with(1, width));
      };
      std::vector<expr<W>> pieces;
      std::int64_t stop = 0;
      for (const auto& [start, part] : parts) {
        pieces.insert(pieces.end(), {zeros(start - stop), expr<W>(part.values)});
        stop = part.stop();
      }
      pieces.push_back(zeros(first.length - stop));
      all.push_back(parts.size() > 1 ? concatenate(1, pieces) + 0 : concatenate(1, pieces));
    }
    return all;
  }

 private:
  using layer = std::map<std::int64_t, contribution>;  // by their starts

  static bool overlaps(const layer& parts, const contribution& part) {
    const auto after = parts.lower_bound(part.stop());
    return after != parts.begin() && std::prev(after)->second.stop() > part.start;
  }

  std::vector<layer> layers_;
};

/// The sum of some contributions, one by one from the first.
template <class W>
expr<W> total_of(const std::vector<contribution>& all, const shape& extents) {
  std::optional<expr<W>> total;
  const auto add = [&](const expr<W>& x) {
    total = total ? *total + reshape(x, extents) : reshape(x, extents);
  };
  for (auto next = all.begin(); next != all.end();) {
    if (next->length == 0) {
      add(expr<W>(next++->values));
      continue;
    }
    layered_parts<W> parts;
    for (const std::int64_t length = next->length; next != all.end() && next->length == length;
         ++next)
      parts.add(*next);
    for (const expr<W>& whole : parts.wholes()) add(whole);
  }
  return total.value_or(constant(W(), extents));
}

}  // namespace samebits::detail::gradients
