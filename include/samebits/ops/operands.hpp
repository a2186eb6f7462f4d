#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "samebits/core/float_environment.hpp"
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

template <class T>
struct working : std::conditional<narrow_float<T>, float, T> {};
template <class Raw, int P>
struct working<fixed_point<Raw, P>> : std::type_identity<Raw> {};

/// The type in which faces compute on a T: float for the 16-bit floats, the raw integer for
/// fixed point, and otherwise T.
template <class T>
using working_t = typename working<T>::type;

template <integer T, integer S>
T checked_integer(std::string_view who, S value) {
  const auto result = static_cast<T>(value);
  if (static_cast<S>(result) != value || (result < T{}) != (value < S{})) {
    fail(who, "the scalar {} does not fit in {}", value, facts(dtype_for<T>).name);
  }
  return result;
}

/// `value`, rounded to nearest whatever the caller's floating-point mode.
template <std::floating_point T, class S>
T nearest_real(S value) {
  if constexpr (std::same_as<T, S>) {
    return value;
  } else if constexpr (std::is_arithmetic_v<S>) {
    if constexpr (integer<S>) {
      if (static_cast<std::uint64_t>(value) < 1U << 24) return static_cast<T>(value);
    }
    return in_default_environment([](S x) { return static_cast<T>(x); }, value);
  } else {
    return nearest_real<T>(static_cast<float>(value));
  }
}

/// A C++ scalar as a T. A 16-bit float is reached through float.
template <element T, element S>
T scalar_as(std::string_view who, S value) {
  if constexpr (std::same_as<T, S>) {
    return value;
  } else if constexpr (std::same_as<T, bool> || std::same_as<S, bool>) {
    static_assert(std::same_as<T, S>, "samebits: bool does not mix with a scalar of another type");
    return T{};
  } else if constexpr (integer<T>) {
    static_assert(integer<S>,
                  "samebits: a scalar beside an integer tensor must be an integer; cast<float>() "
                  "the tensor first");
    return checked_integer<T>(who, static_cast<std::conditional_t<integer<S>, S, int>>(value));
  } else if constexpr (fixed<T>) {
    return T(nearest_real<double>(value), who);
  } else {
    return T(nearest_real<working_t<T>>(value));
  }
}

/// An argument as an expression of T. Only a scalar is converted.
template <element T, argument X>
expr<T> as_expr(std::string_view who, const X& x) {
  if constexpr (operand<X>) {
    static_assert(std::same_as<dtype_of<X>, T>,
                  "samebits: the operands' dtypes differ, and nothing is promoted silently; "
                  "cast<T>() one of them");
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
