#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "real.hpp"

namespace samebits::tools {

/// Coefficients from the highest power down, as Horner's rule takes them.
using polynomial = std::vector<real>;

inline real evaluate(const polynomial& p, const real& x) {
  real sum;
  for (const real& coefficient : p) sum = sum * x + coefficient;
  return sum;
}

/// A function on an interval, and the polynomials that approach it.
class curve {
 public:
  struct point {
    real x, y;
  };

  curve(real (*function)(const real&), double from, double to)
      : function_(function), from_(from), to_(to), grid_(chebyshev_points(2048)) {}

  /// Where errors are taken. Like the peaks of an error, the points crowd at the ends.
  const std::vector<point>& grid() const { return grid_; }

  /// The shortest Chebyshev interpolant whose relative error is at most 2^-bits.
  polynomial fit(int bits) const {
    for (int terms = 2;; ++terms) {
      polynomial p = interpolate(chebyshev_points(terms));
      const auto close = [&](const point& at) { return error(p, at) <= std::ldexp(1, -bits); };
      if (std::ranges::all_of(grid_, close)) return p;
    }
  }

  static double error(const polynomial& p, const point& at) {
    return std::abs((evaluate(p, at.x) / at.y - 1).to_double());
  }

 private:
  std::vector<point> chebyshev_points(int count) const {
    std::vector<point> points;
    for (int i = 0; i < count; ++i) {
      const real cosine = real::of(mpfr_cos, real::of(mpfr_const_pi) * (i + 0.5) / count);
      // The nudge keeps a middle point off 0, where some of the functions are 0 / 0.
      const real x = (real(from_) + to_ + (real(to_) - from_) * cosine) / 2 + 0x1p-300;
      points.push_back({x, function_(x)});
    }
    return points;
  }

  /// Newton's divided differences, multiplied out.
  static polynomial interpolate(std::vector<point> points) {
    for (std::size_t order = 1; order < points.size(); ++order) {
      for (std::size_t i = points.size() - 1; i >= order; --i) {
        points[i].y = (points[i].y - points[i - 1].y) / (points[i].x - points[i - order].x);
      }
    }
    polynomial p;
    for (auto at = points.rbegin(); at != points.rend(); ++at) {
      p.push_back(at->y);
      for (std::size_t i = p.size() - 1; i > 0; --i) p[i] = p[i] - p[i - 1] * at->x;
    }
    return p;
  }

  real (*function_)(const real&);
  double from_, to_;
  std::vector<point> grid_;
};

inline double magnitude(const real& x) { return std::abs(x.to_double()); }

/// The largest relative error of p, whose evaluation at x adds at most `rounding_error(x)`.
template <class RoundingError>
double worst_error(const curve& exact, const polynomial& p, const RoundingError& rounding_error) {
  double worst = 0;
  for (const curve::point& at : exact.grid()) {
    worst = std::max(worst, curve::error(p, at) + rounding_error(at.x) / magnitude(at.y));
  }
  return worst;
}

/// The product to which Horner's rule adds coefficient i, at each point of the grid.
inline std::vector<real> products_before(const curve& exact, polynomial p, std::size_t i) {
  p.resize(i);
  std::vector<real> products;
  for (const curve::point& at : exact.grid()) products.push_back(evaluate(p, at.x) * at.x);
  return products;
}

}  // namespace samebits::tools
