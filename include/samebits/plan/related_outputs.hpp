#pragma once

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// Finds the outputs that maps compute from common values of their own size, such as a weight and
/// the moments that an optimizer keeps of it. One stage should write those: it then reads each
/// value once, and can overwrite its inputs.
class related_outputs {
 public:
  /// No output has a relative.
  related_outputs() = default;

  explicit related_outputs(const std::vector<node_ptr>& roots) {
    constexpr std::size_t most_nodes = 64;
    std::unordered_map<const node*, std::size_t> first_user;
    for (std::size_t i = 0; i < roots.size(); ++i) {
      family_.push_back(i);
      members_.push_back(1);
      vector<const node*> seen{roots[i].get()};
      for (std::size_t next = 0; next < seen.size() && next < most_nodes; ++next) {
        const node* x = seen[next];
        const std::size_t user = first_user.try_emplace(x, i).first->second;
        if (user != i && roots[user]->shape == roots[i]->shape) join(user, i);
        if (user == i && (x->as<product_node>() || x->as<reduce_node>())) folds_.push_back({x, i});
        const bool is_view = x->as<view_node>() && !x->as<view_node>()->is_copied;
        if (user != i || (!x->as<map_node>() && !is_view)) continue;
        for (const node_ptr& y : x->operands) {
          if (y->count() == x->count() && !y->as<constant_node>() && !seen.contains(y.get()))
            seen.push_back(y.get());
        }
      }
    }
  }

  /// Whether two outputs are related, or neither has any relative.
  bool may_join(std::size_t a, std::size_t b) const {
    if (family_.empty()) return true;
    return head_of(a) == head_of(b) || (members_[head_of(a)] == 1 && members_[head_of(b)] == 1);
  }

  /// The products and reductions at which those maps start: of all outputs, or of those that have
  /// relatives.
  vector<const node*> folds(bool of_all) const {
    vector<const node*> found;
    for (const auto& [x, output] : folds_) {
      if (of_all || members_[head_of(output)] > 1) found.push_back(x);
    }
    return found;
  }

 private:
  std::size_t head_of(std::size_t i) const {
    while (family_[i] != i) i = family_[i];
    return i;
  }

  void join(std::size_t a, std::size_t b) {
    if (head_of(a) == head_of(b)) return;
    members_[head_of(a)] += members_[head_of(b)];
    family_[head_of(b)] = head_of(a);
  }

  vector<std::size_t> family_;   // by output: another of its family, or itself if it is the head
  vector<std::size_t> members_;  // by head
  vector<std::pair<const node*, std::size_t>> folds_;  // each with an output
};

}  // namespace samebits::detail
