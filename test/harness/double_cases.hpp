#pragma once

#include <mpfr.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>

#include "real.hpp"

// MPFR's values of the functions of double, and ways to make inputs that are hard to round.

namespace test {

using sb_real = samebits::tools::real;

/// An MPFR function of one operand, or of two of which the second is given.
using exact_function = std::function<int(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)>;

/// f(x) as a double, with its range and its subnormals.
inline double correctly_rounded(const exact_function& f, double x) {
  const mpfr_exp_t least = mpfr_get_emin();
  const mpfr_exp_t most = mpfr_get_emax();
  mpfr_set_emin(-1073);
  mpfr_set_emax(1024);
  mpfr_t y;
  mpfr_init2(y, 53);
  mpfr_set_d(y, x, MPFR_RNDN);
  mpfr_subnormalize(y, f(y, y, MPFR_RNDN), MPFR_RNDN);
  const double rounded = mpfr_get_d(y, MPFR_RNDN);
  mpfr_clear(y);
  mpfr_set_emin(least);
  mpfr_set_emax(most);
  return rounded;
}

inline exact_function power_of(double y) {
  return [exponent = y](mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    mpfr_t held;
    mpfr_init2(held, 53);
    mpfr_set_d(held, exponent, MPFR_RNDN);
    const int direction = mpfr_pow(result, x, held, mode);
    mpfr_clear(held);
    return direction;
  };
}

inline double ulp_of(double x) { return std::ldexp(1., std::max(std::ilogb(x), -1022) - 52); }

/// Of the 2^bits doubles from x on, the one whose result is nearest to a tie. That is about 2^-bits
/// of an ulp away. Over so few, f in ulps is a parabola, whose fraction 64 bits can follow.
inline double nearest_to_a_tie(const exact_function& f, double x, int bits) {
  const double step = ulp_of(x);
  const sb_real first = sb_real::of(f, sb_real(x));
  const auto at = [&](double i) {
    return sb_real::of(f, sb_real(x) + sb_real(step) * i) / ulp_of(first.to_double());
  };
  const auto fraction = [](const sb_real& y) {
    const sb_real high = (y - sb_real::of(mpfr_rint_floor, y)) * 0x1p32;
    const sb_real whole = sb_real::of(mpfr_rint_floor, high);
    return (static_cast<std::uint64_t>(whole.to_double()) << 32) +
           static_cast<std::uint64_t>(((high - whole) * 0x1p32).to_double());
  };
  std::uint64_t past_tie = fraction(at(0) + 0.5);
  std::uint64_t slope = fraction(at(1) - at(0));
  const sb_real bend = (at(2) - 2 * at(1) + at(0)) * 0x1p64;
  const auto curvature =
      static_cast<std::uint64_t>(std::llround(std::fmod(bend.to_double(), 0x1p62)));
  std::uint64_t nearest = ~std::uint64_t{0};
  double best = 0;
  for (int i = 0; i < 1 << bits; ++i, past_tie += slope, slope += curvature) {
    if (const std::uint64_t distance = std::min(past_tie, -past_tie); distance < nearest) {
      nearest = distance;
      best = i;
    }
  }
  return x + best * step;
}

/// A double near x at which f is a tie, but for the rounding of that double. Where f(x) - slope * x
/// hardly moves from one double to the next, that leaves as little as 2^-53 of an ulp.
inline double solved_for_a_tie(const exact_function& f, double x, double slope) {
  const auto rest = [&](const sb_real& at) { return sb_real::of(f, at) - at * slope; };
  const double ulp = ulp_of(correctly_rounded(f, x));
  const sb_real tie = (sb_real::of(mpfr_rint_floor, rest(x) / ulp) + 0.5) * ulp;
  sb_real at = x;
  for (int step = 0; step < 12; ++step) {
    const sb_real nudge = at * 0x1p-100;
    const sb_real here = rest(at);
    at = at - (here - tie) * nudge / (rest(at + nudge) - here);
  }
  return at.to_double();
}

}  // namespace test
