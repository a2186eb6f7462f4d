#pragma once

#include <tuple>

#include "samebits/core/layout.hpp"

namespace samebits::detail {

/// The operand, taken as a flat row-major array, seen through a layout.
struct view_node {
  detail::layout layout;
  bool is_copied = false;  ///< A plan stores the elements, in the view's order.

  auto fields() const { return std::tie(layout.strides, layout.offset, is_copied); }
};

}  // namespace samebits::detail
