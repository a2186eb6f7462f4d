#pragma once

#include <cstddef>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/graph/gradient_marks.hpp"

// Walks over a part of a graph.
namespace samebits::detail::gradients {

/// The nodes that `roots` reach by way of below(node), depth first and from the left, each after
/// all that it reaches.
template <class Below>
std::vector<const node*> reached_from(std::span<const node_ptr> roots, Below below) {
  std::vector<const node*> order;
  std::unordered_set<const node*> seen;
  std::vector<std::pair<const node*, std::span<const node_ptr>>> path{{nullptr, roots}};
  while (!path.empty()) {
    interruption::sparse_point();
    auto& [x, rest] = path.back();
    if (rest.empty()) {
      if (x != nullptr) order.push_back(x);
      path.pop_back();
      continue;
    }
    const node* const next = std::exchange(rest, rest.subspan(1))[0].get();
    if (seen.insert(next).second) path.emplace_back(next, below(*next));
  }
  return order;
}

/// The results that a function made of these barriers, as it would have made them of what is behind
/// the barriers. Their gradients still follow the first way, which a plan computes apart.
template <class = void>
std::vector<node_ptr> recomputed(const std::vector<node_ptr>& results,
                                 const std::vector<node_ptr>& barriers) {
  std::unordered_map<const node*, node_ptr> plain;
  for (const node_ptr& barrier : barriers) plain[barrier.get()] = barrier->operands.back();
  const auto below = [&](const node& x) {
    return plain.contains(&x) ? std::span<const node_ptr>() : x.operands;
  };
  for (const node* x : reached_from(results, below)) {
    if (plain.contains(x)) continue;
    std::vector<node_ptr> operands;
    for (const node_ptr& operand : x->operands) operands.push_back(plain.at(operand.get()));
    plain[x] = x->with(std::move(operands));
  }
  std::vector<node_ptr> marked;
  marked.reserve(results.size());
  for (const node_ptr& y : results)
    marked.push_back(make_composite({marks::alias}, plain.at(y.get()), {y}));
  return marked;
}

}  // namespace samebits::detail::gradients
