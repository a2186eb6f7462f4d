#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "samebits/plan/fused.hpp"

namespace samebits::detail {

/// A body that the fuser is still adding to: its indices, and what may yet join it.
struct draft {
  struct scope_facts {
    bool under_window = false;
    bool under_product = false;
    double visits = 1;  ///< For each point of the index space.
  };

  fused body;
  std::vector<scope_facts> facts;  ///< By scope.
  bool takes_product = true;       ///< It has none yet, and all its stores have the same shape.

  double count_over(const std::vector<variable_id>& axes) const {
    return static_cast<double>(body.space.count_over(axes));
  }

  double points() const { return count_over(body.axes) * count_over(body.reduced); }

  bool has_product() const { return facts.back().under_product; }

  /// The axes along which `index` does not change.
  std::vector<variable_id> unused_axes(const affine& index) const {
    std::vector<variable_id> unused;
    for (const auto* list : {&body.axes, &body.reduced}) {
      for (const variable_id v : *list) {
        if (!body.space.depends(index, v)) unused.push_back(v);
      }
    }
    return unused;
  }

  /// Whether a reduction, a window or a product can be computed at the index, and in the scope, of
  /// `s`.
  ///
  /// A product shares its body with maps alone. All reductions of a body run over the same
  /// variables. They are new ones if the first has a result for each element of the output, and
  /// otherwise the axes along which it is broadcast.
  bool can_fold_here(const node& fold, const step& s) const {
    if (has_product()) return false;
    const std::vector<variable_id> unused = unused_axes(s.at);
    if (fold.as<product_node>())
      return takes_product && facts.size() == 1 && body.reduced.empty() && unused.empty();
    if (fold.as<window_node>())
      return !facts[s.scope].under_window && (s.scope != 0 || unused.empty());
    if (s.scope != 0) return false;
    if (body.reduced.empty() && unused.empty()) return true;
    const std::int64_t length = fold.operands[0]->count() / fold.count();
    return body.space.count_over(unused) == length &&
           (body.reduced.empty() || unused == body.reduced);
  }

  /// The index in `x` of the element that a broadcast to `to` has at `index`.
  affine broadcast_index(const node& x, const shape& to, const affine& index) {
    if (x.count() == to.count()) return index;
    return body.space.through(layout::dense(x.shape).broadcast("fuse", to), index);
  }

  /// The coordinate along `axis` of the element of `shape` with row-major `index`.
  affine coordinate(const shape& shape, std::size_t axis, const affine& index) {
    layout picks = layout::dense(shape);
    for (std::size_t i = 0; i < shape.size(); ++i) picks.strides[i] = i == axis ? 1 : 0;
    return body.space.through(picks, index);
  }

  /// The index in `operand` of the element that has the step's coordinates, but for the variables
  /// `replaced` along `axes`. There, `no_variable` stands for 0.
  affine index_in(const node& operand, const step& s, const dims& axes,
                  const std::vector<variable_id>& replaced) {
    layout others{s.source->shape, layout::dense(operand.shape).strides};
    affine index;
    for (std::size_t k = 0; k < axes.size(); ++k) {
      const std::int64_t stride =
          std::exchange(others.strides[static_cast<std::size_t>(axes[k])], 0);
      if (replaced[k] != no_variable) index.set(replaced[k], stride);
    }
    return index.add(body.space.through(others, s.at));
  }
};

}  // namespace samebits::detail
