#pragma once

#include <bit>
#include <cstdint>

#include "samebits/core/error.hpp"

namespace samebits::detail {

/// Refuses a build with one of the parts of -ffast-math that Clang announces with no macro.
inline void require_ieee_arithmetic() {
  const volatile float operands[] = {0x1p24F, -0.F, 5.F, std::bit_cast<float>(0x7fc00000U)};
  const float big = operands[0];
  const float negative_zero = operands[1];
  const float five = operands[2];
  const float nan = operands[3];
  const bool in_order = (big + 1.F) - big == 0.F;
  const bool signed_zeros = std::bit_cast<std::uint32_t>(negative_zero + 0.F) == 0;
  const bool divides = std::bit_cast<std::uint32_t>(five / 3.F) == 0x3fd55555;
  if (!in_order || !signed_zeros || !divides || nan == nan) {
    fail("samebits", "this program was compiled with a part of -ffast-math, which changes results");
  }
}

}  // namespace samebits::detail
