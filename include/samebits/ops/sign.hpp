#pragma once

#include <cmath>
#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/ops/arithmetic.hpp"

// negate, abs, absdiff and sign.

namespace samebits {
namespace detail::ops {

template <class T, overflow Policy>
struct negate : nan_blind {
  using signature = T(T);
  static constexpr std::string_view name = "negate";
  static std::string opencl(std::string_view x) {
    if constexpr (integer<T>) {
      return integer_arithmetic<minus, T, T, T, Policy>::opencl(spell::literal<T>(0), x);
    }
    return format("-{}", x);
  }
  static std::string opencl_flushing(std::string_view x) { return spell::call<T>(name, x); }
  static auto reference(const auto& x) {
    if constexpr (integer<T>) {
      return each([](sum_t<T, T> v) { return fit<T, Policy>(-v); }, x);
    } else {
      return -x;
    }
  }
};

template <class T, overflow Policy>
struct abs : nan_blind {
  using signature = T(T);
  static constexpr std::string_view name = "abs";
  static std::string opencl(std::string_view x) {
    if constexpr (integer<T>) {
      return spell::fit<T, Policy, bits_t<T>>(spell::call<T>("distance", x, "0"));
    }
    return format("fabs({})", x);
  }
  static std::string opencl_flushing(std::string_view x) { return spell::call<T>(name, x); }
  static auto reference(const auto& x) {
    if constexpr (integer<T>) {
      return each([](sum_t<T, T> v) { return fit<T, Policy>(v < 0 ? -v : v); }, x);
    } else {
      return xt::fabs(x);
    }
  }
};

template <class T>
struct absdiff : nan_blind {
  using signature = T(T, T);
  static constexpr std::string_view name = "absdiff";
  static std::string opencl(std::string_view a, std::string_view b) {
    if constexpr (integer<T>) {
      return spell::fit<T, saturate, bits_t<T>>(spell::call<T>("distance", a, b));
    }
    return format("fabs({} - {})", a, b);
  }
  static std::string opencl_flushing(std::string_view a, std::string_view b) {
    return spell::call<T>("abs", spell::call<T>("subtract", a, b));
  }
  static auto reference(const auto& a, const auto& b) {
    if constexpr (integer<T>) {
      using exact = sum_t<T, T>;
      return each([](exact x, exact y) { return fit<T, saturate>(x < y ? y - x : x - y); }, a, b);
    } else {
      return xt::fabs(a - b);
    }
  }
};

template <class T>
struct sign : nan_blind {
  using signature = T(T);
  static constexpr std::string_view name = "sign";
  static std::string opencl(std::string_view x) {
    const std::string step = spell::as<T>(format("(({0} > 0) - ({0} < 0))", x));
    return integer<T> ? step : format("{0} == {0} ? {1} : {0}", x, step);
  }
  static std::string opencl_flushing(std::string_view x) { return opencl(spell::lifted(x)); }
  static auto reference(const auto& x) {
    return each([](T v) { return v == 0   ? T{}
                                 : v > 0  ? T{1}
                                 : v == v ? static_cast<T>(-1)
                                          : v; },
                x);
  }
};

}  // namespace detail::ops

namespace detail {

template <template <class, overflow> class Face, operand X, overflow_policy O>
expr<dtype_of<X>> change_sign(const X& x, O policy) {
  using T = dtype_of<X>;
  rules::negate::require<T>();
  if constexpr (floating<T>) {
    return apply_working<T, Face<working_t<T>, wrap>>(x);
  } else {
    return dispatch(policy, [&]<overflow Policy>(known<Policy>) {
      return apply_working < T, Face<working_t<T>, Policy>, number<T> || fixed < T >> (x);
    });
  }
}

}  // namespace detail

/// Flips a float's sign. Of an integer or fixed point it is the exact -x, then `policy`.
template <operand X, detail::overflow_policy O = detail::known<wrap>>
expr<dtype_of<X>> negate(const X& x, O policy = {}) {
  return detail::change_sign<detail::ops::negate>(x, policy);
}

/// Clears a float's sign. Of an integer or fixed point it is the exact |x|, then `policy`.
template <operand X, detail::overflow_policy O = detail::known<wrap>>
expr<dtype_of<X>> abs(const X& x, O policy = {}) {
  return detail::change_sign<detail::ops::abs>(x, policy);
}

/// |a - b|. Between integers it is exact, then saturated.
template <argument A, beside<A> B>
expr<common_dtype<A, B>> absdiff(const A& a, const B& b) {
  using T = common_dtype<A, B>;
  detail::rules::absdiff::require<T>();
  return detail::apply_working<T, detail::ops::absdiff<detail::working_t<T>>, number<T>>(a, b);
}

/// -1, +0 or 1, and NaN for NaN.
template <operand X>
expr<dtype_of<X>> sign(const X& x) {
  using T = dtype_of<X>;
  detail::rules::sign::require<T>();
  return detail::apply_working<T, detail::ops::sign<detail::working_t<T>>, number<T>>(x);
}

}  // namespace samebits
