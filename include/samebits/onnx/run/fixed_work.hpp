#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/onnx/run/tensor_store.hpp"

namespace samebits::detail::importer {

/// The result of some work that no input of a run has a part in.
struct fixed_result {
  node_ptr formula;  ///< It keeps alive the tensors that its key names.
  array values;      ///< On the backend.
};

using fixed_results = std::vector<std::shared_ptr<const fixed_result>>;

/// The results that traces hold, by their formulas.
using known_results = std::unordered_map<std::string, std::weak_ptr<const fixed_result>>;

/// Does once what a trace would do the same way in every run, such as dequantizing weights, or
/// making a mask for a shape. Traces share the results for as long as one of them lives.
class fixed_work {
 public:
  fixed_work(tensor_store& store, known_results& known) : store_(store), known_(known) {}

  /// The same roots, with tensors of the backend in place of that work. `used` gets the results.
  std::vector<node_ptr> done_in(const std::vector<node_ptr>& roots, fixed_results& used) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    std::unordered_set<const node*> varying;
    std::unordered_map<node_ptr, node_ptr> replacements;
    const auto settle = [&](std::vector<node_ptr>& xs) {
      for (node_ptr& x : xs) {
        if (varying.contains(x.get())) continue;
        node_ptr& replacement = replacements[x];
        x = replacement ? replacement : replacement = settled(x, used);
      }
    };
    const auto varies = [&](const node_ptr& x) { return varying.contains(x.get()); };
    std::vector<node_ptr> made =
        flat_graph(roots).rebuild_over_leaves([&](const node& x, std::vector<node_ptr> operands) {
          for (const node_ptr& operand : operands) {
            if (is_parameter(*operand)) varying.insert(operand.get());
          }
          if (std::none_of(operands.begin(), operands.end(), varies))
            return x.with(std::move(operands));
          settle(operands);
          node_ptr result = x.with(std::move(operands));
          varying.insert(result.get());
          return result;
        });
    settle(made);
    return made;
  }

 private:
  static bool is_parameter(const node& x) {
    return x.as<leaf_node>() != nullptr && !x.as<leaf_node>()->data.memory;
  }

  /// Whether to keep a fixed node, and store only its operand, because that is no larger. So
  /// 16-bit weights stay as they are, and a broadcast takes no memory.
  static bool is_free(const node& x) {
    if (x.as<view_node>() != nullptr)
      return x.operands[0]->operands.empty() || x.operands[0]->count() <= 2 * x.count();
    return is_cheap_widening(x);
  }

  node_ptr settled(const node_ptr& x, fixed_results& used, int depth = 0) {
    constexpr int deepest = 8;
    if (is_parameter(*x)) return x;
    if (x->count() == 0) return make_constant(x->type, 0, x->shape);
    const auto* leaf = x->as<leaf_node>();
    if (leaf == nullptr && x->operands.empty()) return x;
    if (x->count() == 1) return as_constant(store_.on_host(as_expr(x)).untyped(), x->shape);
    if (leaf != nullptr) return make_leaf(store_.resident(leaf->data));
    if (depth < deepest && is_free(*x)) return x->with({settled(x->operands[0], used, depth + 1)});
    return make_leaf(used.emplace_back(result_of(x))->values);
  }

  std::shared_ptr<const fixed_result> result_of(const node_ptr& x) {
    const flat_graph graph({x});
    key formula = graph.structure();
    for (const std::uint64_t bits : graph.scalars()) formula << bits;
    std::string identity = formula.bytes();
    for (const array* tensor : graph.tensors()) describe(identity, *tensor);
    std::weak_ptr<const fixed_result>& entry = known_[identity];
    if (auto found = entry.lock()) return found;
    const array values = store_.resident(store_.eval_anywhere(as_expr(x)).untyped());
    auto made = std::make_shared<const fixed_result>(fixed_result{x, values});
    entry = made;
    return made;
  }

  tensor_store& store_;
  known_results& known_;
};

}  // namespace samebits::detail::importer
