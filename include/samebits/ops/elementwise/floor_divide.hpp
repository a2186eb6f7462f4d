#pragma once

#include "samebits/ops/elementwise/infix.hpp"
#include "samebits/ops/elementwise/real.hpp"

namespace samebits {

SAMEBITS_RULE(floor_divide, x.is_number(), "floor_divide is for integers and floats");

namespace detail {

/// floor(x / y) of the exact quotient. That of the rounded one would be 10 for 1 / 0.1, not 9.
template <any_operand X>
X floor_of_exact_quotient(const X& x, const X& y) {
  // Less its exact remainder, x is a multiple of y, so this is within rounding of a whole number.
  const X rest = fmod(x, y);
  const X nearly_whole =
      (x - rest) / y - cast_to((rest != 0) & ((rest < 0) != (y < 0)), dtype_in(x));
  const X below = floor(nearly_whole);
  const X whole = where(nearly_whole - below > 0.5F, below + 1, below);

  // A zero takes the sign of the true quotient, and a division by zero is that quotient.
  const X quotient = x / y;
  return where(y == 0, quotient, where(nearly_whole == 0, quotient * 0, whole));
}

}  // namespace detail

/// The quotient that goes with `remainder`: NumPy's, and Python's `//`. Of integers it is 0 where
/// `b` is, and of floats `a / b` there.
template <argument A, beside<A> B>
detail::common_expr<A, B> floor_divide(const A& a, const B& b) {
  using namespace detail;
  constexpr std::string_view who = "floor_divide";
  auto type = common_dtype_in(a, b);
  require<rules::floor_divide>(who, type);
  require_broadcast(who, a, b);
  const auto x = to_working(who, type, a);
  const auto y = to_working(who, type, b);
  if constexpr (may_be<is_real, decltype(type)>) {
    if (is_real(type)) return from_working(type, floor_of_exact_quotient(x, y).untyped());
  }
  return from_working(type, divide(x, y, always<downward>).untyped());
}

}  // namespace samebits
