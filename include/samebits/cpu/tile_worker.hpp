#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "samebits/cpu/tile_loops.hpp"
#include "samebits/cpu/tile_program.hpp"

namespace samebits::detail {

/// What one run of a stage works on.
struct stage_arguments {
  std::span<std::byte* const> reads;   ///< By step of the body: where a load's position 0 is.
  std::span<std::byte* const> writes;  ///< The same, by store.
  std::span<const std::uint64_t> scalars;
};

/// One thread's work on a stage. It computes a tile from the stores down: each step asks for its
/// operands over the current region, which a concatenation or a window narrows for its own.
class tile_worker {
 public:
  tile_worker(const tile_program& program, const stage_arguments& arguments, vectors unit)
      : program_(program),
        body_(program.body),
        arguments_(arguments),
        region_(body_.space, program.axes, program.sources),
        loops_(unit, program.streams.size()),
        states_(program.steps.size()),
        memo_(program.memo_size, {0, 0}),
        scratch_(allocate_host(program.scratch_bytes)) {
    for (const tile_step& s : program.steps) {
      const auto* scalar = s.source->as<scalar_step>();
      if (scalar != nullptr)
        loops_.fill(s.type(), scratch(s.buffer), arguments.scalars[scalar->slot],
                    program.tile_elements);
    }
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
  struct state {
    std::byte* remembered = nullptr;
    std::int64_t segments_held = 0;
  };

  std::byte* scratch(std::int64_t offset) const { return scratch_->host + offset; }

  void compute_tile() {
    if (!body_.reduced.empty()) region_[body_.reduced[0]] = {0, body_.extent(body_.reduced[0])};
    look_ahead();
    if (body_.reduced.empty())
      return region_.for_each_inside(body_.scopes[0].guards, [&] { write_stores(); });
    for (state& x : states_) x.segments_held = 0;
    for (std::size_t id = 0; id < states_.size(); ++id) {
      if (program_.steps[id].source->as<reduce_step>() && !program_.steps[id].is_spread) values(id);
    }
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

  /// The values of a step over the current region, side by side. A map that only this caller uses
  /// is computed straight into `to`, if that is not null.
  std::byte* values(std::size_t id, std::byte* to = nullptr) {
    const tile_step& s = program_.steps[id];
    state& x = states_[id];
    std::byte* buffer = scratch(s.buffer);
    if (s.holds_row) {
      const std::int64_t segment = region_[body_.reduced[0]].start / program_.segment;
      buffer += segment * program_.tile_bytes(s);
      if (segment < x.segments_held) return buffer;
      x.segments_held = segment + 1;
    } else if (s.is_remembered && remembers(s)) {
      return x.remembered;
    }
    if (s.is_spread) {
      copy_part(s, frame_of(s, buffer), view(s.operands[0]));
      return x.remembered = buffer;
    }
    return x.remembered = match(
               s.source->does, [&](const scalar_step&) { return buffer; },
               [&](const load_step&) { return loaded(s, buffer); },
               [&](const index_step&) { return indices(s, buffer); },
               [&](const map_step& map) {
                 return mapped(s, *map.function, to != nullptr && !s.is_remembered ? to : buffer);
               },
               [&](const concat_step&) { return joined(s, buffer); },
               [&](const window_step& window) { return pooled(s, *window.geometry, buffer); },
               [&](const product_step& product) { return multiplied(s, product, buffer); },
               [&](const reduce_step& reduce) { return reduced(s, reduce, buffer); });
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
    // A spread is also laid out by axes on which its values do not depend.
    for (std::size_t d = 0; s.is_spread && d < tile_rank; ++d)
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
    loops_.apply(function, to, operands_.data() + first, s.operand_sizes,
                 region_.elements(s.changes));
    operands_.resize(first);
    return to;
  }

  std::byte* joined(const tile_step& s, std::byte* buffer) {
    const tile_frame out = frame_of(s, buffer);
    for (std::size_t k = 0; k < s.operands.size(); ++k) {
      region_.for_each_inside(body_.scopes[s.source->inner_scopes[k]].guards,
                              [&] { copy_part(s, out, view(s.operands[k])); });
    }
    return buffer;
  }

  /// Operand k of a step where `guards` hold, and `filler` elsewhere. Null if they hold nowhere.
  const std::byte* guarded_operand(const tile_step& s, std::size_t k, std::uint64_t filler,
                                   axis_set changes, std::span<const variable_id> guards) {
    if (region_.is_inside(guards)) return values(s.operands[k]);
    const dtype type = program_.steps[s.operands[k]].type();
    const tile_frame out(region_, changes, spare(s, k), size_of(type));
    bool is_filled = false;
    region_.for_each_inside(guards, [&] {
      if (!std::exchange(is_filled, true)) loops_.fill(type, spare(s, k), filler, out.elements());
      const strided_tile from = view(s.operands[k]);
      loops_.copy(type, out.part(), from, region_.counts(changes));
    });
    return is_filled ? spare(s, k) : nullptr;
  }

  std::byte* spare(const tile_step& s, std::size_t k) const {
    return scratch(s.spare) + static_cast<std::int64_t>(k) * program_.tile_bytes(s);
  }

  // Products, where each result adds up its own terms.

  std::byte* multiplied(const tile_step& s, const product_step& product, std::byte* sums) {
    const std::int64_t count = region_.elements(s.changes);
    std::vector<variable_id> guards = body_.scopes[s.source->inner_scopes[0]].guards;
    guards.insert(guards.end(), product.guards.begin(), product.guards.end());
    loops_.fill(s.type(), sums, 0, count);
    add_terms(s, product, guards, 0, sums);
    loops_.fill(s.type(), spare(s, 0), 0, count);
    loops_.combine(product.of->arithmetic->sum, sums, sums, spare(s, 0), count);
    return sums;
  }

  /// Adds to `sums` the terms of the taps from the kth on. `guards` are the first operand's. A term
  /// that does not count is 0 * 0, and so can change only the sign of a zero.
  void add_terms(const tile_step& s, const product_step& product,
                 std::span<const variable_id> guards, std::size_t k, std::byte* sums) {
    const std::vector<variable_id>& taps = body_.scopes[s.source->inner_scopes[0]].taps;
    if (k < taps.size()) {
      for (std::int64_t tap = 0; tap < body_.extent(taps[k]); ++tap) {
        region_[taps[k]].start = tap;
        add_terms(s, product, guards, k + 1, sums);
      }
      return;
    }
    const std::int64_t count = region_.elements(s.changes);
    const std::byte* const b = guarded_operand(s, 1, 0, s.changes, product.guards);
    if (b == nullptr) return;
    const std::byte* a = guarded_operand(s, 0, 0, s.changes, guards);
    if (a == nullptr) loops_.fill(s.type(), spare(s, 0), 0, count);
    const void* operands[] = {a != nullptr ? a : spare(s, 0), b, sums};
    const std::array sizes{program_.steps[s.operands[0]].size(),
                           program_.steps[s.operands[1]].size(), s.size()};
    loops_.apply(*product.of->arithmetic->multiply_add, sums, operands, sizes, count);
  }

  // Windows.

  std::byte* pooled(const tile_step& s, const window_node& window, std::byte* sums) {
    loops_.fill(s.type(), sums, window.by.identity, region_.elements(s.changes));
    fold_taps(s, window, 0, sums);
    return sums;
  }

  /// Folds into `sums` the taps of the window's axes from k on, in row-major order.
  void fold_taps(const tile_step& s, const window_node& window, std::size_t k, std::byte* sums) {
    const scope& inner = body_.scopes[s.source->inner_scopes[0]];
    if (k == inner.taps.size()) {
      const std::byte* const taps =
          guarded_operand(s, 0, window.by.identity, s.changes, inner.guards);
      if (taps != nullptr) loops_.combine(window.by, sums, sums, taps, region_.elements(s.changes));
      return;
    }
    const interval taps = taps_in_reach(inner, window, k);
    for (std::int64_t tap = taps.start; tap < taps.stop(); ++tap) {
      region_[inner.taps[k]].start = tap;
      fold_taps(s, window, k + 1, sums);
    }
  }

  /// The taps along the window's axis k that may be inside, for some window of the region.
  interval taps_in_reach(const scope& inner, const window_node& window, std::size_t k) {
    constexpr std::int64_t few = 8;
    if (window.size[k] <= few) return {0, window.size[k]};
    std::int64_t first = window.size[k];
    std::int64_t stop = 0;
    region_[inner.taps[k]].start = 0;
    region_.for_each_part(program_.sources[inner.guards[k]], [&](const linear& start) {
      const auto [least, greatest] = region_.range_of(start);
      first = std::min(first, divide_up(std::max<std::int64_t>(-greatest, 0), window.dilation[k]));
      stop = std::max(stop, divide_up(body_.extent(inner.guards[k]) - least, window.dilation[k]));
    });
    return {first, std::min(stop, window.size[k]) - first};
  }

  // Reductions.

  void select_segment(std::int64_t k) {
    const std::int64_t start = k * program_.segment;
    region_[body_.reduced[0]] = {
        start, std::min(program_.segment, body_.extent(body_.reduced[0]) - start)};
  }

  /// Each segment is a subtree. Their results join as the bits of a counter carry: a stack has one
  /// partial result for each 1 in the number of segments so far.
  std::byte* reduced(const tile_step& s, const reduce_step& reduce, std::byte* buffer) {
    const std::size_t place = program_.reduced_place();
    const std::span guards(&reduce.guard, reduce.guard == no_variable ? 0 : 1);
    const std::int64_t results = region_.elements(s.changes);
    const std::int64_t width = region_.elements(s.changes & ~0U << place);
    const auto bytes = static_cast<std::size_t>(results * s.size());
    const std::int64_t pitch = round_up(results * s.size(), 64);
    std::byte* const work = scratch(s.spare) + program_.tile_bytes(s);
    std::byte* const bottom = work + program_.tile_bytes(s);
    std::byte* top = bottom;  // the first free place
    for (std::int64_t done = 0; done < program_.segments; ++done, top += pitch) {
      select_segment(done);
      const std::byte* sum =
          guarded_operand(s, 0, reduce.by.identity, s.changes | 1U << place, guards);
      if (sum == nullptr) break;
      sum = loops_.fold_middle(reduce.by, sum, results / width, region_.along(place).count, width,
                               work);
      for (std::int64_t carry = done; carry % 2 == 1; carry /= 2, sum = top) {
        top -= pitch;
        loops_.combine(reduce.by, top, top, sum, results);
      }
      if (sum != top) std::memcpy(top, sum, bytes);
    }
    for (top -= pitch; top != bottom; top -= pitch)
      loops_.combine(reduce.by, top - pitch, top - pitch, top, results);
    std::memcpy(buffer, bottom, bytes);
    return buffer;
  }

  // Stores.

  void write_stores() {
    const std::vector<tile_store>& stores = program_.stores;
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

  const tile_program& program_;
  const fused& body_;
  const stage_arguments& arguments_;
  region region_;
  tile_loops loops_;
  std::vector<state> states_;
  std::vector<interval> memo_;
  std::vector<const void*> operands_;  // a stack, for the steps under way
  std::vector<std::byte*> stored_;     // by store
  std::shared_ptr<storage> scratch_;
};

}  // namespace samebits::detail
