#pragma once

#include <cstddef>
#include <tuple>

namespace samebits::detail {

/// Operands, none empty, one after the other along an axis.
struct concat_node {
  std::size_t axis;

  auto fields() const { return std::tie(axis); }
};

}  // namespace samebits::detail
