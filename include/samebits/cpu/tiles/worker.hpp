#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "samebits/cpu/tiles/folds.hpp"
#include "samebits/cpu/tiles/lookup.hpp"

namespace samebits::detail {

/// One thread's work on a stage. It computes a tile from the stores down: each step asks for its
/// operands over the current region, which a concatenation or a window narrows for its own.
class tile_worker : tile_folds<tile_worker> {
 public:
  tile_worker(const tile_program& program, const stage_arguments& arguments, vectors unit)
      : tile_folds(program, unit),
        arguments_(arguments),
        states_(program.steps.size()),
        memo_(program.memo_size, {0, 0}) {
    fill_scalars(false);
  }

  /// Computes `count` of the tiles that cover `ranges`, which has an interval for each axis that is
  /// not reduced. Tiles are numbered in row-major order.
  void compute_tiles(std::span<const interval> ranges, std::int64_t first, std::int64_t count) {
    const host_tiling& tiles = program_.tiles;
    const auto is_reduced = [&](variable_id v) {
      return !body_.reduced.empty() && v == body_.reduced[0];
    };
    const auto move_to = [&](std::size_t i, std::int64_t start) {
      region_[tiles.order[i]] = {start,
                                 std::min(tiles.sizes[i], ranges[tiles.order[i]].stop() - start)};
    };
    for (std::size_t i = tiles.order.size(); i-- > 0;) {
      if (is_reduced(tiles.order[i])) continue;
      const interval& range = ranges[tiles.order[i]];
      const std::int64_t along = divide_up(range.count, tiles.sizes[i]);
      move_to(i, range.start + first % along * tiles.sizes[i]);
      first /= along;
    }
    for (; count > 0; --count) {
      stops_.pass();
      compute_tile();
      for (std::size_t i = tiles.order.size(); i-- > 0;) {
        const variable_id v = tiles.order[i];
        if (is_reduced(v)) continue;
        const bool wraps = region_[v].stop() == ranges[v].stop();
        move_to(i, wraps ? ranges[v].start : region_[v].stop());
        if (!wraps) break;
      }
    }
  }

 private:
  friend class tile_folds<tile_worker>;

  struct state {
    std::byte* remembered = nullptr;
    std::int64_t segments_held = 0;
    std::int64_t tile = 0;   // of a fresh step: the last for which it was computed
    std::size_t picked = 0;  // of a shortcut: the operand that serves this tile
  };

  /// Those of the usual steps, or those of the rare ones.
  void fill_scalars(bool are_rare) {
    for (const tile_step& s : program_.steps) {
      const auto* scalar = s.source->as<scalar_step>();
      if (scalar == nullptr || s.is_rare != are_rare) continue;
      std::int64_t count = 1;
      for (std::size_t d = 0; d < tile_rank; ++d)
        count *= has_axis(s.repeated_along, d) ? program_.tiles.size_along(program_.axes[d]) : 1;
      loops_.fill(s.type(), scratch(s.buffer), arguments_.scalars[scalar->slot], count);
    }
  }

  /// Computes the usual or the rare reductions before step `stop`.
  void reduce(std::size_t stop, bool are_rare) {
    for (std::size_t id = 0; id < stop; ++id) {
      const tile_step& s = program_.steps[id];
      if (s.is_broadcast || s.is_rare != are_rare) continue;
      if (s.source->as<reduce_step>()) values(id);
      if (s.picks_by_tile) pick(id);
    }
  }

  /// The quick formula if it applies to every row of the tile, and else the general one.
  void pick(std::size_t id) {
    const std::size_t applies = program_.steps[id].operands[shortcut_parts::applies];
    const auto rows = static_cast<std::size_t>(region_.elements(program_.steps[applies].changes));
    const bool is_quick = std::memchr(values(applies), 0, rows) == nullptr;
    states_[id].picked = is_quick ? shortcut_parts::quick : shortcut_parts::general;
    if (is_quick || program_.steps[id].is_rare) return;
    if (!std::exchange(has_rare_scalars_, true)) fill_scalars(true);
    reduce(id, true);
  }

  void compute_tile() {
    if (!body_.reduced.empty()) region_[body_.reduced[0]] = {0, body_.extent(body_.reduced[0])};
    look_ahead();
    if (body_.reduced.empty())
      return region_.for_each_inside(body_.scopes[0].guards, [&] { write_stores(); });
    for (state& x : states_) x.segments_held = 0;
    reduce(states_.size(), false);
    const bool stores_rows = has_axis(program_.stores[0].changes, program_.reduced_place());
    for (std::int64_t k = 0; k < (stores_rows ? program_.segments : 1); ++k) {
      select_segment(k);
      write_stores();
    }
  }

