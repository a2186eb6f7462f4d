#pragma once

#include <cstdint>

namespace samebits::detail {

struct complex_float {
  float re;
  float im;
};

/// exp(-2 pi i k / n), for 0 <= k < n < 2^32. It is worked out in integers with 32 fraction bits,
/// so it is the same everywhere. Each part is within 2^-30 of the truth before it is rounded.
constexpr complex_float unit_root(std::uint64_t k, std::uint64_t n) {
  constexpr std::uint64_t one = std::uint64_t{1} << 32;
  constexpr std::uint64_t eighth_turn = 0xc90fdaa2;

  // x is the angle's distance from the nearest axis.
  const std::uint64_t octant = 8 * k / n;
  const std::uint64_t past = 8 * k % n;
  const std::uint64_t x = (octant % 2 == 0 ? past : n - past) * one / n * eighth_turn / one;
  const std::uint64_t square = x * x / one;

  // Taylor's series, by Horner's rule.
  std::uint64_t sine = one;
  std::uint64_t cosine = one;
  for (std::uint64_t m = 12; m > 0; m -= 2) {
    sine = one - square * sine / one / (m * (m + 1));
    cosine = one - square * cosine / one / (m * (m - 1));
  }
  sine = x * sine / one;

  const bool is_steep = (octant + 1) / 2 % 2 == 1;
  const auto re = static_cast<std::int64_t>(is_steep ? sine : cosine);
  const auto im = static_cast<std::int64_t>(is_steep ? cosine : sine);
  return {static_cast<float>(octant >= 2 && octant < 6 ? -re : re) * 0x1p-32F,
          static_cast<float>(octant < 4 ? -im : im) * 0x1p-32F};
}

}  // namespace samebits::detail
