#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/graph/fused.hpp"

namespace samebits::detail {

/// The nodes that get a stage and a dense buffer of their own.
using stored_nodes = std::unordered_set<const node*>;

/// A node that is not empty, and where its values go. Its shape broadcasts to the first target's.
struct target {
  const node* value;
  layout out;
  bool reload = false;  ///< Copy its stored values; do not compute them.
};

struct fusion_limits {
  int arguments = 128;  ///< A tensor weighs two, a scalar one.
  std::size_t steps = 512;
  bool only_maps = false;  ///< Reductions, windows and concatenations are stored.
};

/// Lowers targets to steps, from the top down, following each node at each index at which it is
/// needed. What is stored already, or does not fit, becomes a `reload`.
class fuser {
 public:
  static fused run(const std::vector<target>& targets, const stored_nodes& stored,
                   const fusion_limits& limits) {
    constexpr std::size_t most_axes = 12;
    std::vector<std::int64_t> extents;
    for (const std::int64_t extent : targets.front().value->shape) {
      if (extent > 1) extents.push_back(extent);
    }
    while (true) {
      fuser attempt(targets, stored, limits, extents);
      const auto split = attempt.out_.space.wanted_split;
      if (!split || split->axis >= extents.size() || extents.size() == most_axes) {
        return attempt.finish();
      }
      extents[split->axis] /= split->inner;
      extents.insert(extents.begin() + static_cast<std::ptrdiff_t>(split->axis + 1), split->inner);
    }
  }

 private:
  using action = step::action;
  using role = variable::role;

  fuser(const std::vector<target>& targets, const stored_nodes& stored, const fusion_limits& limits,
        const std::vector<std::int64_t>& extents)
      : stored_(stored), limits_(limits) {
    for (const std::int64_t extent : extents)
      out_.axes.push_back(space().add({role::axis, extent}));
    out_.scopes.emplace_back();
    under_window_.push_back(0);
    const affine index = space().index_over(out_.axes);
    for (const target& t : targets) {
      const affine own = broadcast_index(*t.value, targets.front().value->shape, index);
      if (!t.reload) targets_.push_back(t.value);
      out_.stores.push_back({request(t.value, 0, own), space().through(t.out, own)});
      weight_ += 2;
    }
    // Deepest first: by a step's turn, all that could share it have asked for it.
    while (!open_.empty()) {
      const auto deepest = std::max_element(open_.begin(), open_.end(), [&](auto a, auto b) {
        return out_.steps[a].source->depth < out_.steps[b].source->depth;
      });
      const std::size_t id = *deepest;
      open_.erase(deepest);
      expand(id);
    }
  }

  index_space& space() { return out_.space; }

  bool is_target(const node* x) const {
    return std::find(targets_.begin(), targets_.end(), x) != targets_.end();
  }

  affine broadcast_index(const node& x, const shape& to, const affine& index) {
    if (x.shape.count() == to.count()) return index;
    return space().through(layout::dense(x.shape).broadcast("fuse", to), index);
  }

  /// The step for `x` at row-major `index`. Until it is expanded, it is a reload.
  std::size_t request(const node* x, std::size_t in_scope, affine index) {
    const auto available = [&] { return is_target(x) || !stored_.contains(x); };
    const auto has_room = [&] {
      return is_target(x) || std::ssize(space().variables) < 16 + limits_.arguments / 2;
    };
    while (x->as<view_node>() && available() && has_room()) {
      index = space().through(x->as<view_node>()->layout, index);
      x = x->operands[0].get();
    }
    step wanted{x, in_scope, index};
    if (x->as<constant_node>()) {
      wanted = {x, 0, affine(), action::scalar};
    } else if (x->as<index_node>()) {
      wanted.does = action::index;
    } else if (x->as<leaf_node>() && available()) {
      wanted.does = action::load;
      wanted.at = space().through(x->as<leaf_node>()->data.layout, index);
    }
    for (std::size_t id = 0; id < out_.steps.size(); ++id) {
      const step& s = out_.steps[id];
      if (s.source == x && s.scope == wanted.scope && s.at == wanted.at) return id;
    }
    weight_ += wanted.does == action::scalar ? 1 : 2;
    if (wanted.does == action::reload && available() && !x->as<view_node>()) {
      open_.push_back(out_.steps.size());
    }
    out_.steps.push_back(std::move(wanted));
    return out_.steps.size() - 1;
  }

