#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/ops/cast.hpp"

// The faces of fmod and remainder on floats.

namespace samebits::detail::ops {

/// What is left by a quotient that is rounded toward zero, as in C, or downward, as in NumPy.
template <std::floating_point T, rounding Mode>
struct real_modulo : nan_blind {
  using signature = T(T, T);
  static constexpr std::string_view name = Mode == downward ? "remainder" : "fmod";
  static constexpr int cost_in_additions = costs::elementary;
  static std::string opencl(std::string_view a, std::string_view b) {
    return spell::call<T>(name, a, b);
  }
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

  SAMEBITS_WITHIN_VECTORS
  static float quick(float a, float b) {
    // Given the operator, g++ makes branches and then cannot vectorise the loop.
    const auto choose = [](bool c, float x, float y) {
      const std::uint32_t mask = 0U - std::uint32_t{c};
      return std::bit_cast<float>((to_bits(x) & mask) | (to_bits(y) & ~mask));
    };
    const float dividend = std::fabs(a), divisor = std::fabs(b);
    const float quotient = dividend / divisor;
    const float rest = std::fma(0x1p23F - (quotient + 0x1p23F), divisor, dividend);
    float size = choose(dividend < divisor, dividend, choose(rest < 0, rest + divisor, rest));
    if constexpr (Mode == downward) {
      size = choose(((a < 0) != (b < 0)) & (size != 0), divisor - size, size);
    }
    return choose(quotient < 0x1p23F, std::copysign(size, Mode == downward ? b : a),
                  std::bit_cast<float>(unsettled));
  }
};

}  // namespace samebits::detail::ops
