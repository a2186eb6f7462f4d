#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "samebits/cpu/tiles/buffers.hpp"
#include "samebits/cpu/tiles/tiler.hpp"
#include "samebits/graph/shortcut.hpp"
#include "samebits/support/small_map.hpp"

// A stage, made ready for the host's threads to compute tile by tile. Each step holds its values
// for the current tile, densely over just those of the tile's axes along which they change.

namespace samebits::detail {

class tile_program {
 public:
  /// A program that `is_partial` is one scope of a product. It may be asked for the same tile
  /// again, with other memory, so its steps do not share buffers.
  explicit tile_program(const fused& whole, bool is_partial = false)
      : body(whole), unused_(whole.space.variables.size()) {
    const host_tiler tiler(body);
    tiles = tiler.tiles_of(least_capacity);
    axes = tiles.tile_axes(unused_);
    for (const variable& v : body.space.variables) sources.push_back(form_of(v.source));
    for (const step& s : body.steps) add_step(s);
    for (const store& s : body.stores) add_store(s);
    find_usual_steps();

    vector<std::size_t> buffer_of = find_in_place_users();
    if (!is_partial && body.reduced.empty()) share_buffers(buffer_of);
    tiles = tiler.tiles_of(capacity_for(buffer_of));
    for (const std::int64_t size : tiles.sizes) tile_elements *= size;
    if (!body.reduced.empty()) {
      segment = tiles.size_along(body.reduced[0]);
      segments = divide_up(body.extent(body.reduced[0]), segment);
      choose_rows_to_hold();
    }
    lay_out_scratch(buffer_of);
    choose_streams();
    work_per_tile = work_per_point() * static_cast<double>(tile_elements * segments);
  }

  const fused& body;
  host_tiling tiles;
  std::array<variable_id, tile_rank> axes{};
  vector<tile_form> sources;  ///< By variable.
  vector<tile_step> steps;    ///< Operands first.
  vector<tile_store> stores;
  vector<tile_stream> streams;

  std::int64_t tile_elements = 1;
  std::int64_t segment = 1;   ///< A tile's extent along the reduced axis.
  std::int64_t segments = 1;  ///< How many of those make up a reduction.
  std::int64_t scratch_bytes = 0;
  std::size_t memo_size = 0;
  double work_per_tile = 0;  ///< Roughly, in additions.

  std::int64_t tile_bytes(const tile_step& s) const {
    return round_up(tile_elements * s.size(), 64);
  }

  /// How many tiles cover `ranges`, which has an interval for each axis that is not reduced.
  std::int64_t tiles_in(std::span<const interval> ranges) const {
    std::int64_t count = 1;
    for (const variable_id v : body.axes) count *= divide_up(ranges[v].count, tiles.size_along(v));
    return count;
  }

  /// The place of the reduced axis among the tile's.
  std::size_t reduced_place() const {
    return static_cast<std::size_t>(std::find(axes.begin(), axes.end(), body.reduced[0]) -
                                    axes.begin());
  }

 private:
  static constexpr std::int64_t cache_bytes = 64 << 10;
  static constexpr std::int64_t outer_cache_bytes = 256 << 10;
  static constexpr std::int64_t long_pass = 4096;
  static constexpr std::int64_t least_capacity = 256;
  static constexpr std::int64_t most_capacity = 16384;
  static constexpr std::int64_t most_tile_bytes = 2 << 20;
  static constexpr std::int64_t most_row_bytes = 1 << 20;
  static constexpr axis_set last_axis = 1U << (tile_rank - 1);

  tile_form form_of(const affine& form) const { return {form, body.space, axes}; }

  axis_set changes_of(const affine& form) const {
    axis_set changes = 0;
    for (std::size_t d = 0; d < tile_rank; ++d)
      changes |= axis_set{body.space.depends(form, axes[d])} << d;
    return changes;
  }