  void look_ahead() {
    loops_.ahead.start_tile();
    for (std::size_t k = 0; k < program_.streams.size(); ++k) {
      const tile_stream& s = program_.streams[k];
      const auto [first, last] = region_.range_of(s.at);
      const auto base = reinterpret_cast<std::intptr_t>(
          (s.is_store ? arguments_.writes : arguments_.reads)[s.index]);
      loops_.ahead.expect(k, static_cast<std::uintptr_t>(base + first * s.size),
                          (last + 1 - first) * s.size);
    }
  }

  // Values.

  /// The values of a step over the current region, side by side. A map or a direct step that only
  /// this caller uses is computed straight into `to`, if that is not null.
  std::byte* values(std::size_t id, std::byte* to = nullptr) {
    const tile_step& s = program_.steps[id];
    state& x = states_[id];
    std::byte* buffer = scratch(s.buffer);
    if (s.holds_row) {
      const std::int64_t segment = region_[body_.reduced[0]].start / program_.segment;
      buffer += segment * program_.tile_bytes(s);
      if (segment < x.segments_held) return buffer;
      x.segments_held = segment + 1;
    } else if (s.is_fresh ? std::exchange(x.tile, tile_) == tile_
                          : s.is_remembered && remembers(s)) {
      return x.remembered;
    }
    if (s.is_broadcast) {
      copy_part(s, frame_of(s, buffer), view(s.operands[0]));
      return x.remembered = buffer;
    }
    std::byte* const out = to != nullptr && !s.is_remembered ? to : buffer;
    if (s.direct) {
      s.direct->compute(region_, arguments_, out, scratch(s.spare));
      return x.remembered = out;
    }
    // Most steps are maps, and a visit takes as long as a short pass.
    if (s.picks_by_tile) return x.remembered = computed_into(s.operands[x.picked], out);
    if (const auto* map = s.source->as<map_step>())
      return x.remembered = mapped(s, *map->function, out);
    return x.remembered = match(
               s.source->does, [&](const scalar_step&) { return buffer; },
               [&](const load_step&) {
                 return s.operands.empty() ? loaded(s, buffer) : looked_up(s, buffer);
               },
               [&](const check_step& check) { return checked(s, *check.rule, buffer); },
               [&](const gather_step&) { return passed_on(s, buffer); },
               [&](const index_step&) { return indices(s, buffer); },
               [&](const map_step& map) { return mapped(s, *map.function, out); },
               [&](const concat_step&) { return joined(s, buffer); },
               [&](const window_step& window) { return pooled(s, *window.geometry, buffer); },
               [&](const product_step& product) { return multiplied(s, product, buffer); },
               [&](const reduce_step& reduce) { return reduced(s, reduce, buffer); });
  }

  std::byte* computed_into(std::size_t id, std::byte* to) {
    const tile_step& s = program_.steps[id];
    if (const std::byte* from = values(id, to); from != to)
      std::memcpy(to, from, static_cast<std::size_t>(region_.elements(s.changes) * s.size()));
    return to;
  }

  /// The same, for a caller that copies them anyway, and so can read memory where it lies.
  strided_tile view(std::size_t id) {
    const tile_step& s = program_.steps[id];
    if (s.is_plain_load)
      return {arguments_.reads[s.id] + region_.first_of(s.at) * s.size(), s.at.fixed.strides};
    return frame_of(s, values(id)).part();
  }

  /// Whether `s` was last computed over this same region. From now on it counts as that.
  bool remembers(const tile_step& s) {
    interval* last = memo_.data() + s.memo;
    bool same = true;
    const auto update = [&](std::int64_t start, std::int64_t count) {
      same &= last->start == start && last->count == count;
      *last++ = {start, count};
    };
    for (const variable_id v : s.depends_on) update(region_[v].start, region_[v].count);
    // A broadcast is also laid out by axes on which its values do not depend.
    for (std::size_t d = 0; s.is_broadcast && d < tile_rank; ++d)
      update(0, has_axis(s.changes, d) ? region_.along(d).count : 1);
    update(0, 1);  // Even a step that depends on nothing is computed once.
    return same;
  }

  tile_frame frame_of(const tile_step& s, std::byte* data) const {
    return {region_, s.changes, data, s.size()};
  }

  void copy_part(const tile_step& s, const tile_frame& to, const strided_tile& from) {
    loops_.copy(s.type(), to.part(), from, region_.counts(s.changes));
  }

