#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

namespace samebits::detail {

/// The elements of the first operand at the positions along `axis` that the second holds, with
/// every bit kept. Along the other axes the first has the result's extents. The positions broadcast
/// to the result, are all within the axis, and are uint8, uint16, int32 or int64.
struct gather_node {
  std::size_t axis;

  /// A promise that position i is i - `before`, wherever that is within the axis.
  bool is_border = false;
  std::int64_t before = 0;

  auto fields() const { return std::tie(axis, is_border, before); }
};

}  // namespace samebits::detail
