#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "samebits/ops/policies.hpp"

// Exact integer arithmetic on the host, from which the reference faces are made.

namespace samebits::detail {

__extension__ using int128 = __int128;
__extension__ using uint128 = unsigned __int128;

// The standard traits leave out the 128-bit types.
template <class I>
inline constexpr bool has_sign = static_cast<I>(-1) < I{};
template <class I>
inline constexpr int width = 8 * static_cast<int>(sizeof(I));
template <class I>
inline constexpr int digits = width<I> - has_sign<I>;

template <int Digits, class Narrow, class Middle, class Wide>
using first_with = std::conditional_t<Digits <= digits<Narrow>, Narrow,
                                      std::conditional_t<Digits <= digits<Middle>, Middle, Wide>>;
template <int Digits>
using signed_with = first_with<Digits, std::int32_t, std::int64_t, int128>;
template <int Digits>
using unsigned_with = first_with<Digits, std::uint32_t, std::uint64_t, uint128>;

/// A type that holds every sum and every difference of an A and a B.
template <class A, class B>
using sum_t = signed_with<std::max(digits<A>, digits<B>) + 1 + (has_sign<A> != has_sign<B>)>;

/// A type that holds every product of an A and a B.
template <class A, class B, int Digits = digits<A> + digits<B> + (has_sign<A> && has_sign<B>)>
using product_t = std::conditional_t<(has_sign<A> || has_sign<B> || Digits <= 31),
                                     signed_with<Digits>, unsigned_with<Digits>>;

/// Whether an In can lie below, or above, the range of Out.
template <class Out, class In>
inline constexpr bool can_underflow = has_sign<In> && (!has_sign<Out> || digits<In> > digits<Out>);
template <class Out, class In>
inline constexpr bool can_overflow = digits<In> > digits<Out>;

template <class I>
inline constexpr I lowest = std::numeric_limits<I>::lowest();
template <class I>
inline constexpr I highest = std::numeric_limits<I>::max();

/// An exact result, wrapped or saturated.
template <class Out, overflow Policy, class In>
constexpr Out fit(In x) {
  if constexpr (Policy == saturate && can_underflow<Out, In>) {
    x = x < In{lowest<Out>} ? In{lowest<Out>} : x;
  }
  if constexpr (Policy == saturate && can_overflow<Out, In>) {
    x = x > In{highest<Out>} ? In{highest<Out>} : x;
  }
  return static_cast<Out>(x);
}

/// Rounds `whole + rest / (2 * half)`, where `whole` is that value rounded toward zero.
template <rounding Mode, class I, class Rest>
constexpr I round_from(I whole, Rest rest, Rest half) {
  if constexpr (Mode == toward_zero) return whole;
  if constexpr (Mode == downward) return whole - (rest < 0);
  const bool odd = (whole & 1) != 0;
  const bool tie_goes_up = Mode == nearest_even ? odd : true;
  const bool tie_goes_down = Mode == nearest_even ? odd : Mode == nearest_away;
  const int up = (rest > half) | ((rest == half) & tie_goes_up);
  const int down = (rest < -half) | ((rest == -half) & tie_goes_down);
  return whole + up - down;
}

/// `x` rounded to an integer, which must fit in I.
template <class I, rounding Mode, class Real>
constexpr I round_to(Real x) {
  const auto whole = static_cast<I>(x);
  return round_from<Mode>(whole, x - static_cast<Real>(whole), Real{0.5});
}

}  // namespace samebits::detail
