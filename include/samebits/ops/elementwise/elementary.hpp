#pragma once

#include <array>
#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/host/elementary.hpp"
#include "samebits/host/first_tries.hpp"
#include "samebits/ops/elementwise/cast.hpp"
#include "samebits/ops/elementwise/double_functions.hpp"

// Correctly rounded on float, for every input, and some on double too. On half and bfloat16: the
// float result, rounded.

namespace samebits {

SAMEBITS_RULE(elementary, x.is_floating(),
              "the elementary functions are for floats; cast<float>() first");
SAMEBITS_RULE(
    float_function, x != any_dtype::of<double>(),
    "of the elementary functions, double has exp, expm1, log, log1p, pow, sin, cos, tanh, "
    "erf, erfc and rsqrt; for another, cast<float>() first");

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
    } else if constexpr (name == "erfc") {
      return {Narrow, &wide_lanes::first_try<wide_lanes::erfc_in_float, Wide>::loop};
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
  require<rules::float_function>(Name, type);
  return from_working(type, working_map(&op_for<ops::elementary<Name, Quick, Slow>>, type, xs...));
}

/// The same for a function that double has too.
template <word Name, auto Quick, auto Slow, class OfDouble, argument... Xs>
auto elementary_or(const Xs&... xs) {
  const auto type = common_dtype_in(xs...);
  require<rules::elementary>(Name, type);
  const op* face = look_up<op, rules::one_of<double>, ops::function_of_double, OfDouble>(type);
  if constexpr (may_be<is_up_to_float, decltype(common_dtype_in(xs...))>) {
    if (face == nullptr) face = &op_for<ops::elementary<Name, Quick, Slow>>;
  }
  return from_working(type, working_map(face, type, xs...));
}

}  // namespace detail

template <detail::any_operand X>
detail::expr_like<X> exp(const X& x) {
  using namespace detail;
  return elementary_or<"exp", math::exp_quick, math::exp_slow, ops::exp_of_double>(x);
}

template <detail::any_operand X>
detail::expr_like<X> exp2(const X& x) {
  return detail::elementary<"exp2", detail::math::exp2_quick, detail::math::exp2_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> expm1(const X& x) {
  using namespace detail;
  return elementary_or<"expm1", math::expm1_quick, math::expm1_slow, ops::expm1_of_double>(x);
}

template <detail::any_operand X>
detail::expr_like<X> log(const X& x) {
  using namespace detail;
  return elementary_or<"log", math::log_quick, math::log_slow, ops::log_of_double>(x);
}

template <detail::any_operand X>
detail::expr_like<X> log2(const X& x) {
  return detail::elementary<"log2", detail::math::log2_quick, detail::math::log2_slow>(x);
}

template <detail::any_operand X>
detail::expr_like<X> log1p(const X& x) {
  using namespace detail;
  return elementary_or<"log1p", math::log1p_quick, math::log1p_slow, ops::log1p_of_double>(x);
}

template <detail::any_operand X>
detail::expr_like<X> sin(const X& x) {
  using namespace detail;
  return elementary_or<"sin", math::sin_quick, math::sin_slow, ops::sin_of_double>(x);
}

template <detail::any_operand X>
detail::expr_like<X> cos(const X& x) {
  using namespace detail;
  return elementary_or<"cos", math::cos_quick, math::cos_slow, ops::cos_of_double>(x);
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
  using namespace detail;
  return elementary_or<"tanh", math::tanh_quick, math::tanh_slow, ops::tanh_of_double>(x);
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
  using namespace detail;
  return elementary_or<"erf", math::erf_quick, math::erf_slow, ops::erf_of_double>(x);
}

template <detail::any_operand X>
detail::expr_like<X> erfc(const X& x) {
  using namespace detail;
  return elementary_or<"erfc", math::erfc_quick, math::erfc_slow, ops::erfc_of_double>(x);
}

template <detail::any_operand X>
detail::expr_like<X> rsqrt(const X& x) {
  using namespace detail;
  return elementary_or<"rsqrt", math::rsqrt_quick, math::rsqrt_slow, ops::rsqrt_of_double>(x);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> pow(const A& x, const B& y) {
  using namespace detail;
  return elementary_or<"pow", math::pow_quick, math::pow_slow, ops::pow_of_double>(x, y);
}

/// The angle of the point (x, y), from -pi to pi.
template <argument A, beside<A> B>
detail::common_expr<A, B> atan2(const A& y, const B& x) {
  return detail::elementary<"atan2", detail::math::atan2_quick, detail::math::atan2_slow>(y, x);
}

}  // namespace samebits
