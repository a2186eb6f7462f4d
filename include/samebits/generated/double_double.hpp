// Made from kernels/elementary/double_double.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view double_double = R"cl(// The arithmetic of the functions of double. A double-double is an unevaluated sum of two doubles,
// and is *normal* if the low one is at most u = 2^-53 of the high one. Nothing here branches, and
// each product that must be rounded is an `fma`, so a compiler has nothing to contract.

// The marker of a result whose rounding is not settled.
static inline double sb_double_unsettled(void) { return as_double(~(ulong)0); }

static inline bool sb_double_is_unsettled(double x) { return as_ulong(x) == ~(ulong)0; }

static inline double sb_double_infinity(void) { return as_double((ulong)0x7ff << 52); }

static inline double sb_double_nan(void) { return as_double((ulong)0xfff << 51); }

// c ? a : b. Given the operator, g++ moves arithmetic into branches and then cannot vectorise it.
static inline double sb_double_if(bool c, double a, double b) {
  const ulong mask = (ulong)0 - (ulong)c;
  return as_double((as_ulong(a) & mask) | (as_ulong(b) & ~mask));
}

// min(x, limit), and limit for NaN.
static inline double sb_double_at_most(double x, double limit) {
  return sb_double_if(x < limit, x, limit);
}

// max(x, limit), and limit for NaN.
static inline double sb_double_at_least(double x, double limit) {
  return sb_double_if(x > limit, x, limit);
}

// Gives a magnitude the top bit of `sign`. The marker passes unchanged.
static inline double sb_double_signed(double magnitude, ulong sign) {
  return as_double(as_ulong(magnitude) | (sign & (ulong)1 << 63));
}

// y, unless x is NaN.
static inline double sb_double_unless_nan(double x, double y) {
  return sb_double_if(x == x, y, sb_double_nan());
}

// The integer nearest to a * b, below 2^51. Integers are doubles, which every vector unit handles.
static inline double sb_double_whole(double a, double b) { return fma(a, b, 0x1.8p52) - 0x1.8p52; }

// Infinity counts as an even integer.
static inline bool sb_double_is_integer(double x) {
  const double a = sb_double_at_most(fabs(x), 0x1p52);
  return (a + 0x1p52) - 0x1p52 == a;
}

// Of an integer, the lowest bit moved to the top, where it serves as a sign.
static inline ulong sb_double_parity(double x) {
  const double a = sb_double_at_most(fabs(x), 0x1p53);
  return as_ulong(sb_double_if(a < 0x1p52, a + 0x1p52, a)) << 63;
}

// 2^n, for an integer n in [-1022, 1023].
static inline double sb_double_exp2(double n) {
  return as_double(as_ulong(n + (0x1p52 + 1023.0)) << 52);
}

// 2^-n, for n >= -1023, but never below 2^-600: beside 1, neither matters.
static inline double sb_double_inverse_exp2(double n) {
  return sb_double_exp2(-sb_double_at_most(n, 600.0));
}

// y * 2^n, for |n| <= 2000, which must be exact or overflow. A NaN becomes the marker.
static inline double sb_double_scaled(double y, double n) {
  const double part = sb_double_whole(n, 0.5);
  const double scaled = y * sb_double_exp2(part) * sb_double_exp2(n - part);
  return sb_double_if(y == y, scaled, sb_double_unsettled());
}

typedef struct {
  double significand, exponent;
} sb_double_parts;

// A positive, finite x as significand * 2^exponent, with the significand in [least, 2 least).
static inline sb_double_parts sb_double_split(double x, double least) {
  const bool subnormal = x < 0x1p-1022;
  const ulong bits = as_ulong(x * sb_double_if(subnormal, 0x1p54, 1.0));
  const ulong offset = bits - as_ulong(least) + ((ulong)1 << 62);
  const double biased = as_double(as_ulong(0x1p52) | offset >> 52);
  const sb_double_parts parts = {
      as_double((offset << 12 >> 12) + as_ulong(least)),
      biased - sb_double_if(subnormal, 0x1p52 + 1024.0 + 54.0, 0x1p52 + 1024.0)};
  return parts;
}

typedef struct {
  double high, low;
} sb_dd;

