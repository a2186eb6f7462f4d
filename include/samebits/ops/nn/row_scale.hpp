#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/ops/apply.hpp"
#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/reduce/reduced_axes.hpp"

namespace samebits::detail {

// A norm multiplies a row by a power of two where its squares would leave the range of its dtype.
// That is exact, so the result is that of its plain formula in a wider range.

/// A float that is scaled down is at most 2^46, so that 2^34 squares can be added.
template <any_operand X>
X scale_down(const X& like) {
  return constant_like(like, 0x1p-82F, 0x1p-530);
}

/// For a row whose squares are subnormal. Any `eps` but 0 outweighs those.
template <any_operand X>
X scale_up(const X& like) {
  return constant_like(like, 0x1p100F, 0x1p800);
}

/// The scale of a row with this greatest magnitude. The first step down is a short one, since its
/// rows may have been in range already, and must keep their small elements.
template <any_operand X>
X row_scale(const X& magnitude, float eps) {
  const auto number = [&](float single, double twice) {
    return constant_like(magnitude, single, twice);
  };
  X usual = number(1, 1);
  if (eps == 0) usual = where(magnitude < number(0x1p-63F, 0x1p-511), scale_up(magnitude), usual);
  return where(magnitude > number(0x1p66F, 0x1p514), scale_down(magnitude),
               where(magnitude > number(0x1p46F, 0x1p494), 0x1p-20F, usual));
}

/// The longest row of which `is_ordinary_row` can tell.
inline constexpr std::int64_t longest_ordinary_row = std::int64_t{1} << 34;

/// Whether a row with this variance and mean is sure to have a scale of 1, and not to be flat.
/// Below the upper bound, neither the mean nor a deviation from it passes 2^44. The mean of equal
/// elements is off by far less than 2^-17 of their value.
template <class W>
struct is_ordinary_row : nan_blind, flush_proof {
  using signature = bool(W, W);
  static constexpr std::string_view name = "is_ordinary_row";
  static std::string opencl(std::string_view variance, std::string_view mean) {
    return format("(uchar)(({0} > 0x1p-120f) & ({0} < 0x1p54f) & ({0} * 0x1p34f >= {1} * {1}))",
                  variance, mean);
  }
  static auto reference(const auto& variance, const auto& mean) {
    const auto test = [](W v, W m) -> bool {
      return (v > W(0x1p-120)) & (v < W(0x1p54)) & (v * W(0x1p34) >= m * m);
    };
    return each(test, variance, mean);
  }
};

template <class W>
struct shortcut : ops::where<W> {
  using loops_of = ops::where<W>;
  static constexpr bool takes_a_shortcut = true;
};

/// `general`, of which `quick` has the bits in the rows where it `applies`. See graph/shortcut.hpp.
template <any_operand Condition, any_operand X>
X with_shortcut(const Condition& applies, const X& quick, const X& general) {
  const op& face = *look_up<op, rules::one_of<float, double>, shortcut>(dtype_in(quick));
  return with_dtype_of(quick,
                       make_map(face, {applies.untyped(), quick.untyped(), general.untyped()}));
}

}  // namespace samebits::detail