  void expand(std::size_t id) {
    step s = out_.steps[id];
    const node& x = *s.source;
    const int added = (x.as<map_node>() ? 2 : 4) * static_cast<int>(x.operands.size()) - 2;
    const bool fits = weight_ + added <= limits_.arguments && out_.steps.size() < limits_.steps;
    if ((!fits && !is_target(&x)) || (limits_.only_maps && !x.as<map_node>())) return;

    if (x.as<map_node>()) {
      s.does = action::map;
      for (const node_ptr& operand : x.operands) {
        s.operands.push_back(
            request(operand.get(), s.scope, broadcast_index(*operand, x.shape, s.at)));
      }
    } else if (const auto* concat = x.as<concat_node>()) {
      expand_concat(s, concat->axis);
    } else if (const auto* window = x.as<window_node>()) {
      // Under another window, or broadcast, each window would be folded many times.
      if (under_window_[s.scope] || (s.scope == 0 && !unused_axes(s.at).empty())) return;
      expand_window(s, *window);
    } else if (s.scope != 0 || !expand_reduce(s, *x.as<reduce_node>())) {
      return;
    }
    weight_ -= 2;
    out_.steps[id] = std::move(s);
  }

  /// The coordinate along `axis` of the element of `shape` with row-major `index`.
  affine coordinate(const shape& shape, std::size_t axis, const affine& index) {
    layout picks = layout::dense(shape);
    for (std::size_t i = 0; i < shape.size(); ++i) picks.strides[i] = i == axis ? 1 : 0;
    return space().through(picks, index);
  }

  /// The index in `operand` of the element that has the step's coordinates, but for the
  /// variables `replaced` along `axes`.
  affine index_in(const node& operand, const step& s, const dims& axes,
                  const std::vector<variable_id>& replaced) {
    layout others{s.source->shape, layout::dense(operand.shape).strides};
    affine index;
    for (std::size_t k = 0; k < axes.size(); ++k) {
      index.set(replaced[k], std::exchange(others.strides[static_cast<std::size_t>(axes[k])], 0));
    }
    return index.add(space().through(others, s.at));
  }

  std::size_t open_scope(const scope& inner, bool under_window) {
    weight_ += 2 * static_cast<int>(inner.guards.size());
    out_.scopes.push_back(inner);
    under_window_.push_back(static_cast<char>(under_window));
    return out_.scopes.size() - 1;
  }

  void expand_concat(step& s, std::size_t axis) {
    s.does = action::concat;
    affine along = coordinate(s.source->shape, axis, s.at);
    for (const node_ptr& piece : s.source->operands) {
      const scope inner{{space().add({role::bounded, piece->shape[axis], along})}, {}};
      const std::size_t id = open_scope(inner, under_window_[s.scope]);
      s.operands.push_back(request(piece.get(), id, index_in(*piece, s, {axis}, inner.guards)));
      s.inner_scopes.push_back(id);
      along.offset -= piece->shape[axis];
    }
  }

  void expand_window(step& s, const window_node& window) {
    s.does = action::window;
    const node& operand = *s.source->operands[0];
    scope inner;
    for (std::size_t k = 0; k < window.axes.size(); ++k) {
      const auto axis = static_cast<std::size_t>(window.axes[k]);
      inner.taps.push_back(space().add({role::tap, window.size[k]}));
      affine at = affine::of(inner.taps.back(), window.dilation[k]);
      at.add(coordinate(s.source->shape, axis, s.at), window.stride[k]).offset -= window.before[k];
      inner.guards.push_back(space().add({role::bounded, operand.shape[axis], at}));
    }
    s.inner_scopes = {open_scope(inner, true)};
    const affine index = index_in(operand, s, window.axes, inner.guards);
    s.operands = {request(&operand, s.inner_scopes[0], index)};
    // An inner window ends this kernel anyway, and so what follows it is computed once.
    if (reaches_window(operand)) std::erase(open_, s.operands[0]);
  }

