#pragma once

#include "samebits/ops/arithmetic.hpp"
#include "samebits/ops/bitwise.hpp"
#include "samebits/ops/comparison.hpp"
#include "samebits/ops/division.hpp"
#include "samebits/ops/host_operands.hpp"
#include "samebits/ops/multiply.hpp"
#include "samebits/ops/sign.hpp"

// C++'s operators, as the functions of the same meaning with their default policies.

namespace samebits {

template <operand X>
expr<dtype_of<X>> operator-(const X& x) {
  return samebits::negate(x);
}

template <operand X>
expr<dtype_of<X>> operator~(const X& x) {
  return samebits::bitwise_not(x);
}

template <operand X>
expr<bool> operator!(const X& x) {
  return samebits::logical_not(x);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator+(const A& a, const B& b) {
  return samebits::add(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator-(const A& a, const B& b) {
  return samebits::subtract(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator*(const A& a, const B& b) {
  return samebits::multiply(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator/(const A& a, const B& b) {
  return samebits::divide(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator%(const A& a, const B& b) {
  return samebits::fmod(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator&(const A& a, const B& b) {
  return samebits::bitwise_and(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator|(const A& a, const B& b) {
  return samebits::bitwise_or(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator^(const A& a, const B& b) {
  return samebits::bitwise_xor(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator<<(const A& a, const B& b) {
  return samebits::shift_left(a, b);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> operator>>(const A& a, const B& b) {
  return samebits::shift_right(a, b);
}

template <argument A, beside<A> B>
expr<bool> operator&&(const A& a, const B& b) {
  return samebits::logical_and(a, b);
}

template <argument A, beside<A> B>
expr<bool> operator||(const A& a, const B& b) {
  return samebits::logical_or(a, b);
}

// `x += y` makes the variable `x` stand for the expression `x + y`. No memory is written.

namespace detail {

template <operand X>
X& rebind(X& x, const expr<dtype_of<X>>& value) {
  static_assert(is_expr<X>,
                "samebits: += and its kin are for an sb::expr; to change a tensor's elements, "
                "write backend.assign(t, t + x)");
  if constexpr (is_expr<X>) x = value;
  return x;
}

}  // namespace detail

template <operand X, argument Y>
X& operator+=(X& x, const Y& y) {
  return detail::rebind(x, x + y);
}

template <operand X, argument Y>
X& operator-=(X& x, const Y& y) {
  return detail::rebind(x, x - y);
}

template <operand X, argument Y>
X& operator*=(X& x, const Y& y) {
  return detail::rebind(x, x * y);
}

template <operand X, argument Y>
X& operator/=(X& x, const Y& y) {
  return detail::rebind(x, x / y);
}

template <operand X, argument Y>
X& operator%=(X& x, const Y& y) {
  return detail::rebind(x, x % y);
}

template <operand X, argument Y>
X& operator&=(X& x, const Y& y) {
  return detail::rebind(x, x & y);
}

template <operand X, argument Y>
X& operator|=(X& x, const Y& y) {
  return detail::rebind(x, x | y);
}

template <operand X, argument Y>
X& operator^=(X& x, const Y& y) {
  return detail::rebind(x, x ^ y);
}

template <operand X, argument Y>
X& operator<<=(X& x, const Y& y) {
  return detail::rebind(x, x << y);
}

template <operand X, argument Y>
X& operator>>=(X& x, const Y& y) {
  return detail::rebind(x, x >> y);
}

}  // namespace samebits
