#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "samebits/core/dtype.hpp"
#include "samebits/core/policies.hpp"
#include "samebits/support/double_word.hpp"

// Exact integer arithmetic on the host, from which the reference faces are made.

namespace samebits::detail {

#if defined(__SIZEOF_INT128__)
__extension__ using int128 = __int128;
__extension__ using uint128 = unsigned __int128;
#else
using int128 = double_word<true>;
using uint128 = double_word<false>;
#endif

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
  const I tie_goes_up = Mode == nearest_even ? whole & 1 : 1;
  const I tie_goes_down = Mode == nearest_even ? whole & 1 : Mode == nearest_away;
  const I ties = (-I{rest == half} & tie_goes_up) - (-I{rest == -half} & tie_goes_down);
  return whole + (rest > half) - (rest < -half) + ties;
}

/// `take ? a : b`, on the bits: g++ turns a choice between floats into branches, and then does
/// not vectorise.
template <class T>
constexpr T pick(bool take, T a, T b) {
  const auto mask = static_cast<bits_t<T>>(-static_cast<int>(take));
  return std::bit_cast<T>(static_cast<bits_t<T>>((to_bits(a) & mask) | (to_bits(b) & ~mask)));
}

/// `x` within [low, high], a range that holds zero; and zero for NaN. This too works on the bits.
template <class Real>
constexpr Real confine(Real x, Real low, Real high) {
  using bits = std::make_signed_t<bits_t<Real>>;
  const auto magnitude = [](Real y) { return std::bit_cast<bits>(y) & highest<bits>; };
  const bits sign = std::bit_cast<bits>(x) & lowest<bits>;
  const bits bound = magnitude(pick(sign != 0, low, high));
  const bits inside = magnitude(x) < bound ? magnitude(x) : bound;
  return pick(x == x, std::bit_cast<Real>(sign | inside), Real{});
}

/// `x` rounded to an integer, which must fit in I.
template <class I, rounding Mode, class Real>
constexpr I round_to(Real x) {
  const auto whole = static_cast<I>(x);
  return round_from<Mode>(whole, x - static_cast<Real>(whole), Real{0.5});
}

/// `round_to` an int, for |x| <= 2^22.
template <rounding Mode, class Real>
constexpr int round_small(Real x) {
  if constexpr (Mode != nearest_even) return round_to<int, Mode>(x);
  // Neighbours of `large` are one apart, so the addition rounds.
  constexpr Real large = Real{1.5} / std::numeric_limits<Real>::epsilon();
  return static_cast<int>(to_bits(x + large) - to_bits(large));
}

}  // namespace samebits::detail
