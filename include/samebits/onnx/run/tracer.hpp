#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/call.hpp"
#include "samebits/onnx/run/layer_weights.hpp"

namespace samebits::detail::importer {

/// The values that a call of a graph has, and still needs. Weights are not among them, unless an
/// input takes the place of one.
using frame = std::map<slot, value>;

/// Some nodes in a row as one program, for the shapes and the fixed values of one frame.
struct trace {
  std::size_t stop = 0;  ///< The place of the first node that it does not cover.

  /// What that node asked for, if anything.
  std::optional<slot> needs_elements_of;
  bool needs_tensors = false;

  std::vector<slot> parameters;
  layer_weights weights;  ///< They are the parameters after those.
  std::vector<slot> results;
  std::vector<layout> views;  ///< Each result is the program's output, seen through one of these.
  std::unique_ptr<const detail::program> program;  ///< Null if there are no results.
  frame fixed;                                     ///< What else it leaves in the frame.

  std::vector<node_ptr> named_by_key;  ///< Kept alive, since the key holds their addresses.
};

/// Calls operators on stand-ins for the tensors that vary, until one needs more than that.
class tracer {
 public:
  /// `weights` has an entry for each slot.
  tracer(const procedure& graph, const frame& given, const std::vector<value>& weights,
         tensor_store& store)
      : graph_(graph), given_(given), weights_(weights), store_(store) {}

  /// Traces the nodes from `first` up to `stop`, at most.
  void follow(std::size_t first, std::size_t stop) {
    try {
      for (trace_.stop = first; trace_.stop < stop; ++trace_.stop) add(graph_.code[trace_.stop]);
    } catch (const needs_elements& asked) {
      trace_.needs_elements_of = asked.input;
    } catch (const needs_tensors&) {
      trace_.needs_tensors = true;
    }
  }

  /// The graph's outputs if all its nodes have been traced, and else none.
  std::vector<value> outputs() {
    std::vector<value> all;
    for (std::size_t i = 0; trace_.stop == graph_.code.size() && i < graph_.outputs.size(); ++i) {
      const auto given = given_.find(graph_.outputs[i]);
      all.push_back(graph_.outputs[i] == no_slot ? value()
                    : given != given_.end()      ? given->second
                                                 : read(graph_.outputs[i]));
    }
    return all;
  }

  /// Plans and builds what later nodes need of it.
  trace finish(folded_constants& known) && {
    std::vector<node_ptr> roots;
    for (const auto& [x, made] : made_) {
      if (!graph_.needs(x, trace_.stop)) continue;
      if (made.varies) {
        trace_.results.push_back(x);
        roots.push_back(made.tensor.value().untyped());
      } else {
        trace_.fixed.emplace(x, made);
      }
    }
    if (roots.empty()) return std::move(trace_);
    std::vector<node_ptr> parameters;
    for (const auto& [x, parameter] : parameters_) {
      trace_.parameters.push_back(x);
      parameters.push_back(parameter.tensor.value().untyped());
    }
    const auto evaluate = [&](const node_ptr& x) {
      flat_graph formula({x});
      return trace_.weights.has_token(formula) ? trace_.weights.token_for(std::move(formula))
                                               : computed_once(formula, store_, known);
    };
    roots =
        trace_.weights.with_parameters(with_constants_folded(roots, store_, evaluate), parameters);
    for (node_ptr& root : roots) trace_.views.push_back(take_view_off(root));
    trace_.program = program_of(std::move(parameters), std::move(roots), store_);
    return std::move(trace_);
  }

 private:
  /// A region leaves transposing and repeating to those that read its results, as one plan would.
  layout take_view_off(node_ptr& root) const {
    const auto* view = root->as<view_node>();
    if (!graph_.is_region || view == nullptr || view->is_copied || view->layout.offset != 0 ||
        root->operands[0]->count() > root->count() || root->operands[0]->operands.empty())
      return layout::dense(root->shape);
    const layout seen = view->layout;
    root = node_ptr(root->operands[0]);
    return seen;
  }

  void add(const instruction& next) {
    std::vector<value> inputs;
    inputs.reserve(next.inputs.size());
    for (const slot x : next.inputs) inputs.push_back(x == no_slot ? value() : read(x));
    const auto draw = [&] { return read(graph_.draw).tensor.value(); };
    const std::vector<value> outputs = call(next, std::move(inputs), draw, store_).results();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (next.outputs[i] == no_slot) continue;
      note_origin(*outputs[i].tensor.value().untyped(), next.number);
      made_[next.outputs[i]] = outputs[i];
    }
  }

  const value& read(slot x) {
    if (const auto made = made_.find(x); made != made_.end()) return made->second;
    const auto given = given_.find(x);
    if (given == given_.end()) return weight(x);
    if (!given->second.tensor) throw needs_tensors();
    if (!given->second.varies) return given->second;
    value& parameter = parameters_[x];
    if (!parameter.tensor) {
      const any_expr& like = *given->second.tensor;
      const array* const tensor = graph_.is_region ? tensor_in(like) : nullptr;
      parameter = value::varying(as_expr(make_parameter(like.dtype().untyped(), like.shape(),
                                                        tensor ? tensor->layout.strides : dims())));
    }
    return parameter;
  }

  const value& weight(slot x) {
    const std::vector<slot>& own = graph_.own_weights;
    const auto k = static_cast<std::size_t>(std::find(own.begin(), own.end(), x) - own.begin());
    if (k == own.size()) return weights_[x];
    value& token = tokens_[x];
    if (!token.tensor)
      token = value::varying(trace_.weights.token_for(k, weights_[x].tensor.value()));
    return token;
  }

  const procedure& graph_;
  const frame& given_;
  const std::vector<value>& weights_;
  tensor_store& store_;

  frame parameters_;
  frame tokens_;
  frame made_;
  trace trace_;
};

}  // namespace samebits::detail::importer
