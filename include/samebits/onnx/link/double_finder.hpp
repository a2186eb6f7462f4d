#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_set>
#include <vector>

#include "samebits/onnx/link/code.hpp"
#include "samebits/onnx/link/obstacles.hpp"

namespace samebits::detail::importer {

/// Follows `double` through a model, its loops, its branches and its sequences, to the nodes that
/// cannot take it. So those are refused as the model loads, and not in some later run.
class double_finder {
 public:
  static void check(const linked_model& model, obstacle_list& obstacles) {
    double_finder finder(obstacles);
    for (const weight& w : model.weights) {
      if ((w.sparse ? w.sparse->values.data.value() : w.data).type == dtype::f64)
        finder.doubles_.insert(w.home);
    }
    finder.follow(model.main);
  }

 private:
  explicit double_finder(obstacle_list& obstacles) : obstacles_(obstacles) {}

  static slot at(const std::vector<slot>& slots, std::size_t i) {
    return i < slots.size() ? slots[i] : no_slot;
  }

  void pass_on(slot from, slot to) {
    if (to != no_slot && doubles_.contains(from)) doubles_.insert(to);
  }

  void follow(const procedure& graph) {
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      if (graph.inputs[i] != no_slot && graph.declared_inputs[i].dtype == any_dtype::of<double>())
        doubles_.insert(graph.inputs[i]);
    }
    for (const instruction& x : graph.code) {
      if (!x.op) continue;
      if (x.op->lacks_double && doubles_.contains(at(x.inputs, 0)))
        obstacles_.add(format("{} is for dtypes up to float, not double", x.type),
                       "node " + x.name);
      for (const procedure& body : x.bodies) follow_into(body, x);
      if (x.bodies.empty() && at(x.outputs, 0) != no_slot) follow_through(x, *x.op);
    }
  }

  /// A graph takes its node's last inputs. A Loop's graph gives a condition before the outputs.
  void follow_into(const procedure& body, const instruction& x) {
    for (std::size_t k = 1; k <= std::min(body.inputs.size(), x.inputs.size()); ++k)
      pass_on(x.inputs[x.inputs.size() - k], body.inputs[body.inputs.size() - k]);
    follow(body);
    const std::size_t first = x.type == "Loop" ? 1 : 0;
    for (std::size_t k = 0; k < x.outputs.size(); ++k)
      pass_on(at(body.outputs, first + k), x.outputs[k]);
  }

  void follow_through(const instruction& x, const operator_record& op) {
    bool gives_double = !op.has_other_dtype && doubles_.contains(at(x.inputs, op.dtype_input));
    for (const auto& [name, attribute] : x.attributes) {
      if (const auto type = type_named_by(name, *attribute))
        gives_double = type->ours() == any_dtype::of<double>();
    }
    if (gives_double) doubles_.insert(x.outputs[0]);
    for (std::size_t k = 1; x.type == "Split" && k < x.outputs.size(); ++k)
      pass_on(x.outputs[0], x.outputs[k]);
  }

  obstacle_list& obstacles_;
  std::unordered_set<slot> doubles_;  // the tensors and sequences that are sure to be of double
};

}  // namespace samebits::detail::importer
