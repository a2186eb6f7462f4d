#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "samebits/core/error.hpp"

namespace samebits {

/// The best instructions with which a product may multiply bytes. None changes a result.
enum class multipliers : std::uint8_t {
  plain,
  dot_products,  ///< Of four bytes at once, such as `dp4a`, VNNI and `sdot`.
  mma,           ///< NVIDIA's tensor cores, from Ampere on.
  wgmma,         ///< Those of Hopper, at their full speed.
};

namespace detail {

inline multipliers multipliers_named(std::string_view who, std::string_view name) {
  constexpr std::array<std::string_view, 4> names{"plain", "dot_products", "mma", "wgmma"};
  const auto* const found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) fail(who, "{} is none of plain, dot_products, mma and wgmma", name);
  return static_cast<multipliers>(found - names.begin());
}

/// Those that SAMEBITS_MULTIPLIERS names, or else the best.
inline multipliers allowed_multipliers() {
  const char* const name = std::getenv("SAMEBITS_MULTIPLIERS");
  return name != nullptr && *name != 0 ? multipliers_named("SAMEBITS_MULTIPLIERS", name)
                                       : multipliers::wgmma;
}

}  // namespace detail
}  // namespace samebits
