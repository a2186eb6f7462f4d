#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "samebits/ops/elementwise/cast.hpp"
#include "samebits/ops/elementwise/real_remainder.hpp"

namespace samebits {

SAMEBITS_RULE(divide, x.is_number(), "divide is for integers and floats; cast<T>() the operands");
SAMEBITS_RULE(fmod, x.is_number(), "fmod and % are for integers and floats");
SAMEBITS_RULE(remainder, x.is_number(), "remainder is for integers and floats");

namespace detail::ops {

template <std::floating_point T>
struct divide : nan_blind, flush_proof {
  using signature = T(T, T);
  static constexpr std::string_view name = "divide";
  static constexpr opcode in_chain = opcode_for<T>(opcode::divide);
  static constexpr int cost_in_additions = costs::division;
  static std::string opencl(std::string_view a, std::string_view b) {
    return spell::call<T>(name, a, b);
  }
  static std::string opencl_shared(std::string_view a,
                                   std::string_view b) requires std::same_as<T, float> {
    return format("sb_divide_shared({}, {})", a, b);
  }
  static std::string opencl_can_share(std::string_view a, std::string_view b) {
    return format("sb_can_divide_shared({}, {})", a, b);
  }
  static auto reference(const auto& a, const auto& b) { return a / b; }
};

/// For a dividend that is known to be a small whole number.
template <class T>
struct divide_pixel : divide<T> {
  using loops_of = divide<T>;

  static std::string opencl_can_share(std::string_view /*a*/, std::string_view b) {
    return format("sb_is_plain_divisor({})", b);
  }
};

inline bool is_pixel(const node& x) {
  if (x.type != dtype::f32 || x.as<map_node>() == nullptr || x.function()->name != "cast")
    return false;
  return x.operands[0]->type == dtype::u8 || x.operands[0]->type == dtype::u16;
}

/// A type in which no division of two Ts overflows, nor twice its remainder.
template <class T>
using quotient_t = signed_with<digits<T> + 1>;

template <integer T, rounding Mode>
struct integer_divide {
  using signature = T(T, T);
  static constexpr std::string_view name = "divide";
  static constexpr int cost_in_additions = costs::elementary;
  static std::string opencl(std::string_view a, std::string_view b) {
    return spell::call<T>(name, a, b, spell::mode(Mode));
  }
  static auto reference(const auto& a, const auto& b) {
    return each(
        [](quotient_t<T> x, quotient_t<T> y) {
          if (y == 0) return T{};
          const int sign = y < 0 ? -1 : 1;
          return static_cast<T>(round_from<Mode>(x / y, x % y * 2 * sign, y * sign));
        },
        a, b);
  }
};

template <class T, rounding Mode>
struct modulo : any_modulo<T, Mode> {
  static auto reference(const auto& a, const auto& b) {
    return each(
        [](quotient_t<T> x, quotient_t<T> y) {
          if (y == 0) return T{};
          return static_cast<T>(Mode == downward ? (x % y + y) % y : x % y);
        },
        a, b);
  }
};

template <class T, class Mode>
struct quotient_face : std::type_identity<divide<T>> {};
template <integer T, class Mode>
struct quotient_face<T, Mode> : std::type_identity<integer_divide<T, Mode::value>> {};

template <class T, class Mode>
struct remainder_face : std::type_identity<modulo<T, Mode::value>> {};
template <class Mode>
struct remainder_face<float, Mode> : std::type_identity<float_modulo<Mode::value>> {};
template <class Mode>
struct remainder_face<double, Mode> : std::type_identity<real_modulo<double, Mode::value>> {};

template <class T, class Mode>
using quotient = typename quotient_face<T, Mode>::type;
template <class T, class Mode>
using remainder = typename remainder_face<T, Mode>::type;

}  // namespace detail::ops

/// IEEE division of floats. Of integers the exact quotient, rounded and wrapped; by zero, 0.
template <argument A, beside<A> B, detail::rounding_policy R = detail::known<toward_zero>>
detail::common_expr<A, B> divide(const A& a, const B& b, R mode = {}) {
  using namespace detail;
  const auto type = common_dtype_in(a, b);
  const op* face = dispatch(mode, [&]<class Mode>(Mode) {
    return face_for<rules::divide, ops::quotient, Mode>("divide", type);
  });
  const node_ptr dividend = to_working("divide", type, a).untyped();
  if (ops::is_pixel(*dividend))
    face = look_up<op, rules::one_of<float>, ops::divide_pixel>(derive<working_dtype>(type));
  return from_working(type, make_map(*face, {dividend, to_working("divide", type, b).untyped()}));
}

/// The remainder with the sign of `a`, as in C++. By zero it is 0 for integers, and NaN for floats.
template <argument A, beside<A> B>
detail::common_expr<A, B> fmod(const A& a, const B& b) {
  return detail::elementwise<detail::rules::fmod, detail::ops::remainder,
                             detail::known<toward_zero>>("fmod", a, b);
}

/// The remainder with the sign of `b`, as in NumPy. By zero it is 0 for integers, and NaN for
/// floats.
template <argument A, beside<A> B>
detail::common_expr<A, B> remainder(const A& a, const B& b) {
  return detail::elementwise<detail::rules::remainder, detail::ops::remainder,
                             detail::known<downward>>("remainder", a, b);
}

}  // namespace samebits
