#pragma once

#include <cstddef>
#include <tuple>

#include "samebits/core/storage.hpp"

namespace samebits::detail {

/// A tensor. In a plan it has no memory, and `slot` says which input takes its place.
struct leaf_node {
  array data;
  std::size_t slot = 0;

  /// None: the tensor is an argument of a plan, not a part of it.
  static std::tuple<> fields() { return {}; }
};

}  // namespace samebits::detail
