#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "samebits/cpu/tiles/buffers.hpp"

namespace samebits::detail {

/// Sizes the tiles of a plan, and gives each step its place in a thread's scratch memory.
class scratch_layout {
 public:
  static constexpr std::int64_t least_capacity = 256;

  static void choose(tile_plan& plan, const host_tiler& tiler, bool may_share_buffers) {
    scratch_layout memory(plan);
    vector<std::size_t> buffer_of = memory.find_in_place_users();
    if (may_share_buffers) memory.share_buffers(buffer_of);
    plan.tiles = tiler.tiles_of(memory.capacity_for(buffer_of));
    for (const std::int64_t size : plan.tiles.sizes) plan.tile_elements *= size;
    if (!plan.body.reduced.empty()) {
      plan.segment = plan.tiles.size_along(plan.body.reduced[0]);
      plan.segments = divide_up(plan.body.extent(plan.body.reduced[0]), plan.segment);
      memory.choose_rows_to_hold();
    }
    memory.lay_out_scratch(buffer_of);
  }

 private:
  static constexpr std::int64_t cache_bytes = 64 << 10;
  static constexpr std::int64_t outer_cache_bytes = 256 << 10;
  static constexpr std::int64_t long_pass = 4096;
  static constexpr std::int64_t most_capacity = 16384;
  static constexpr std::int64_t most_tile_bytes = 2 << 20;
  static constexpr std::int64_t most_row_bytes = 1 << 20;

  explicit scratch_layout(tile_plan& plan) : plan_(plan), steps_(plan.steps) {}

