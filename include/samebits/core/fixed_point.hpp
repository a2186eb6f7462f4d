#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <ostream>
#include <string_view>

#include "samebits/core/error.hpp"

namespace samebits {

/// The number raw / 2^P.
template <class Raw, int P>
struct fixed_point {
  static_assert(P >= 1 && P <= std::numeric_limits<Raw>::digits - 1,
                "samebits: qs8 has 1 to 6 fraction bits, and qs16 has 1 to 14");

  using raw_type = Raw;
  static constexpr int fraction_bits = P;
  static constexpr float unit = 1.F / (1 << P);

  Raw raw;

  fixed_point() = default;

  /// The nearest number, ties away from zero. If that does not fit, the error names `who`.
  explicit fixed_point(double x, std::string_view who = "fixed point") : raw(0) {
    const double rounded = std::round(x * (1 << P));
    if (!(rounded >= std::numeric_limits<Raw>::min() &&
          rounded <= std::numeric_limits<Raw>::max())) {
      detail::fail(who, "the scalar {} does not fit in qs{}<{}>", x, 8 * sizeof(Raw), P);
    }
    raw = static_cast<Raw>(rounded);
  }

  static constexpr fixed_point from_raw(Raw value) { return std::bit_cast<fixed_point>(value); }

  constexpr operator float() const { return static_cast<float>(raw) * unit; }

  friend std::ostream& operator<<(std::ostream& out, fixed_point x) {
    return out << static_cast<float>(x);
  }
};

template <int P>
using qs8 = fixed_point<std::int8_t, P>;
template <int P>
using qs16 = fixed_point<std::int16_t, P>;

}  // namespace samebits