  std::byte* loaded(const tile_step& s, std::byte* buffer) {
    std::byte* const base = arguments_.reads[s.id];
    if (s.is_plain_load && region_.is_dense(s.at.fixed.strides, s.changes))
      return base + region_.first_of(s.at) * s.size();
    const tile_frame out = frame_of(s, buffer);
    region_.for_each_part(s.at, [&](const linear& at) {
      copy_part(s, out, tile_in_memory(region_, base, at, s.size()));
    });
    if (s.type() == dtype::b8) tile_loops::make_zero_or_one(buffer, out.elements());
    return buffer;
  }

  std::byte* indices(const tile_step& s, std::byte* buffer) {
    const tile_frame out = frame_of(s, buffer);
    region_.for_each_part(s.at, [&](const linear& at) {
      tile_loops::write_indices(out.part(), region_.first_of(at), at.strides,
                                region_.counts(s.changes));
    });
    return buffer;
  }

  std::byte* mapped(const tile_step& s, const op& function, std::byte* to) {
    const std::size_t first = operands_.size();
    for (std::size_t k = 0; k < s.operands.size(); ++k) {
      std::size_t same = 0;
      while (s.operands[same] != s.operands[k]) ++same;
      const void* const operand = same < k ? operands_[first + same] : values(s.operands[k]);
      operands_.push_back(operand);
    }
    if (s.goes_by_rows) {
      apply_by_rows(s, function, to, first);
    } else {
      apply(s, function, to, first, region_.elements(s.changes));
    }
    operands_.resize(first);
    return to;
  }

  /// The operands are on the stack from `first` on.
  void apply(const tile_step& s, const op& function, std::byte* to, std::size_t first,
             std::int64_t count) {
    const void** const operands = operands_.data() + first;
    if (s.chain.empty()) return loops_.apply(function, to, operands, s.operand_sizes, count);
    loops_.run_chain(function.in_chain, {s.chain, to, s.size(), operands, s.operand_sizes, count});
  }

  void apply_by_rows(const tile_step& s, const op& function, std::byte* to, std::size_t first) {
    const std::size_t count = s.operands.size();
    const tile_numbers counts = region_.counts(s.changes);
    operands_.resize(first + 2 * count);
    // Operand k is dense over its own axes.
    const auto row_of = [&](std::size_t k, const tile_numbers& i) {
      const tile_step& x = program_.steps[s.operands[k]];
      std::int64_t place = 0;
      for (std::size_t d = 0; d < tile_rank; ++d)
        place = has_axis(x.changes, d) ? place * counts[d] + i[d] : place;
      return static_cast<const std::byte*>(operands_[first + k]) + place * x.size();
    };
    tile_numbers i{};
    for (i[0] = 0; i[0] < counts[0]; ++i[0]) {
      for (i[1] = 0; i[1] < counts[1]; ++i[1]) {
        for (i[2] = 0; i[2] < counts[2]; ++i[2], to += counts[3] * s.size()) {
          for (std::size_t k = 0; k < count; ++k) operands_[first + count + k] = row_of(k, i);
          apply(s, function, to, first + count, counts[3]);
        }
      }
    }
  }

  std::byte* joined(const tile_step& s, std::byte* buffer) {
    const tile_frame out = frame_of(s, buffer);
    for (std::size_t k = 0; k < s.operands.size(); ++k) {
      // Steps that share buffers must have their turns, even if the tile lacks this piece.
      const tile_step& piece = program_.steps[s.operands[k]];
      if (piece.is_fresh && !piece.is_plain_load) values(s.operands[k]);
      region_.for_each_inside(body_.scopes[s.source->inner_scopes[k]].guards,
                              [&] { copy_part(s, out, view(s.operands[k])); });
    }
    return buffer;
  }

  std::byte* looked_up(const tile_step& s, std::byte* buffer) {
    const std::size_t first = position_frames_.size();
    for (const std::size_t id : s.operands) {
      std::byte* const positions = values(id);
      position_frames_.push_back(frame_of(program_.steps[id], positions));
    }
    const tile_frame out = frame_of(s, buffer);
    std::byte* result = buffer;
    region_.for_each_part(s.at, [&](const linear& at) {
      // A position that is the same all through the tile only moves it.
      strided_tile from = tile_in_memory(region_, arguments_.reads[s.id], at, s.size());
      positions_.clear();
      for (std::size_t k = 0; k < s.operands.size(); ++k) {
        const tile_frame& frame = position_frames_[first + k];
        const position_tile by{frame.part(), program_.steps[s.operands[k]].type(),
                               s.source->lookups[k].stride, s.source->lookups[k].extent};
        if (frame.elements() > 1) {
          positions_.push_back(by);
        } else {
          from.data += by.first() * by.stride * s.size();
        }
      }
      if (!positions_.empty()) {
        loops_.ahead.advance(region_.elements(s.changes) * s.size());
        look_up(s, out.part(), from);
      } else if (s.at.digits.empty() && s.type() != dtype::b8 && !s.holds_row &&
                 region_.is_dense(from.strides, s.changes)) {
        result = from.data;
      } else {
        copy_part(s, out, from);
      }
    });
    while (position_frames_.size() > first) position_frames_.pop_back();
    if (s.type() == dtype::b8) tile_loops::make_zero_or_one(buffer, out.elements());
    return result;
  }

