#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "samebits/graph/op.hpp"
#include "samebits/host/lanes.hpp"

// Softmax and most activations spend their time in exp, erf or erfc. On x86 those have a first try
// in float, whose vectors hold twice as many elements as those of the usual quick path do. That
// path then computes the few vectors in which the first try does not settle the rounding.

#if defined(__x86_64__)
namespace samebits::detail {

namespace narrow_lanes {
#define SAMEBITS_LANES SAMEBITS_NARROW_FLOAT_VECTORS
#include "samebits/host/first_tries.inc"
#undef SAMEBITS_LANES
}  // namespace narrow_lanes

namespace wide_lanes {
#define SAMEBITS_LANES SAMEBITS_WIDE_VECTORS
#include "samebits/host/first_tries.inc"
#undef SAMEBITS_LANES

/// |x| = k / 8 + h, with |h| <= 1 / 16, for the Taylor series of erf and of erfc.
class eighths {
 public:
  struct reduced {
    floats x;
    words k;  // in its low bits
    floats h;
  };

  /// From 3.93 on, erf rounds to 1.
  SAMEBITS_WIDE_VECTORS
  static void reduce(reduced& to, floats x) {
    const floats a = lesser(all(3.93F), magnitude(x));
    const floats shifted = a + 0x1.8p20F;
    to = {x, bits_of(shifted), a - (shifted - 0x1.8p20F)};
  }

 protected:
  using row = std::array<float, 2 * lanes>;

  /// Those of erf at a. erf a = g(a) * (a + 2 a^3 / 3 + 4 a^5 / 15 + ...), where g is its
  /// derivative. The derivatives of g follow from g'(a) = -2 a g(a).
  static constexpr std::array<double, 16> taylor_coefficients(double a) {
    constexpr double two_over_root_pi = 0x1.20dd750429b6dp+0;
    double growth = 1;
    double series = 1;
    for (int n = 80; n > 0; --n) {
      growth = 1 + growth * a * a / n;
      series = 1 + series * 2 * a * a / (2 * n + 1);
    }
    std::array<double, 16> c{two_over_root_pi / growth * a * series, two_over_root_pi / growth};
    for (std::size_t i = 2; i < c.size(); ++i) {
      const auto n = static_cast<double>(i);
      c[i] = -2 * (a * c[i - 1] + (n - 2) / (n - 1) * c[i - 2]) / n;
    }
    return c;
  }

  SAMEBITS_WIDE_VECTORS
  static floats entry_of(const row& all, words k) {
    return entries(load(all.data()), load(all.data() + lanes), k);
  }
};

/// By the terms up to degree 7.
class erf_in_float : public eighths {
 public:
  /// The first two terms are exact in `head` and `rest`. The others are wrong by 5 * 2^-24 of their
  /// sum, with the terms left out. The tables' low parts bring 2^-44, and underflow 2^-120.
  SAMEBITS_WIDE_VECTORS
  static bool finish(float* out, const reduced& t) {
    floats series = entry(degree, t.k);
#pragma GCC unroll 8
    for (std::size_t n = degree - 1; n >= 2; --n) series = fma(series, t.h, entry(n, t.k));
    const floats value = entry(0, t.k);
    const floats slope = entry(1, t.k);
    const floats head = fma(slope, t.h, value);
    const floats higher = t.h * t.h * series;
    const floats low = fma(entry(degree + 2, t.k), t.h, entry(degree + 1, t.k));
    const floats rest = fma(slope, t.h, value - head) + low + higher;
    const floats error = fma(magnitude(higher), all(0x1.8p-22F),
                             fma(head, all(0x1p-44F), lesser(head, all(0x1p-120F))));
    const floats above = head + (rest + error);
    store(out, bits_of(above) | (bits_of(t.x) & 0x80000000U));
    return are_equal(above, head + (rest - error));
  }

 private:
  static constexpr std::size_t degree = 7;

  /// The coefficients at each k / 8, and then what rounding took from the first two.
  using table = std::array<row, degree + 3>;

