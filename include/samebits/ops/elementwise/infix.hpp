#pragma once

#include "samebits/ops/elementwise/arithmetic.hpp"
#include "samebits/ops/elementwise/bitwise.hpp"
#include "samebits/ops/elementwise/comparison.hpp"
#include "samebits/ops/elementwise/division.hpp"
#include "samebits/ops/elementwise/multiply.hpp"
#include "samebits/ops/elementwise/sign.hpp"
#include "samebits/ops/elementwise/xtensor_misuse.hpp"

// C++'s operators, as the functions of the same meaning with their default policies.

namespace samebits {

template <detail::any_operand X>
detail::expr_like<X> operator-(const X& x) {
  return samebits::negate(x);
}

template <detail::any_operand X>
detail::expr_like<X> operator~(const X& x) {
  return samebits::bitwise_not(x);
}

template <detail::any_operand X>
detail::expr_like<X> operator!(const X& x) {
  return samebits::logical_not(x);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> operator&&(const A& a, const B& b) {
  return samebits::logical_and(a, b);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> operator||(const A& a, const B& b) {
  return samebits::logical_or(a, b);
}

namespace detail {

/// `x += y` makes the variable `x` stand for the expression `x + y`. No memory is written.
template <any_operand X>
X& rebind(X& x, const expr_like<X>& value) {
  static_assert(!has_memory<X>,
                "samebits: += and its kin are for an sb::expr; to change a tensor's elements, "
                "write backend.assign(t, t + x)");
  if constexpr (!has_memory<X>) x = value;
  return x;
}

}  // namespace detail

#define SAMEBITS_INFIX(sign, assigning, function)                   \
  template <argument A, beside<A> B>                                \
  detail::common_expr<A, B> operator sign(const A& a, const B& b) { \
    return samebits::function(a, b);                                \
  }                                                                 \
  template <detail::any_operand X, argument Y>                      \
  X& operator assigning(X& x, const Y& y) {                         \
    return detail::rebind(x, x sign y);                             \
  }

SAMEBITS_INFIX(+, +=, add)
SAMEBITS_INFIX(-, -=, subtract)
SAMEBITS_INFIX(*, *=, multiply)
SAMEBITS_INFIX(/, /=, divide)
SAMEBITS_INFIX(%, %=, fmod)
SAMEBITS_INFIX(&, &=, bitwise_and)
SAMEBITS_INFIX(|, |=, bitwise_or)
SAMEBITS_INFIX(^, ^=, bitwise_xor)
SAMEBITS_INFIX(<<, <<=, shift_left)
SAMEBITS_INFIX(>>, >>=, shift_right)
#undef SAMEBITS_INFIX

}  // namespace samebits
