#pragma once

// Sums and products of tensors that are split among MPI's ranks, with the bits that one machine
// would give. It needs MPI's header and library, and no OpenCL. See docs/mpi.md.

#include "samebits/cpu.hpp"
#include "samebits/mpi/communicator.hpp"
#include "samebits/mpi/matmul.hpp"
#include "samebits/mpi/sums.hpp"

// Every rank must make each call, and gets the result on its own backend.
namespace samebits::mpi {

/// `sb::sum(whole, {axis})`, where `whole` is the ranks' `local` pieces, joined along `axis` in the
/// order of the ranks.
template <operand X, class T = dtype_of<X>>
tensor<detail::derived_t<detail::total_dtype, T>> sum(const backend& on, const X& local,
                                                      std::int64_t axis, MPI_Comm communicator,
                                                      keepdims_t keep = detail::dropdims) {
  return detail::sum_among(on, detail::mpi_ranks("mpi::sum", communicator), expr<T>(local), axis,
                           keep);
}

/// Likewise `sb::mean(whole, {axis})`.
template <operand X, class T = dtype_of<X>>
tensor<detail::derived_t<detail::mean_dtype, T>> mean(const backend& on, const X& local,
                                                      std::int64_t axis, MPI_Comm communicator,
                                                      keepdims_t keep = detail::dropdims) {
  return detail::mean_among(on, detail::mpi_ranks("mpi::mean", communicator), expr<T>(local), axis,
                            keep);
}

/// `sb::matmul<Out>` of the ranks' pieces of `a` and of `b`, each joined along K in the order of
/// the ranks. With floats, each piece that has terms must start at a multiple of 512.
template <class Out = void, operand A, operand B,
          class Result = dtype_of<detail::product_expr<Out, A, B>>>
tensor<Result> matmul(const backend& on, const A& a, const B& b, MPI_Comm communicator) {
  using namespace detail;
  constexpr std::string_view who = "mpi::matmul";
  const auto out = product_result_dtype<Out>(who, a, b);
  require<rules::product>(who, out, dtype_in(a), dtype_in(b));
  using Sum = derived_t<sum_dtype, Result, dtype_of<A>, dtype_of<B>>;
  return delivered<Result>(
      on, product_among<Sum>(on, mpi_ranks(who, communicator), expr(a), expr(b), out));
}

}  // namespace samebits::mpi
