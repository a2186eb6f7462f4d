#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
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

  /// Weights that are only read, and not computed, get a copy in another order up to this size. It
  /// is small if the original has to stay.
  std::int64_t largest_copy;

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
          if (x.as<composite_node>() != nullptr && !is_packed(x))
            return opened(x, operands, preferences.routines);
          const bool is_fixed = std::none_of(operands.begin(), operands.end(), varies);
          const auto* product = x.as<product_node>();
          const bool is_scaled = product != nullptr && product->is_scaled();
          for (std::size_t side = 0; is_scaled && !is_fixed && side < 2; ++side) {
            if (!varies(operands[side])) pack(*product, operands[side], side);
          }
          const bool has_weights = product != nullptr && !is_scaled && !varies(operands[1]);
          const std::int64_t lanes = has_weights ? arrange_weights(x, operands[1], is_fixed) : 0;
          if (!is_fixed) fold(operands);
          node_ptr result =
              lanes > 0 ? with_panels(x, lanes, std::move(operands)) : x.with(std::move(operands));
          if (!is_fixed) varying.insert(result.get());
          return result;
        });
    fold(made);
    return made;
  }

 private:
  bool is_worth_laying_out(const node& weights) const {
    const node& source = source_of(weights);
    return source.as<leaf_node>() != nullptr ? weights.bytes() <= largest_copy
                                             : !source.operands.empty();
  }

  void pack(const product_node& product, node_ptr& operand, std::size_t side) const {
    if (preferences.packs_for.is != packing_target::reader::none && !is_packed_operand(*operand))
      operand = product.arithmetic->packed(operand, side, preferences.packs_for);
  }

  static node_ptr with_panels(const node& x, std::int64_t lanes, std::vector<node_ptr> operands) {
    product_node product = *x.as<product_node>();
    product.panel_lanes = lanes;
    return make_node(product, x.type, x.shape, std::move(operands));
  }

  /// Gives the weights of the product `x` their best order. Returns the lanes of their panels, or
  /// 0.
  std::int64_t arrange_weights(const node& x, node_ptr& weights, bool runs_once) const {
    const node_ptr stored = before_widening(weights);
    const std::optional<shape> matrices = weights_as_matrices(x);
    const std::optional<panel_format> format =
        matrices ? panel_format::choose(*x.as<product_node>()->arithmetic, preferences.panels_for,
                                        stored->type, *matrices)
                 : std::nullopt;
    node_ptr panels;
    if (const node* below = format ? same_elements_under(*weights) : nullptr;
        below != nullptr && is_packed(*below) && below->shape == *matrices &&
        below->operands[1]->shape == format->packed_shape()) {
      panels = below->operands[1];
    } else if (runs_once || !is_worth_laying_out(*weights)) {
      return 0;
    } else if (format) {
      panels = evaluate(make_stored(format->packed(make_reshape(stored, *matrices))));
    }
    if (!panels || panels->as<leaf_node>() == nullptr) {
      weights = laid_out(weights, preferred_order(preferences, x));
      return 0;
    }
    // Only the shape of this layout holds. The count of lanes says where the elements lie.
    weights = make_leaf(panels->as<leaf_node>()->data.with(layout::dense(weights->shape)));
    return format->lanes();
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
