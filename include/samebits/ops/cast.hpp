#pragma once

#include <concepts>
#include <string_view>

#include "samebits/ops/apply.hpp"
#include "samebits/ops/conversions.hpp"

namespace samebits {
namespace detail {

/// The same bits under another dtype: fixed point as its raw integer, or the reverse.
template <class To, class From>
expr<To> retag(const expr<From>& x) {
  return expr<To>(x.untyped());
}

template <class Out, class In>
inline constexpr auto default_overflow = always<integer<In> && integer<Out> ? wrap : saturate>;
template <class Out>
inline constexpr auto default_rounding = always<fixed<Out> ? nearest_away : toward_zero>;

template <integer Out, std::floating_point In, rounding_policy R>
expr<Out> round_saturating(const expr<In>& x, R mode) {
  return dispatch(mode, [&]<rounding Mode>(known<Mode>) {
    return samebits::apply<ops::round_saturating<Out, In, Mode>>(x);
  });
}

template <element Out, element In, overflow_policy O, rounding_policy R>
expr<Out> convert(const expr<In>& x, O policy, R mode) {
  if constexpr (narrow_float<In>) {
    expr<float> wide = samebits::apply<ops::widen<In>>(x);
    if constexpr (std::same_as<Out, float>) return wide;
    return convert<Out>(wide, policy, mode);
  } else if constexpr (fixed<In>) {
    using raw = working_t<In>;
    const auto whole = samebits::apply<ops::convert<float, raw>>(retag<raw>(x));
    return convert<Out>(samebits::apply<ops::rescale<float>>(whole, In::unit), policy, mode);
  } else if constexpr (fixed<Out> && std::floating_point<In>) {
    const auto scaled = samebits::apply<ops::rescale<In>>(x, 1 << Out::fraction_bits);
    return retag<Out>(convert<working_t<Out>>(scaled, policy, mode));
  } else if constexpr (fixed<Out>) {
    // An integer that float cannot hold saturates anyway.
    return convert<Out>(samebits::apply<ops::convert<float, In>>(x), policy, mode);
  } else if constexpr (narrow_float<Out>) {
    return samebits::apply<ops::narrow<Out, In>>(x);
  } else if constexpr (integer<Out> && std::floating_point<In>) {
    if (policy != saturate) {
      fail("cast", "only a cast between integers can wrap; name sb::saturate, or no policy");
    }
    return round_saturating<Out>(x, mode);
  } else if constexpr (integer<Out> && integer<In>) {
    if constexpr (dtype_for<Out> == dtype_for<In>) return retag<Out>(x);
    return dispatch(policy, [&]<overflow Policy>(known<Policy>) {
      return samebits::apply<ops::resize<Out, In, Policy>>(x);
    });
  } else {
    return samebits::apply<ops::convert<Out, In>>(x);
  }
}

}  // namespace detail

/// Converts each element. Between integers it wraps by default. Otherwise an integer or
/// fixed-point result saturates, NaN gives 0, and the default rounding is toward zero for an
/// integer and `nearest_away` for fixed point. A float result is rounded once, ties to even.
template <element Out, operand X>
expr<Out> cast(const X& x, overflow policy, rounding mode) {
  return detail::convert<Out>(expr(x), policy, mode);
}

template <element Out, operand X>
expr<Out> cast(const X& x, overflow policy) {
  return detail::convert<Out>(expr(x), policy, detail::default_rounding<Out>);
}

template <element Out, operand X>
expr<Out> cast(const X& x, rounding mode) {
  return detail::convert<Out>(expr(x), detail::default_overflow<Out, dtype_of<X>>, mode);
}

template <element Out, operand X>
expr<Out> cast(const X& x) {
  return detail::convert<Out>(expr(x), detail::default_overflow<Out, dtype_of<X>>,
                              detail::default_rounding<Out>);
}

namespace detail {

/// `cast<Out>(x)`, or `x` itself if it is an Out already.
template <element Out, operand X>
expr<Out> cast_if_needed(const X& x) {
  if constexpr (std::same_as<dtype_of<X>, Out>) {
    return x;
  } else {
    return samebits::cast<Out>(x);
  }
}

/// An argument of an operator on T, in T's working type. So a scalar beside a 16-bit float
/// stays a float.
template <element T, argument X>
expr<working_t<T>> to_working(std::string_view who, const X& x) {
  if constexpr (narrow_float<T> && !operand<X>) {
    return as_expr<float>(who, x);
  } else if constexpr (narrow_float<T>) {
    return samebits::cast<float>(as_expr<T>(who, x));
  } else {
    return retag<working_t<T>>(as_expr<T>(who, x));
  }
}

template <element T>
expr<T> from_working(const expr<working_t<T>>& x) {
  if constexpr (fixed<T>) {
    return retag<T>(x);
  } else {
    return cast_if_needed<T>(x);
  }
}

/// `Face`, which computes in the working type of T, as an operator on T. `Allowed` is what the
/// caller has asserted of T.
template <element T, class Face, bool Allowed = true, argument... Xs>
expr<T> apply_working(const Xs&... xs) {
  if constexpr (Allowed) {
    return from_working<T>(samebits::apply<Face>(to_working<T>(Face::name, xs)...));
  } else {
    return refused<T>();
  }
}

}  // namespace detail
}  // namespace samebits
