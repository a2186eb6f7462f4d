#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/call.hpp"

namespace samebits::detail::importer {

/// The slots that a node reads, with those that its graphs capture.
inline std::vector<slot> reads_of(const instruction& node) {
  std::vector<slot> all = node.inputs;
  for (const procedure& body : node.bodies)
    all.insert(all.end(), body.captures.begin(), body.captures.end());
  std::erase(all, no_slot);
  return all;
}

/// Cuts a graph into *regions*, in such a way that equal layers are cut alike, and that little is
/// stored which one plan of the whole graph would not store too.
///
/// The nodes are put in the order in which the outputs need them. A region then starts at each
/// product with weights, at each layer norm, and wherever an input of the graph, such as a cache of
/// keys, joins what such products have computed. So a decoder's growing length reaches few regions.
class region_finder {
 public:
  using region = std::vector<const instruction*>;

  /// In an order in which they can run. `weights` has an entry for each slot.
  static std::vector<region> find(const procedure& graph, const std::vector<value>& weights) {
    region_finder finder(graph, weights);
    finder.order_by_need();
    finder.cut();
    return finder.with_shared_work_first();
  }

 private:
  struct node_facts {
    std::vector<std::size_t> operands;       // the nodes whose outputs it reads
    std::vector<std::size_t> shape_readers;  // the nodes that read only the shape of its output
    bool is_constant = true;                 // It depends on weights alone.
    bool follows_product = false;            // It is a product with weights, or depends on one.
    bool starts_region = false;
    std::size_t region = 0;
  };

  region_finder(const procedure& graph, const std::vector<value>& weights)
      : graph_(graph), facts_(graph.code.size()) {
    for (std::size_t i = 0; i < facts_.size(); ++i) {
      const instruction& node = graph.code[i];
      node_facts& own = facts_[i];
      bool reads_input = false;
      for (const slot x : reads_of(node)) {
        if (const auto maker = makers_.find(x); maker != makers_.end()) {
          own.operands.push_back(maker->second);
          own.is_constant &= facts_[maker->second].is_constant;
          own.follows_product |= facts_[maker->second].follows_product;
        } else if (!weights[x].tensor) {
          reads_input = true;
        }
      }
      own.is_constant &= !reads_input && !node.op->is_random;
      const bool is_product = !own.is_constant && has_weights(node, weights);
      own.starts_region = is_product || (reads_input && own.follows_product) ||
                          (node.op->is_slow_to_plan && !own.is_constant);
      own.follows_product |= is_product;
      // A shape is known without its tensor. So it is taken where that is made.
      if (node.op->reads_shape_alone && own.operands.size() == 1) {
        facts_[own.operands[0]].shape_readers.push_back(i);
        own.follows_product = false;
      }
      std::stable_partition(own.operands.begin(), own.operands.end(),
                            [&](std::size_t k) { return !facts_[k].is_constant; });
      for (const slot x : node.outputs) makers_[x] = i;
    }
    makers_.erase(no_slot);
  }

  bool has_weights(const instruction& node, const std::vector<value>& weights) const {
    const weight_input& read = node.op->weights;
    if (read.are == weight_input::none || read.index >= node.inputs.size()) return false;
    const slot x = node.inputs[read.index];
    const auto maker = makers_.find(x);
    return x != no_slot && (maker != makers_.end() ? facts_[maker->second].is_constant
                                                   : weights[x].tensor.has_value());
  }

  /// Depth first. Nodes that no output needs come last, since they may still raise errors.
  void order_by_need() {
    std::vector<char> is_seen(facts_.size());
    std::vector<std::pair<std::size_t, std::size_t>> path;  // a node, and its next operand
    const auto visit = [&](std::size_t i) {
      if (std::exchange(is_seen[i], 1) == 0) path.emplace_back(i, 0);
    };
    std::vector<char> is_placed(facts_.size());
    const auto place = [&](std::size_t i) {
      if (std::exchange(is_placed[i], 1) == 0) order_.push_back(i);
    };
    const auto finish = [&](std::size_t root) {
      for (visit(root); !path.empty();) {
        const auto [i, next] = path.back();
        if (next < facts_[i].operands.size()) {
          ++path.back().second;
          visit(facts_[i].operands[next]);
          continue;
        }
        place(i);
        for (const std::size_t reader : facts_[i].shape_readers) place(reader);
        path.pop_back();
      }
    };
    for (const slot x : graph_.outputs) {
      if (makers_.contains(x)) finish(makers_.at(x));
    }
    for (std::size_t i = 0; i < facts_.size(); ++i) finish(i);
  }

  /// Work on weights alone goes with the node after it.
  void cut() {
    std::size_t placed = 0;
    for (std::size_t k = 0; k < order_.size(); ++k) {
      const node_facts& own = facts_[order_[k]];
      if (own.is_constant && k + 1 < order_.size()) continue;
      last_region_ += own.starts_region ? 1 : 0;
      for (; placed <= k; ++placed) facts_[order_[placed]].region = last_region_;
    }
  }

  /// What several regions need of the graph's inputs alone, such as a mask, gets regions of its
  /// own. The first layer is then like the others.
  std::vector<region> with_shared_work_first() const {
    std::vector<char> is_shared(facts_.size());
    std::vector<char> is_early(facts_.size(), 1);  // Nothing under it is a product.
    for (const std::size_t i : order_) {
      is_early[i] = !facts_[i].starts_region;
      for (const std::size_t k : facts_[i].operands) is_early[i] &= is_early[k];
    }
    for (auto i = order_.rbegin(); i != order_.rend(); ++i) {
      for (const std::size_t k : facts_[*i].operands) {
        const bool is_apart = is_shared[*i] != 0 || facts_[k].region != facts_[*i].region;
        if (is_apart && is_early[k] != 0) is_shared[k] = 1;
      }
    }
    for (const std::size_t i : order_) {
      for (const std::size_t reader : facts_[i].shape_readers) is_shared[reader] = is_shared[i];
    }
    std::vector<region> regions(2 * (last_region_ + 1));
    for (const std::size_t i : order_)
      regions[facts_[i].region + (is_shared[i] != 0 ? 0 : last_region_ + 1)].push_back(
          &graph_.code[i]);
    std::erase_if(regions, [](const region& nodes) { return nodes.empty(); });
    return regions;
  }

  const procedure& graph_;
  std::vector<node_facts> facts_;  // by the node's place in the graph
  std::unordered_map<slot, std::size_t> makers_;
  std::vector<std::size_t> order_;
  std::size_t last_region_ = 0;
};

}  // namespace samebits::detail::importer
