#pragma once

#include "samebits/ops/cast.hpp"

// Composed operators work in float on the 16-bit floats, and round once at the end.

namespace samebits::detail {

template <operand X>
expr<working_t<dtype_of<X>>> to_working_type(const X& x) {
  return to_working<dtype_of<X>>({}, x);
}

/// `formula(x)` in the working type, rounded to x's.
template <operand X, class Formula>
expr<dtype_of<X>> in_working_type(const X& x, Formula formula) {
  return from_working<dtype_of<X>>(formula(to_working_type(x)));
}

}  // namespace samebits::detail
