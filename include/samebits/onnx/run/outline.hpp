#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/onnx/run/regions.hpp"

// A graph as calls of a few small ones, so that a new length is cheap. Regions that differ only in
// their weights call one graph, which is traced and planned once for all layers. A region whose
// shapes have not changed is not traced at all.

namespace samebits::detail::importer {

/// One region. Its lists of slots are in the order of those of the graph that it calls.
struct call_site {
  const procedure* callee = nullptr;
  std::vector<slot> arguments;
  std::vector<slot> results;
  std::vector<slot> weights;           ///< They take the places of the callee's `own_weights`.
  std::vector<std::uint32_t> numbers;  ///< Of its nodes.
  std::vector<slot> last_uses;         ///< No later region reads these.

  /// Puts this layer's nodes in the place of the callee's.
  void renumber(std::span<kernel_timing> timings) const {
    for (kernel_timing& timing : timings) {
      for (std::uint32_t& origin : timing.origins) {
        const auto found = std::find_if(callee->code.begin(), callee->code.end(),
                                        [&](const instruction& x) { return x.number == origin; });
        if (found != callee->code.end())
          origin = numbers[static_cast<std::size_t>(found - callee->code.begin())];
      }
    }
  }
};

class outline {
 public:
  /// It has no calls if the graph has too few equal regions to gain by them.
  outline(const procedure& graph, const std::vector<value>& weights)
      : graph_(graph), weights_(weights) {
    const std::vector<region_finder::region> regions = region_finder::find(graph, weights);
    for (std::size_t r = 0; r < regions.size(); ++r) {
      for (const instruction* node : regions[r]) {
        for (const slot x : reads_of(*node)) last_region_[x] = r;
      }
    }
    for (const slot x : graph.outputs) last_region_[x] = regions.size();
    last_region_.erase(graph.draw);

    std::unordered_map<std::string, std::vector<std::size_t>> equal;
    std::size_t distinct_nodes = 0;
    for (std::size_t r = 0; r < regions.size(); ++r) {
      std::vector<std::size_t>& twins = equal[describe_region(regions[r], r, calls.emplace_back())];
      if (twins.empty()) distinct_nodes += regions[r].size();
      twins.push_back(r);
    }
    if (3 * distinct_nodes > 2 * graph.code.size()) {
      calls.clear();
      return;
    }
    for (const auto& [description, twins] : equal) add_callee(regions[twins[0]], twins);
    for (const auto& [x, last] : last_region_) {
      if (last < calls.size() && !weights[x].tensor) calls[last].last_uses.push_back(x);
    }
  }

  std::vector<call_site> calls;

 private:
  /// Lists the slots of region `number`, and returns what is equal for regions that can share a
  /// graph.
  std::string describe_region(const region_finder::region& nodes, std::size_t number,
                              call_site& site) const {
    std::string text;
    key facts;
    std::unordered_map<slot, std::size_t> local{{no_slot, 0}};
    for (const instruction* node : nodes) {
      // A recurrent node packs its weights itself, so they must be fixed values.
      const bool is_unique = !node->bodies.empty() || node->op->is_random || node->op->is_recurrent;
      facts << node->type.size() << node->opset << (is_unique ? node : nullptr)
            << node->attributes.size() << node->inputs.size() << node->outputs.size();
      text += node->type;
      site.numbers.push_back(node->number);
      for (const auto& [name, attribute] : node->attributes)
        describe_attribute(text, name, *attribute);
      for (const slot x : reads_of(*node)) {
        if (!local.try_emplace(x, local.size()).second) continue;
        facts << weights_[x].tensor.has_value();
        (weights_[x].tensor ? site.weights : site.arguments).push_back(x);
        if (weights_[x].tensor) describe_weight(text, *weights_[x].tensor);
      }
      for (const slot x : node->inputs) facts << local.at(x);
      for (const bool in_fixed16 : node->in_fixed16) facts << in_fixed16;
      facts << node->narrow << node->packed.has_value() << node->blocks.has_value();
      if (node->blocks) facts << node->blocks->is << node->blocks->has_float_scales;
      if (node->packed) facts << node->packed->shape << node->packed->type;
      for (const slot x : node->outputs) {
        const auto last = last_region_.find(x);
        const bool is_result = x != no_slot && last != last_region_.end() && last->second > number;
        facts << local.try_emplace(x, local.size()).first->second << is_result;
        if (is_result) site.results.push_back(x);
      }
    }
    return format("{} ", text.size()) + text + facts.bytes();
  }

