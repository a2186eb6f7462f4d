#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/plan/cone.hpp"

namespace samebits::detail {

/// Who uses each node of a graph, and how far the partition has come. Views are seen through: the
/// user of a view is a user of what it shows.
class graph_usage {
 public:
  explicit graph_usage(const flat_graph& graph) {
    std::unordered_map<const node*, const node*> shown;  // by each view
    const auto shown_by = [&](const node* x) { return x->as<view_node>() ? shown.at(x) : x; };
    for (const node* x : graph.nodes()) {
      if (x->as<view_node>()) shown.emplace(x, shown_by(x->operands[0].get()));
    }
    for (const node_ptr& root : graph.roots()) {
      end_of_[root.get()] = root.get();
      users_[shown_by(root.get())].push_back(root.get());
      largest_ = std::max(largest_, static_cast<double>(root->count()));
    }
    for (auto next = graph.nodes().rbegin(); next != graph.nodes().rend(); ++next) {
      const node* x = *next;
      if (const auto* leaf = x->as<leaf_node>()) {
        largest_ = std::max(largest_, distinct_elements(leaf->data.layout));
      }
      if (x->as<product_node>() || x->as<routine_node>())
        largest_ = std::max(largest_, static_cast<double>(x->count()));
      if (x->as<concat_node>() || x->as<gather_node>())
        largest_assembled_ = std::max(largest_assembled_, static_cast<double>(x->count()));
      if (x->as<view_node>() || x->operands.empty()) continue;
      const bool ends_stage =
          x->as<reduce_node>() || x->as<product_node>() || x->as<routine_node>();
      end_of_.try_emplace(x, ends_stage ? x : end_of_.at(users_.at(x).front()));
      for (const node_ptr& operand : x->operands) users_[shown_by(operand.get())].push_back(x);
    }
  }

  stored_nodes stored;
  std::unordered_set<const node*> finished;  ///< Computed by a stage, and awaited by no other.
  std::unordered_set<const node*> readable_outputs;  ///< Storing one means writing its output.

  /// About how many stages will need `x`, other than the one that computes the nodes `here`. Users
  /// that lead to the same reduction, product or output count as one.
  int other_stages(const node* x, const std::unordered_set<const node*>& here) const {
    constexpr std::size_t plenty = 16;
    const auto found = users_.find(x);
    if (found == users_.end()) return 0;
    std::vector<const node*> ends;
    for (const node* user : found->second) {
      if (here.contains(user) || finished.contains(user)) continue;
      const node* last = end_of_.at(user);
      if (std::find(ends.begin(), ends.end(), last) == ends.end()) ends.push_back(last);
      if (ends.size() == plenty) break;
    }
    return static_cast<int>(ends.size());
  }

  /// Whether `x` is small enough to be stored by choice. A broadcast can make a value far larger
  /// than any tensor of the user's, and no gain in time is worth running out of memory. A value
  /// that grows by being put together, as a picture is from a frame, may be a few times larger.
  bool may_store(const node& x) const {
    constexpr std::int64_t always_affordable_bytes = 1 << 20;
    const double most = std::clamp(largest_assembled_, largest_, 8 * largest_);
    return static_cast<double>(x.count()) <= most || x.bytes() <= always_affordable_bytes;
  }

 private:
  std::unordered_map<const node*, std::vector<const node*>> users_;
  std::unordered_map<const node*, const node*> end_of_;  // which of those it leads to
  double largest_ = 0;  // the elements of the largest input, output, product or routine
  double largest_assembled_ = 0;
};

}  // namespace samebits::detail
