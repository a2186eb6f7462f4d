#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "samebits/graph/expr.hpp"
#include "samebits/graph/program.hpp"

// The typed front of a program: what `configure` traces, and what its `run` takes.

namespace samebits {

/// Stands for a tensor in `validate` and `configure`. Without strides it is row-major.
template <element T>
struct info {
  samebits::shape shape{};
  dims strides{};
};

namespace detail {

template <class X>
concept tuple_like = requires {
  std::tuple_size<X>::value;
};

/// The dtype of a function's result or, of a tuple, a pair or an array, a tuple of dtypes.
template <class Result, class Indices = void>
struct result_dtypes : std::type_identity<dtype_of<Result>> {};
template <tuple_like Result>
struct result_dtypes<Result, void>
    : result_dtypes<Result, std::make_index_sequence<std::tuple_size_v<Result>>> {};
template <tuple_like Result, std::size_t... I>
struct result_dtypes<Result, std::index_sequence<I...>> {
  using type = std::tuple<dtype_of<std::remove_cvref_t<std::tuple_element_t<I, Result>>>...>;
};

template <class F, class... Ts>
using traced_dtype =
    typename result_dtypes<std::remove_cvref_t<std::invoke_result_t<F&, expr<Ts>...>>>::type;

template <class Result>
std::vector<node_ptr> nodes_of(const Result& result) {
  if constexpr (tuple_like<Result>) {
    static_assert(std::tuple_size_v<Result> > 0, "samebits: a function needs at least one result");
    return std::apply([](const auto&... xs) { return std::vector{node_of(xs)...}; }, result);
  } else {
    return {node_of(result)};
  }
}

template <class F, class... Ts>
traced_function trace(std::string_view who, F& f, const info<Ts>&... infos) {
  std::vector<node_ptr> parameters{make_parameter(dtype_for<Ts>, infos.shape, infos.strides)...};
  const auto call = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return nodes_of(f(expr<Ts>(parameters[I])...));
  };
  std::vector<node_ptr> results = call(std::index_sequence_for<Ts...>());
  return {who, std::move(parameters), std::move(results)};
}

/// A parameter that takes `tensor<T>` and `tensor<const T>` alike, with no copy.
template <class T>
class input {
 public:
  input(const tensor<T>& x) : data(&x.untyped()) {}
  input(const tensor<const T>& x) : data(&x.untyped()) {}
  const array* data;
};

/// The tensor, or the tuple of tensors, into which `run` computes.
template <class Out>
struct outputs {
  using type = tensor<Out>;
  static std::span<const array> arrays(const type& out) { return {&out.untyped(), 1}; }
};

template <class... Outs>
struct outputs<std::tuple<Outs...>> {
  using type = std::tuple<tensor<Outs>...>;
  static std::array<array, sizeof...(Outs)> arrays(const type& outs) {
    return std::apply([](const auto&... out) { return std::array{out.untyped()...}; }, outs);
  }
};

/// What the configured functions of all backends share.
template <class Program>
class configured_base {
 public:
  explicit configured_base(std::unique_ptr<const Program> made) : program_(std::move(made)) {}

  /// The shape of the result, or of that one of a tuple.
  const samebits::shape& shape(std::size_t output = 0) const {
    return live().function.result(output).shape;
  }

 protected:
  const Program& live() const {
    if (!program_) fail_moved_from("configured");
    return *program_;
  }

 private:
  std::unique_ptr<const Program> program_;
};

/// How a configured function is run.
struct run_options {
  samebits::window window{};  ///< The part of each output to compute.
};

}  // namespace detail
}  // namespace samebits
