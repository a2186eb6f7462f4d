#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <ostream>
#include <type_traits>

namespace samebits {

/// A 16-bit IEEE 754 style number. It holds its bits and converts; tensors do the arithmetic.
/// Conversions round once, ties to even, and use no floating-point mode.
template <int ExponentBits>
struct small_float {
  std::uint16_t bits;

  static constexpr int fraction_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr std::uint16_t infinity_bits = ((1U << ExponentBits) - 1) << fraction_bits;
  static constexpr std::uint16_t nan_bits = infinity_bits | 1U << (fraction_bits - 1);

  small_float() = default;
  constexpr explicit small_float(float x) : bits(round<std::uint32_t, 23>(x)) {}
  constexpr explicit small_float(double x) : bits(round<std::uint64_t, 52>(x)) {}
  template <std::integral I>
  constexpr explicit small_float(I x) : small_float(sticky_double(x)) {}

  static constexpr small_float from_bits(std::uint16_t pattern) {
    return std::bit_cast<small_float>(pattern);
  }

  constexpr operator float() const {
    if constexpr (ExponentBits == 8) {
      return std::bit_cast<float>(std::uint32_t{bits} << 16);
    } else {
      const std::uint32_t magnitude = bits & 0x7fffU;
      const std::uint32_t rebias = magnitude >= infinity_bits ? 224 : 112;
      const std::uint32_t normal = (magnitude << 13) + (rebias << 23);
      const auto subnormal =
          std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
      const std::uint32_t is_subnormal = 0U - static_cast<std::uint32_t>(magnitude < 0x400);
      return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                                  (bits & 0x8000U) << 16);
    }
  }

  friend std::ostream& operator<<(std::ostream& out, small_float x) {
    return out << static_cast<float>(x);
  }

 private:
  template <class Bits, int Fraction, class Real>
  static constexpr std::uint16_t round(Real x) {
    constexpr int width = std::numeric_limits<Bits>::digits;
    constexpr int wide_bias = std::numeric_limits<Real>::max_exponent - 1;
    constexpr Bits one = 1;
    const auto pattern = std::bit_cast<Bits>(x);
    const Bits magnitude = pattern << 1 >> 1;
    const int field = static_cast<int>(magnitude >> Fraction);
    const Bits significand = (magnitude & ((one << Fraction) - 1)) | Bits{field != 0} << Fraction;

    // `binade` counts from the subnormals'; below those, more bits are dropped.
    const int binade = std::max(field, 1) - wide_bias + bias - 1;
    const int dropped = std::min(Fraction - fraction_bits + std::max(-binade, 0), Fraction + 2);
    const Bits nudge = (one << (dropped - 1)) - 1 + (significand >> dropped & 1);
    const Bits rounded = (static_cast<Bits>(std::max(binade, 0)) << fraction_bits) +
                         ((significand + nudge) >> dropped);
    const Bits sign = pattern >> (width - 1) << 15;
    const bool nan = magnitude > std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
    return static_cast<std::uint16_t>(nan ? nan_bits
                                          : sign | std::min<Bits>(rounded, infinity_bits));
  }

  /// x, with the bits that a double cannot hold gathered in one that it can.
  template <class I>
  static constexpr double sticky_double(I x) {
    const auto wide = static_cast<std::uint64_t>(x);
    const bool negative = std::is_signed_v<I> && wide >> 63 != 0;
    std::uint64_t magnitude = negative ? 0 - wide : wide;
    if (magnitude >> 53 != 0) magnitude = (magnitude | ((magnitude & 0x7ff) + 0x7ff)) >> 11 << 11;
    const double exact = static_cast<double>(static_cast<std::int64_t>(magnitude >> 32)) * 0x1p32 +
                         static_cast<double>(static_cast<std::int64_t>(magnitude & 0xffffffff));
    return negative ? -exact : exact;
  }
};

using half = small_float<5>;
using bfloat16 = small_float<8>;

}  // namespace samebits
