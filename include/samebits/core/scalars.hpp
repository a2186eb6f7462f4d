#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "samebits/core/dtype_rules.hpp"
#include "samebits/support/float_environment.hpp"

// How a C++ scalar takes a dtype.

namespace samebits::detail {

template <class T>
struct working : std::conditional<narrow_float<T>, float, T> {};
template <class Raw, int P>
struct working<fixed_point<Raw, P>> : std::type_identity<Raw> {};

/// The type in which faces compute on a T: float for the 16-bit floats, the raw integer for
/// fixed point, and otherwise T.
template <class T>
using working_t = typename working<T>::type;

template <integer T, integer S>
T checked_integer(std::string_view who, S value) {
  const auto result = static_cast<T>(value);
  if (static_cast<S>(result) != value || (result < T{}) != (value < S{})) {
    fail(who, "the scalar {} does not fit in {}", value, facts(dtype_for<T>).name);
  }
  return result;
}

/// `value`, rounded to nearest whatever the caller's floating-point mode.
template <std::floating_point T, class S>
T nearest_real(S value) {
  if constexpr (std::same_as<T, S>) {
    return value;
  } else if constexpr (std::is_arithmetic_v<S>) {
    if constexpr (integer<S>) {
      if (static_cast<std::uint64_t>(value) < 1U << 24) return static_cast<T>(value);
    }
    return in_default_environment([](S x) { return static_cast<T>(x); }, value);
  } else {
    return nearest_real<T>(static_cast<float>(value));
  }
}

/// A C++ scalar as a T. A 16-bit float is reached through float.
template <element T, element S>
T scalar_as(std::string_view who, S value) {
  if constexpr (std::same_as<T, S>) {
    return value;
  } else if constexpr (std::same_as<T, bool> || std::same_as<S, bool>) {
    rules::bool_scalar::require<T, S>();
    return T{};
  } else if constexpr (integer<T>) {
    rules::integer_scalar::require<T, S>();
    return checked_integer<T>(who, static_cast<std::conditional_t<integer<S>, S, int>>(value));
  } else if constexpr (fixed<T>) {
    return T(nearest_real<double>(value), who);
  } else {
    return T(nearest_real<working_t<T>>(value));
  }
}

}  // namespace samebits::detail
