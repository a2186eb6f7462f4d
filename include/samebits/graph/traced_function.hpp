#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/graph/crop.hpp"
#include "samebits/graph/flat_graph.hpp"

namespace samebits::detail {

inline void require_writable(std::string_view who, const array& out) {
  if (out.layout.overlaps_itself()) {
    fail(who, "the output overlaps itself: shape {}, strides {}", out.shape().str(),
         out.layout.strides.str());
  }
}

/// Throws if `x` stands for a parameter of a traced function, and so has no values.
inline void require_memory(std::string_view who, const array& x) {
  if (x.memory) return;
  fail(who,
       "the expression depends on a parameter of a function given to configure() or validate(), "
       "which has a shape but no values; use it only to build that function's result");
}

/// A leaf with no memory, that stands for an argument. Without strides it is row-major.
inline node_ptr make_parameter(dtype type, const shape& shape, const dims& strides) {
  const layout places =
      strides.empty() ? layout::dense(shape) : layout::checked("info", shape, strides, 0);
  return make_leaf({nullptr, places, type});
}

/// The graph that a function built when it was called with parameters.
class traced_function {
 public:
  traced_function(std::string_view who, std::vector<node_ptr> parameters,
                  std::vector<node_ptr> results)
      : graph_(std::move(results)), parameters_(std::move(parameters)) {
    std::unordered_map<const array*, std::size_t> input_of;
    for (const node_ptr& p : parameters_)
      input_of.emplace(&p->as<leaf_node>()->data, input_of.size());
    for (std::size_t leaf = 0; leaf < graph_.tensors().size(); ++leaf) {
      const array* x = graph_.tensors()[leaf];
      if (const auto input = input_of.find(x); input != input_of.end()) {
        uses_.emplace_back(leaf, input->second);
      } else {
        require_memory(who, *x);
      }
    }
  }

  /// Its program will be run as soon as it is made, and that run may wait for the device.
  bool runs_at_once = false;

  /// Its runs will overwrite an input, so a plan for separate outputs would be wasted.
  bool plans_at_first_run = false;

  /// Its tensors are those that the function captured, and the parameters, which have no memory.
  const flat_graph& graph() const { return graph_; }

  /// A function of the same parameters.
  traced_function with_results(std::vector<node_ptr> results) const {
    traced_function other("configure", parameters_, std::move(results));
    other.runs_at_once = runs_at_once;
    other.plans_at_first_run = plans_at_first_run;
    return other;
  }

  /// About how much memory a program of this function takes: its graph, and a plan.
  std::size_t plan_bytes() const {
    return graph_.nodes().size() * sizeof(node) + graph_.plan_bytes();
  }

  const node& result(std::size_t i) const {
    if (i >= graph_.roots().size()) {
      fail("shape", "there is no output {}; the function has {}", i, graph_.roots().size());
    }
    return *graph_.roots()[i];
  }

  /// The graph's tensors for a run on `inputs` into `outs`, once those are checked.
  std::vector<const array*> bind(std::span<const array> outs,
                                 std::span<const array* const> inputs) const {
    require_count("outputs", outs.size(), graph_.roots().size());
    require_count("inputs", inputs.size(), parameters_.size());
    for (std::size_t i = 0; i < outs.size(); ++i) {
      require_like(outs.size() == 1 ? "the output" : "output {}", i, outs[i], *graph_.roots()[i]);
      require_writable("run", outs[i]);
    }
    for (std::size_t i = 0; i < inputs.size(); ++i)
      require_like("input {}", i, *inputs[i], *parameters_[i]);
    std::vector<const array*> tensors = graph_.tensors();
    for (const auto& [leaf, input] : uses_) tensors[leaf] = inputs[input];
    return tensors;
  }

  /// The expressions for `part` of each result, over bound `tensors`.
  std::vector<node_ptr> cut(std::span<const array* const> tensors, const crop& part) const {
    std::vector<node_ptr> roots = graph_.roots_over(tensors);
    for (node_ptr& root : roots) {
      root = make_view(root, [&](const layout& whole) { return cropped(whole, part); });
    }
    return roots;
  }

 private:
  static void require_count(std::string_view what, std::size_t given, std::size_t wanted) {
    if (given != wanted)
      fail("run", "the number of {} is {}, but {} was configured", what, given, wanted);
  }

  static void require_like(std::string_view what, std::size_t i, const array& x,
                           const node& wanted) {
    if (x.shape() == wanted.shape) return;
    fail("run", "{} has shape {}, but {} was configured", format(what, i), x.shape().str(),
         wanted.shape.str());
  }

  flat_graph graph_;
  std::vector<node_ptr> parameters_;
  std::vector<std::pair<std::size_t, std::size_t>> uses_;  // a leaf, and the input that it is
};

}  // namespace samebits::detail
