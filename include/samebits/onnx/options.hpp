#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "samebits/core/policies.hpp"
#include "samebits/graph/any_expr.hpp"

// What a session is given, besides a model.

namespace samebits::onnx {

using named_tensors = std::map<std::string, any_tensor>;

/// An input or an output of any kind: an empty optional, a tensor, or a sequence.
using value = std::variant<std::monostate, any_tensor, std::vector<any_tensor>>;

struct named_values : std::map<std::string, value> {
  using map::map;
  named_values(const named_tensors& tensors) : map(tensors.begin(), tensors.end()) {}
};

/// The tensors of a value: none, itself, or its items.
inline std::span<const any_tensor> tensors_in(const value& x) {
  if (const auto* tensor = std::get_if<any_tensor>(&x)) return {tensor, 1};
  const auto* items = std::get_if<std::vector<any_tensor>>(&x);
  return items != nullptr ? std::span(*items) : std::span<const any_tensor>();
}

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
