#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "samebits/onnx/link/code.hpp"

namespace samebits::detail::importer {

/// Marks the inputs of each node that are *weights*, which products then take in fixed16. A weight
/// is an initializer or a constant, or is computed from those alone. The file decides that, so the
/// bits do not depend on what a run happens to know.
class weight_marker {
 public:
  static void mark(linked_model& model) {
    weight_marker marker(model.slots);
    for (const weight& w : model.weights) marker.is_weight_[w.home] = true;
    marker.mark(model.main);
  }

 private:
  explicit weight_marker(std::size_t slots) : is_weight_(slots) {}

  bool are_weights(const std::vector<slot>& xs) const {
    return std::all_of(xs.begin(), xs.end(), [&](slot x) { return x == no_slot || is_weight_[x]; });
  }

  /// Returns whether the graph draws random numbers.
  bool mark(procedure& graph) {
    bool draws = graph.draw != no_slot;
    for (instruction& node : graph.code) {
      for (const slot x : node.inputs) node.in_fixed16.push_back(x != no_slot && is_weight_[x]);
      bool gives_weights = are_weights(node.inputs) && !is_random(node);
      for (procedure& body : node.bodies) {
        const bool body_draws = mark(body);
        draws = draws || body_draws;
        gives_weights = gives_weights && !body_draws && are_weights(body.captures);
      }
      for (const slot x : node.outputs) {
        if (x != no_slot) is_weight_[x] = gives_weights;
      }
    }
    return draws;
  }

  std::vector<bool> is_weight_;  // by slot
};

}  // namespace samebits::detail::importer
