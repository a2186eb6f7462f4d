#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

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
  vector<scope_facts> facts;  ///< By scope.
  /// Of a body that folds segments: where its operand is. Siblings share that.
  struct segment_place {
    variable_id guard;
    affine index;
  };
  std::optional<segment_place> segments{};

  bool takes_product = true;  ///< It has none yet, and all its stores have the same shape.

  bool reduces_several_axes = true;  ///< Those may be axes of the results too.

  struct gathered_variable {
    variable_id id;
    step_id positions;     ///< It has the variable's values.
    variable_id straight;  ///< As in `lookup`.
  };

  vector<gathered_variable> gathered;

  double count_over(const vector<variable_id>& axes) const {
    return static_cast<double>(body.space.count_over(axes));
  }

  double points() const { return count_over(body.axes) * count_over(body.reduced); }

  /// No scope is opened after a product's.
  bool has_product() const { return facts.back().under_product; }
  bool has_inner_scopes() const { return facts.size() > 1; }

  /// The axes along which `index` does not change.
  vector<variable_id> unused_axes(const affine& index) const {
    vector<variable_id> unused;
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
    if (has_product() || body.space.is_gathered(s.at)) return false;
    const vector<variable_id> unused = unused_axes(s.at);
    if (fold.as<product_node>())
      return takes_product && !has_inner_scopes() && body.reduced.empty() && unused.empty();
    if (fold.as<window_node>())
      return !facts[s.scope].under_window && (s.scope != 0 || unused.empty());
    if (s.scope != 0) return false;
    if (body.reduced.empty() && unused.empty()) return true;
    if (unused.size() > 1 && !reduces_several_axes) return false;
    const std::int64_t length = fold.operands[0]->count() / fold.count();
    return body.space.count_over(unused) == length &&
           (body.reduced.empty() || unused == body.reduced);
  }

  /// The index in `x` of the element that a broadcast to `to` has at `index`.
  affine broadcast_index(const node& x, const shape& to, const affine& index) {
    if (x.count() == to.count()) return index;
    return body.space.through(layout::dense(x.shape).broadcast("fuse", to), index);
  }

  /// The variable that stands for the values of `positions`, the step at `index` that the gather
  /// `s` takes them from.
  variable_id gathered_by(const step& s, step_id positions, const affine& index) {
    const gather_node& gather = *s.source->as<gather_node>();
    const std::int64_t extent = s.source->operands[0]->shape[gather.axis];
    if (extent == 1) return no_variable;
    for (const gathered_variable& v : gathered) {
      if (v.positions == positions && body.extent(v.id) == extent) return v.id;
    }
    variable_id straight = no_variable;
    if (gather.is_border && !body.space.is_gathered(index))
      straight =
          body.space.add({variable::role::bounded, extent, affine(-gather.before).add(index)});
    gathered.push_back(
        {body.space.add({variable::role::gathered, extent, index}), positions, straight});
    return gathered.back().id;
  }

  /// Whether each operand of a map or a gather can be followed from the index of `s`.
  bool can_reach_operands(const step& s) {
    if (!body.space.is_gathered(s.at)) return true;
    const shape& results = s.source->shape;
    const auto* gather = s.source->as<gather_node>();
    return std::all_of(
        s.source->operands.begin(), s.source->operands.end(), [&](const node_ptr& x) {
          const bool is_source = gather != nullptr && &x == s.source->operands.data();
          return body.space.can_go_through(is_source
                                               ? without(*x, s, {gather->axis})
                                               : layout::dense(x->shape).broadcast("fuse", results),
                                           s.at);
        });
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
                  const vector<variable_id>& replaced) {
    const dims strides = layout::dense(operand.shape).strides;
    affine index;
    for (std::size_t k = 0; k < axes.size(); ++k) {
      if (replaced[k] != no_variable)
        index.set(replaced[k], strides[static_cast<std::size_t>(axes[k])]);
    }
    return index.add(body.space.through(without(operand, s, axes), s.at));
  }

 private:
  /// `operand` at the step's coordinates, but at 0 along `axes`.
  static layout without(const node& operand, const step& s, const dims& axes) {
    layout others{s.source->shape, layout::dense(operand.shape).strides};
    for (const std::int64_t axis : axes) others.strides[static_cast<std::size_t>(axis)] = 0;
    return others;
  }
};

}  // namespace samebits::detail
