#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "samebits/mpi/own_sums.hpp"
#include "samebits/mpi/ranks.hpp"

namespace samebits::detail {

/// Joins the subtrees of all ranks, and gives each rank the whole sums, on its host.
///
/// If the sums are few, every rank gets all subtrees and joins them itself. Otherwise each joins
/// its own share of the sums and passes the results round, so that its traffic does not grow with
/// the number of ranks.
template <class Sum>
class shared_sum {
 public:
  /// `subtrees_of(rank)` follow those of the rank before.
  shared_sum(const ranks& among, function_ref<std::vector<subtree>(std::size_t)> subtrees_of)
      : among_(among), ranks_(static_cast<std::int64_t>(among.count())) {
    for (std::size_t rank = 0; rank < among.count(); ++rank) {
      subtrees_.push_back(subtrees_of(rank));
      rows_ += std::ssize(subtrees_.back());
    }
  }

  /// `runs()` make up this rank's subtrees. If a rank cannot compute them, all throw.
  tensor<Sum> compute(const backend& on, const shape& result,
                      function_ref<std::vector<subtree_run>()> runs) && {
    width_ = result.count();
    const bool are_few = width_ <= most_gathered / std::max<std::int64_t>(rows_, 1);
    tensor<Sum> sums;
    const auto failure = failure_of([&] {
      own_ = own_sums<Sum>(on, runs(), width_);
      sums = host_tensor(result);
      if (!are_few) prepare_shares();
    });
    gather(failure, are_few ? width_ : 0, sums.data());
    for (std::int64_t first = 0; !are_few && first < width_; first += share_ * ranks_)
      join_in_shares(first, sums.data());
    return sums;
  }

 private:
  static constexpr std::int64_t size = sizeof(Sum);
  static constexpr std::int64_t most_gathered = (16 << 10) / size;
  static constexpr std::int64_t most_in_a_turn = (1 << 20) / size;  // They stay in the cache.

  static tensor<Sum> host_tensor(const shape& extents) {
    return tensor<Sum>(allocate_dense(dtype_for<Sum>, extents));
  }

  /// Tells every rank whether this one has failed and, in the same message, the first `width` sums
  /// of each of its subtrees. Then it joins those into `out`.
  void gather(const std::optional<std::string>& failure, std::int64_t width, Sum* out) const {
    byte_ranges ranges;
    for (const auto& of_rank : subtrees_) ranges.add((1 + std::ssize(of_rank) * width) * size);
    std::vector<Sum> all(static_cast<std::size_t>(ranges.total / size));
    const auto message_of = [&](std::size_t rank) {
      return all.data() + ranges.starts[rank] / size;
    };
    *message_of(among_.own()) = failure ? 1 : 0;
    if (!failure) pack(0, width, message_of(among_.own()) + 1);
    among_.complete(all.data(), ranges);
    for (std::size_t rank = 0; rank < among_.count(); ++rank) {
      if (*message_of(rank) != 0) among_.fail_as(rank, failure);
    }
    join(
        width, [&](std::size_t rank) { return message_of(rank) + 1; }, out);
  }

  void prepare_shares() {
    share_ = std::clamp<std::int64_t>(most_in_a_turn / std::max(rows_, ranks_), 1,
                                      divide_up(width_, ranks_));
    sent_ = host_tensor({std::ssize(own_.rows()) * share_ * ranks_});
    received_ = host_tensor({rows_ * share_});
  }

  /// One turn, in which each rank has a share of the sums from `first` on.
  void join_in_shares(std::int64_t first, Sum* out) const {
    const auto start_of = [&](std::size_t rank) {
      return std::min(first + static_cast<std::int64_t>(rank) * share_, width_);
    };
    const auto width_of = [&](std::size_t rank) { return start_of(rank + 1) - start_of(rank); };
    const bool has_one_row = own_.rows().size() == 1;
    byte_ranges sent;
    byte_ranges received;
    byte_ranges results;
    for (std::size_t rank = 0; rank < among_.count(); ++rank) {
      if (!has_one_row) pack(start_of(rank), width_of(rank), sent_.data() + sent.total / size);
      sent.add(std::ssize(own_.rows()) * width_of(rank) * size);
      received.add(std::ssize(subtrees_[rank]) * width_of(among_.own()) * size);
      results.add(width_of(rank) * size);
    }
    among_.exchange(has_one_row ? own_.rows()[0] + first : sent_.data(), sent, received_.data(),
                    received);
    join(
        width_of(among_.own()),
        [&](std::size_t rank) { return received_.data() + received.starts[rank] / size; },
        out + start_of(among_.own()));
    among_.complete(out + first, results);
  }

  /// Copies `width` sums of each of this rank's subtrees, from `first` on.
  void pack(std::int64_t first, std::int64_t width, Sum* to) const {
    for (const Sum* row : own_.rows()) to = std::copy_n(row + first, width, to);
  }

  void join(std::int64_t width, function_ref<Sum*(std::size_t)> rows_of, Sum* out) const {
    const default_float_environment environment;
    subtree_stack<Sum> stack(width);
    for (std::size_t rank = 0; rank < among_.count(); ++rank) {
      Sum* row = rows_of(rank);
      for (const subtree& next : subtrees_[rank]) stack.push(next, std::exchange(row, row + width));
    }
    stack.finish(out);
  }

  const ranks& among_;
  std::int64_t ranks_;
  std::vector<std::vector<subtree>> subtrees_;  // by rank
  std::int64_t rows_ = 0;                       // the subtrees of all ranks
  std::int64_t width_ = 0;                      // the sums side by side
  std::int64_t share_ = 0;                      // how many of them a rank joins in a turn
  own_sums<Sum> own_;
  tensor<Sum> sent_;
  tensor<Sum> received_;
};

/// Integers add up alike in any order, so each rank's total is one term. `own()` gives it.
template <integer Sum>
tensor<Sum> sum_of_ranks(const backend& on, const ranks& among, const shape& result,
                         function_ref<expr<Sum>()> own) {
  const auto term = [](std::size_t rank) { return subtree{static_cast<std::int64_t>(rank), 1}; };
  return shared_sum<Sum>(among, [&](std::size_t rank) { return std::vector{term(rank)}; })
      .compute(on, result, [&] {
        return std::vector{subtree_run{term(among.own()), 1, own().untyped()}};
      });
}

}  // namespace samebits::detail
