#pragma once

#include <cstdint>

#include "samebits/support/vector.hpp"

// The stages of Stockham's Fourier transform, which fix its bits, and the passes in which a backend
// takes several stages at once, which do not. docs/signals.md has the formulas.
namespace samebits::detail {

/// A length with a greater prime factor is transformed by way of a power of two.
inline constexpr std::int64_t largest_radix = 127;

/// Joins transforms of `span` elements, `radix` at a time.
struct fourier_stage {
  std::int64_t radix;
  std::int64_t span;

  /// Where a table of twiddles has the roots of unity of this order, if it is odd. Before those,
  /// the table has the twiddle of operand r of butterfly k at `span * r + k`.
  std::int64_t roots;
};

/// Sixteens first, then the rest of the power of two, then the odd primes, ascending. A length of 1
/// has no stage, and nor has one with too great a factor.
inline vector<fourier_stage> fourier_stages(std::int64_t length) {
  vector<fourier_stage> stages;
  std::int64_t span = 1;
  std::int64_t roots = length;
  const auto take_all = [&](std::int64_t radix) {
    for (; length / span % radix == 0; span *= radix, roots += radix)
      stages.push_back({radix, span, roots});
  };
  for (std::int64_t radix = 16; radix > 1; radix /= 2) take_all(radix);
  for (std::int64_t radix = 3; radix <= largest_radix; radix += 2) take_all(radix);
  if (span != length) stages.clear();
  return stages;
}

inline std::int64_t twiddle_count(const vector<fourier_stage>& stages) {
  return stages.back().roots + stages.back().radix;
}

/// Neighbouring stages, which act as one of radix `size`. A line falls into length / size
/// *columns*: column j has the elements j + m * (length / size), and needs no other until the pass
/// ends.
struct fourier_pass {
  vector<fourier_stage> stages;
  std::int64_t size = 1;

  std::int64_t span() const { return stages.front().span; }
};

/// Passes of at most `most` elements, but for a single stage that has more.
inline vector<fourier_pass> fourier_passes(const vector<fourier_stage>& stages, std::int64_t most) {
  vector<fourier_pass> passes;
  for (const fourier_stage& stage : stages) {
    if (passes.empty() || passes.back().size * stage.radix > most) passes.emplace_back();
    passes.back().stages.push_back(stage);
    passes.back().size *= stage.radix;
  }
  return passes;
}

}  // namespace samebits::detail
