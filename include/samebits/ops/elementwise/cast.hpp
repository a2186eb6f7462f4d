#pragma once

#include <concepts>
#include <optional>

#include "samebits/ops/apply.hpp"
#include "samebits/ops/working_type.hpp"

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

/// `convert`, for dtypes that are values. It is a template so that only a program with run-time
/// dtypes compiles it.
template <class = void>
node_ptr any_cast(const any_expr& x, any_dtype to, std::optional<overflow> policy,
                  std::optional<rounding> mode) {
  const auto among = [&]<class From, class To>(From, To) {
    return with_type<From>(x.dtype(), [&]<class In>(In) {
      return with_type<To>(to, [&]<class Out>(Out) {
        return convert<Out>(expr<In>(x.untyped()), policy.value_or(default_overflow<Out, In>),
                            mode.value_or(default_rounding<Out>))
            .untyped();
      });
    });
  };
  using fixed_point = rules::such_that<is_fixed>;
  using others = rules::such_that<is_not_fixed>;
  constexpr any_dtype real = any_dtype::of<float>();
  if (!x.dtype().is_fixed() && !to.is_fixed()) return among(others(), others());
  if (x.dtype().is_fixed() && to == real) return among(fixed_point(), rules::one_of<float>());
  if (x.dtype() == real || x.dtype() == any_dtype::of<double>())
    return among(rules::one_of<float, double>(), fixed_point());

  // `convert` too takes the rest by way of float, which here spares 900 pairs of dtypes.
  return any_cast({any_cast(x, real, {}, {}), real}, to, policy, mode);
}

/// `x` as an expression of the dtype `to`. A policy that is `std::nullopt` has its default.
template <any_operand X, class Dtype, class O = std::nullopt_t, class R = std::nullopt_t>
auto cast_to(const X& x, Dtype to, O policy = std::nullopt, R mode = std::nullopt) {
  if constexpr (!operand<X> || !all_known<Dtype> || links_all_dtypes) {
    return with_dtype(to, any_cast(x, to, policy, mode));
  } else if constexpr (std::same_as<O, std::nullopt_t>) {
    return cast_to(x, to, default_overflow<typename Dtype::type, dtype_of<X>>, mode);
  } else if constexpr (std::same_as<R, std::nullopt_t>) {
    return cast_to(x, to, policy, default_rounding<typename Dtype::type>);
  } else {
    return convert<typename Dtype::type>(expr(x), policy, mode);
  }
}

/// The same, but `x` itself if it has that dtype already.
template <any_operand X, class Dtype, class... Policies>
auto cast_if_needed(const X& x, Dtype to, [[maybe_unused]] Policies... policies) {
  if constexpr (std::same_as<decltype(dtype_in(x)), Dtype> && all_known<Dtype>) {
    return with_dtype(to, node_of(x));
  } else {
    return any_dtype(dtype_in(x)) == to ? with_dtype(to, node_of(x)) : cast_to(x, to, policies...);
  }
}

template <element Out, any_operand X>
expr<Out> cast_if_needed(const X& x) {
  return cast_if_needed(x, as_dtype<Out>);
}

/// An operand as `cast_if_needed` gives it, or a scalar as it is.
template <argument X, class Dtype>
auto cast_operand(const X& x, [[maybe_unused]] Dtype to) {
  if constexpr (element<X>) {
    return x;
  } else if constexpr (any_operand<X>) {
    return cast_if_needed(x, to);
  } else {
    return is_scalar(x) ? x : X(cast_if_needed(any_expr(x.operand(), x.dtype()), to));
  }
}

}  // namespace detail

/// Converts each element. Between integers it wraps by default. Otherwise an integer or
/// fixed-point result saturates, NaN gives 0, and the default rounding is toward zero for an
/// integer and `nearest_away` for fixed point. A float result is rounded once, ties to even.
template <element Out, detail::any_operand X>
detail::expr_of<Out, X> cast(const X& x, overflow policy, rounding mode) {
  return detail::cast_to(x, detail::as_dtype<Out>, policy, mode);
}

template <element Out, detail::any_operand X>
detail::expr_of<Out, X> cast(const X& x, overflow policy) {
  return detail::cast_to(x, detail::as_dtype<Out>, policy);
}

template <element Out, detail::any_operand X>
detail::expr_of<Out, X> cast(const X& x, rounding mode) {
  return detail::cast_to(x, detail::as_dtype<Out>, std::nullopt, mode);
}

template <element Out, detail::any_operand X>
detail::expr_of<Out, X> cast(const X& x) {
  return detail::cast_to(x, detail::as_dtype<Out>);
}

/// The same, to a dtype that is a value.
template <detail::any_operand X>
any_expr cast(const X& x, any_dtype to, std::optional<overflow> policy = {},
              std::optional<rounding> mode = {}) {
  return detail::cast_to(x, to, policy, mode);
}

template <detail::any_operand X>
any_expr cast(const X& x, any_dtype to, rounding mode) {
  return detail::cast_to(x, to, std::nullopt, mode);
}

}  // namespace samebits
