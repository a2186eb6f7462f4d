#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "samebits/cpu/backend.hpp"
#include "samebits/mpi/shared_sum.hpp"
#include "samebits/mpi/split_axis.hpp"
#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/reduce/reductions.hpp"

namespace samebits::detail {

inline bool is_host(const backend& on) { return dynamic_cast<const host_backend*>(&on) != nullptr; }

/// A reduction along an axis that is split among the ranks.
class split_reduction {
 public:
  split_reduction(const backend& on, const ranks& among, const node_ptr& x, std::int64_t axis,
                  keepdims_t keep)
      : on_(on), among_(among), split_(among, [&] {
          const std::string_view who = among.who();
          axis_ = checked_axis(who, axis, x->shape.size());
          result_ = keep.value
                        ? x->shape.with(axis_, 1)
                        : layout::dense(x->shape).only(other_axes({axis_}, x->shape.size())).shape;
          return own_piece{
              format("{} of {} into {}", who, outline(x->type, x->shape, axis_), result_.str()),
              x->shape[axis_]};
        }) {}

  std::int64_t extent() const { return split_.extent(); }

  template <integer Sum>
  tensor<Sum> sum(const expr<Sum>& x) const {
    return sum_of_ranks<Sum>(on_, among_, result_,
                             [&] { return cast_if_needed<Sum>(samebits::sum(x, {axis_})); });
  }

  template <floating Sum>
  tensor<Sum> sum(const expr<Sum>& x) const {
    const auto subtrees_of = [&](std::size_t rank) {
      return subtrees_between(split_.start(rank), split_.stop(rank));
    };
    return shared_sum<Sum>(among_, subtrees_of).compute(on_, result_, [&] { return runs_of(x); });
  }

 private:
  /// A ragged piece has dozens of subtrees, and on a device each would be a kernel or two. So there
  /// a long one is summed in blocks of about the root of its length, and the host joins those and
  /// the loose ends.
  template <class Sum>
  std::vector<subtree_run> runs_of(const expr<Sum>& x) const {
    const std::int64_t start = split_.start(among_.own());
    const std::int64_t stop = split_.stop(among_.own());
    std::vector<subtree_run> runs;
    const auto add = [&](std::int64_t from, std::int64_t to, std::int64_t size) {
      if (from == to) return;
      const expr<Sum> part = slice(x, static_cast<std::int64_t>(axis_), from - start, to - start);
      const axis_split at = split_at(part.shape(), axis_);
      const std::int64_t count = at.length / size;
      const expr<Sum> sums =
          count == 1 ? samebits::sum(part, {axis_})
                     : samebits::sum(reshape(part, {at.outer, count, size, at.inner}), {2});
      runs.push_back({{from, size}, count, sums.untyped()});
    };

    constexpr std::size_t few_subtrees = 3;
    constexpr std::int64_t few_sums = 4096;
    const std::vector<subtree> subtrees = subtrees_between(start, stop);
    const std::int64_t block = std::int64_t{1}
                               << std::bit_width(static_cast<std::uint64_t>(stop - start)) / 2;
    const std::int64_t rows = 3 * block;
    if (!is_host(on_) && subtrees.size() > few_subtrees &&
        (64 * rows <= stop - start || result_.count() <= few_sums / rows)) {
      add(start, round_up(start, block), 1);
      add(round_up(start, block), stop / block * block, block);
      add(stop / block * block, stop, 1);
    } else {
      for (const auto& [first, size] : subtrees) add(first, first + size, size);
    }
    return runs;
  }

  const backend& on_;
  const ranks& among_;
  std::size_t axis_ = 0;
  shape result_;
  split_axis split_;
};

/// The last steps of a call, on sums that the host has, as a tensor of `on`. The host takes them
/// too, so that no device can refuse them when the other ranks have gone on.
template <class T, operand X>
tensor<T> delivered(const backend& on, const X& x) {
  if constexpr (std::same_as<X, tensor<T>>) {
    return is_host(on) ? x : on.upload(x);
  } else {
    const expr<T> result = cast_if_needed<T>(x);
    return is_host(on) ? on.eval(result) : on.upload(cpu().eval(result));
  }
}

template <class T>
tensor<derived_t<total_dtype, T>> sum_among(const backend& on, const ranks& among,
                                            const expr<T>& local, std::int64_t axis,
                                            keepdims_t keep) {
  rules::sum::require<T>();
  const split_reduction over(on, among, local.untyped(), axis, keep);
  return delivered<derived_t<total_dtype, T>>(on, over.sum(to_accumulator(local)));
}

template <class T>
tensor<derived_t<mean_dtype, T>> mean_among(const backend& on, const ranks& among,
                                            const expr<T>& local, std::int64_t axis,
                                            keepdims_t keep) {
  rules::mean::require<T>();
  const split_reduction over(on, among, local.untyped(), axis, keep);
  const auto x = to_working(local);
  const auto count = [&](auto type) { return expr_as(among.who(), type, over.extent()); };
  if constexpr (integer<T>) {
    const auto add_up = [&](const auto& terms) { return expr(over.sum(terms)); };
    return delivered<float>(on, integer_mean(x, over.extent(), add_up, count));
  } else {
    return delivered<T>(on, over.sum(x) / count(dtype_in(x)));
  }
}

}  // namespace samebits::detail
