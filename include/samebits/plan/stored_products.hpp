#pragma once

#include <algorithm>
#include <unordered_map>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/plan/cone.hpp"

namespace samebits::detail {

/// Whether `x` is a product, or only finishes one's work. A product in segments ends in a
/// reduction.
inline bool ends_product(const node& x) {
  const node* const fold = cone(x, {}).last_fold;
  if (fold == nullptr) return false;
  const auto* segments = fold->as<reduce_node>() ? fold->operands[0]->as<product_node>() : nullptr;
  return fold->as<product_node>() != nullptr || (segments != nullptr && segments->segment > 0);
}

inline bool adds_bias(const node& map) {
  return map.function()->name == "add" && map.operands[1]->count() < map.count() &&
         !map.operands[0]->as<map_node>();
}

/// The products that are best stored, which the partition would find out too late. It works from
/// the outputs down, and would meanwhile store what follows them, or compute parts of them again:
///
/// - those whose results, perhaps with a bias, are folded in segments, as by a batch norm;
/// - those, with the maps after them, whose small parts overlap. Queries, keys and values that are
///   each used once are still computed by the stages that need them.
inline vector<const node*> products_to_store(const flat_graph& graph) {
  struct part {
    const node* whole;
    double elements;
  };
  std::unordered_map<const node*, part> parts;       // by view
  std::unordered_map<const node*, double> demanded;  // in small parts
  vector<const node*> found;
  for (const node* x : graph.nodes()) {
    if (const auto* view = x->as<view_node>()) {
      const auto inner = parts.find(x->operands[0].get());
      part own{x->operands[0].get(), distinct_elements(view->layout)};
      if (inner != parts.end())
        own = {inner->second.whole, std::min(own.elements, inner->second.elements)};
      if (!own.whole->operands.empty()) parts.emplace(x, own);
      continue;
    }
    if (const auto* reduce = x->as<reduce_node>(); reduce != nullptr && reduce->segment > 0) {
      const auto seen = parts.find(x->operands[0].get());
      const node* const folded = seen != parts.end() ? seen->second.whole : x->operands[0].get();
      const bool is_plain = !folded->as<map_node>() || adds_bias(*folded);
      if (is_plain && folded->count() == x->operands[0]->count() && ends_product(*folded))
        found.push_back(folded);
    }
    for (const node_ptr& operand : x->operands) {
      const auto used = parts.find(operand.get());
      if (used == parts.end()) continue;
      const auto [whole, elements] = used->second;
      const auto count = static_cast<double>(whole->count());
      if (2 * elements > count) continue;
      double& so_far = demanded[whole];
      const bool was_little = so_far <= 1.5 * count;
      if ((so_far += elements) <= 1.5 * count || !was_little) continue;
      if (ends_product(*whole)) found.push_back(whole);
    }
  }
  return found;
}

}  // namespace samebits::detail
