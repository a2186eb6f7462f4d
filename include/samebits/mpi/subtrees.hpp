#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "samebits/ops/products/dot_product.hpp"

// A sum's tree splits at powers of two. So 2^k terms that start at a multiple of 2^k are a subtree
// of it, however many terms there are in all, and whoever holds them can add them up alone.

namespace samebits::detail {

struct subtree {
  std::int64_t first;
  std::int64_t size;
};

/// The fewest subtrees that cover the terms from `first` up to `stop`: at most two of each size.
inline std::vector<subtree> subtrees_between(std::int64_t first, std::int64_t stop) {
  std::vector<subtree> all;
  while (first < stop) {
    const std::int64_t sizes = first | power_of_two_within(stop - first);
    all.push_back({first, sizes & -sizes});
    first += all.back().size;
  }
  return all;
}

/// Joins neighbouring subtrees of `width` sums side by side, in the order of the whole tree. It
/// works in the rows that it is given, and needs the default floating-point environment.
template <class Sum>
class subtree_stack {
 public:
  explicit subtree_stack(std::int64_t width) : width_(static_cast<std::size_t>(width)) {}

  /// `next` starts where the last one ended.
  void push(subtree next, Sum* row) {
    while (next.first / next.size % 2 == 1 && !held_.empty() && held_.back().size == next.size) {
      add(rows_.back(), row);
      row = rows_.back();
      next = {next.first - next.size, 2 * next.size};
      held_.pop_back();
      rows_.pop_back();
    }
    held_.push_back(next);
    rows_.push_back(row);
  }

  /// Those of `subtrees_between` the first term and the last.
  const std::vector<Sum*>& rows() const { return rows_; }

  /// Writes the sums of all terms, if those were the whole tree's.
  void finish(Sum* out) {
    if (rows_.empty()) return static_cast<void>(std::fill_n(out, width_, Sum{}));
    for (std::size_t i = rows_.size() - 1; i > 0; --i) add(rows_[i - 1], rows_[i]);
    std::copy_n(rows_[0], width_, out);
  }

 private:
  void add(Sum* to, const Sum* more) const {
    const std::size_t in_vectors = width_ / vector_block * vector_block;
    const void* const operands[] = {to, more};
    if (in_vectors > 0) loop_(to, operands, in_vectors);
    for (std::size_t i = in_vectors; i < width_; ++i)
      to[i] = canonical(static_cast<Sum>(looped_as<Sum>(to[i]) + looped_as<Sum>(more[i])));
  }

  std::size_t width_;
  op::host_loop loop_ = folds::sum<Sum>::value.function->on_host[widest_vectors()];
  std::vector<subtree> held_;
  std::vector<Sum*> rows_;
};

}  // namespace samebits::detail
