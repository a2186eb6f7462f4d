#pragma once

#include <string>
#include <string_view>

#include "samebits/core/text.hpp"
#include "samebits/generated/elementary_bits.hpp"
#include "samebits/generated/elementary_constants.hpp"
#include "samebits/generated/elementary_exact_pow.hpp"
#include "samebits/generated/elementary_functions.hpp"
#include "samebits/generated/gpu_tables.hpp"
#include "samebits/generated/wide_double.hpp"
#include "samebits/generated/wide_double_series.hpp"
#include "samebits/generated/wide_fixed.hpp"
#include "samebits/generated/wide_fixed_series.hpp"
#include "samebits/generated/wide_pair.hpp"
#include "samebits/generated/wide_pair_series.hpp"
#include "samebits/opencl/codegen/inlining.hpp"

namespace samebits::detail {
namespace elementary_text {

inline constexpr std::string_view unary_entries = R"cl(
static inline float sb_NAME_quick(float x) { return sb_wide_NAME(x); }

__attribute__((noinline)) float sb_NAME(float x) { return sb_fixed_NAME(x); }
)cl";

inline constexpr std::string_view pow_entries = R"cl(
static inline float sb_pow_quick(float x, float y) { return sb_wide_pow(x, y); }

__attribute__((noinline)) float sb_pow(float x, float y) {
  const float exact = sb_math_exact_pow(x, y);
  return sb_math_is_unsettled(exact) ? sb_fixed_pow(x, y) : exact;
}
)cl";

}  // namespace elementary_text

/// Adds two entry points for each of exp, expm1, log, log1p, pow, sin, cos, tanh, erf, erfc, rsqrt.
///
/// `sb_NAME_quick` has no branch, and returns the correctly rounded result or, rarely, the bits
/// 0xffffffff. `sb_NAME` is slow, and always returns the result. See docs/elementary.md.
inline void add_elementary_functions(linker& library, bool use_double, bool gpu) {
  using namespace elementary_text;
  const auto add = [&](std::string_view text) { add_inlined(library, text); };
  add(kernels::elementary_constants);
  if (gpu) add(kernels::gpu_tables);
  add(kernels::elementary_bits);
  add(kernels::elementary_exact_pow);
  add(use_double ? kernels::wide_double : kernels::wide_pair);
  add(use_double ? kernels::wide_double_series : kernels::wide_pair_series);
  add(kernels::elementary_functions);
  for (const std::string_view text :
       {kernels::wide_fixed, kernels::wide_fixed_series, kernels::elementary_functions}) {
    add(replace_all(std::string(text), "sb_wide", "sb_fixed"));
  }
  for (const std::string_view name :
       {"exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "erfc", "rsqrt"}) {
    add(replace_all(std::string(unary_entries), "NAME", name));
  }
  add(pow_entries);
}

}  // namespace samebits::detail
