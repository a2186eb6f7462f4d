#pragma once

#include <string>
#include <string_view>

#include "samebits/ops/elementwise/arithmetic.hpp"

// negate, abs, absdiff and sign.

namespace samebits {

SAMEBITS_RULE(negate, !x.is_bool(), "negate and abs are not for bool; logical_not() inverts one");
SAMEBITS_RULE(absdiff, x.is_number(), "absdiff is for integers and floats");
SAMEBITS_RULE(sign, x.is_number(), "sign is for integers and floats");

namespace detail::ops {

template <class T, class Policy>
struct negate : nan_blind {
  using signature = T(T);
  static constexpr std::string_view name = "negate";
  static constexpr opcode in_chain = opcode_for<T>(opcode::negate);
  static std::string opencl(std::string_view x) {
    if constexpr (integer<T>) {
      return integer_arithmetic<minus, T, T, T, Policy::value>::opencl(spell::literal<T>(0), x);
    }
    return format("-{}", x);
  }
  static std::string opencl_flushing(std::string_view x) { return spell::call<T>(name, x); }
  static auto reference(const auto& x) {
    if constexpr (integer<T>) {
      return each([](sum_t<T, T> v) { return fit<T, Policy::value>(-v); }, x);
    } else {
      return -x;
    }
  }
};

template <class T, class Policy>
struct abs : nan_blind {
  using signature = T(T);
  static constexpr std::string_view name = "abs";
  static constexpr opcode in_chain = opcode_for<T>(opcode::abs);
  static std::string opencl(std::string_view x) {
    if constexpr (integer<T>) {
      return spell::fit<T, Policy::value, bits_t<T>>(spell::call<T>("distance", x, "0"));
    }
    return format("fabs({})", x);
  }
  static std::string opencl_flushing(std::string_view x) { return spell::call<T>(name, x); }
  static auto reference(const auto& x) {
    if constexpr (integer<T>) {
      return each([](sum_t<T, T> v) { return fit<T, Policy::value>(v < 0 ? -v : v); }, x);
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

template <template <class...> class Face, any_operand X, overflow_policy O>
expr_like<X> change_sign(std::string_view who, const X& x, O policy) {
  return dispatch(policy, [&]<class Policy>(Policy) {
    return elementwise<rules::negate, Face, Policy>(who, x);
  });
}

}  // namespace detail

/// Flips a float's sign. Of an integer or fixed point it is the exact -x, then `policy`.
template <detail::any_operand X, detail::overflow_policy O = detail::known<wrap>>
detail::expr_like<X> negate(const X& x, O policy = {}) {
  return detail::change_sign<detail::ops::negate>("negate", x, policy);
}

/// Clears a float's sign. Of an integer or fixed point it is the exact |x|, then `policy`.
template <detail::any_operand X, detail::overflow_policy O = detail::known<wrap>>
detail::expr_like<X> abs(const X& x, O policy = {}) {
  return detail::change_sign<detail::ops::abs>("abs", x, policy);
}

/// |a - b|. Between integers it is exact, then saturated.
template <argument A, beside<A> B>
detail::common_expr<A, B> absdiff(const A& a, const B& b) {
  return detail::elementwise<detail::rules::absdiff, detail::ops::absdiff>("absdiff", a, b);
}

/// -1, +0 or 1, and NaN for NaN.
template <detail::any_operand X>
detail::expr_like<X> sign(const X& x) {
  return detail::elementwise<detail::rules::sign, detail::ops::sign>("sign", x);
}

}  // namespace samebits