  void add_step(const step& s) {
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

    // The loops of these take operands of their own shape.
    const bool has_taps = s.as<window_step>() || s.as<product_step>();
    if ((s.as<map_step>() && !made.picks_by_tile) || s.as<check_step>() || has_taps ||
        reduce != nullptr) {
      for (std::size_t& operand : made.operands) {
        const bool repeats_row = s.as<map_step>() && tiles.has_planes &&
                                 steps[operand].changes == last_axis && made.changes != last_axis;
        made.repeats_rows |= repeats_row;
        if (!repeats_row) operand = broadcast(operand, made.changes);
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

  /// Decides which steps are remembered. Any other may use the buffer of a map that reads it, which
  /// then works in place. Returns that map for each step, or `no_step`.
  vector<std::size_t> find_in_place_users() {
    vector<std::size_t> user(steps.size(), no_step);
    const auto use = [&](std::size_t id, std::size_t by) {
      steps[id].is_remembered |= user[id] != no_step && user[id] != by;
      user[id] = by;
    };
    for (std::size_t id = 0; id < steps.size(); ++id) {
      steps[id].is_remembered = steps[id].is_broadcast || steps[id].source->as<reduce_step>();
      for (const std::size_t operand : steps[id].operands) {
        use(operand, id);
        steps[operand].is_remembered |=
            steps[operand].depends_on.size() < steps[id].depends_on.size();
      }
    }
    for (std::size_t k = 0; k < stores.size(); ++k) use(stores[k].value, steps.size() + k);

    vector<std::size_t> buffer_of(steps.size(), no_step);
    for (std::size_t id = 0; id < steps.size(); ++id) {
      if (steps[id].is_broadcast || !steps[id].source->as<map_step>()) continue;
      for (const std::size_t operand : steps[id].operands) {
        const tile_step& x = steps[operand];
        if (x.is_remembered || x.source->as<scalar_step>() || x.size() != steps[id].size())
          continue;
        buffer_of[operand] = id;
        break;
      }
    }
    return buffer_of;
  }

  /// The maps and loads outside any fold that change from each tile to the next can reuse the
  /// buffers of steps that are done. `buffer_of` gets, for each, the step whose buffer it uses.
  void share_buffers(vector<std::size_t>& buffer_of) {
    for (tile_step& s : steps) {
      const auto changes_it = [&](variable_id v) {
        const bool is_whole = tiles.size_along(v) == body.extent(v) && v != axes.back();
        return is_whole || std::count(s.depends_on.begin(), s.depends_on.end(), v) > 0;
      };
      s.is_fresh = s.source->scope == 0 && !s.is_broadcast &&
                   (s.source->as<map_step>() || s.source->as<load_step>()) &&
                   std::all_of(body.axes.begin(), body.axes.end(), changes_it);
    }
    vector<std::size_t> wanted;
    for (const tile_store& s : stores) wanted.push_back(s.value);
    const buffer_sharing sharing(steps, wanted);
    for (std::size_t id = 0; id < steps.size(); ++id) {
      if (buffer_of[id] != no_step && steps[buffer_of[id]].is_fresh) buffer_of[id] = no_step;
      if (steps[id].is_fresh) buffer_of[id] = sharing.owner[id];
    }
  }

  static bool needs_spare(const tile_step& s) {
    return !s.is_broadcast && (s.source->as<window_step>() || s.source->as<reduce_step>() ||
                               s.source->as<product_step>());
  }

  /// The most elements in a tile. The steps that change along its last axis must fit the cache
  /// together, and all of them the thread's scratch memory. Starting a pass takes as long as
  /// hundreds of elements do, so a long expression is better off in the second-level cache than in
  /// short passes.
  std::int64_t capacity_for(const vector<std::size_t>& buffer_of) const {
    constexpr std::int64_t usual_spare_tiles = 16;
    std::int64_t busy_bytes = 0;
    std::int64_t all_bytes = 0;
    const std::int64_t planes = tiles.has_planes ? body.extent(axes[tile_rank - 2]) : 1;
    vector<bool> meets_rows(steps.size());
    for (const tile_step& s : steps) {
      for (const std::size_t operand : s.operands)
        meets_rows[operand] = meets_rows[operand] || has_axis(s.changes, tile_rank - 1);
    }
    for (std::size_t id = 0; id < steps.size(); ++id) {
      const tile_step& s = steps[id];
      const bool is_busy = !s.is_rare && (has_axis(s.changes, tile_rank - 1) ||
                                          (s.source->as<scalar_step>() && meets_rows[id]));
      if (buffer_of[id] == no_step) all_bytes += s.size();
      if (buffer_of[id] == no_step && is_busy)
        busy_bytes += s.size() * (has_axis(s.changes, tile_rank - 2) ? planes : 1);
      if (needs_spare(s)) {
        all_bytes += s.size() * usual_spare_tiles;
        busy_bytes += s.is_rare ? 0 : s.size() * planes / 2;
      }
    }
    const auto within = [&](std::int64_t bytes) {
      return bytes * planes / std::max<std::int64_t>(busy_bytes, 1);
    };
    const bool shares =
        std::any_of(steps.begin(), steps.end(), [](const tile_step& s) { return s.is_fresh; });
    const std::int64_t least = shares ? std::min(long_pass * planes, within(outer_cache_bytes)) : 0;
    const std::int64_t fitting =
        std::min(std::max(within(cache_bytes), least), most_tile_bytes / all_bytes);
    return std::clamp(power_of_two_within(fitting), least_capacity, most_capacity);
  }

  /// Each reduction is a pass over the segments, and so are the stores. A computed step that is
  /// used by several passes is held, if there is room.
  void choose_rows_to_hold() {
    if (segments == 1) return;
    vector<std::size_t> pass(steps.size(), no_step);
    vector<char> is_shared(steps.size());
    const auto use = [&](std::size_t id, std::size_t by) {
      is_shared[id] |= pass[id] != no_step && pass[id] != by;
      pass[id] = std::min(pass[id], by);
    };
    for (const tile_store& s : stores) use(s.value, steps.size());
    std::int64_t room = most_row_bytes;
    for (std::size_t id = steps.size(); id-- > 0;) {
      tile_step& s = steps[id];
      const bool is_reduce = !s.is_broadcast && s.source->as<reduce_step>();
      if (s.is_rare) continue;
      for (const std::size_t operand : s.operands) use(operand, is_reduce ? id : pass[id]);
      const bool is_computed = !s.is_broadcast && !s.operands.empty();
      if (!is_shared[id] || !is_computed || !has_axis(s.changes, reduced_place())) continue;
      s.holds_row = segments <= room / tile_bytes(s);
      if (s.holds_row) room -= segments * tile_bytes(s);
    }
  }

  /// Whether another load reads the same elements a little earlier, as a stencil's taps do.
  bool trails_another(const step& load) const {
    constexpr std::int64_t near = 1 << 16;
    return std::any_of(body.steps.begin(), body.steps.end(), [&](const step& other) {
      const affine lead = affine(other.at).add(load.at, -1);
      return other.source == load.source && other.lookups.empty() && lead.variables().empty() &&
             lead.offset > 0 && lead.offset < near;
    });
  }

  void choose_streams() {
    constexpr std::int64_t cached_points = 1 << 17;
    if (body.points() <= cached_points) return;
    for (step_id id = 0; id < body.steps.size(); ++id) {
      const step& s = body.steps[id];
      if (s.as<load_step>() && s.lookups.empty() && !trails_another(s))
        add_stream({false, id, steps[step_of_[id]].at, size_of(s.type())}, s.source->count());
    }
    for (std::size_t k = 0; k < stores.size(); ++k) {
      const tile_step& x = steps[stores[k].value];
      add_stream({true, k, stores[k].at, x.size()}, x.source->source->count());
    }
  }

  void add_stream(tile_stream made, std::int64_t tensor_elements) {
    constexpr std::int64_t most_bytes = 256 << 10;
    constexpr std::size_t most_streams = 8;
    made.at.outer.erase_if([&](const tile_form::term& term) {
      const bool is_tap = body.space[term.first].is == variable::role::tap;
      if (is_tap) made.at.fixed.base += term.second * (body.extent(term.first) - 1);
      return is_tap;
    });
    std::int64_t span = 1;
    std::int64_t touched = 1;
    for (std::size_t d = 0; d < tile_rank; ++d) {
      if (made.at.fixed.strides[d] == 0) continue;
      const bool is_reduced = !body.reduced.empty() && d == reduced_place();
      const std::int64_t count = is_reduced ? body.extent(axes[d]) : tiles.size_along(axes[d]);
      span += std::abs(made.at.fixed.strides[d]) * (count - 1);
      touched *= count;
    }
    // Small gaps share their cache lines with what is used. Those between reduced rows do not.
    const bool reduces_rows = !body.reduced.empty() && made.at.fixed.strides[reduced_place()] == 1;
    const bool is_compact = reduces_rows ? 4 * span <= 5 * touched : span <= 5 * touched;
    if (made.at.digits.empty() && is_compact && span * made.size <= most_bytes &&
        tensor_elements * made.size > most_bytes && streams.size() < most_streams) {
      streams.push_back(std::move(made));
    }
  }

  double work_per_point() const {
    double work = 0;
    for (step_id id = 0; id < body.steps.size(); ++id) {
      if (steps[step_of_[id]].is_rare) continue;
      const step& s = body.steps[id];
      const auto* map = s.as<map_step>();
      double own = map != nullptr ? map->function->cost : 2;
      for (const variable_id tap : body.scopes[s.scope].taps)
        own *= static_cast<double>(body.extent(tap));
      work += own;
    }
    return work;
  }

  void lay_out_scratch(const vector<std::size_t>& buffer_of) {
    // One cache line between buffers keeps loads from being mistaken for recent stores.
    const auto take = [&](std::int64_t bytes) {
      return std::exchange(scratch_bytes, scratch_bytes + bytes + 64);
    };
    const auto lender_of = [&](std::size_t id) {
      while (buffer_of[id] != no_step && !steps[buffer_of[id]].holds_row) id = buffer_of[id];
      return id;
    };
    for (std::size_t id = steps.size(); id-- > 0;) {
      tile_step& s = steps[id];
      if (lender_of(id) == id) s.buffer = take(tile_bytes(s) * (s.holds_row ? segments : 1));
      if (needs_spare(s)) {
        // A reduction has the tile that it folds, and a partial result for each level above.
        const auto levels = std::bit_width(static_cast<std::uint64_t>(segments));
        const int operands = static_cast<int>(s.operands.size());
        s.spare = take(tile_bytes(s) * (s.source->as<reduce_step>() ? 2 + levels : operands));
      }
      if (s.is_remembered)
        s.memo = std::exchange(memo_size, memo_size + s.depends_on.size() + tile_rank + 1);
    }
    for (std::size_t id = 0; id < steps.size(); ++id)
      steps[id].buffer = steps[lender_of(id)].buffer;
  }

  variable_id unused_;
  vector<std::size_t> step_of_;  // by the body's step
  small_map<std::pair<std::size_t, axis_set>, std::size_t> broadcasts_;
};

}  // namespace samebits::detail