static inline sb_dd sb_dd_of(double high, double low) {
  const sb_dd a = {high, low};
  return a;
}

static inline sb_dd sb_dd_if(bool c, sb_dd a, sb_dd b) {
  return sb_dd_of(sb_double_if(c, a.high, b.high), sb_double_if(c, a.low, b.low));
}

// a + b, exactly and normal.
static inline sb_dd sb_dd_sum(double a, double b) {
  const double high = a + b;
  const double of_b = high - a;
  return sb_dd_of(high, (a - (high - of_b)) + (b - of_b));
}

// The same, if a is 0 or its exponent is at least b's.
static inline sb_dd sb_dd_ordered_sum(double a, double b) {
  const double high = a + b;
  return sb_dd_of(high, b - (high - a));
}

// a * b, exactly and normal.
static inline sb_dd sb_dd_product(double a, double b) {
  const double high = fma(a, b, 0.0);
  return sb_dd_of(high, fma(a, b, -high));
}

// The next three take low parts of up to 8 u, and are then good to 2^-99. For a sum, that is of
// |a| + |b|.
static inline sb_dd sb_dd_add(sb_dd a, sb_dd b) {
  const sb_dd sum = sb_dd_sum(a.high, b.high);
  return sb_dd_of(sum.high, sum.low + (a.low + b.low));
}

// The low part grows to the sum of theirs, and u.
static inline sb_dd sb_dd_mul(sb_dd a, sb_dd b) {
  const sb_dd product = sb_dd_product(a.high, b.high);
  return sb_dd_of(product.high, fma(a.high, b.low, fma(a.low, b.high, product.low)));
}

// The quotient is normal.
static inline sb_dd sb_dd_div(sb_dd a, sb_dd b) {
  const double inverse = 1.0 / b.high;
  const double q = fma(a.high, inverse, 0.0);
  const double rest = fma(-q, b.low, fma(-q, b.high, a.high) + a.low);
  return sb_dd_ordered_sum(q, fma(rest, inverse, 0.0));
}

static inline sb_dd sb_dd_normal(sb_dd a) { return sb_dd_ordered_sum(a.high, a.low); }

// A step of Horner's rule, p * x + (high + low), whose sum is within a factor of 2 of `high`. Their
// difference is then exact.
static inline sb_dd sb_dd_step(sb_dd p, sb_dd x, double high, double low) {
  const double sum = fma(p.high, x.high, high);
  const double lost = fma(p.high, x.high, high - sum);
  return sb_dd_of(sum, fma(p.low, x.high, fma(p.high, x.low, low) + lost));
}

// The same for any sum.
static inline sb_dd sb_dd_cancelling_step(sb_dd p, sb_dd x, double high, double low) {
  const sb_dd product = sb_dd_product(p.high, x.high);
  const sb_dd sum = sb_dd_sum(product.high, high);
  return sb_dd_of(sum.high, fma(p.low, x.high, fma(p.high, x.low, low) + (product.low + sum.low)));
}

// The double nearest to all within `margin` of a, or the marker.
static inline double sb_dd_round_within(sb_dd a, double margin) {
  const double above = a.high + (a.low + margin);
  return sb_double_if(above == a.high + (a.low - margin), above, sb_double_unsettled());
}

// The same for a relative error.
static inline double sb_dd_round(sb_dd a, double error) {
  return sb_dd_round_within(a, fabs(a.high) * error);
}

// The same for a * 2^n, with a in [2^-900, 4]. A result that underflows is first added to the least
// normal number, whose last bit is then that of a subnormal.
static inline double sb_dd_round_scaled(sb_dd a, double n, double error) {
  const double least = sb_double_exp2(sb_double_at_least(-1022.0 - n, -1000.0));
  const double bias = sb_double_if(a.high + a.low <= least, least, 0.0);
  const sb_dd sum = sb_dd_ordered_sum(bias, a.high);
  const double margin = fma(a.high, error, bias * 0x1p-100);
  const double y = sb_dd_round_within(sb_dd_of(sum.high, sum.low + a.low), margin);
  return sb_double_scaled(y - bias, n);
}
)cl";
}  // namespace samebits::kernels
