#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/graph/key.hpp"
#include "samebits/graph/make.hpp"

namespace samebits::detail {

/// The nodes under some roots, each once, operands first. Nothing here recurses.
class flat_graph {
 public:
  explicit flat_graph(std::vector<node_ptr> roots) : roots_(std::move(roots)) {
    std::vector<std::pair<const node*, std::size_t>> path;  // a node and its next operand
    path.reserve(16);
    nodes_.reserve(few);
    for (const node_ptr& root : roots_) {
      if (index_of(root.get()) < 0) path.emplace_back(root.get(), 0);
      while (!path.empty()) {
        const node* x = path.back().first;
        if (const std::size_t next = path.back().second++; next == x->operands.size()) {
          add(x);
          path.pop_back();
        } else if (index_of(x->operands[next].get()) < 0) {
          path.emplace_back(x->operands[next].get(), 0);
        }
      }
    }
    structure_ << -1;
    for (const node_ptr& root : roots_) structure_ << index_of(root.get());
  }

  const std::vector<node_ptr>& roots() const { return roots_; }
  const std::vector<const node*>& nodes() const { return nodes_; }

  /// The leaves' tensors and the constants' bits, in the order of `nodes`.
  const std::vector<const array*>& tensors() const { return tensors_; }
  const std::vector<std::uint64_t>& scalars() const { return scalars_; }

  /// Equal for graphs that differ in their tensors and scalars alone.
  const key& structure() const { return structure_; }

  /// About how much memory a plan of this graph takes.
  std::size_t plan_bytes() const {
    constexpr std::size_t least = 8 << 10;
    constexpr std::size_t for_a_node = 1 << 10;
    return least + nodes_.size() * for_a_node;
  }

  /// The roots of a graph in which each node is replaced by make(node, its new operands).
  template <class Make>
  std::vector<node_ptr> rebuild(Make make) const {
    std::vector<node_ptr> made;
    const auto replaced = [&](const std::vector<node_ptr>& old) {
      std::vector<node_ptr> result;
      result.reserve(old.size());
      for (const node_ptr& x : old) {
        result.push_back(made[static_cast<std::size_t>(index_of(x.get()))]);
      }
      return result;
    };
    for (const node* x : nodes_) {
      made.push_back(make(*x, replaced(x->operands)));
      if (x->origin != 0) note_origin(*made.back(), x->origin);
    }
    return replaced(roots_);
  }

  /// The same, but that leaves stay the very nodes that they are, as parameters must.
  template <class Make>
  std::vector<node_ptr> rebuild_over_leaves(Make make) const {
    const auto put_back = [](std::vector<node_ptr> made, const std::vector<node_ptr>& old) {
      for (std::size_t i = 0; i < old.size(); ++i) {
        if (old[i]->as<leaf_node>() != nullptr) made[i] = old[i];
      }
      return made;
    };
    return put_back(rebuild([&](const node& x, std::vector<node_ptr> operands) -> node_ptr {
                      if (x.as<leaf_node>() != nullptr) return nullptr;
                      return make(x, put_back(std::move(operands), x.operands));
                    }),
                    roots_);
  }

  /// The roots, with `replacements` for the leaves' tensors.
  std::vector<node_ptr> roots_over(std::span<const array* const> replacements) const {
    auto next = replacements.begin();
    return rebuild([&](const node& x, std::vector<node_ptr> operands) {
      return x.as<leaf_node>() ? make_leaf(**next++) : x.with(std::move(operands));
    });
  }

 private:
  static constexpr std::size_t few = 16;  // searched faster than hashed

  std::int64_t index_of(const node* x) const {
    for (std::size_t i = 0; i < std::min(nodes_.size(), few); ++i) {
      if (nodes_[i] == x) return static_cast<std::int64_t>(i);
    }
    const auto found = later_.find(x);
    return found == later_.end() ? -1 : found->second;
  }

  void add(const node* x) {
    interruption::sparse_point();
    if (nodes_.size() >= few) later_.emplace(x, std::ssize(nodes_));
    nodes_.push_back(x);
    structure_ << *x;
    for (const node_ptr& operand : x->operands) structure_ << index_of(operand.get());
    if (const auto* leaf = x->as<leaf_node>()) tensors_.push_back(&leaf->data);
    if (const auto* constant = x->as<constant_node>()) scalars_.push_back(constant->bits);
  }

  std::vector<node_ptr> roots_;
  std::vector<const node*> nodes_;
  std::unordered_map<const node*, std::int64_t> later_;
  std::vector<const array*> tensors_;
  std::vector<std::uint64_t> scalars_;
  key structure_;
};

/// Outputs without memory, as `eval` would make them.
inline std::vector<array> results_like(const flat_graph& graph) {
  std::vector<array> outs;
  outs.reserve(graph.roots().size());
  for (const node_ptr& root : graph.roots())
    outs.push_back({nullptr, layout::dense(root->shape), root->type});
  return outs;
}

}  // namespace samebits::detail
