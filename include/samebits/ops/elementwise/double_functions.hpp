#pragma once

#include <array>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/generated/double_constants.hpp"
#include "samebits/generated/double_double.hpp"
#include "samebits/generated/double_entries.hpp"
#include "samebits/generated/double_functions.hpp"
#include "samebits/generated/double_multiprecision.hpp"
#include "samebits/generated/double_series.hpp"
#include "samebits/generated/double_slow.hpp"
#include "samebits/host/double_functions.hpp"
#include "samebits/ops/faces.hpp"

// The faces of the functions of double. Their kernels' text hangs on them, so a program that calls
// none holds none of it.

namespace samebits::detail::ops {

/// `Paths::quick` settles nearly every input without a branch, and `Paths::slow` the rest.
template <class Double, class Paths>
struct function_of_double : Paths, nan_blind {
  using signature = std::remove_pointer_t<std::remove_const_t<decltype(Paths::slow)>>;
  static constexpr int cost_in_additions = 2 * costs::hard_elementary;
  static constexpr std::array kernel_files{
      kernels::double_constants, kernels::double_double,         kernels::double_series,
      kernels::double_functions, kernels::double_multiprecision, kernels::double_slow,
      kernels::double_entries};

  static std::string opencl(const auto&... xs) {
    return format("sb_{}_double({})", Paths::name, join({std::string(xs)...}, ", "));
  }
  static std::string opencl_quick(const auto&... xs) {
    return format("sb_{}_double_quick({})", Paths::name, join({std::string(xs)...}, ", "));
  }
  static auto reference(const auto&... xs) {
    return each([](auto... v) { return math::settled<Paths::quick, Paths::slow>(v...); }, xs...);
  }
};

#define SAMEBITS_PATHS(f)                                                     \
  struct f##_of_double {                                                      \
    static constexpr std::string_view name = #f;                              \
    static constexpr auto quick = math::cl::of_double::sb_##f##_double_quick; \
    static constexpr auto slow = math::cl::of_double::sb_##f##_double;        \
  };
SAMEBITS_FUNCTIONS_OF_DOUBLE(SAMEBITS_PATHS)
#undef SAMEBITS_PATHS

}  // namespace samebits::detail::ops
