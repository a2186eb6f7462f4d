#pragma once

#include "samebits/ops/arithmetic.hpp"
#include "samebits/ops/bitwise.hpp"
#include "samebits/ops/comparison.hpp"
#include "samebits/ops/division.hpp"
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

}  // namespace samebits
