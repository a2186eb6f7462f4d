#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/call.hpp"

namespace samebits::detail::importer {

/// The weights of a trace that several layers share, and the work on them that is done once.
///
/// As the trace is made, each has a *token*: a tensor whose memory is only a name. To operators a
/// token varies, so they never read it, and to constant folding it is frozen. In the program it is
/// a parameter, for which each layer has its own tensor.
class layer_weights {
 public:
  /// Stands for `like`, which is weight k of the first layer. It must read one tensor.
  any_expr token_for(std::size_t k, const any_expr& like) {
    return as_expr(
        flat_graph({like.untyped()}).rebuild([&](const node& x, std::vector<node_ptr> below) {
          const auto* leaf = x.as<leaf_node>();
          return leaf != nullptr ? add({.weight = k}, leaf->data.layout, x.type)
                                 : x.with(std::move(below));
        })[0]);
  }

  bool has_token(const flat_graph& formula) const {
    return std::any_of(formula.tensors().begin(), formula.tensors().end(),
                       [&](const array* x) { return find(*x) != nullptr; });
  }

  /// Stands for the result of a formula that has tokens.
  node_ptr token_for(flat_graph formula) {
    node_ptr root = formula.roots()[0];
    if (root->as<leaf_node>() != nullptr) return root;
    std::string name = folded_constants::name_of(formula);
    return add(
        {.formula = std::make_shared<flat_graph>(std::move(formula)), .name = std::move(name)},
        layout::dense(root->shape), root->type);
  }

  /// The same roots over new parameters in place of tokens, which are added to `parameters`.
  std::vector<node_ptr> with_parameters(std::vector<node_ptr> roots,
                                        std::vector<node_ptr>& parameters) {
    if (tokens_.empty()) return roots;
    const auto replace = [&](std::vector<node_ptr>& xs) {
      for (node_ptr& x : xs) {
        const auto* leaf = x->as<leaf_node>();
        if (leaf == nullptr || find(leaf->data) == nullptr) continue;
        used_.push_back(leaf->data);
        x = parameters.emplace_back(make_leaf({nullptr, leaf->data.layout, x->type}));
      }
    };
    roots = flat_graph(std::move(roots))
                .rebuild_over_leaves([&](const node& x, std::vector<node_ptr> below) {
                  replace(below);
                  return x.with(std::move(below));
                });
    replace(roots);
    return roots;
  }

  bool empty() const { return used_.empty(); }

  /// The tensors for those parameters, of a layer whose weight k is in the tensor `weights[k]`.
  std::vector<array> tensors_for(std::span<const array> weights, tensor_store& store,
                                 folded_constants& known) const {
    std::vector<array> all;
    all.reserve(used_.size());
    for (const array& x : used_)
      all.push_back(store.resident(tensor_for(x, weights, store, known)));
    return all;
  }

 private:
  struct meaning {
    std::size_t weight = 0;
    std::shared_ptr<const flat_graph> formula{};  // null for a weight as it is
    std::string name{};
  };

  node_ptr add(meaning what, const layout& places, dtype type) {
    const auto memory = std::make_shared<storage>();
    tokens_.emplace_back(memory, std::move(what));
    return make_leaf({memory, places, type});
  }

  const meaning* find(const array& x) const {
    for (const auto& [memory, what] : tokens_) {
      if (memory == x.memory) return &what;
    }
    return nullptr;
  }

  array tensor_for(const array& x, std::span<const array> weights, tensor_store& store,
                   folded_constants& known) const {
    const meaning* const what = find(x);
    if (what == nullptr) return x;
    if (!what->formula) return weights[what->weight].with(x.layout);
    std::vector<array> tensors;
    std::vector<const array*> addresses;
    tensors.reserve(what->formula->tensors().size());
    for (const array* y : what->formula->tensors())
      addresses.push_back(&tensors.emplace_back(tensor_for(*y, weights, store, known)));
    const auto compute = [&] { return store.computed(what->formula->roots_over(addresses)[0]); };
    return known.find_or_compute(what->name, addresses, compute).with(x.layout);
  }

  std::vector<std::pair<std::shared_ptr<storage>, meaning>> tokens_;
  std::vector<array> used_;  // by parameter
};

}  // namespace samebits::detail::importer
