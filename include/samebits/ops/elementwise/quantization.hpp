#pragma once

#include <string>
#include <string_view>

#include "samebits/ops/elementwise/division.hpp"

namespace samebits {

SAMEBITS_RULE(quantize, is_up_to_float(x),
              "quantize is for float, half and bfloat16; cast<float>() first");
SAMEBITS_RULE(quantize_result, is_short_integer(x), "quantize gives an 8 or 16-bit integer");
SAMEBITS_RULE(dequantize, is_short_integer(x), "dequantize takes an 8 or 16-bit integer");

namespace detail::ops {

/// A float that is already divided by the scale: rounded, plus `zero`, saturated.
template <class Q>
struct quantize : nan_blind, flush_proof {
  using signature = Q(float, Q);
  static constexpr std::string_view name = "quantize";
  static constexpr opcode in_chain = sizeof(Q) > 1 ? opcode::none
                                     : has_sign<Q> ? opcode::quantize_signed
                                                   : opcode::quantize_unsigned;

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
  static constexpr opcode in_chain = sizeof(Q) == 1 ? opcode::dequantize : opcode::none;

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

namespace detail {

template <class Dtype, any_operand X, argument Scale, argument Zero>
auto quantized(Dtype to, const X& x, const Scale& scale, const Zero& zero) {
  constexpr std::string_view who = "quantize";
  require<rules::quantize>(who, dtype_in(x));
  require_broadcast(who, x, scale, zero);
  const op* const face = face_for<rules::quantize_result, ops::quantize>(who, to);
  const auto steps = samebits::apply<ops::divide<float>>(cast_if_needed<float>(x),
                                                         expr_as(who, as_dtype<float>, scale));
  return with_dtype(to, make_map(*face, {steps.untyped(), node_as(who, to, zero)}));
}

}  // namespace detail

/// x / scale in float, ties to even, plus `zero`, saturated. NaN gives `zero`. `scale` (float)
/// and `zero` (Q) are scalars, or tensors that broadcast.
template <element Q, detail::any_operand X, argument Scale, argument Zero>
detail::expr_of<Q, X, Scale, Zero> quantize(const X& x, const Scale& scale, const Zero& zero) {
  return detail::quantized(detail::as_dtype<Q>, x, scale, zero);
}

template <detail::any_operand X, argument Scale, argument Zero>
any_expr quantize(const X& x, const Scale& scale, const Zero& zero, any_dtype to) {
  return detail::quantized(to, x, scale, zero);
}

/// The exact q - zero, times `scale`.
template <detail::any_operand X, argument Scale, argument Zero>
detail::expr_of<float, X, Scale, Zero> dequantize(const X& q, const Scale& scale,
                                                  const Zero& zero) {
  using namespace detail;
  constexpr std::string_view who = "dequantize";
  const op* const face = face_for<rules::dequantize, ops::dequantize>(who, dtype_in(q));
  return expr<float>(make_map(
      *face, {node_of(q), node_as(who, as_dtype<float>, scale), node_as(who, dtype_in(q), zero)}));
}

}  // namespace samebits
