#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/onnx/run/tracer.hpp"
#include "samebits/support/bounded_cache.hpp"

namespace samebits::detail::importer {

/// The traces that a session keeps. It has no lock.
///
/// Each place at which a trace starts keeps its newest one, so that a run which is repeated plans
/// nothing, however large the model. The older ones share a bound in bytes. They are not charged
/// for the weights, nor for what all traces of their place hold, such as dequantized weights.
class trace_cache {
 public:
  using shared_trace = std::shared_ptr<const trace>;
  using storage_set = std::unordered_set<const storage*>;

  /// `identity` tells apart all traces of all places. It is null if there is none.
  shared_trace find(const std::string& place, const std::string& identity) const {
    const auto newest = places_.find(place);
    if (newest != places_.end() && newest->second.identity == identity) return newest->second.kept;
    const shared_trace* older = older_.find(identity);
    return older != nullptr ? *older : nullptr;
  }

  void insert(const std::string& place, const std::string& identity, const shared_trace& made,
              const storage_set& weights) {
    newest_trace& newest = places_[place];
    const memory_map held = memory_of(*made);
    if (newest.kept) {
      std::erase_if(newest.common, [&](const storage* x) { return !held.contains(x); });
      std::size_t bytes = bytes_of_nodes(*newest.kept);
      for (const auto& [memory, size] : memory_of(*newest.kept)) {
        if (!weights.contains(memory) && !newest.common.contains(memory)) bytes += size;
      }
      older_.insert(newest.identity, newest.kept, bytes);
    } else {
      for (const auto& [memory, size] : held) newest.common.insert(memory);
    }
    newest.identity = identity;
    newest.kept = made;
  }

  folded_constants results;

 private:
  using memory_map = std::unordered_map<const storage*, std::size_t>;

  struct newest_trace {
    std::string identity;
    shared_trace kept;
    storage_set common;
  };

  /// The expressions that a trace keeps, besides those of its program.
  static flat_graph formulas_of(const trace& x) {
    std::vector<node_ptr> roots = x.named_by_key;
    for (const auto& [home, held] : x.fixed) {
      if (held.tensor) roots.push_back(held.tensor->untyped());
    }
    return flat_graph(std::move(roots));
  }

  static std::size_t bytes_of_nodes(const trace& x) {
    const std::size_t of_formulas = formulas_of(x).nodes().size() * sizeof(node);
    return sizeof(trace) + of_formulas + (x.program ? x.program->function.plan_bytes() : 0);
  }

  /// The tensors that a trace keeps alive, with their bytes.
  static memory_map memory_of(const trace& x) {
    memory_map held;
    const auto add = [&](const flat_graph& graph) {
      for (const array* tensor : graph.tensors()) {
        if (!tensor->memory) continue;
        std::size_t& bytes = held[tensor->memory.get()];
        bytes = std::max<std::size_t>(bytes, tensor->layout.span().second * size_of(tensor->type));
      }
    };
    add(formulas_of(x));
    if (x.program) add(x.program->function.graph());
    return held;
  }

  std::unordered_map<std::string, newest_trace> places_;
  bounded_cache<shared_trace> older_{48 << 20};
};

}  // namespace samebits::detail::importer
