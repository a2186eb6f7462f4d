#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <variant>

#include "samebits/core/scalars.hpp"
#include "samebits/ops/by_dtype.hpp"

// What operators take, and the expression that they give.
namespace samebits {
namespace detail {

/// An operand or a scalar, of which only the running program knows which, as in a call from Python.
class any_argument {
 public:
  template <any_operand X>
  any_argument(const X& x) : any_argument(any_expr(x)) {}
  any_argument(const any_expr& x) : operand_(x.untyped()), dtype_(x.dtype()) {}

  template <element S>
  any_argument(S x) : dtype_(any_dtype::of<S>()), bits_(to_bits(x)) {
    if constexpr (integer<S>) {
      value_ = static_cast<std::conditional_t<std::is_signed_v<S>, std::int64_t, std::uint64_t>>(x);
    } else {
      value_ = static_cast<std::conditional_t<std::is_arithmetic_v<S>, S, float>>(x);
    }
  }

  any_dtype dtype() const { return dtype_; }

  /// Null for a scalar.
  const node_ptr& operand() const { return operand_; }

  /// A scalar, converted as it would be beside a tensor of `type`. It is a template so that only a
  /// program with run-time dtypes compiles it.
  template <class = void>
  node_ptr constant_of(std::string_view who, any_dtype type) const;

 private:
  node_ptr operand_;
  any_dtype dtype_;
  std::uint64_t bits_ = 0;
  std::variant<bool, std::int64_t, std::uint64_t, float, double> value_;
};

template <class>
node_ptr any_argument::constant_of(std::string_view who, any_dtype type) const {
  if (type == dtype_) return make_constant(type.untyped(), bits_);
  require<rules::bool_scalar>(who, type, dtype_);
  require<rules::integer_scalar>(who, type, dtype_);
  const auto convert = [&]<class T>(T) {
    const auto from = [&]<class S>(S x) -> std::uint64_t {
      constexpr any_dtype to = any_dtype::of<T>();
      if constexpr (rules::bool_scalar::allows(to, as_dtype<S>) &&
                    rules::integer_scalar::allows(to, as_dtype<S>)) {
        return to_bits(scalar_as<T>(who, x));
      }
      return 0;
    };
    return detail::visit(from, value_);
  };
  return make_constant(type.untyped(), with_type<rules::anything, std::uint64_t>(type, convert));
}

}  // namespace detail

/// A tensor, an expression or a C++ scalar.
template <class X>
concept argument = detail::any_operand<X> || element<X> || std::same_as<X, detail::any_argument>;

/// An argument that can stand beside `Others`: not all of them are C++ scalars.
template <class X, class... Others>
concept beside = argument<X> && !(element<X> && ... && element<Others>);

namespace detail {

template <class X, class... Others>
struct first_dtype : element_of<X> {};
template <element X, class Next, class... Others>
struct first_dtype<X, Next, Others...> : first_dtype<Next, Others...> {};

}  // namespace detail

/// The dtype of the first argument that is not a scalar.
template <argument... Xs>
using common_dtype = typename detail::first_dtype<Xs...>::type;

namespace detail {

/// Arguments whose dtypes are all known when compiling.
template <class... Xs>
concept all_typed = ((operand<Xs> || element<Xs>)&&...);

/// What an operator gives: `expr<T>`, or `any_expr` if any of its arguments has a run-time dtype.
template <class T, class... Xs>
using expr_of = std::conditional_t<all_typed<Xs...>, expr<T>, any_expr>;

/// The same, where T is the dtype of the first argument.
template <class X, class... Others>
using expr_like = expr_of<dtype_of<X>, X, Others...>;

/// The same, where T is the dtype that the arguments share.
template <class... Xs>
using common_expr = expr_of<common_dtype<Xs...>, Xs...>;

template <argument X>
auto dtype_in([[maybe_unused]] const X& x) {
  if constexpr (all_typed<X>) {
    return as_dtype<dtype_of<X>>;
  } else {
    return x.dtype();
  }
}

/// The same, where T is F of the dtype of X.
template <auto F, class X>
using derived_expr = decltype(with_dtype(derive<F>(dtype_in(std::declval<const X&>())), {}));

template <argument X>
bool is_scalar([[maybe_unused]] const X& x) {
  if constexpr (std::same_as<X, any_argument>) return !x.operand();
  return element<X>;
}

/// The dtype of the first argument that is not a scalar, or else of the last.
template <argument X, argument... Others>
auto common_dtype_in([[maybe_unused]] const X& x, [[maybe_unused]] const Others&... others) {
  if constexpr (all_typed<X, Others...>) {
    return as_dtype<common_dtype<X, Others...>>;
  } else {
    any_dtype type = dtype_in(x);
    [[maybe_unused]] bool is_open = is_scalar(x);
    ((is_open ? (type = dtype_in(others), is_open = is_scalar(others)) : false), ...);
    return type;
  }
}

/// The dtype of an operand, or for a scalar `of_scalar`.
template <argument X, class Dtype>
auto dtype_or(const X& x, [[maybe_unused]] Dtype of_scalar) {
  if constexpr (element<X>) {
    return of_scalar;
  } else if constexpr (any_operand<X>) {
    return dtype_in(x);
  } else {
    return is_scalar(x) ? any_dtype(of_scalar) : x.dtype();
  }
}

/// An argument as a node of this dtype. Only a scalar is converted.
template <class Dtype, argument X>
node_ptr node_as(std::string_view who, Dtype type, const X& x) {
  if constexpr (any_operand<X>) {
    require<rules::same_dtype>(who, type, dtype_in(x));
    return node_of(x);
  } else if constexpr (element<X> && all_known<Dtype>) {
    return constant(scalar_as<typename Dtype::type>(who, x)).untyped();
  } else {
    const any_argument given = x;
    if (is_scalar(given)) return given.constant_of(who, type);
    require<rules::same_dtype>(who, type, given.dtype());
    return given.operand();
  }
}

/// The same as an expression.
template <class Dtype, argument X>
auto expr_as(std::string_view who, Dtype type, const X& x) {
  return with_dtype(type, node_as(who, type, x));
}

/// `value` as an expression of x's dtype.
template <any_operand X>
expr_like<X> with_dtype_of(const X& x, node_ptr value) {
  return with_dtype(dtype_in(x), std::move(value));
}

template <argument X>
shape shape_of([[maybe_unused]] const X& x) {
  if constexpr (any_operand<X>) return x.shape();
  if constexpr (std::same_as<X, any_argument>) return is_scalar(x) ? shape() : x.operand()->shape;
  return {};
}

/// Lets an operator that is composed of others report a mismatch under its own name.
template <argument... Xs>
void require_broadcast(std::string_view who, const Xs&... xs) {
  shape common;
  ((common = broadcast(who, common, shape_of(xs))), ...);
}

}  // namespace detail
}  // namespace samebits
