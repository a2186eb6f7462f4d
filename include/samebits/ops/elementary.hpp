#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/core/elementary.hpp"
#include "samebits/ops/cast.hpp"
#include "samebits/ops/host_exp.hpp"

// Correctly rounded on float, for every input. On half and bfloat16: the float result, rounded.

namespace samebits {
namespace detail::ops {

/// `Quick` settles nearly every input without a branch, and `Slow` the rest.
template <word Name, auto Quick, auto Slow>
struct elementary : nan_blind {
  using signature = std::remove_pointer_t<decltype(Slow)>;
  static constexpr std::string_view name = Name;
  static constexpr int cost_in_additions =
      name == "erfc" || name.ends_with("pow") ? costs::hard_elementary : costs::elementary;

  static std::string opencl(const auto&... xs) {
    return format("sb_{}({})", name, join({std::string(xs)...}, ", "));
  }
  static std::string opencl_quick(const auto&... xs) {
    return format("sb_{}_quick({})", name, join({std::string(xs)...}, ", "));
  }
  static auto reference(const auto&... xs) {
    return each([](auto... v) { return math::settled<Quick, Slow>(v...); }, xs...);
  }

  static constexpr auto quick = Quick;
  static constexpr auto slow = Slow;

#if defined(__x86_64__)
  template <op::host_loop Usual>
  requires std::same_as<elementary, elementary<"exp", math::exp_quick, math::exp_slow>>
  using first_try = exp_in_float<Usual>;
#endif
};

}  // namespace detail::ops

namespace detail {

template <word Name, auto Quick, auto Slow, class... Xs, class T = common_dtype<Xs...>>
expr<T> elementary(const Xs&... xs) {
  rules::elementary::require<T>();
  return apply_working<T, ops::elementary<Name, Quick, Slow>>(xs...);
}

}  // namespace detail

template <operand X>
expr<dtype_of<X>> exp(const X& x) {
  return detail::elementary<"exp", detail::math::exp_quick, detail::math::exp_slow>(x);
}

template <operand X>
expr<dtype_of<X>> expm1(const X& x) {
  return detail::elementary<"expm1", detail::math::expm1_quick, detail::math::expm1_slow>(x);
}

template <operand X>
expr<dtype_of<X>> log(const X& x) {
  return detail::elementary<"log", detail::math::log_quick, detail::math::log_slow>(x);
}

template <operand X>
expr<dtype_of<X>> log1p(const X& x) {
  return detail::elementary<"log1p", detail::math::log1p_quick, detail::math::log1p_slow>(x);
}

template <operand X>
expr<dtype_of<X>> sin(const X& x) {
  return detail::elementary<"sin", detail::math::sin_quick, detail::math::sin_slow>(x);
}

template <operand X>
expr<dtype_of<X>> cos(const X& x) {
  return detail::elementary<"cos", detail::math::cos_quick, detail::math::cos_slow>(x);
}

template <operand X>
expr<dtype_of<X>> tanh(const X& x) {
  return detail::elementary<"tanh", detail::math::tanh_quick, detail::math::tanh_slow>(x);
}

template <operand X>
expr<dtype_of<X>> erf(const X& x) {
  return detail::elementary<"erf", detail::math::erf_quick, detail::math::erf_slow>(x);
}

template <operand X>
expr<dtype_of<X>> erfc(const X& x) {
  return detail::elementary<"erfc", detail::math::erfc_quick, detail::math::erfc_slow>(x);
}

template <operand X>
expr<dtype_of<X>> rsqrt(const X& x) {
  return detail::elementary<"rsqrt", detail::math::rsqrt_quick, detail::math::rsqrt_slow>(x);
}

template <argument A, beside<A> B>
expr<common_dtype<A, B>> pow(const A& x, const B& y) {
  return detail::elementary<"pow", detail::math::pow_quick, detail::math::pow_slow>(x, y);
}

}  // namespace samebits
