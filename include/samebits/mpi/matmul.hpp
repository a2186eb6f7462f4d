#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "samebits/mpi/sums.hpp"
#include "samebits/ops/products/matmul.hpp"

namespace samebits {
namespace detail {

/// The axis of a product's second operand that holds the terms.
inline std::size_t term_axis(const shape& b) { return b.size() > 1 ? b.size() - 2 : 0; }

/// The leaves of a product's tree are runs of terms.
template <floating Sum, class A, class B>
tensor<Sum> split_product(const backend& on, const ranks& among, const split_axis& terms,
                          const shape& result, const expr<A>& a, const expr<B>& b) {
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

}  // namespace detail

namespace mpi {

/// `sb::matmul<Out>` of the ranks' pieces of `a` and of `b`, each joined along K in the order of
/// the ranks. With floats, each piece that has terms must start at a multiple of 512. Every rank
/// must call it, and gets the result on its own backend.
template <class Out = void, operand A, operand B,
          class Result = dtype_of<detail::product_expr<Out, A, B>>>
tensor<Result> matmul(const backend& on, const A& a, const B& b, MPI_Comm communicator) {
  using namespace detail;
  using Sum = derived_t<sum_dtype, Result, dtype_of<A>, dtype_of<B>>;
  const ranks among("mpi::matmul", communicator);
  shape result;
  const split_axis terms(among, [&] {
    result = samebits::matmul<Out>(a, b).shape();
    const std::size_t last = a.shape().size() - 1;
    return own_piece{format("{} of {} and {} into {}", among.who(),
                            outline(dtype_for<dtype_of<A>>, a.shape(), last),
                            outline(dtype_for<dtype_of<B>>, b.shape(), term_axis(b.shape())),
                            facts(dtype_for<Result>).name),
                     a.shape()[last]};
  });
  if constexpr (integer<Sum>) {
    return delivered<Result>(
        on, sum_of_ranks<Sum>(on, among, result, [&] { return samebits::matmul<Sum>(a, b); }));
  } else {
    return delivered<Result>(on, split_product<Sum>(on, among, terms, result, expr(a), expr(b)));
  }
}

}  // namespace mpi
}  // namespace samebits
