#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "samebits/graph/flat_graph.hpp"

namespace samebits::detail::gradients {

/// Finds the arguments of `grad` in a loss.
///
/// An argument stands for its elements, however the loss reaches them. A view of a view leaves no
/// trace of the first, so the *variable* of a view is what it shows. Each use of a tensor is a new
/// leaf, perhaps with another layout, so the variable of a tensor is the memory that those share.
template <class = void>
class variables {
 public:
  /// Some elements of a variable.
  struct place {
    const node* variable;
    layout seen;
  };

  variables(std::span<const node_ptr> arguments, const node_ptr& loss) {
    std::vector<const node*> tensors;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const node* x = arguments[i].get();
      if (!is_floating(x->type)) {
        fail("grad", "argument {} is of {}, and only floats have gradients; cast<float>() it first",
             i + 1, facts(x->type).name);
      }
      for (; x->as<view_node>(); x = x->operands[0].get())
        require_distinct(i, x->as<view_node>()->layout);
      if (!is_tensor(*x)) {
        nodes_.insert(x);
      } else {
        require_distinct(i, data_of(*x).layout);
        tensors.push_back(x);
      }
    }
    if (!tensors.empty()) find_tensors(tensors, loss);
  }

  bool contains(const node& x) const { return nodes_.contains(&x); }

  /// Null unless `x` is a leaf that shows some of a variable.
  const place* place_of(const node& x) const {
    const auto found = places_.find(&x);
    return found != places_.end() ? &found->second : nullptr;
  }

 private:
  static const array& data_of(const node& leaf) { return leaf.as<leaf_node>()->data; }

  static bool is_tensor(const node& x) {
    return x.as<leaf_node>() && data_of(x).memory && x.count() > 0 && is_floating(x.type);
  }

  static void require_distinct(std::size_t i, const layout& seen) {
    if (seen.overlaps_itself())
      fail("grad", "argument {} repeats elements, as a broadcast does; name what it is a view of",
           i + 1);
  }

  /// Leaves whose spans overlap, directly or not, share one variable.
  void find_tensors(const std::vector<const node*>& arguments, const node_ptr& loss) {
    const std::unordered_set<const node*> wanted(arguments.begin(), arguments.end());
    std::multimap<std::tuple<const void*, dtype, std::int64_t>, const node*> by_start;
    const auto add = [&](const node* x) {
      const auto* memory = data_of(*x).memory.get();
      const std::int64_t start =
          memory->origin / size_of(x->type) + data_of(*x).layout.span().first;
      by_start.emplace(std::tuple(memory->space, x->type, start), x);
    };
    for (const node* x : arguments) add(x);
    const flat_graph graph({loss});
    for (const node* x : graph.nodes()) {
      if (is_tensor(*x) && !wanted.contains(x)) add(x);
    }

    for (auto first = by_start.begin(); first != by_start.end();) {
      const auto [space, type, low] = first->first;
      std::int64_t high = low + 1;
      bool is_wanted = false;
      auto stop = first;
      for (; stop != by_start.end() && stop->first < std::tuple(space, type, high); ++stop) {
        const auto [start, end_of_span] = data_of(*stop->second).layout.span();
        high = std::max(high, std::get<2>(stop->first) + end_of_span - start);
        is_wanted |= wanted.contains(stop->second);
      }
      if (is_wanted)
        nodes_.insert(memories_.emplace_back(make_constant(type, 0, {high - low})).get());
      for (; is_wanted && first != stop; ++first) {
        layout seen = data_of(*first->second).layout;
        seen.offset += std::get<2>(first->first) - seen.span().first - low;
        places_.emplace(first->second, place{memories_.back().get(), seen});
      }
      first = stop;
    }
  }

  std::unordered_set<const node*> nodes_;
  std::unordered_map<const node*, place> places_;
  std::vector<node_ptr> memories_;  // They only stand for stretches of memory.
};

}  // namespace samebits::detail::gradients
