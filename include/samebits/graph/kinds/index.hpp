#pragma once

#include <tuple>

namespace samebits::detail {

/// Each element's row-major index, as a 64-bit integer.
struct index_node {
  static std::tuple<> fields() { return {}; }
};

}  // namespace samebits::detail
