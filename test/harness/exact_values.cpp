#include "harness/exact_values.hpp"

#include <cmath>
#include <string>

namespace test {

real float_format::decode(u64 bits) const {
  const int top = (1 << exponent_bits) - 1;
  const u64 one = u64{1} << fraction_bits;
  const u64 fraction = bits % one;
  const int field = static_cast<int>(bits / one) & top;
  real magnitude = fraction == 0 ? INFINITY : NAN;
  if (field != top) {
    magnitude = std::ldexp(static_cast<real>(field == 0 ? fraction : one + fraction),
                           std::max(field, 1) - top / 2 - fraction_bits);
  }
  return bits >> (exponent_bits + fraction_bits) != 0 ? -magnitude : magnitude;
}

u64 float_format::encode(real x) const {
  const int top = (1 << exponent_bits) - 1;
  const u64 infinity = static_cast<u64>(top) << fraction_bits;
  if (std::isnan(x)) return infinity | u64{1} << (fraction_bits - 1);
  const u64 sign = std::signbit(x) ? u64{1} << (exponent_bits + fraction_bits) : 0;
  const int bias = top / 2;
  const int exponent = std::max(std::ilogb(x), 1 - bias);
  if (exponent > bias) return sign | infinity;
  // The significand's leading one, and a carry out of it, count towards the exponent's field.
  const real significand = std::rint(std::ldexp(std::fabs(x), fraction_bits - exponent));
  return sign |
         ((static_cast<u64>(exponent + bias - 1) << fraction_bits) + static_cast<u64>(significand));
}

whole product(whole a, whole b) {
  whole result = 0;
  if (!__builtin_mul_overflow(a, b, &result)) return result;
  return ((a < 0) == (b < 0) ? 1 : -1) * (whole{1} << 100) + static_cast<u64>(result);
}

namespace {

/// Chooses between `below` and the next integer. `side` has the sign of the value less their mean.
template <class Number>
Number choose(Number below, Number side, sb::rounding mode) {
  if (mode == sb::downward) return below;
  if (mode == sb::toward_zero) return below < 0 ? below + 1 : below;
  if (side != 0) return side > 0 ? below + 1 : below;
  if (mode == sb::nearest_even) return static_cast<whole>(below) % 2 == 0 ? below : below + 1;
  return mode == sb::nearest_up || below >= 0 ? below + 1 : below;
}

}  // namespace

whole quotient(whole a, whole b, sb::rounding mode) {
  if (b < 0) return quotient(-a, -b, mode);
  if (a % b == 0) return a / b;
  const whole below = a < 0 ? a / b - 1 : a / b;
  return choose(below, 2 * a - (2 * below + 1) * b, mode);
}

real rounded(real x, sb::rounding mode) {
  const real below = std::floor(x);
  return below == x || std::isnan(x) ? x : choose(below, x - (below + 0.5L), mode);
}

std::string labelled(const std::string& name, sb::overflow policy) {
  return name + (policy == sb::wrap ? ", wrap" : ", saturate");
}

std::string labelled(const std::string& name, sb::rounding mode) {
  return sb::format("{}, {}", name, sb::detail::name_of(mode));
}

}  // namespace test
