#pragma once

#include <string>
#include <string_view>

#include "samebits/codegen/library/inlining.hpp"
#include "samebits/core/elementary_names.hpp"
#include "samebits/generated/elementary_angles.hpp"
#include "samebits/generated/elementary_bits.hpp"
#include "samebits/generated/elementary_constants.hpp"
#include "samebits/generated/elementary_exact_pow.hpp"
#include "samebits/generated/elementary_functions.hpp"
#include "samebits/generated/elementary_hyperbolic.hpp"
#include "samebits/generated/gpu_rough.hpp"
#include "samebits/generated/gpu_rough_series.hpp"
#include "samebits/generated/gpu_tables.hpp"
#include "samebits/generated/wide_double.hpp"
#include "samebits/generated/wide_double_series.hpp"
#include "samebits/generated/wide_fixed.hpp"
#include "samebits/generated/wide_fixed_series.hpp"
#include "samebits/generated/wide_pair.hpp"
#include "samebits/generated/wide_pair_series.hpp"
#include "samebits/support/text.hpp"

namespace samebits::detail {
namespace elementary_text {

inline constexpr std::string_view unary_entries = R"cl(
static inline float sb_NAME_quick(float x) { return sb_wide_NAME(x); }

__attribute__((noinline)) float sb_NAME(float x) { return sb_fixed_NAME(x); }
)cl";

inline constexpr std::string_view binary_entries = R"cl(
static inline float sb_pow_quick(float x, float y) { return sb_wide_pow(x, y); }

__attribute__((noinline)) float sb_pow(float x, float y) {
  const float exact = sb_math_exact_pow(x, y);
  return sb_math_is_unsettled(exact) ? sb_fixed_pow(x, y) : exact;
}

static inline float sb_atan2_quick(float y, float x) { return sb_wide_atan2(y, x); }

__attribute__((noinline)) float sb_atan2(float y, float x) { return sb_fixed_atan2(y, x); }
)cl";

// NVIDIA's compiler takes a second for each kernel whose slow path has all its products inline. But
// the calls cost a kernel that fills the device up to a fifth of its speed.
inline constexpr std::string_view ptx_product = R"cl(#ifdef FILLS_DEVICE
static inline sb_wide sb_wide_mul(
#else
__attribute__((noinline)) sb_wide sb_wide_mul(
#endif
    )cl";

}  // namespace elementary_text

/// Adds the elementary functions, over the quick path's wide type and over fixed point.
inline void add_elementary_functions(linker& library, bool use_double, bool gpu, bool ptx) {
  const auto add = [&](std::string_view text) { add_inlined(library, text); };
  add(kernels::elementary_constants);
  if (gpu) add(kernels::gpu_tables);
  add(kernels::elementary_bits);
  add(kernels::elementary_exact_pow);
  add(use_double ? kernels::wide_double : kernels::wide_pair);
  add(use_double ? kernels::wide_double_series : kernels::wide_pair_series);
  const auto add_in_fixed = [&](std::string_view text) {
    add(replace_all(std::string(text), "sb_wide", "sb_fixed"));
  };
  const auto functions = {kernels::elementary_functions, kernels::elementary_angles,
                          kernels::elementary_hyperbolic};
  for (const std::string_view text : functions) add(text);
  add_in_fixed(ptx ? replace_all(std::string(kernels::wide_fixed),
                                 "static inline sb_wide sb_wide_mul(", elementary_text::ptx_product)
                   : kernels::wide_fixed);
  add_in_fixed(kernels::wide_fixed_series);
  for (const std::string_view text : functions) add_in_fixed(text);
  if (gpu && use_double) {
    add(kernels::gpu_rough_series);
    add(kernels::gpu_rough);
  }
}

/// Adds two entry points for each of them.
///
/// `sb_NAME_quick` has no branch, and returns the correctly rounded result or, rarely, the bits
/// 0xffffffff. `sb_NAME` is slow, and always returns the result. See docs/elementary.md.
inline void add_elementary_entries(linker& library) {
  using namespace elementary_text;
#define SAMEBITS_NAME(name) #name,
  for (const std::string_view name : {SAMEBITS_UNARY_FUNCTIONS(SAMEBITS_NAME)}) {
    add_inlined(library, replace_all(std::string(unary_entries), "NAME", name));
  }
#undef SAMEBITS_NAME
  add_inlined(library, binary_entries);
}

}  // namespace samebits::detail
