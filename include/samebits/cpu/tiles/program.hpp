#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "samebits/cpu/tiles/chains.hpp"
#include "samebits/cpu/tiles/scratch.hpp"
#include "samebits/cpu/tiles/streams.hpp"
#include "samebits/graph/shortcut.hpp"
#include "samebits/support/small_map.hpp"

namespace samebits::detail {

/// Turns a body into the steps of a tile.
class tile_program : public tile_plan {
 public:
  /// A program that `is_partial` is one scope of a product. It may be asked for the same tile
  /// again, with other memory, so its steps do not share buffers.
  tile_program(const fused& whole, vectors unit, bool is_partial = false,
               direct_finder find_direct = nullptr)
      : tile_plan(whole), unused_(whole.space.variables.size()), is_partial_(is_partial) {
    const host_tiler tiler(body);
    tiles = tiler.tiles_of(scratch_layout::least_capacity);
    axes = tiles.tile_axes(unused_);
    for (const variable& v : body.space.variables) sources.push_back(form_of(v.source));
    for (const step& s : body.steps) add_step(s, unit, find_direct);
    for (const store& s : body.stores) add_store(s);
    find_usual_steps();
    const double work = work_per_point();
    if (unit != vectors::none) form_chains(steps, stored_steps());
    drop_unused_steps();
    find_repeated_scalars();
    scratch_layout::choose(*this, tiler, !is_partial && body.reduced.empty());
    streams = stream_finder::find(*this);
    work_per_tile = work * static_cast<double>(tile_elements * segments);
  }

  vector<tile_stream> streams;

  double work_per_tile = 0;  ///< Roughly, in additions.

  /// How many tiles cover `ranges`, which has an interval for each axis that is not reduced.
  std::int64_t tiles_in(std::span<const interval> ranges) const {
    std::int64_t count = 1;
    for (const variable_id v : body.axes) count *= divide_up(ranges[v].count, tiles.size_along(v));
    return count;
  }

 private:
  static constexpr axis_set last_axis = 1U << (tile_rank - 1);

  tile_form form_of(const affine& form) const { return {form, body.space, axes}; }

  axis_set changes_of(const affine& form) const {
    axis_set changes = 0;
    for (std::size_t d = 0; d < tile_rank; ++d)
      changes |= axis_set{body.space.depends(form, axes[d])} << d;
    return changes;
  }

  void add_step(const step& s, vectors unit, direct_finder find_direct) {
    if (direct_ != no_step && steps[direct_].direct->last() == step_of_.size()) {
      step_of_.push_back(direct_);
      return;
    }
    tile_step made{.source = &s, .id = step_of_.size(), .at = form_of(s.at)};
    affine all = s.at;
    for (const step_id operand : s.operands) {
      made.operands.push_back(step_of_[operand]);
      // A scalar is the same all through its tile, so loops may keep to the start of that.
      const step& x = body.steps[operand];
      made.operand_sizes.push_back(x.as<scalar_step>() ? 0 : size_of(x.type()));
      for (const variable_id v : steps[step_of_[operand]].depends_on) all.set(v, 1);
    }
    for (const scope_id inner : s.inner_scopes) {
      for (const variable_id guard : body.scopes[inner].guards) all.set(guard, 1);
    }
    if (const auto* product = s.as<product_step>()) {
      for (const variable_id guard : product->guards) all.set(guard, 1);
    }
    const auto* reduce = s.as<reduce_step>();
    if (reduce != nullptr)
      all.set(reduce->guard != no_variable ? reduce->guard : body.reduced[0], 1);
    for (variable_id v = 0; v < unused_; ++v) {
      if (!body.space[v].derived() && body.space.depends(all, v)) made.depends_on.push_back(v);
    }
    made.changes = changes_of(all);
    made.is_plain_load =
        s.as<load_step>() && s.lookups.empty() && made.at.digits.empty() && s.type() != dtype::b8;

    made.picks_by_tile = can_pick_by_tile(made);
    if (s.as<product_step>() && find_direct != nullptr)
      made.direct = find_direct(*this, made, unit);
    if (made.direct) {
      made.operands.clear();
      direct_ = steps.size();
    }

    // The loops of these take operands of their own shape.
    const bool has_taps = s.as<window_step>() || s.as<product_step>();
    if ((s.as<map_step>() && !made.picks_by_tile) || s.as<check_step>() || has_taps ||
        reduce != nullptr) {
      for (std::size_t& operand : made.operands) {
        if (takes_by_rows(made, steps[operand], unit)) {
          made.goes_by_rows = true;
        } else {
          operand = broadcast(operand, made.changes);
        }
      }
    }
    if (reduce != nullptr) {
      made.depends_on.erase_value(body.reduced[0]);
      made.changes &= ~(1U << reduced_place());
    } else if (has_taps) {
      for (const variable_id tap : body.scopes[s.inner_scopes[0]].taps)
        made.depends_on.erase_value(tap);
    }
    step_of_.push_back(steps.size());
    steps.push_back(std::move(made));
  }

