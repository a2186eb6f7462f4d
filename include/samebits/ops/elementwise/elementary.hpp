#pragma once

#include <array>
#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/host/elementary.hpp"
#include "samebits/host/first_tries.hpp"
#include "samebits/ops/elementwise/cast.hpp"

// Correctly rounded on float, for every input. On half and bfloat16: the float result, rounded.

namespace samebits {

SAMEBITS_RULE(elementary, is_up_to_float(x),
              "the elementary functions are for float, half and bfloat16; cast<float>() first");

namespace detail::ops {

/// `Quick` settles nearly every input without a branch, and `Slow` the rest.
template <word Name, auto Quick, auto Slow>
struct elementary : nan_blind, flush_proof {
  using signature = std::remove_pointer_t<decltype(Slow)>;
  static constexpr std::string_view name = Name;
  static constexpr bool is_hard = name == "erfc" || name.ends_with("pow") || name == "tan" ||
                                  name == "asinh" || name == "acosh";
  static constexpr int cost_in_additions = is_hard ? costs::hard_elementary : costs::elementary;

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
  static constexpr bool may_have_first_tries = true;

  /// Its loops, given the usual ones.
  template <op::host_loop Narrow, op::host_loop Wide>
  static constexpr std::array<op::host_loop, 2> with_first_tries() {
    if constexpr (name == "exp") {
      return {&narrow_lanes::first_try<narrow_lanes::exp_in_float, Narrow>::loop,
              &wide_lanes::first_try<wide_lanes::exp_in_float, Wide>::loop};
    } else if constexpr (name == "erf") {
      return {Narrow, &wide_lanes::first_try<wide_lanes::erf_in_float, Wide>::loop};
    } else {
      return {Narrow, Wide};
    }
  }
#endif
};

}  // namespace detail::ops

namespace detail {

template <word Name, auto Quick, auto Slow, argument... Xs>
auto elementary(const Xs&... xs) {
  const auto type = common_dtype_in(xs...);
  require<rules::elementary>(Name, type);
  return from_working(type, working_map(&op_for<ops::elementary<Name, Quick, Slow>>, type, xs...));
}

}  // namespace detail

template <detail::any_operand X>
detail::expr_like<X> exp(const X& x) {
  return detail::elementary<"exp", detail::math::exp_quick, detail::math::exp_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> exp2(const X& x) {
  return detail::elementary<"exp2", detail::math::exp2_quick, detail::math::exp2_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> expm1(const X& x) {
  return detail::elementary<"expm1", detail::math::expm1_quick, detail::math::expm1_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> log(const X& x) {
  return detail::elementary<"log", detail::math::log_quick, detail::math::log_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> log2(const X& x) {
  return detail::elementary<"log2", detail::math::log2_quick, detail::math::log2_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> log1p(const X& x) {
  return detail::elementary<"log1p", detail::math::log1p_quick, detail::math::log1p_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> sin(const X& x) {
  return detail::elementary<"sin", detail::math::sin_quick, detail::math::sin_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> cos(const X& x) {
  return detail::elementary<"cos", detail::math::cos_quick, detail::math::cos_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> tan(const X& x) {
  return detail::elementary<"tan", detail::math::tan_quick, detail::math::tan_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> asin(const X& x) {
  return detail::elementary<"asin", detail::math::asin_quick, detail::math::asin_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> acos(const X& x) {
  return detail::elementary<"acos", detail::math::acos_quick, detail::math::acos_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> atan(const X& x) {
  return detail::elementary<"atan", detail::math::atan_quick, detail::math::atan_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> sinh(const X& x) {
  return detail::elementary<"sinh", detail::math::sinh_quick, detail::math::sinh_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> cosh(const X& x) {
  return detail::elementary<"cosh", detail::math::cosh_quick, detail::math::cosh_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> tanh(const X& x) {
  return detail::elementary<"tanh", detail::math::tanh_quick, detail::math::tanh_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> asinh(const X& x) {
  return detail::elementary<"asinh", detail::math::asinh_quick, detail::math::asinh_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> acosh(const X& x) {
  return detail::elementary<"acosh", detail::math::acosh_quick, detail::math::acosh_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> atanh(const X& x) {
  return detail::elementary<"atanh", detail::math::atanh_quick, detail::math::atanh_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> erf(const X& x) {
  return detail::elementary<"erf", detail::math::erf_quick, detail::math::erf_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> erfc(const X& x) {
  return detail::elementary<"erfc", detail::math::erfc_quick, detail::math::erfc_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> rsqrt(const X& x) {
  return detail::elementary<"rsqrt", detail::math::rsqrt_quick, detail::math::rsqrt_slow>(x);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> pow(const A& x, const B& y) {
  return detail::elementary<"pow", detail::math::pow_quick, detail::math::pow_slow>(x, y);
}

/// The angle of the point (x, y), from -pi to pi.
template <argument A, beside<A> B>
detail::common_expr<A, B> atan2(const A& y, const B& x) {
  return detail::elementary<"atan2", detail::math::atan2_quick, detail::math::atan2_slow>(y, x);
}

}  // namespace samebits