  /// Decides which steps are remembered. Any other may use the buffer of a map that reads it, which
  /// then works in place. Returns that map for each step, or `no_step`.
  vector<std::size_t> find_in_place_users() {
    vector<std::size_t> user(steps_.size(), no_step);
    const auto use = [&](std::size_t id, std::size_t by) {
      steps_[id].is_remembered |= user[id] != no_step && user[id] != by;
      user[id] = by;
    };
    for (std::size_t id = 0; id < steps_.size(); ++id) {
      steps_[id].is_remembered = steps_[id].is_broadcast || steps_[id].source->as<reduce_step>();
      for (const std::size_t operand : steps_[id].operands) {
        use(operand, id);
        steps_[operand].is_remembered |=
            steps_[operand].depends_on.size() < steps_[id].depends_on.size();
      }
    }
    for (std::size_t k = 0; k < plan_.stores.size(); ++k)
      use(plan_.stores[k].value, steps_.size() + k);

    vector<std::size_t> buffer_of(steps_.size(), no_step);
    for (std::size_t id = 0; id < steps_.size(); ++id) {
      if (steps_[id].is_broadcast || !steps_[id].source->as<map_step>()) continue;
      for (const std::size_t operand : steps_[id].operands) {
        const tile_step& x = steps_[operand];
        if (x.is_remembered || x.source->as<scalar_step>() || x.size() != steps_[id].size())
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
    for (tile_step& s : steps_) {
      const auto changes_it = [&](variable_id v) {
        const bool is_whole =
            plan_.tiles.size_along(v) == plan_.body.extent(v) && v != plan_.axes.back();
        return is_whole || std::count(s.depends_on.begin(), s.depends_on.end(), v) > 0;
      };
      s.is_fresh = s.source->scope == 0 && !s.is_broadcast &&
                   (s.source->as<map_step>() || s.source->as<load_step>()) &&
                   std::all_of(plan_.body.axes.begin(), plan_.body.axes.end(), changes_it);
    }
    const buffer_sharing sharing(steps_, plan_.stored_steps());
    for (std::size_t id = 0; id < steps_.size(); ++id) {
      if (buffer_of[id] != no_step && steps_[buffer_of[id]].is_fresh) buffer_of[id] = no_step;
      if (steps_[id].is_fresh) buffer_of[id] = sharing.owner[id];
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
    const std::int64_t planes =
        plan_.tiles.has_planes ? plan_.body.extent(plan_.axes[tile_rank - 2]) : 1;
    for (std::size_t id = 0; id < steps_.size(); ++id) {
      const tile_step& s = steps_[id];
      const bool is_busy =
          !s.is_rare &&
          (has_axis(s.changes, tile_rank - 1) ||
           (s.source->as<scalar_step>() && has_axis(s.repeated_along, tile_rank - 1)));
      if (buffer_of[id] == no_step) all_bytes += s.size();
      if (buffer_of[id] == no_step && is_busy)
        busy_bytes += s.size() * (has_axis(s.changes, tile_rank - 2) ? planes : 1);
      if (needs_spare(s) && !s.direct) {
        all_bytes += s.size() * usual_spare_tiles;
        busy_bytes += s.is_rare ? 0 : s.size() * planes / 2;
      }
    }
    const auto within = [&](std::int64_t bytes) {
      return bytes * planes / std::max<std::int64_t>(busy_bytes, 1);
    };
    const auto is_direct = [](const tile_step& s) { return s.direct != nullptr; };
    const std::int64_t wanted = std::any_of(steps_.begin(), steps_.end(), is_direct)
                                    ? std::max(long_pass, 32 * plan_.body.extent(plan_.axes.back()))
                                    : long_pass;
    const std::int64_t least = std::min(wanted * planes, within(outer_cache_bytes));
    const std::int64_t fitting =
        std::min(std::max(within(cache_bytes), least), most_tile_bytes / all_bytes);
    return std::clamp(power_of_two_within(fitting), least_capacity, most_capacity);
  }

  /// Each reduction is a pass over the segments, and so are the stores. A computed step that is
  /// used by several passes is held, if there is room.
  void choose_rows_to_hold() {
    if (plan_.segments == 1) return;
    vector<std::size_t> pass(steps_.size(), no_step);
    vector<char> is_shared(steps_.size());
    const auto use = [&](std::size_t id, std::size_t by) {
      is_shared[id] |= pass[id] != no_step && pass[id] != by;
      pass[id] = std::min(pass[id], by);
    };
    for (const tile_store& s : plan_.stores) use(s.value, steps_.size());
    std::int64_t room = most_row_bytes;
    for (std::size_t id = steps_.size(); id-- > 0;) {
      tile_step& s = steps_[id];
      const bool is_reduce = !s.is_broadcast && s.source->as<reduce_step>();
      if (s.is_rare) continue;
      for (const std::size_t operand : s.operands) use(operand, is_reduce ? id : pass[id]);
      const bool is_computed = !s.is_broadcast && !s.operands.empty();
      if (!is_shared[id] || !is_computed || !has_axis(s.changes, plan_.reduced_place())) continue;
      s.holds_row = plan_.segments <= room / plan_.tile_bytes(s);
      if (s.holds_row) room -= plan_.segments * plan_.tile_bytes(s);
    }
  }

  void lay_out_scratch(const vector<std::size_t>& buffer_of) {
    // One cache line between buffers keeps loads from being mistaken for recent stores.
    const auto take = [&](std::int64_t bytes) {
      return std::exchange(plan_.scratch_bytes, plan_.scratch_bytes + bytes + 64);
    };
    const auto lender_of = [&](std::size_t id) {
      while (buffer_of[id] != no_step && !steps_[buffer_of[id]].holds_row) id = buffer_of[id];
      return id;
    };
    for (std::size_t id = steps_.size(); id-- > 0;) {
      tile_step& s = steps_[id];
      if (lender_of(id) == id)
        s.buffer = take(plan_.tile_bytes(s) * (s.holds_row ? plan_.segments : 1));
      if (needs_spare(s)) {
        // A reduction has the tile that it folds, and a partial result for each level above.
        const auto levels = std::bit_width(static_cast<std::uint64_t>(plan_.segments));
        const int operands = std::max(static_cast<int>(s.operands.size()), 1);
        s.spare = take(plan_.tile_bytes(s) * (s.source->as<reduce_step>() ? 2 + levels : operands));
      }
      if (s.is_remembered)
        s.memo =
            std::exchange(plan_.memo_size, plan_.memo_size + s.depends_on.size() + tile_rank + 1);
    }
    for (std::size_t id = 0; id < steps_.size(); ++id)
      steps_[id].buffer = steps_[lender_of(id)].buffer;
  }

  tile_plan& plan_;
  vector<tile_step>& steps_;
};

}  // namespace samebits::detail
