#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "samebits/ops/cast.hpp"
#include "samebits/ops/real_remainder.hpp"

namespace samebits {
namespace detail::ops {

template <std::floating_point T>
struct divide : nan_blind, flush_proof {
  using signature = T(T, T);
  static constexpr std::string_view name = "divide";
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
struct divide_pixel : divide<float> {
  static std::string opencl_can_share(std::string_view /*a*/, std::string_view b) {
    return format("sb_is_plain_divisor({})", b);
  }
};

inline bool is_pixel(const expr<float>& x) {
  const op* const made_by = x.untyped()->function();
  return made_by == &op_for<convert<float, std::uint8_t>> ||
         made_by == &op_for<convert<float, std::uint16_t>>;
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

template <rounding Mode, class T>
expr<T> modulo_of(const auto& a, const auto& b) {
  if constexpr (std::same_as<T, double>) {
    return apply_working<T, real_modulo<double, Mode>>(a, b);
  } else if constexpr (floating<T>) {
    return apply_working<T, float_modulo<Mode>>(a, b);
  } else {
    return apply_working<T, modulo<T, Mode>, integer<T>>(a, b);
  }
}

}  // namespace detail::ops

/// IEEE division of floats. Of integers the exact quotient, rounded and wrapped; by zero, 0.
template <argument A, beside<A> B, detail::rounding_policy R = detail::known<toward_zero>>
expr<common_dtype<A, B>> divide(const A& a, const B& b, R mode = {}) {
  using namespace detail;
  using T = common_dtype<A, B>;
  detail::rules::divide::require<T>();
  if constexpr (std::same_as<A, expr<float>> && std::same_as<T, float>) {
    if (ops::is_pixel(a)) return apply_working<T, ops::divide_pixel>(a, b);
  }
  if constexpr (floating<T>) {
    return apply_working<T, ops::divide<working_t<T>>>(a, b);
  } else if constexpr (integer<T>) {
    return dispatch(mode, [&]<rounding Mode>(known<Mode>) {
      return apply_working<T, ops::integer_divide<T, Mode>>(a, b);
    });
  } else {
    return refused<T>();
  }
}

/// The remainder with the sign of `a`, as in C++. By zero it is 0 for integers, and NaN for floats.
template <argument A, beside<A> B>
expr<common_dtype<A, B>> fmod(const A& a, const B& b) {
  using T = common_dtype<A, B>;
  detail::rules::fmod::require<T>();
  return detail::ops::modulo_of<toward_zero, T>(a, b);
}

/// The remainder with the sign of `b`, as in NumPy. By zero it is 0 for integers, and NaN for
/// floats.
template <argument A, beside<A> B>
expr<common_dtype<A, B>> remainder(const A& a, const B& b) {
  using T = common_dtype<A, B>;
  detail::rules::remainder::require<T>();
  return detail::ops::modulo_of<downward, T>(a, b);
}

}  // namespace samebits
