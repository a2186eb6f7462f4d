#pragma once

#include <tuple>

#include "samebits/core/shape.hpp"
#include "samebits/graph/op.hpp"

namespace samebits::detail {

/// A fold, from the identity and in row-major order, of the taps that lie inside the operand.
/// Along axes[k], tap t of output i is at i * stride[k] + t * dilation[k] - before[k].
struct window_node {
  fold by;
  dims axes;  ///< Ascending.
  dims size;
  dims stride;
  dims dilation;
  dims before;

  auto fields() const { return std::tie(by, axes, size, stride, dilation, before); }
};

}  // namespace samebits::detail
