#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "samebits/graph/key.hpp"
#include "samebits/graph/make.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// The nodes under some roots, each once, operands first. Nothing here recurses.
class flat_graph {
 public:
  explicit flat_graph(std::vector<node_ptr> roots) : roots_(std::move(roots)) {
    struct visit {
      const node* x;
      std::size_t next_operand;
    };
    vector<visit> path;
    vector<std::uint32_t> waiting;  // the numbers of the operands of the nodes on the path
    const auto enter = [&](const node* x) {
      const std::uint32_t known = place_of(x).number;
      known != 0 ? void(waiting.push_back(known - 1)) : void(path.push_back({x, 0}));
    };
    nodes_.reserve(16);
    for (const node_ptr& root : roots_) {
      for (enter(root.get()); !path.empty();) {
        const node* x = path.back().x;
        if (const std::size_t next = path.back().next_operand++; next < x->operands.size()) {
          enter(x->operands[next].get());
          continue;
        }
        links_.append(waiting.end() - x->operands.size(), waiting.end());
        waiting.resize(waiting.size() - x->operands.size());
        waiting.push_back(add(x));
        path.pop_back();
      }
    }
    links_.append(waiting);
    table_ = {};
  }

  const std::vector<node_ptr>& roots() const { return roots_; }
  const std::vector<const node*>& nodes() const { return nodes_; }

  /// The leaves' tensors and the constants' bits, in the order of `nodes`.
  const std::vector<const array*>& tensors() const { return tensors_; }
  const std::vector<std::uint64_t>& scalars() const { return scalars_; }

  /// Equal for graphs that differ in their tensors and scalars alone.
  key structure() const {
    key all;
    for (const node* x : nodes_) all << *x;
    all << -1;
    for (const std::uint32_t number : links_) all << number;
    return all;
  }

  /// About how much memory a plan of this graph takes.
  std::size_t plan_bytes() const {
    constexpr std::size_t least = 8 << 10;
    constexpr std::size_t for_a_node = 2 << 10;
    return least + nodes_.size() * for_a_node;
  }

  /// The roots of a graph in which each node is replaced by make(node, its new operands).
  template <class Make>
  std::vector<node_ptr> rebuild(Make make) const {
    std::vector<node_ptr> made;
    made.reserve(nodes_.size());
    const std::uint32_t* link = links_.begin();
    const auto replaced = [&](const std::vector<node_ptr>& old) {
      std::vector<node_ptr> result;
      result.reserve(old.size());
      while (result.size() < old.size()) result.push_back(made[*link++]);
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
  struct entry {
    const node* x;
    std::uint32_t number;  // from 1
  };

  /// Where `x` is in the hash table, or else where it would go.
  entry& place_of(const node* x) {
    std::size_t at = reinterpret_cast<std::uintptr_t>(x) * 0x9e3779b1U >> 12;
    while (table_[at &= table_.size() - 1].number != 0 && table_[at].x != x) ++at;
    return table_[at];
  }

  std::uint32_t add(const node* x) {
    interruption::sparse_point();
    nodes_.push_back(x);
    const auto count = static_cast<std::uint32_t>(nodes_.size());
    place_of(x) = {x, count};
    if (2 * nodes_.size() > table_.size()) {
      table_ = vector<entry>(4 * table_.size());
      for (std::uint32_t i = 0; i < count; ++i) place_of(nodes_[i]) = {nodes_[i], i + 1};
    }
    if (const auto* leaf = x->as<leaf_node>()) tensors_.push_back(&leaf->data);
    if (const auto* constant = x->as<constant_node>()) scalars_.push_back(constant->bits);
    return count - 1;
  }

  std::vector<node_ptr> roots_;
  std::vector<const node*> nodes_;
  vector<std::uint32_t> links_;  // the numbers of each node's operands, and then of the roots
  vector<entry> table_ = vector<entry>(32);  // only while it is made
  std::vector<const array*> tensors_;
  std::vector<std::uint64_t> scalars_;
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
