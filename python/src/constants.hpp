#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "samebits/dynamic.hpp"

// A NumPy array among an expression's operands is a constant. The expression keeps a copy on the
// host, which goes to whichever device computes it.

namespace samebits::python {

struct constant_storage : detail::storage {
  explicit constant_storage(detail::array dense) : values(std::move(dense)) {
    host = values.memory->host;
    origin = values.memory->origin;
  }

  const detail::array values;
};

inline any_expr constant_copy(const any_tensor& x) {
  const detail::array copy = cpu().upload_untyped(x.untyped());
  return any_tensor({std::make_shared<constant_storage>(copy), copy.layout, copy.type}, x.dtype());
}

/// Whether `x` reads anything but constants.
inline bool reads_tensors(const any_expr& x) {
  const detail::flat_graph graph({x.untyped()});
  return std::any_of(graph.tensors().begin(), graph.tensors().end(), [](const detail::array* y) {
    return dynamic_cast<const constant_storage*>(y->memory.get()) == nullptr;
  });
}

/// The same expressions, with their constants on a device.
inline std::vector<any_expr> with_constants_on(const backend& device, std::vector<any_expr> xs) {
  const detail::flat_graph graph(detail::nodes_of(xs));
  std::vector<const detail::array*> leaves = graph.tensors();
  std::deque<detail::array> uploaded;
  for (const detail::array*& leaf : leaves) {
    if (const auto* constant = dynamic_cast<const constant_storage*>(leaf->memory.get()))
      leaf = &uploaded.emplace_back(device.upload_untyped(constant->values).with(leaf->layout));
  }
  if (uploaded.empty()) return xs;
  const std::vector<detail::node_ptr> roots = graph.roots_over(leaves);
  for (std::size_t i = 0; i < xs.size(); ++i) xs[i] = with_untyped(xs[i], roots[i]);
  return xs;
}

}  // namespace samebits::python
