#pragma once

#include <tuple>

#include "samebits/core/layout.hpp"

namespace samebits::detail {

/// The operand, taken as a flat row-major array, seen through a layout.
struct view_node {
  detail::layout layout;

  auto fields() const { return std::tie(layout.strides, layout.offset); }
};

}  // namespace samebits::detail
