#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_set>
#include <utility>

#include "samebits/graph/node.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// The nodes that get a stage and a dense buffer of their own.
using stored_nodes = std::unordered_set<const node*>;

/// The number of different elements in a tensor, which a broadcast does not add to.
inline double distinct_elements(const layout& x) {
  double count = 1;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (x.strides[axis] != 0) count *= static_cast<double>(x.shape[axis]);
  }
  return count;
}

/// What it takes to compute all of a node from the inputs and from what is stored so far.
class cone {
 public:
  cone(const node& top, const stored_nodes& stored) : top_(top) {
    open_.emplace_back(&top, static_cast<double>(top.count()));
    for (std::size_t next = 0; next < std::min(open_.size(), most_nodes); ++next) {
      const auto [x, elements] = open_[next];
      if (stored.contains(x) || is_part_of_scaled_product(*x, elements)) {
        read(*x, elements);
      } else {
        compute(*x, elements);
      }
    }
    is_huge = open_.size() > most_nodes;
  }

  double operations = 0;  ///< In the unit of `op::cost`.
  double bytes = 0;       ///< That are read.
  int folds = 0;          ///< Reductions, windows and products. All joins of segments are one.
  bool is_huge = false;   ///< The counts above cover only its upper part.

  /// A fold that has as many results as the node, which then merely finishes its work.
  const node* last_fold = nullptr;

 private:
  static constexpr std::size_t most_nodes = 96;
  static constexpr double gather_cost = 8;
  static constexpr double check_cost = 4;

  /// A scaled product is computed whole, with the maps after it. So a small part of those is read.
  static bool is_part_of_scaled_product(const node& x, double elements) {
    constexpr int deepest = 8;
    if (2 * elements > static_cast<double>(x.count())) return false;
    const node* below = &x;
    for (int depth = 0; depth < deepest && (below->as<map_node>() || below->as<view_node>());
         ++depth) {
      below =
          std::max_element(below->operands.begin(), below->operands.end(), [](auto& a, auto& b) {
            return a->depth < b->depth;
          })->get();
    }
    const auto* product = below->as<product_node>();
    return product != nullptr && product->is_scaled() && below->count() == x.count();
  }

  void read(const node& x, double elements) {
    bytes += elements * static_cast<double>(size_of(x.type));
  }

  /// Counts `elements` of x, and asks for what they need.
  void compute(const node& x, double elements) {
    match(
        x.kind, [](const constant_node&) {},
        [&](const leaf_node& leaf) {
          read(x, std::min(elements, distinct_elements(leaf.data.layout)));
        },
        [&](const index_node&) { operations += elements; },
        [&](const view_node&) { need_operands(x, elements); },
        [&](const concat_node&) { need_operands(x, elements); },
        [&](const gather_node& gather) {
          if (gather.is_border) return need(x.operands[0], elements);
          operations += elements * gather_cost;
          need_operands(x, elements);
        },
        [&](const check_node&) {
          operations += elements * check_cost;
          need_operands(x, elements);
        },
        [&](const composite_node&) { need_operands(x, elements); },  // None is left by now.
        [&](const routine_node&) { read(x, elements); },             // It is always stored.
        [&](const map_node& map) {
          operations += elements * map.function->cost;
          need_operands(x, elements);
        },
        [&](const reduce_node& reduce) {
          if (reduce.segment > 0) return read(x, elements);  // Segments are always stored.
          const std::int64_t length = x.operands[0]->count() / x.count();
          fold(x, elements * static_cast<double>(length));
          const auto* below = x.operands[0]->as<reduce_node>();
          if (below != nullptr && below->segment > 0 && std::exchange(joins_segments_, true))
            --folds;
        },
        [&](const window_node& window) {
          double taps = elements;
          for (const std::int64_t size : window.size) taps *= static_cast<double>(size);
          fold(x, taps);
        },
        [&](const product_node&) {
          // Nothing under a product is computed again with it, but for a conversion.
          count_fold(x, elements * run_length);
          for (const node_ptr& operand : x.operands) read(*operand, elements);
        });
  }

  void count_fold(const node& x, double terms) {
    ++folds;
    if (last_fold == nullptr && x.count() == top_.count()) last_fold = &x;
    operations += terms;
  }

  void fold(const node& x, double terms) {
    count_fold(x, terms);
    need_operands(x, terms);
  }

  void need_operands(const node& x, double elements) {
    for (const node_ptr& operand : x.operands) need(operand, elements);
  }

  void need(const node_ptr& x, double elements) {
    const auto is_it = [&](const auto& entry) { return entry.first == x.get(); };
    if (x->as<constant_node>() || std::any_of(open_.begin(), open_.end(), is_it)) return;
    open_.emplace_back(x.get(), std::min(elements, static_cast<double>(x->count())));
  }

  const node& top_;
  bool joins_segments_ = false;
  vector<std::pair<const node*, double>> open_;  // with how many of their elements are needed
};

}  // namespace samebits::detail