  static constexpr table coefficients() {
    table all{};
    for (std::size_t k = 0; k < 2 * lanes; ++k) {
      const auto c = taylor_coefficients(static_cast<double>(k) / 8);
      for (std::size_t i = 0; i <= degree; ++i) all[i][k] = static_cast<float>(c[i]);
      for (std::size_t i = 0; i < 2; ++i)
        all[degree + 1 + i][k] = static_cast<float>(c[i] - all[i][k]);
    }
    return all;
  }

  SAMEBITS_WIDE_VECTORS
  static floats entry(std::size_t n, words k) {
    alignas(64) static constexpr table all = coefficients();
    return entry_of(all[n], k);
  }
};

/// erfc falls too steeply for that, so three of its terms are exact. From 3.93 on it stays open.
class erfc_in_float : public eighths {
 public:
  /// Each of those steps has a sum within a factor of 2 of its coefficient, or a coefficient of 0,
  /// so their difference is exact. Their low parts bring 2^-44.
  SAMEBITS_WIDE_VECTORS
  static bool finish(float* out, const reduced& t) {
    floats head = entry(degree, t.k);
#pragma GCC unroll 8
    for (std::size_t n = degree - 1; n >= exact_terms; --n) head = fma(head, t.h, entry(n, t.k));
    floats rest{};
#pragma GCC unroll 3
    for (std::size_t n = exact_terms; n-- > 0;) {
      const floats c = entry(n, t.k);
      const floats sum = fma(head, t.h, c);
      rest = fma(rest, t.h, fma(head, t.h, c - sum) + entry(low_parts + n, t.k));
      head = sum;
    }
    // erfc -a = 2 - erfc a.
    const floats mirrored = 2 - head;
    rest = t.x < 0 ? (2 - mirrored - head) - rest : rest;
    head = t.x < 0 ? mirrored : head;
    const floats error = fma(magnitude(t.h * t.h * t.h), entry(bounds, t.k), head * 0x1p-44F);
    const floats above = head + (rest + error);
    store(out, above);
    return are_equal(t.x < 3.93F ? head + (rest - error) : 0, above);
  }

 private:
  static constexpr std::size_t degree = 9;
  static constexpr std::size_t exact_terms = 3;

  // The rows of the table after its coefficients.
  static constexpr std::size_t low_parts = degree + 1;
  static constexpr std::size_t bounds = low_parts + exact_terms;  // of the error, over |h|^3
  using table = std::array<row, bounds + 1>;

  /// From 1 on, erfc comes from its continued fraction. The term of degree n is rounded as a
  /// coefficient, and in n - 2 steps.
  static constexpr table coefficients() {
    table all{};
    for (std::size_t k = 0; k < 2 * lanes; ++k) {
      const double a = static_cast<double>(k) / 8;
      auto c = taylor_coefficients(a);
      double fraction = a;
      for (int n = 240; n > 0 && a >= 1; --n) fraction = a + n / 2. / fraction;
      c[0] = a >= 1 ? -c[1] / 2 / fraction : c[0] - 1;
      double bound = 0;
      for (std::size_t n = c.size(); n-- > 0;) {
        const double size = c[n] < 0 ? -c[n] : c[n];
        if (n >= exact_terms)
          bound = bound / 16 + size * (n > degree ? 1 : static_cast<double>(n - 1) * 0x1.1p-24);
        if (n <= degree) all[n][k] = static_cast<float>(-c[n]);
        if (n < exact_terms) all[low_parts + n][k] = static_cast<float>(-c[n] - all[n][k]);
      }
      all[bounds][k] = static_cast<float>(bound);
    }
    return all;
  }

  SAMEBITS_WIDE_VECTORS
  static floats entry(std::size_t n, words k) {
    alignas(64) static constexpr table all = coefficients();
    return entry_of(all[n], k);
  }
};

}  // namespace wide_lanes

}  // namespace samebits::detail
#endif
