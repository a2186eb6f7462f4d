#pragma once

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/support/function_ref.hpp"
#include "samebits/transforms/channels_last.hpp"
#include "samebits/transforms/weight_layouts.hpp"

namespace samebits::detail {

/// Evaluates once each part of a graph whose tensors never change, such as dequantizing weights,
/// and puts weights in the order that the backend prefers. No bit changes.
struct constant_folding {
  layout_preferences preferences;
  function_ref<bool(const array&)> may_change;

  /// Gives a tensor or a scalar with the values of a node that never changes, or that node itself.
  function_ref<node_ptr(const node_ptr&)> evaluate;

  /// Whether weights that are only read, and not computed, are worth a copy in another order. They
  /// are not if the original has to stay.
  bool copies_tensors;

  /// The same roots with that work done, and with no composites.
  std::vector<node_ptr> operator()(const std::vector<node_ptr>& roots) const {
    std::unordered_set<const node*> varying;
    const auto varies = [&](const node_ptr& x) {
      const auto* leaf = x->as<leaf_node>();
      return leaf != nullptr ? may_change(leaf->data) : varying.contains(x.get());
    };
    std::unordered_map<node_ptr, node_ptr> replacements;
    const auto fold = [&](std::vector<node_ptr>& xs) {
      for (node_ptr& x : xs) {
        if (varies(x)) continue;
        node_ptr& replacement = replacements[x];
        x = replacement ? replacement : replacement = replacement_for(x);
      }
    };

    const flat_graph graph(preferences.channels_last ? channels_last::of(roots) : roots);
    std::vector<node_ptr> made =
        graph.rebuild_over_leaves([&](const node& x, std::vector<node_ptr> operands) {
          if (x.as<composite_node>() != nullptr) return operands[0];
          if (std::none_of(operands.begin(), operands.end(), varies))
            return x.with(std::move(operands));
          if (x.as<product_node>() != nullptr && !varies(operands[1]) &&
              is_worth_laying_out(*operands[1]))
            operands[1] = laid_out(operands[1], preferred_order(preferences, x));
          fold(operands);
          node_ptr result = x.with(std::move(operands));
          varying.insert(result.get());
          return result;
        });
    fold(made);
    return made;
  }

 private:
  bool is_worth_laying_out(const node& weights) const {
    const node& source = source_of(weights);
    return source.as<leaf_node>() != nullptr ? copies_tensors : !source.operands.empty();
  }

  /// Whether to keep a node that never changes, and store only its operand, because that is no
  /// larger. So 16-bit weights stay as they are, and a broadcast takes no memory.
  static bool is_free(const node& x) {
    const auto* view = x.as<view_node>();
    if (view == nullptr) return is_cheap_widening(x);
    return !view->is_copied &&
           (x.operands[0]->operands.empty() || x.operands[0]->count() <= 2 * x.count());
  }

  node_ptr replacement_for(const node_ptr& x, int depth = 0) const {
    constexpr int deepest = 8;
    if (x->count() == 0) return make_constant(x->type, 0, x->shape);
    if (x->operands.empty() && x->as<leaf_node>() == nullptr) return x;
    if (x->count() == 1 || depth == deepest || !is_free(*x)) return evaluate(x);
    return x->with({replacement_for(x->operands[0], depth + 1)});
  }
};

}  // namespace samebits::detail
