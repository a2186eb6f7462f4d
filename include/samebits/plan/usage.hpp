#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/plan/cone.hpp"
#include "samebits/support/vector.hpp"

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
      const role is = role_of(*x);
      const auto count = static_cast<double>(x->count());
      if (is == role::stands_alone) largest_ = std::max(largest_, count);
      if (is == role::assembles) largest_assembled_ = std::max(largest_assembled_, count);
      if (is == role::computes_nothing) continue;
      const bool ends_stage = is == role::reduces || is == role::stands_alone;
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
    vector<const node*> ends;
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
  enum class role : std::uint8_t { computes_nothing, fuses, assembles, reduces, stands_alone };

  static role role_of(const node& x) {
    using enum role;
    return match(
        x.kind, [](const leaf_node&) { return computes_nothing; },
        [](const constant_node&) { return computes_nothing; },
        [](const index_node&) { return computes_nothing; },
        [](const view_node&) { return computes_nothing; }, [](const map_node&) { return fuses; },
        [](const window_node&) { return fuses; }, [](const check_node&) { return fuses; },
        [](const composite_node&) { return fuses; }, [](const concat_node&) { return assembles; },
        [](const gather_node&) { return assembles; }, [](const reduce_node&) { return reduces; },
        [](const product_node&) { return stands_alone; },
        [](const routine_node&) { return stands_alone; });
  }

  std::unordered_map<const node*, vector<const node*>> users_;
  std::unordered_map<const node*, const node*> end_of_;  // which of those it leads to
  double largest_ = 0;  // the elements of the largest input, output, product or routine
  double largest_assembled_ = 0;
};

}  // namespace samebits::detail
