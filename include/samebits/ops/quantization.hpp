#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "samebits/ops/division.hpp"

namespace samebits {
namespace detail::ops {

/// A float that is already divided by the scale: rounded, plus `zero`, saturated.
template <class Q>
struct quantize : nan_blind, flush_proof {
  using signature = Q(float, Q);
  static constexpr std::string_view name = "quantize";

  static std::string opencl(std::string_view x, std::string_view zero) {
    const std::string inside =
        spell::call<float>("limit", format("{0} == {0} ? {0} : 0", x),
                           format("{} - {}", lowest<Q>, zero), format("{} - {}", highest<Q>, zero));
    return spell::as<Q>(format("(sb_nearest_small_int({}) + {})", inside, zero));
  }
  static auto reference(const auto& x, const auto& zero) {
    return each(
        [](float v, Q offset) {
          const int steps = round_small<nearest_even>(confine(v, -0x1p20F, 0x1p20F));
          return fit<Q, saturate>(steps + offset);
        },
        x, zero);
  }
};

template <class Q>
struct dequantize : nan_blind {
  using signature = float(Q, float, Q);
  static constexpr std::string_view name = "dequantize";

  static std::string opencl(std::string_view q, std::string_view scale, std::string_view zero) {
    return format("(float)({} - {}) * {}", q, zero, scale);
  }
  static std::string opencl_flushing(std::string_view q, std::string_view scale,
                                     std::string_view zero) {
    return format("sb_multiply_float({} - {}, {})", q, zero, scale);
  }
  static auto reference(const auto& q, const auto& scale, const auto& zero) {
    return each([](float v, float step, float offset) { return (v - offset) * step; }, q, scale,
                zero);
  }
};

}  // namespace detail::ops

/// x / scale in float, ties to even, plus `zero`, saturated. NaN gives `zero`. `scale` (float)
/// and `zero` (Q) are scalars, or tensors that broadcast.
template <class Q, operand X, argument Scale, argument Zero>
expr<Q> quantize(const X& x, const Scale& scale, const Zero& zero) {
  using namespace detail;
  detail::rules::quantize_result::require<Q>();
  detail::rules::quantize::require<dtype_of<X>>();
  require_broadcast("quantize", x, scale, zero);
  const auto steps = samebits::apply<ops::divide<float>>(cast_if_needed<float>(x), scale);
  return samebits::apply<ops::quantize<Q>>(steps, zero);
}

/// The exact q - zero, times `scale`.
template <operand X, argument Scale, argument Zero>
expr<float> dequantize(const X& q, const Scale& scale, const Zero& zero) {
  using Q = dtype_of<X>;
  detail::rules::dequantize::require<Q>();
  return samebits::apply<detail::ops::dequantize<Q>>(q, scale, zero);
}

}  // namespace samebits
