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

// Softmax and most activations spend their time in exp or erf. On x86 those have a first try in
// float, whose vectors hold twice as many elements as those of the usual quick path do. That path
// then computes the few vectors in which the first try does not settle the rounding.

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

/// erf(k / 8 + h) by its Taylor series of degree 7, with |h| <= 1 / 16.
class erf_in_float {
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
  using table = std::array<std::array<float, 2 * lanes>, degree + 3>;

  /// erf a = g(a) * (a + 2 a^3 / 3 + 4 a^5 / 15 + ...), where g is its derivative. The derivatives
  /// of g follow from g'(a) = -2 a g(a).
  static constexpr table coefficients() {
    constexpr double two_over_root_pi = 0x1.20dd750429b6dp+0;
    table all{};
    for (std::size_t k = 0; k < 2 * lanes; ++k) {
      const double a = static_cast<double>(k) / 8;
      double growth = 1;
      double series = 1;
      for (int n = 80; n > 0; --n) {
        growth = 1 + growth * a * a / n;
        series = 1 + series * 2 * a * a / (2 * n + 1);
      }
      std::array<double, degree + 1> c{two_over_root_pi / growth * a * series,
                                       two_over_root_pi / growth};
      for (std::size_t i = 2; i <= degree; ++i) {
        const auto n = static_cast<double>(i);
        c[i] = -2 * (a * c[i - 1] + (n - 2) / (n - 1) * c[i - 2]) / n;
      }
      for (std::size_t i = 0; i <= degree; ++i) all[i][k] = static_cast<float>(c[i]);
      for (std::size_t i = 0; i < 2; ++i)
        all[degree + 1 + i][k] = static_cast<float>(c[i] - all[i][k]);
    }
    return all;
  }

  SAMEBITS_WIDE_VECTORS
  static floats entry(std::size_t row, words k) {
    alignas(64) static constexpr table all = coefficients();
    return entries(load(all[row].data()), load(all[row].data() + lanes), k);
  }
};

}  // namespace wide_lanes

}  // namespace samebits::detail
#endif
