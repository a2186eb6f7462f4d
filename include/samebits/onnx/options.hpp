#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "samebits/core/policies.hpp"
#include "samebits/graph/any_expr.hpp"

// What a session is given, besides a model.

namespace samebits::onnx {

using named_tensors = std::map<std::string, any_tensor>;

struct session_options {
  /// Host tensors that take the place of the initializers of their names, dtypes and shapes.
  named_tensors initializers{};

  /// Of each matrix product of floats whose second operand is a weight. It changes the bits.
  samebits::precision precision = samebits::precision::full;
};

struct run_options {
  std::uint64_t seed = 0;    ///< Of the random nodes that have none of their own.
  std::uint64_t number = 0;  ///< Of this run. The nodes that have a seed draw anew for each.
};

}  // namespace samebits::onnx
