#pragma once

#include <utility>
#include <vector>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/transforms/panels.hpp"

namespace samebits::detail {

/// The same roots, with each composite's composition in its place. Packed weights stay, and so
/// do composites that leave the backend a choice.
inline std::vector<node_ptr> with_composites_opened(const flat_graph& graph) {
  const auto is_plain = [](const node& x) {
    return !is_packed(x) && !x.as<composite_node>()->has_routine;
  };
  return graph.rebuild_over_leaves([&](const node& x, std::vector<node_ptr> operands) {
    return x.as<composite_node>() != nullptr && is_plain(x) ? operands[0]
                                                            : x.with(std::move(operands));
  });
}

}  // namespace samebits::detail