  /// Whether a window is among the nearest maps and views under `x`.
  bool reaches_window(const node& x) const {
    constexpr std::size_t nearest = 64;
    std::vector<const node*> seen{&x};
    for (std::size_t i = 0; i < std::min(seen.size(), nearest); ++i) {
      const node& y = *seen[i];
      if (stored_.contains(&y)) continue;
      if (y.as<window_node>()) return true;
      if (!y.as<map_node>() && !y.as<view_node>()) continue;
      for (const node_ptr& operand : y.operands) seen.push_back(operand.get());
    }
    return false;
  }

  /// All reductions in a kernel run over the same variables: new ones if the first reduction has
  /// a value for each output element, and otherwise the axes along which it is broadcast.
  bool expand_reduce(step& s, const reduce_node& reduce) {
    const layout whole = layout::dense(s.source->operands[0]->shape);
    const layout row = whole.only(reduce.axes);
    const layout kept = whole.only(other_axes(reduce.axes, whole.rank()));
    if (reduce.segment > 0) return is_target(s.source) && expand_segments(s, reduce, kept, row);
    std::vector<variable_id> unused = unused_axes(s.at);
    if (out_.reduced.empty() && unused.empty()) {
      for (const std::int64_t extent : row.shape) {
        if (extent > 1) out_.reduced.push_back(space().add({role::axis, extent}));
      }
    } else if (out_.reduced.empty()) {
      if (space().count_over(unused) != row.shape.count()) return false;
      std::erase_if(out_.axes, [&](auto v) { return !space().depends(s.at, v); });
      out_.reduced = unused;
    } else if (unused != out_.reduced || space().count_over(unused) != row.shape.count()) {
      return false;
    }
    s.does = action::reduce;
    affine index = space().through(kept, s.at);
    index.add(space().through(row, space().index_over(out_.reduced)));
    s.operands = {request(s.source->operands[0].get(), 0, index)};
    return true;
  }

  bool expand_segments(step& s, const reduce_node& reduce, const layout& kept, const layout& row) {
    out_.reduced = {space().add({role::axis, reduce.segment})};
    affine place = affine::of(out_.reduced[0]);
    place.add(coordinate(s.source->shape, reduce.segment_axis, s.at), reduce.segment);
    s.does = action::reduce;
    s.guard = space().add({role::bounded, row.shape.count(), place});
    affine index =
        space().through(kept, coordinate(s.source->shape, 1 - reduce.segment_axis, s.at));
    index.add(space().through(row, affine::of(s.guard)));
    s.operands = {request(s.source->operands[0].get(), 0, index)};
    return true;
  }

  std::vector<variable_id> unused_axes(const affine& index) {
    std::vector<variable_id> unused;
    for (const auto* list : {&out_.axes, &out_.reduced}) {
      for (const variable_id v : *list) {
        if (!space().depends(index, v)) unused.push_back(v);
      }
    }
    return unused;
  }

  /// Puts operands before their users, each as late as possible.
  fused finish() {
    std::vector<step> ordered;
    std::vector<std::size_t> moved_to(out_.steps.size(), no_variable);
    const auto place = [&](const auto& self, std::size_t id) -> std::size_t {
      if (moved_to[id] != no_variable) return moved_to[id];
      step s = out_.steps[id];
      for (std::size_t& operand : s.operands) operand = self(self, operand);
      if (!s.operands.empty()) s.at = affine();
      ordered.push_back(std::move(s));
      return moved_to[id] = ordered.size() - 1;
    };
    for (store& s : out_.stores) s.value = place(place, s.value);
    out_.steps = std::move(ordered);
    out_.simplify();
    return std::move(out_);
  }

  const stored_nodes& stored_;
  fusion_limits limits_;
  fused out_;
  std::vector<const node*> targets_;
  std::vector<std::size_t> open_;
  std::vector<char> under_window_;  // by scope
  int weight_ = 0;
};

}  // namespace samebits::detail
