#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_set>

#include "samebits/transforms/gradients/site.hpp"
#include "samebits/transforms/gradients/variables.hpp"
#include "samebits/transforms/gradients/walk.hpp"

namespace samebits::detail::gradients {

inline std::int64_t last_extent(const node& x) {
  return x.shape.empty() ? 1 : x.shape[x.shape.size() - 1];
}

/// A large matrix product, and all that a loss computes from it row by row. Each of those nodes is
/// seen as a matrix, and only narrow ones may be used outside the region.
///
/// A view may *choose* some of the rows, as `logits[:, :-1]` does. The nodes after it have those
/// rows, and the nodes before it need no others.
template <class = void>
class logits_region {
 public:
  /// There is none if a wide node would leave it, or if a variable depends on it.
  static std::optional<logits_region> of(const node& logits, const node_ptr& loss,
                                         const variables<>& by) {
    logits_region region(logits);
    std::unordered_set<const node*> later;
    bool needs_all_rows = false;
    for (const node* x : reached_from({&loss, 1}, inputs_of)) {
      const auto any_input = [&](auto test) {
        const auto inputs = inputs_of(*x);
        return std::any_of(inputs.begin(), inputs.end(),
                           [&](const node_ptr& y) { return test(*y); });
      };
      if (x != &logits && !any_input([&](const node& y) { return later.contains(&y); })) continue;
      later.insert(x);
      if (by.contains(*x)) return std::nullopt;
      if (x == &logits || region.admit(*x)) {
        region.nodes_.insert(x);
        continue;
      }
      if (any_input([&](const node& y) { return region.is_wide(y); })) return std::nullopt;
      needs_all_rows |=
          any_input([&](const node& y) { return region.contains(y) && !region.is_chosen(y); });
    }
    if (later.empty() || (needs_all_rows && !region.chosen_.empty())) return std::nullopt;
    return region;
  }

  bool contains(const node& x) const { return nodes_.contains(&x); }
  bool is_before_choice(const node& x) const { return !chosen_.empty() && !is_chosen(x); }
  bool is_wide(const node& x) const { return contains(x) && 8 * width(x) > columns_; }
  bool has_rows(const node& x) const { return last_extent(x) == width(x); }
  std::int64_t width(const node& x) const { return x.count() / rows_of(x); }
  std::int64_t rows_of(const node& x) const { return is_chosen(x) ? rows() : all_rows_; }

  /// Which of the product's rows the loss needs.
  const layout& choice() const { return choice_; }
  std::int64_t rows() const { return choice_.shape.count(); }

 private:
  explicit logits_region(const node& logits)
      : columns_(last_extent(logits)),
        all_rows_(logits.count() / columns_),
        choice_(layout::dense({all_rows_})) {}

  bool is_chosen(const node& x) const { return chosen_.contains(&x); }

  /// Whether `x` works row by row on its inputs in the region, which must have the same rows.
  bool admit(const node& x) {
    bool has_all = false;
    bool has_chosen = false;
    for (const node_ptr& y : inputs_of(x)) {
      if (contains(*y)) (is_chosen(*y) ? has_chosen : has_all) = true;
    }
    if (has_all == has_chosen) return false;
    if (has_chosen) chosen_.insert(&x);

    const node& first = *inputs_of(x)[0];
    const dims last{first.shape.size() - (first.shape.empty() ? 0 : 1)};
    const bool along_rows = contains(first) && has_rows(first);
    if (x.as<map_node>()) {
      return std::all_of(x.operands.begin(), x.operands.end(), [&](const node_ptr& y) {
        return !contains(*y) || y->count() == x.count() ||
               (has_rows(x) && has_rows(*y) && width(*y) == 1);
      });
    }
    if (const auto* view = x.as<view_node>())
      return (view->layout.is_dense() && x.count() == first.count()) || admit_part(x, first);
    if (const auto* reduce = x.as<reduce_node>()) return along_rows && reduce->axes == last;
    if (const auto* gather = x.as<gather_node>()) return along_rows && dims{gather->axis} == last;
    if (is_named(x, "softmax") || is_named(x, "log_softmax"))
      return along_rows && x.as<composite_node>()->axes == last;
    return x.operands.size() == 1 && (is_named(x, marks::stop) || is_named(x, marks::alias));
  }

  /// The same for a view that is no reshape. All that choose rows must choose the same ones.
  bool admit_part(const node& view, const node& whole) {
    if (!is_wide(whole) || !has_rows(whole)) return false;
    const std::optional<layout> shown = rows_in(view.as<view_node>()->layout, width(whole));
    if (!shown) return false;
    if (*shown == layout::dense({rows_of(whole)}).merged()) return true;
    if (is_chosen(whole) || (!chosen_.empty() && *shown != choice_)) return false;
    choice_ = *shown;
    chosen_.insert(&view);
    return true;
  }

  /// The rows that `seen` shows of a matrix, if its last axis is the same stretch of each.
  static std::optional<layout> rows_in(const layout& seen, std::int64_t columns) {
    if (seen.rank() == 0 || seen.shape.count() == 0) return std::nullopt;
    const std::size_t last = seen.rank() - 1;
    if (seen.strides[last] != 1 || seen.offset % columns + seen.shape[last] > columns)
      return std::nullopt;
    layout rows = layout{seen.shape.with(last, 1), seen.strides, seen.offset / columns}.merged();
    for (std::size_t axis = 0; axis < rows.rank(); ++axis) {
      if (rows.strides[axis] % columns != 0) return std::nullopt;
      rows.strides[axis] /= columns;
    }
    return rows;
  }

  std::int64_t columns_;
  std::int64_t all_rows_;
  layout choice_;
  std::unordered_set<const node*> nodes_;
  std::unordered_set<const node*> chosen_;
};

}  // namespace samebits::detail::gradients
