#pragma once

#include <cmath>
#include <limits>
#include <optional>

#include "samebits/onnx/operators/helpers.hpp"

// Pow, whose base and exponent may each have any dtype.

namespace samebits::detail::importer {

/// The low bits of an exact power. Of a negative exponent it is 1 / that, rounded toward zero.
inline any_expr integer_power(const any_expr& base, const any_expr& exponent) {
  // Only 0, 1 and -1 have greater powers that fit, and for those the exponent's last bit decides.
  constexpr int bits = 6;
  const any_expr small =
      where(exponent >= 0 && exponent < (1 << bits), exponent, (exponent & 1) + (1 << bits) - 2);
  any_expr result = full({}, 1, base.dtype());
  any_expr square = base;
  for (int bit = 0; bit < bits; ++bit, square *= square)
    result = where((small & (1 << bit)) != 0, result * square, result);
  return where(exponent >= 0 || abs(base) == 1, result, 0);
}

/// x^y in double, for x of at least 1 and y from 0 up to 64: the product of x^(2^k) for each bit k
/// of y, from the highest down. Those below 2^0 are repeated square roots.
inline any_expr power_by_roots(const any_expr& x, any_expr y) {
  constexpr int whole_bits = 6;
  const auto is_set = [](const any_expr& rest) { return rest >= 1; };
  any_expr result = ones({}, x.dtype());
  any_expr root = x;
  y /= 1 << whole_bits;
  for (int bit = whole_bits - 1; bit >= -std::numeric_limits<double>::digits; --bit) {
    y *= 2;
    if (bit >= 0) result *= result;
    if (bit < 0) root = sqrt(root);
    result = where(is_set(y), result * root, result);
    y = where(is_set(y), y - 1, y);
  }
  return result;
}

/// An integer to a power that is not whole, rounded toward zero.
inline any_expr fractional_power(const any_expr& x, const any_expr& y) {
  const any_dtype wide = any_dtype::of<double>();
  const any_expr exponent = converted(y, wide);
  const any_expr value = power_by_roots(converted(x, wide), exponent);
  // The errors of many roots must not take 8^(1/3) below 2. Those of one or two cannot.
  const any_expr nearest = round(value);
  const any_expr is_whole =
      floor(exponent * 4) != exponent * 4 && abs(value - nearest) < value * 0x1p-47;
  // All other powers are below 1, or too large, or no numbers.
  const any_expr rough = pow(converted(x, float_dtype), converted(y, float_dtype));
  return where(x >= 1 && exponent > 0 && exponent < 64,
               cast(where(is_whole, nearest, value), x.dtype()), cast(rough, x.dtype()));
}

/// `pow` in x's dtype. A large odd exponent is even once it is rounded to that, and must still keep
/// x's sign.
inline any_expr real_power(const any_expr& x, const any_expr& y, bool is_exponent_small) {
  const any_expr rounded = converted(y, x.dtype());
  any_expr value = pow(x, rounded);
  if (is_exponent_small || y.dtype() == x.dtype() || y.dtype().size() < x.dtype().size())
    return value;
  const any_expr is_lost = abs(rounded) >= 0x1p24F && remainder(y, 2) == 1;
  return where(is_lost && (x < 0 || 1 / x < 0), -abs(value), value);
}

inline void power(call& c) {
  const any_expr x = c.wide();
  const any_expr y = second_operand(c);
  const auto give = [&](const any_expr& value) {
    c.give_rounded(broadcast_to(value, broadcast("pow", x.shape(), y.shape())));
  };
  std::optional<double> fixed;
  if (c.is_fixed(1) && y.size() == 1) fixed = c.scalar<double>(1);
  if (x.dtype().is_integer()) {
    const any_expr exact = integer_power(x, cast(y, index_dtype, saturate));
    if (y.dtype().is_integer() || (fixed && std::floor(*fixed) == *fixed)) return give(exact);
    return give(where(floor(y) == y, exact, fractional_power(x, y)));
  }
  require<rules::elementary>("pow", x.dtype());
  // Both are correctly rounded, so a product has the bits of a square.
  give(fixed == 2. ? x * x : real_power(x, y, fixed && std::abs(*fixed) < 0x1p24));
}

}  // namespace samebits::detail::importer
