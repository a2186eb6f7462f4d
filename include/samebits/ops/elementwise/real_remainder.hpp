#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <string>
#include <string_view>

#include "samebits/host/elementary.hpp"
#include "samebits/ops/elementwise/cast.hpp"

// The faces of fmod and remainder on floats.

namespace samebits::detail::ops {

/// What is left by a quotient that is rounded toward zero, as in C, or downward, as in NumPy.
/// Integers and floats share its name, its cost and its call on a device.
template <class T, rounding Mode>
struct any_modulo {
  using signature = T(T, T);
  static constexpr std::string_view name = Mode == downward ? "remainder" : "fmod";
  static constexpr int cost_in_additions = costs::elementary;
  static std::string opencl(std::string_view a, std::string_view b) {
    return spell::call<T>(name, a, b);
  }
};

template <std::floating_point T, rounding Mode>
struct real_modulo : any_modulo<T, Mode>, nan_blind {
  static auto reference(const auto& a, const auto& b) {
    return each([](T x, T y) { return slow(x, y); }, a, b);
  }

  static T slow(T a, T b) {
    const T rest = std::fmod(a, b);
    if (Mode != downward) return rest;
    if (rest == 0) return std::copysign(T{}, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

/// On float, a quotient below 2^23 takes one division and one fma, as in real_remainder.cl.
template <rounding Mode>
struct float_modulo : real_modulo<float, Mode> {
  static std::string opencl_quick(std::string_view a, std::string_view b) {
    return format("sb_{}_quick_float({}, {})", float_modulo::name, a, b);
  }

  static std::string opencl_flushing(std::string_view a, std::string_view b) {
    return format("sb_flushing_{}({}, {})", float_modulo::name, a, b);
  }

  SAMEBITS_WITHIN_VECTORS
  static float quick(float a, float b) {
    using math::cl::sb_math_if;
    const float dividend = std::fabs(a), divisor = std::fabs(b);
    const float quotient = dividend / divisor;
    const float rest = std::fma(0x1p23F - (quotient + 0x1p23F), divisor, dividend);
    float size =
        sb_math_if(dividend < divisor, dividend, sb_math_if(rest < 0, rest + divisor, rest));
    if constexpr (Mode == downward) {
      size = sb_math_if(((a < 0) != (b < 0)) & (size != 0), divisor - size, size);
    }
    return sb_math_if(quotient < 0x1p23F, std::copysign(size, Mode == downward ? b : a),
                      std::bit_cast<float>(unsettled));
  }
};

}  // namespace samebits::detail::ops
