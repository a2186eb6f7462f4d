#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "samebits/graph/any_expr.hpp"

namespace samebits::detail::importer {

/// An immutable list of tensors. A changed copy shares all but a few nodes with the original, so a
/// loop that inserts or erases at each turn takes time in proportion to its turns.
///
/// It is a weight-balanced tree, in which no subtree has over three times the weight of its
/// sibling.
class tensor_sequence {
 public:
  explicit tensor_sequence(std::span<const any_expr> items) : root_(tree_of(items)) {}

  std::size_t size() const { return size_of(root_); }
  const any_expr& operator[](std::size_t i) const { return item_at(*root_, i); }

  std::vector<any_expr> all() const {
    std::vector<any_expr> items(size());
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = (*this)[i];
    return items;
  }

  tensor_sequence inserted(std::size_t i, const any_expr& x) const {
    return tensor_sequence(insert(root_, i, x));
  }

  tensor_sequence erased(std::size_t i) const { return tensor_sequence(erase(*root_, i)); }

 private:
  struct branch;
  using tree = std::shared_ptr<const branch>;

  struct branch {
    tree left;
    any_expr item;
    tree right;
    std::size_t size;
  };

  explicit tensor_sequence(tree root) : root_(std::move(root)) {}

  static std::size_t size_of(const tree& x) { return x ? x->size : 0; }
  static std::size_t weight(const tree& x) { return size_of(x) + 1; }

  static tree join(const tree& left, const any_expr& item, const tree& right) {
    return std::make_shared<branch>(branch{left, item, right, weight(left) + size_of(right)});
  }

  static tree tree_of(std::span<const any_expr> items) {
    if (items.empty()) return nullptr;
    const std::size_t middle = items.size() / 2;
    return join(tree_of(items.first(middle)), items[middle], tree_of(items.subspan(middle + 1)));
  }

  /// `join` of two sides that were in balance before one item came or went.
  static tree balanced(const tree& left, const any_expr& item, const tree& right) {
    if (right && weight(right) > 3 * weight(left)) {
      const tree& inner = right->left;
      if (!inner || weight(inner) < 2 * weight(right->right))
        return join(join(left, item, inner), right->item, right->right);
      return join(join(left, item, inner->left), inner->item,
                  join(inner->right, right->item, right->right));
    }
    if (left && weight(left) > 3 * weight(right)) {
      const tree& inner = left->right;
      if (!inner || weight(inner) < 2 * weight(left->left))
        return join(left->left, left->item, join(inner, item, right));
      return join(join(left->left, left->item, inner->left), inner->item,
                  join(inner->right, item, right));
    }
    return join(left, item, right);
  }

  static const any_expr& item_at(const branch& x, std::size_t i) {
    if (i == size_of(x.left)) return x.item;
    return i < size_of(x.left) ? item_at(*x.left, i) : item_at(*x.right, i - weight(x.left));
  }

  static tree insert(const tree& x, std::size_t i, const any_expr& item) {
    if (!x) return join(nullptr, item, nullptr);
    if (i <= size_of(x->left)) return balanced(insert(x->left, i, item), x->item, x->right);
    return balanced(x->left, x->item, insert(x->right, i - weight(x->left), item));
  }

  static tree erase(const branch& x, std::size_t i) {
    if (i < size_of(x.left)) return balanced(erase(*x.left, i), x.item, x.right);
    if (i > size_of(x.left)) return balanced(x.left, x.item, erase(*x.right, i - weight(x.left)));
    return x.right ? balanced(x.left, item_at(*x.right, 0), erase(*x.right, 0)) : x.left;
  }

  tree root_;
};

}  // namespace samebits::detail::importer
