#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "samebits/core/shape.hpp"
#include "samebits/graph/op.hpp"

namespace samebits::detail {

/// The pairwise tree over `axes`, which ascend and hold at least two elements.
struct reduce_node {
  fold by;
  dims axes;

  /// Only plans set these. They cut a long tree into subtrees of `segment` elements, a power of
  /// two. Such a node has two axes: `segment_axis` counts the subtrees, and the other the results.
  std::int64_t segment = 0;
  std::size_t segment_axis = 0;

  auto fields() const { return std::tie(by, axes, segment, segment_axis); }
};

}  // namespace samebits::detail
