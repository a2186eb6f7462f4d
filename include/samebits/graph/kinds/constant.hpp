#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

namespace samebits::detail {

/// One value everywhere. In a plan, `slot` says which scalar takes its place.
struct constant_node {
  std::uint64_t bits;
  std::size_t slot = 0;

  /// None: the value is an argument of a plan, not a part of it.
  static std::tuple<> fields() { return {}; }
};

}  // namespace samebits::detail
