#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "harness/harness.hpp"

// Arithmetic as the manual states it, in host types wide enough to be exact. It shares no code
// with the library, and reads and writes the library's own number types as bits.

namespace test {

__extension__ using whole = __int128;
using real = long double;
static_assert(std::numeric_limits<real>::digits >= 64, "exact values need a wide long double");

template <class T>
using bits_of = sb::detail::bits_t<T>;

/// An IEEE 754 binary format.
struct float_format {
  int exponent_bits;
  int fraction_bits;

  real decode(u64 bits) const;

  /// The nearest number, ties to even. Every NaN gives the positive quiet one.
  u64 encode(real x) const;
};

template <sb::floating T>
inline constexpr float_format format_of = std::same_as<T, sb::half>       ? float_format{5, 10}
                                          : std::same_as<T, sb::bfloat16> ? float_format{8, 7}
                                          : std::same_as<T, float>        ? float_format{8, 23}
                                                                          : float_format{11, 52};

template <class T>
T from_bits(u64 bits) {
  return std::bit_cast<T>(static_cast<bits_of<T>>(bits));
}

/// The value of a float; the raw integer of fixed point; an integer or a bool as it is.
template <class T>
auto exactly(T x) {
  if constexpr (sb::floating<T>) {
    return format_of<T>.decode(std::bit_cast<bits_of<T>>(x));
  } else if constexpr (sb::fixed<T>) {
    return whole{x.raw};
  } else {
    return whole{x};
  }
}

/// The reverse of `exactly`. A float is rounded, and an integer keeps its low bits.
template <class T, class X>
T stored(X x) {
  if constexpr (sb::floating<T>) {
    return from_bits<T>(format_of<T>.encode(static_cast<real>(x)));
  } else {
    return from_bits<T>(static_cast<u64>(x));
  }
}

/// The nearest value of a float type.
template <sb::floating T>
real nearest(real x) {
  return exactly(stored<T>(x));
}

/// `x` within the range of an integer, or of fixed point's raw integer.
template <class T, class X>
whole clamped(X x) {
  if constexpr (sb::fixed<T>) {
    return clamped<typename T::raw_type>(x);
  } else {
    using limits = std::numeric_limits<T>;
    return x != x ? 0 : static_cast<whole>(std::clamp<X>(x, limits::min(), limits::max()));
  }
}

/// `x`, which `stored` will wrap unless it is clamped here.
template <class T>
whole limited(whole x, sb::overflow policy) {
  return policy == sb::saturate ? clamped<T>(x) : x;
}

/// a * b or, where that passes 2^127, some huge number with the same low 64 bits.
whole product(whole a, whole b);

/// a / b, rounded to an integer.
whole quotient(whole a, whole b, sb::rounding mode);

/// `x`, rounded to an integer.
real rounded(real x, sb::rounding mode);

inline constexpr std::array policies{sb::wrap, sb::saturate};
inline constexpr std::array roundings{sb::toward_zero, sb::downward, sb::nearest_even,
                                      sb::nearest_up, sb::nearest_away};

std::string labelled(const std::string& name, sb::overflow policy);
std::string labelled(const std::string& name, sb::rounding mode);

}  // namespace test
