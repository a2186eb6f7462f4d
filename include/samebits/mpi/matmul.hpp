#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "samebits/mpi/sums.hpp"
#include "samebits/ops/products/matmul.hpp"

namespace samebits::detail {

/// The axis of a product's second operand that holds the terms.
inline std::size_t term_axis(const shape& b) { return b.size() > 1 ? b.size() - 2 : 0; }

/// The leaves of a product's tree are runs of terms.
template <floating Sum, any_operand A, any_operand B>
tensor<Sum> split_product(const backend& on, const ranks& among, const split_axis& terms,
                          const shape& result, const A& a, const B& b) {
  const auto subtrees_of = [&](std::size_t rank) {
    if (terms.start(rank) == terms.stop(rank)) return std::vector<subtree>();
    if (terms.start(rank) % run_length != 0) {
      fail(among.who(), "rank {}'s terms start at {}; split K at multiples of {}", rank,
           terms.start(rank), run_length);
    }
    return subtrees_between(terms.start(rank) / run_length,
                            divide_up(terms.stop(rank), run_length));
  };
  return shared_sum<Sum>(among, subtrees_of).compute(on, result, [&] {
    std::vector<subtree_run> runs;
    for (const subtree& own : subtrees_of(among.own())) {
      const auto part = [&](const auto& x, std::size_t axis) {
        const std::int64_t first = own.first * run_length - terms.start(among.own());
        return slice(x, static_cast<std::int64_t>(axis), first,
                     std::min(first + own.size * run_length, x.shape()[axis]));
      };
      runs.push_back(
          {own, 1,
           matmul<Sum>(part(a, a.shape().size() - 1), part(b, term_axis(b.shape()))).untyped()});
    }
    return runs;
  });
}

/// The sums of a product into `out`, on the host. `a` and `b` are expressions.
template <class Sum, any_operand A, any_operand B>
tensor<Sum> product_among(const backend& on, const ranks& among, const A& a, const B& b,
                          any_dtype out) {
  shape result;
  const split_axis terms(among, [&] {
    result = matmul<Sum>(a, b).shape();
    const std::size_t last = a.rank() - 1;
    return own_piece{
        format("{} of {} and {} into {}", among.who(), outline(a.untyped()->type, a.shape(), last),
               outline(b.untyped()->type, b.shape(), term_axis(b.shape())), out.name()),
        a.shape()[last]};
  });
  if constexpr (integer<Sum>) {
    return sum_of_ranks<Sum>(on, among, result,
                             [&] { return expr<Sum>(matmul<Sum>(a, b).untyped()); });
  } else {
    return split_product<Sum>(on, among, terms, result, a, b);
  }
}

}  // namespace samebits::detail
