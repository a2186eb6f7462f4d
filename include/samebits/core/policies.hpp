#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "samebits/core/error.hpp"

namespace samebits {

/// What becomes of an integer result that does not fit. Floats ignore it.
enum class overflow : std::uint8_t {
  wrap,      ///< The low bits of the exact result.
  saturate,  ///< The nearest value that fits.
};

/// How a value between two integers becomes one of them.
enum class rounding : std::uint8_t {
  toward_zero,
  downward,
  nearest_even,
  nearest_up,    ///< Ties go toward +infinity.
  nearest_away,  ///< Ties go away from zero.
};

/// What a product of floats multiplies. Either way its bits are the same everywhere.
enum class precision : std::uint8_t {
  full,     ///< The floats as they are.
  fixed16,  ///< Integers of 16 bits, with a scale for each run. docs/products.md gives the formula.
};

inline constexpr precision fixed16 = precision::fixed16;
inline constexpr overflow wrap = overflow::wrap;
inline constexpr overflow saturate = overflow::saturate;
inline constexpr rounding toward_zero = rounding::toward_zero;
inline constexpr rounding downward = rounding::downward;
inline constexpr rounding nearest_even = rounding::nearest_even;
inline constexpr rounding nearest_up = rounding::nearest_up;
inline constexpr rounding nearest_away = rounding::nearest_away;

namespace detail {

constexpr std::string_view name_of(rounding mode) {
  constexpr std::array<std::string_view, 5> names{"toward_zero", "downward", "nearest_even",
                                                  "nearest_up", "nearest_away"};
  return names[static_cast<std::size_t>(mode)];
}

inline precision precision_named(std::string_view who, std::string_view name) {
  if (name != "full" && name != "fixed16") fail(who, "{} is neither full nor fixed16", name);
  return name == "full" ? precision::full : fixed16;
}

/// A policy that is known at compile time. An operator's default is one of these, so that a call
/// which names no policy instantiates one face and not all.
template <auto Policy>
struct known {
  static constexpr auto value = Policy;
  constexpr operator decltype(Policy)() const { return Policy; }
};

template <auto Policy>
inline constexpr known<Policy> always{};

/// f(always<policy>).
template <auto Policy, class F>
auto dispatch(known<Policy> policy, F f) {
  return f(policy);
}

template <class F>
auto dispatch(overflow policy, F f) {
  switch (policy) {
    case wrap: return f(always<wrap>);
    case saturate: return f(always<saturate>);
  }
  fail("overflow", "{} is neither sb::wrap nor sb::saturate", static_cast<int>(policy));
}

template <class F>
auto dispatch(rounding mode, F f) {
  switch (mode) {
    case toward_zero: return f(always<toward_zero>);
    case downward: return f(always<downward>);
    case nearest_even: return f(always<nearest_even>);
    case nearest_up: return f(always<nearest_up>);
    case nearest_away: return f(always<nearest_away>);
  }
  fail("rounding", "{} is none of the five modes", static_cast<int>(mode));
}

template <class P, class Policy>
inline constexpr bool is_policy = std::is_same_v<P, Policy>;
template <auto Value, class Policy>
inline constexpr bool is_policy<known<Value>, Policy> = std::is_same_v<decltype(Value), Policy>;

template <class P>
concept overflow_policy = is_policy<P, overflow>;
template <class P>
concept rounding_policy = is_policy<P, rounding>;

}  // namespace detail
}  // namespace samebits
