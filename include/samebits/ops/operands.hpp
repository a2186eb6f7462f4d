#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include "samebits/core/scalars.hpp"
#include "samebits/graph/expr.hpp"

namespace samebits {

/// A tensor, an expression or a C++ scalar.
template <class X>
concept argument = operand<X> || element<X>;

/// An argument that can stand beside `Others`: not all of them are scalars.
template <class X, class... Others>
concept beside = argument<X> &&(operand<X> || ... || operand<Others>);

namespace detail {

template <class X, class... Others>
struct first_dtype : element_of<X> {};
template <element X, class Next, class... Others>
struct first_dtype<X, Next, Others...> : first_dtype<Next, Others...> {};

/// An argument as an expression of T. Only a scalar is converted.
template <element T, argument X>
expr<T> as_expr(std::string_view who, const X& x) {
  if constexpr (operand<X>) {
    rules::same_dtype::require_that<std::same_as<dtype_of<X>, T>, X, T>();
    return expr<T>(node_of(x));
  } else {
    return constant(scalar_as<T>(who, x));
  }
}

/// What an operator returns once its `static_assert` has failed, so that no more errors follow.
template <class T>
expr<T> refused();

template <argument X>
shape shape_of(const X& x) {
  if constexpr (operand<X>) return x.shape();
  return {};
}

/// Lets an operator that is composed of others report a mismatch under its own name.
template <argument... Xs>
void require_broadcast(std::string_view who, const Xs&... xs) {
  shape common;
  ((common = broadcast(who, common, shape_of(xs))), ...);
}

}  // namespace detail

/// The dtype of the first argument that is not a scalar.
template <argument... Xs>
using common_dtype = typename detail::first_dtype<Xs...>::type;

}  // namespace samebits