  /// The pixels of planes are fetched whole, and then taken apart in vectors.
  void look_up(const tile_step& s, const strided_tile& to, const strided_tile& from) {
    const tile_numbers counts = region_.counts(s.changes);
    if (!program_.tiles.has_planes || from.strides[2] != 1 || counts[2] == 1)
      return tile_lookup(loops_.unit(), s.size(), to, from, positions_, counts).run(position_sums_);
    pixels_.resize(std::max(pixels_.size(), static_cast<std::size_t>(program_.tile_bytes(s))));
    const std::int64_t plane = counts[2] * counts[3];
    const strided_tile whole{pixels_.data(), {counts[1] * plane, plane, 1, counts[2]}};
    tile_lookup(loops_.unit(), s.size(), whole, from, positions_, counts).run(position_sums_);
    loops_.copy(s.type(), to, whole, counts);
  }

  std::byte* checked(const tile_step& s, const index_rule& rule, std::byte* buffer) {
    const auto check = [&]<class Index>(Index* out) {
      check_indices(rule, out, reinterpret_cast<const Index*>(values(s.operands[0])),
                    region_.elements(s.changes));
    };
    s.type() == dtype::s32 ? check(reinterpret_cast<std::int32_t*>(buffer))
                           : check(reinterpret_cast<std::int64_t*>(buffer));
    return buffer;
  }

  std::byte* passed_on(const tile_step& s, std::byte* buffer) {
    copy_part(s, frame_of(s, buffer),
              frame_of(program_.steps[s.operands[0]], values(s.operands[0])).part());
    values(s.operands[1]);
    return buffer;
  }

  // Stores.

  void write_stores() {
    ++tile_;
    const vector<tile_store>& stores = program_.stores;
    if (stores.size() == 1 && stores[0].at.digits.empty()) return write_only_store(stores[0]);
    // All is read before anything is written, since a store may overwrite an input, as in a swap.
    stored_.clear();
    for (const tile_store& s : stores) {
      const tile_step& x = program_.steps[s.value];
      std::byte* const from = values(s.value);
      const bool is_in_memory = x.is_plain_load && from != scratch(x.buffer);
      if (is_in_memory)
        std::memcpy(scratch(x.buffer), from,
                    static_cast<std::size_t>(region_.elements(x.changes) * x.size()));
      stored_.push_back(is_in_memory ? scratch(x.buffer) : from);
    }
    for (std::size_t k = 0; k < stores.size(); ++k) {
      const tile_store& s = stores[k];
      const auto is_later = [&](variable_id v) { return region_[v].start > 0; };
      if (std::any_of(s.first_only.begin(), s.first_only.end(), is_later)) continue;
      const tile_step& x = program_.steps[s.value];
      const tile_frame from = frame_of(x, stored_[k]);
      region_.for_each_part(s.at, [&](const linear& at) {
        loops_.copy(x.type(), tile_in_memory(region_, arguments_.writes[k], at, x.size()),
                    from.part(), region_.counts(s.changes));
      });
    }
  }

  /// If either side is dense, one pass is enough.
  void write_only_store(const tile_store& s) {
    const tile_step& x = program_.steps[s.value];
    const strided_tile out{arguments_.writes[0] + region_.first_of(s.at) * x.size(),
                           s.at.fixed.strides};
    const bool is_dense = region_.is_dense(out.strides, s.changes);
    const strided_tile from =
        x.is_plain_load && std::abs(out.strides.back()) <= 1
            ? view(s.value)
            : frame_of(x, values(s.value, is_dense && s.changes == x.changes ? out.data : nullptr))
                  .part();
    if (from.data != out.data) loops_.copy(x.type(), out, from, region_.counts(s.changes));
  }

  const stage_arguments& arguments_;
  std::int64_t tile_ = 0;
  bool has_rare_scalars_ = false;
  vector<state> states_;
  vector<interval> memo_;
  vector<const void*> operands_;        // a stack, for the steps under way
  vector<std::byte*> stored_;           // by store
  vector<tile_frame> position_frames_;  // another such stack
  vector<position_tile> positions_;
  vector<std::int64_t> position_sums_;
  vector<std::byte> pixels_;
};

}  // namespace samebits::detail