  static void describe_attribute(std::string& to, const std::string& name,
                                 const proto::attribute& x) {
    const array* const tensor = x.tensor && x.tensor->data ? &*x.tensor->data : nullptr;
    key facts;
    facts << name.size() << x.integers.size() << x.reals.size() << x.strings.size()
          << x.sparse.get() << (tensor != nullptr);
    for (const i64 n : x.integers) facts << n;
    for (const float real : x.reals) facts << std::bit_cast<std::uint32_t>(real);
    for (const std::string& text : x.strings) facts << text.size();
    to += facts.bytes() + name;
    for (const std::string& text : x.strings) to += text;
    if (tensor != nullptr) describe(to, *tensor);
  }

  /// Short lists of integers are shapes, axes and the like, and count by their values.
  static void describe_weight(std::string& to, const any_expr& x) {
    constexpr i64 longest_list = 16;
    const flat_graph formula({x.untyped()});
    key facts = formula.structure();
    for (const array* tensor : formula.tensors())
      facts << tensor->layout.strides << tensor->layout.offset;
    // A sparse weight is a formula of several tensors, which no other layer can take the place of.
    if (formula.tensors().size() != 1 || !formula.scalars().empty()) facts << x.untyped().get();
    to += facts.bytes();
    const array* const tensor = tensor_in(x);
    if (tensor != nullptr && x.dtype() == any_dtype::of<i64>() && x.size() <= longest_list)
      describe(to, *tensor);
  }

  bool are_equal(slot a, slot b) const {
    const array* const x = tensor_in(weights_[a].tensor.value());
    const array* const y = tensor_in(weights_[b].tensor.value());
    return a == b ||
           (x != nullptr && y != nullptr && is_small_on_host(*x) && is_small_on_host(*y) &&
            std::equal(x->data(), x->data() + x->bytes(), y->data()));
  }

  /// The first of the twins lends its nodes and its slots. The weights that all have alike stay
  /// fixed values, which operators can read.
  void add_callee(const region_finder::region& nodes, const std::vector<std::size_t>& twins) {
    const call_site& first = calls[twins[0]];
    procedure& callee = callees_.emplace_back();
    std::vector<std::vector<slot>> weights(twins.size());
    for (std::size_t k = 0; k < first.weights.size(); ++k) {
      const auto has_same = [&](std::size_t r) {
        return are_equal(first.weights[k], calls[r].weights[k]);
      };
      if (std::all_of(twins.begin(), twins.end(), has_same)) continue;
      for (std::size_t t = 0; t < twins.size(); ++t)
        weights[t].push_back(calls[twins[t]].weights[k]);
    }
    for (const instruction* node : nodes) {
      for (const slot x : reads_of(*node)) callee.last_use[x] = callee.code.size();
      callee.code.push_back(*node);
      if (node->op->is_random) callee.draw = graph_.draw;
    }
    for (const slot x : first.results) callee.last_use[x] = callee.code.size();
    if (callee.draw != no_slot) callee.last_use[callee.draw] = callee.code.size();
    callee.is_region = true;
    callee.inputs = first.arguments;
    callee.outputs = first.results;
    callee.own_weights = weights[0];
    for (std::size_t t = 0; t < twins.size(); ++t) {
      calls[twins[t]].callee = &callee;
      calls[twins[t]].weights = std::move(weights[t]);
    }
  }

  const procedure& graph_;
  const std::vector<value>& weights_;
  std::unordered_map<slot, std::size_t> last_region_;  // that reads each slot
  std::deque<procedure> callees_;
};

}  // namespace samebits::detail::importer
