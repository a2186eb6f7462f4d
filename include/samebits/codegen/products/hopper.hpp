#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/generated/hopper.hpp"
#include "samebits/support/text.hpp"

namespace samebits::detail {

/// Defines WGMMA(sums, a, b, keeps), with which four warps add 32 terms to 64 rows of so many
/// columns. `a` and `b` are matrices as kernels/targets/hopper.cl describes them, and `types` is
/// such as "u8.s8". Unless it `keeps` the sums, they start from 0.
inline std::string define_wgmma(std::int64_t columns, std::string_view types) {
  const std::int64_t count = columns / 2;
  std::string places;
  std::string sums;
  for (std::int64_t i = 0; i < count; ++i) {
    const bool starts_line = i % 8 == 0;
    places += format("{}%{}", i == 0 ? "" : i % 16 == 0 ? ", \" \\\n    \"" : ", ", i);
    sums += format("{}{}\"+r\"(c[{}])", i == 0 ? "" : ",", starts_line ? " \\\n    " : " ", i);
  }
  return format(
      "#define WGMMA(c, a, b, keeps) asm volatile(sb_hopper( \\\n"
      "    \"{ .reg .pred p; setp.ne.b32 p, %{0}, 0; \" \\\n"
      "    \"wgmma.mma_async.sync.aligned.m64n{1}k32.s32.{2} \" \\\n"
      "    \"{3}, %{4}, %{5}, p; }\") :{6} \\\n"
      "    : \"l\"(a), \"l\"(b), \"r\"(keeps) : \"memory\")\n",
      count + 2, columns, types, "{" + places + "}", count, count + 1, sums);
}

}  // namespace samebits::detail
