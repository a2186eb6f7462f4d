#pragma once

#include <tuple>

#include "samebits/graph/op.hpp"

namespace samebits::detail {

/// An element-wise operator, over operands that broadcast.
struct map_node {
  const op* function;

  auto fields() const { return std::tie(function); }
};

}  // namespace samebits::detail