  /// Whether the step `s` reads `operand` as it is, and not broadcast. That pays in long rows.
  bool takes_by_rows(const tile_step& s, const tile_step& operand, vectors unit) const {
    if (s.function() == nullptr || operand.changes == s.changes || operand.changes == 0 ||
        !has_axis(s.changes, tile_rank - 1))
      return false;
    const bool is_link = unit != vectors::none && s.function()->in_chain.code != opcode::none;
    if (tiles.has_planes) return is_link || operand.changes == last_axis;
    return is_link && !is_partial_ && body.extent(axes.back()) >= 256 && tiles.sizes.back() >= 128;
  }

  /// Whether `s` is a shortcut that applies to whole rows, which a tile has.
  bool can_pick_by_tile(const tile_step& s) const {
    if (!fused::is_shortcut(*s.source) || body.reduced.empty()) return false;
    const auto changes_of_part = [&](std::size_t k) { return steps[s.operands[k]].changes; };
    return !has_axis(changes_of_part(shortcut_parts::applies), reduced_place()) &&
           changes_of_part(shortcut_parts::quick) == s.changes &&
           changes_of_part(shortcut_parts::general) == s.changes;
  }

  void find_usual_steps() {
    for (const tile_store& s : stores) steps[s.value].is_rare = false;
    for (std::size_t id = steps.size(); id-- > 0;) {
      const tile_step& s = steps[id];
      for (std::size_t k = 0; !s.is_rare && k < s.operands.size(); ++k)
        steps[s.operands[k]].is_rare &= s.picks_by_tile && k == shortcut_parts::general;
    }
  }

  void add_store(const store& s) {
    stores.push_back({step_of_[s.value], form_of(s.at), changes_of(s.at)});
    for (const variable_id v : tiles.order) {
      if (!body.space.depends(s.at, v)) stores.back().first_only.push_back(v);
    }
  }

  /// A step with the values of `id`, dense over `changes`. A scalar fills a whole tile as it is.
  std::size_t broadcast(std::size_t id, axis_set changes) {
    if (steps[id].changes == changes || steps[id].source->as<scalar_step>()) return id;
    if (!broadcasts_.contains({id, changes})) {
      broadcasts_[{id, changes}] = steps.size();
      steps.push_back({.source = steps[id].source,
                       .is_broadcast = true,
                       .operands = {id},
                       .changes = changes,
                       .depends_on = steps[id].depends_on});
    }
    return broadcasts_[{id, changes}];
  }

  /// Those are the members of chains, and the broadcasts that chains do not need.
  void drop_unused_steps() {
    vector<std::size_t> moved_to(steps.size(), no_step);
    for (const tile_store& s : stores) moved_to[s.value] = 0;
    for (std::size_t id = steps.size(); id-- > 0;) {
      for (std::size_t k = 0; moved_to[id] != no_step && k < steps[id].operands.size(); ++k)
        moved_to[steps[id].operands[k]] = 0;
    }
    std::size_t kept = 0;
    for (std::size_t id = 0; id < steps.size(); ++id) {
      if (moved_to[id] == no_step) continue;
      for (std::size_t& operand : steps[id].operands) operand = moved_to[operand];
      if (kept != id) steps[kept] = std::move(steps[id]);
      moved_to[id] = kept++;
    }
    while (steps.size() > kept) steps.pop_back();
    for (tile_store& s : stores) s.value = moved_to[s.value];
  }

  void find_repeated_scalars() {
    for (const tile_step& s : steps) {
      for (std::size_t k = 0; s.chain.empty() && k < s.operands.size(); ++k)
        steps[s.operands[k]].repeated_along |= s.function() != nullptr ? s.changes : ~0U;
    }
  }

  double work_per_point() const {
    double work = 0;
    for (step_id id = 0; id < body.steps.size(); ++id) {
      const step& s = body.steps[id];
      if (s.scope == 0 && steps[step_of_[id]].is_rare) continue;
      const auto* map = s.as<map_step>();
      double own = map != nullptr ? map->function->cost : 2;
      for (const variable_id tap : body.scopes[s.scope].taps)
        own *= static_cast<double>(body.extent(tap));
      work += own;
    }
    return work;
  }

  variable_id unused_;
  bool is_partial_;
  std::size_t direct_ = no_step;
  vector<std::size_t> step_of_;  // by the body's step
  small_map<std::pair<std::size_t, axis_set>, std::size_t> broadcasts_;
};

}  // namespace samebits::detail
