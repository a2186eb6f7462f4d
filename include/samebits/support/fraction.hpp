#pragma once

#include <bit>
#include <cstdint>
#include <numeric>
#include <optional>

namespace samebits::detail {

struct fraction {
  std::int64_t numerator = 0;
  std::int64_t denominator = 1;

  fraction reduced() const {
    const std::int64_t common = std::gcd(numerator, denominator);
    return {numerator / common, denominator / common};
  }
};

/// The fraction of least denominator strictly between two that are not negative, by their continued
/// fractions. A denominator of 0 stands for infinity.
inline fraction simplest_between(const fraction& low, const fraction& high) {
  const std::int64_t whole = low.numerator / low.denominator;
  const fraction low_rest{low.numerator - whole * low.denominator, low.denominator};
  const fraction high_rest{high.numerator - whole * high.denominator, high.denominator};
  if (high_rest.numerator > high_rest.denominator) return {whole + 1, 1};
  const fraction inverse = simplest_between({high_rest.denominator, high_rest.numerator},
                                            {low_rest.denominator, low_rest.numerator});
  return {whole * inverse.numerator + inverse.denominator, inverse.numerator};
}

/// The simplest fraction that rounds to `x`, so that 0.1f is 1/10. Below 2^-36 in magnitude it is
/// 0, and from 2^24 on there is none.
inline std::optional<fraction> simplest_fraction(float x) {
  constexpr std::int64_t leading_one = 1 << 23;
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const int exponent = static_cast<int>(bits >> 23 & 255) - 127;
  if (exponent >= 24) return std::nullopt;
  if (exponent < -36) return fraction{};

  // In quarters of the last place. Below a power of two, floats are twice as close.
  const std::int64_t quarters = 4 * (leading_one + bits % leading_one);
  const std::int64_t denominator = std::int64_t{4} << (23 - exponent);
  fraction simplest = simplest_between({quarters - (bits % leading_one == 0 ? 1 : 2), denominator},
                                       {quarters + 2, denominator});
  if (bits >> 31 != 0) simplest.numerator = -simplest.numerator;
  return simplest;
}

}  // namespace samebits::detail
