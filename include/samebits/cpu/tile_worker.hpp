#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "samebits/cpu/tile_copy.hpp"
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
        unit_(unit),
        region_(body_.space, program.axes, program.sources),
        states_(program.steps.size()),
        memo_(program.memo_size),
        scratch_(allocate_host(program.scratch_bytes)) {
    for (std::size_t id = 0; id < states_.size(); ++id) {
      const tile_step& s = program.steps[id];
      const auto* scalar = s.source->as<scalar_step>();
      if (scalar == nullptr) continue;
      states_[id].tile.data = scratch_->host + s.buffer;
      fill(s, states_[id].tile.data, arguments.scalars[scalar->slot], program.tile_elements);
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
  void compute_tile() {
    if (body_.reduced.empty()) return write_stores();
    for (state& x : states_) x.segments_held = 0;
    for (std::size_t id = 0; id < states_.size(); ++id) {
      if (program_.steps[id].source->as<reduce_step>() && !program_.steps[id].is_spread) value(id);
    }
    const bool stores_rows = (program_.stores[0].changes >> program_.reduced_place() & 1U) != 0;
    for (std::int64_t k = 0; k < (stores_rows ? program_.segments : 1); ++k) {
      select_segment(k);
      write_stores();
    }
  }

  struct state {
    strided_tile tile;
    tile_numbers counts{};  // of what it remembers, and zeros at first
    std::int64_t segments_held = 0;
  };

  // Tiles.

  tile_numbers counts_over(axis_set changes) const {
    tile_numbers counts{};
    for (std::size_t d = 0; d < tile_rank; ++d)
      counts[d] = (changes >> d & 1U) != 0 ? region_.along(d).count : 1;
    return counts;
  }

  static std::int64_t elements(const tile_numbers& counts) {
    return counts[0] * counts[1] * counts[2] * counts[3];
  }

  static strided_tile dense_at(std::byte* data, const tile_numbers& counts) {
    strided_tile tile{data};
    std::int64_t stride = 1;
    for (std::size_t d = tile_rank; d-- > 0; stride *= counts[d])
      tile.strides[d] = counts[d] > 1 ? stride : 0;
    return tile;
  }

  static bool is_dense(const strided_tile& tile, const tile_numbers& counts) {
    std::int64_t stride = 1;
    for (std::size_t d = tile_rank; d-- > 0; stride *= counts[d]) {
      if (counts[d] > 1 && tile.strides[d] != stride) return false;
    }
    return true;
  }

  strided_tile in_memory(std::byte* base, const linear& at, std::int64_t size) const {
    return {base + region_.first_of(at) * size, at.strides};
  }

  /// A dense tile of step `s` over the current region, of which parts can then be addressed.
  class frame {
   public:
    frame(const tile_worker& worker, const tile_step& s, std::byte* data, axis_set changes)
        : counts(worker.counts_over(changes)),
          whole(dense_at(data, counts)),
          worker_(worker),
          step_(s),
          changes_(changes),
          place_{-worker.region_.first_of({0, whole.strides}), whole.strides} {}

    /// The part that the region has now been narrowed to.
    strided_tile part() const { return worker_.in_memory(whole.data, place_, step_.size()); }
    tile_numbers part_counts() const { return worker_.counts_over(changes_); }
    void set_part(const strided_tile& from) const {
      worker_.copy(step_, part(), from, part_counts());
    }

    const tile_numbers counts;
    const strided_tile whole;

   private:
    const tile_worker& worker_;
    const tile_step& step_;
    axis_set changes_;
    linear place_;
  };

  void copy(const tile_step& s, const strided_tile& to, const strided_tile& from,
            const tile_numbers& counts) const {
    tile_copy(s.source->type(), unit_).run(to, from, counts);
  }

  void fill(const tile_step& s, std::byte* to, std::uint64_t bits, std::int64_t count) const {
    copy(s, {to, {0, 0, 0, 1}}, {reinterpret_cast<std::byte*>(&bits)}, {1, 1, 1, count});
  }

  // Values.

  /// The values of a step over the current region. If it has to be computed, and `to` is not null,
  /// that may happen straight into `to`.
  const strided_tile& value(std::size_t id, std::byte* to = nullptr) {
    const tile_step& s = program_.steps[id];
    state& x = states_[id];
    if (s.source->as<scalar_step>() || (s.is_remembered && remembers(s, x))) return x.tile;
    std::byte* buffer = scratch_->host + s.buffer;
    if (s.holds_row) {
      const std::int64_t segment = region_[body_.reduced[0]].start / program_.segment;
      buffer += segment * program_.tile_bytes(s);
      if (segment < x.segments_held) return x.tile = dense_at(buffer, counts_over(s.changes));
      x.segments_held = segment + 1;
    }
    if (s.is_spread) {
      const frame out(*this, s, buffer, s.changes);
      out.set_part(value(s.operands[0]));
      return x.tile = out.whole;
    }
    return x.tile = match(
               s.source->does, [&](const scalar_step&) { return x.tile; },
               [&](const load_step&) { return load(s, buffer); },
               [&](const index_step&) { return indices(s, buffer); },
               [&](const map_step& map) {
                 return mapped(s, *map.function, to != nullptr && !s.is_remembered ? to : buffer);
               },
               [&](const concat_step&) { return joined(s, buffer); },
               [&](const window_step& window) { return pooled(s, *window.geometry, buffer); },
               [&](const reduce_step& reduce) { return reduced(s, reduce, buffer); });
  }

  /// Whether `s` was last computed over this same region. From now on it counts as that.
  bool remembers(const tile_step& s, state& x) {
    const tile_numbers counts = counts_over(s.changes);
    bool same = std::exchange(x.counts, counts) == counts;
    interval* last = memo_.data() + s.memo;
    for (const variable_id v : s.depends_on)
      same &= std::exchange(*last++, region_[v]) == region_[v];
    return same;
  }

  /// The values of a step, side by side. Only a load can need a copy for that.
  std::byte* dense_value(std::size_t id) {
    const tile_step& s = program_.steps[id];
    const strided_tile& tile = value(id);
    if (s.is_spread || !s.source->as<load_step>()) return tile.data;
    const tile_numbers counts = counts_over(s.changes);
    return is_dense(tile, counts) ? tile.data : own_copy(id, counts);
  }

  /// Moves a load's values from memory to its own buffer.
  std::byte* own_copy(std::size_t id, const tile_numbers& counts) {
    const tile_step& s = program_.steps[id];
    const strided_tile own = dense_at(scratch_->host + s.buffer, counts);
    if (states_[id].tile.data != own.data) copy(s, own, states_[id].tile, counts);
    return (states_[id].tile = own).data;
  }

  /// A load is a view of memory, unless it is in parts, or is of bools, which may be any byte
  /// there.
  strided_tile load(const tile_step& s, std::byte* buffer) {
    std::byte* const base = arguments_.reads[s.id];
    const bool is_bool = s.source->type() == dtype::b8;
    if (s.at.digits.empty() && !is_bool) return in_memory(base, region_.value_of(s.at), s.size());
    const frame out(*this, s, buffer, s.changes);
    region_.for_each_part(s.at,
                          [&](const linear& at) { out.set_part(in_memory(base, at, s.size())); });
    if (is_bool) make_zero_or_one(buffer, elements(out.counts));
    return out.whole;
  }

  /// A buffer has room for whole cache lines.
  static void make_zero_or_one(std::byte* bools, std::int64_t count) {
    for (std::int64_t at = 0; at < count; at += 16) {
      vector_of<std::int8_t, 16>::type x;
      std::memcpy(&x, bools + at, sizeof x);
      x = (x != 0) & 1;
      std::memcpy(bools + at, &x, sizeof x);
    }
  }

  strided_tile indices(const tile_step& s, std::byte* buffer) {
    const frame out(*this, s, buffer, s.changes);
    region_.for_each_part(s.at, [&](const linear& at) {
      const strided_tile part = out.part();
      const tile_numbers n = out.part_counts();
      const std::int64_t first = region_.first_of(at);
      for (std::int64_t row = 0; row < n[0] * n[1] * n[2]; ++row) {
        const auto sum = [i = row / n[2] / n[1], j = row / n[2] % n[1], k = row % n[2]](
                             const tile_numbers& by) { return i * by[0] + j * by[1] + k * by[2]; };
        std::int64_t* const to = reinterpret_cast<std::int64_t*>(part.data) + sum(part.strides);
        const std::int64_t start = first + sum(at.strides);
        const std::int64_t stride = at.strides[3];
        for (std::int64_t l = 0, count = n[3]; l < count; ++l) to[l] = start + l * stride;
      }
    });
    return out.whole;
  }

  // Operators.

  strided_tile mapped(const tile_step& s, const op& function, std::byte* to) {
    const std::size_t first = operands_.size();
    for (std::size_t k = 0; k < s.operands.size(); ++k) {
      const auto same = static_cast<std::size_t>(
          std::find(s.operands.begin(), s.operands.end(), s.operands[k]) - s.operands.begin());
      const void* const operand = same < k ? operands_[first + same] : dense_value(s.operands[k]);
      operands_.push_back(operand);
    }
    const tile_numbers counts = counts_over(s.changes);
    apply(function, to, operands_.data() + first, s, elements(counts));
    operands_.resize(first);
    return dense_at(to, counts);
  }

  /// Runs an operator's loop in vectors. A tail is computed first, as the last whole block and
  /// apart, since `out` may be an operand. `of` has the operands' types, and `operands` is spoilt.
  void apply(const op& function, std::byte* out, const void** operands, const tile_step& of,
             std::int64_t count) const {
    const auto n = static_cast<std::size_t>(count);
    if (n < vector_block || unit_ == vectors::none) return function.on_host.plain(out, operands, n);
    const op::host_loop loop = function.on_host[unit_];
    if (n % vector_block == 0) return loop(out, operands, n);

    const auto shift = [&](std::int64_t by) {
      const bool is_map = of.source->as<map_step>() != nullptr;
      for (std::size_t k = 0; k < (is_map ? of.operands.size() : 2); ++k) {
        const std::int64_t size = is_map ? program_.steps[of.operands[k]].size() : of.size();
        operands[k] = static_cast<const std::byte*>(operands[k]) + by * size;
      }
    };
    const auto last = static_cast<std::int64_t>(n - vector_block);
    alignas(64) std::array<std::byte, vector_block * 8> tail;  // NOLINT(*-member-init)
    shift(last);
    loop(tail.data(), operands, vector_block);
    shift(-last);
    loop(out, operands, n / vector_block * vector_block);
    std::memcpy(out + last * of.size(), tail.data(),
                vector_block * static_cast<std::size_t>(of.size()));
  }

  void combine(const tile_step& s, const fold& by, std::byte* out, const std::byte* a,
               const std::byte* b, std::int64_t count) const {
    const void* operands[] = {a, b};
    apply(*by.function, out, operands, s, count);
  }

  strided_tile joined(const tile_step& s, std::byte* buffer) {
    const frame out(*this, s, buffer, s.changes);
    for (std::size_t k = 0; k < s.operands.size(); ++k) {
      region_.for_each_inside(body_.scopes[s.source->inner_scopes[k]].guards,
                              [&] { out.set_part(value(s.operands[k])); });
    }
    return out.whole;
  }

  /// The operand of a fold where `guards` hold, and the identity elsewhere, in `spare` if need be.
  /// Null if they hold nowhere.
  const std::byte* guarded_operand(const tile_step& s, const fold& by, axis_set changes,
                                   std::span<const variable_id> guards) {
    const frame out(*this, s, scratch_->host + s.spare, changes);
    const std::byte* result = nullptr;
    region_.for_each_inside(guards, [&] {
      if (out.part_counts() == out.counts) {
        result = dense_value(s.operands[0]);
        return;
      }
      if (result == nullptr) fill(s, out.whole.data, by.identity, elements(out.counts));
      result = out.whole.data;
      out.set_part(value(s.operands[0]));
    });
    return result;
  }

  // Windows.

  strided_tile pooled(const tile_step& s, const window_node& window, std::byte* buffer) {
    const tile_numbers counts = counts_over(s.changes);
    fill(s, buffer, window.by.identity, elements(counts));
    fold_taps(s, window, 0, buffer, elements(counts));
    return dense_at(buffer, counts);
  }

  /// Folds into `sums` the taps of the window's axes from k on, in row-major order.
  void fold_taps(const tile_step& s, const window_node& window, std::size_t k, std::byte* sums,
                 std::int64_t count) {
    const scope& inner = body_.scopes[s.source->inner_scopes[0]];
    if (k == inner.taps.size()) {
      const std::byte* const taps = guarded_operand(s, window.by, s.changes, inner.guards);
      if (taps != nullptr) combine(s, window.by, sums, sums, taps, count);
      return;
    }
    // Only some taps can be inside for any window of the tile.
    std::int64_t first = window.size[k];
    std::int64_t stop = 0;
    region_[inner.taps[k]].start = 0;
    region_.for_each_part(program_.sources[inner.guards[k]], [&](const linear& start) {
      const auto [least, greatest] = region_.range_of(start);
      const std::int64_t room = body_.extent(inner.guards[k]) - least;
      first = std::min(first, divide_up(std::max<std::int64_t>(-greatest, 0), window.dilation[k]));
      stop = std::max(stop, divide_up(room, window.dilation[k]));
    });
    for (std::int64_t tap = first; tap < std::min(stop, window.size[k]); ++tap) {
      region_[inner.taps[k]].start = tap;
      fold_taps(s, window, k + 1, sums, count);
    }
  }

  // Reductions.

  void select_segment(std::int64_t k) {
    const std::int64_t start = k * program_.segment;
    region_[body_.reduced[0]] = {
        start, std::min(program_.segment, body_.extent(body_.reduced[0]) - start)};
  }

  /// Each segment is a subtree. Their results join as the bits of a counter carry: the stack has
  /// one partial result for each 1 in the number of segments so far.
  strided_tile reduced(const tile_step& s, const reduce_step& reduce, std::byte* buffer) {
    const axis_set changes = s.changes | 1U << program_.reduced_place();
    const std::span guards(&reduce.guard, reduce.guard == no_variable ? 0 : 1);
    const std::int64_t results = elements(counts_over(s.changes));
    const std::int64_t pitch = round_up(results * s.size(), 64);
    std::byte* const work = scratch_->host + s.spare + program_.tile_bytes(s);
    std::byte* const bottom = work + program_.tile_bytes(s);
    std::byte* top = bottom;  // the first free place
    std::int64_t done = 0;
    for (; done < program_.segments; ++done) {
      select_segment(done);
      const std::byte* sum = guarded_operand(s, reduce.by, changes, guards);
      if (sum == nullptr) break;
      sum = fold_tile(s, reduce.by, sum, counts_over(changes), work);
      for (std::int64_t carry = done; carry % 2 == 1; carry /= 2, sum = top) {
        top -= pitch;
        combine(s, reduce.by, top, top, sum, results);
      }
      if (sum != top) std::memcpy(top, sum, static_cast<std::size_t>(results * s.size()));
      top += pitch;
    }
    for (top -= pitch; top != bottom; top -= pitch)
      combine(s, reduce.by, top - pitch, top - pitch, top, results);
    std::memcpy(buffer, bottom, static_cast<std::size_t>(results * s.size()));
    return dense_at(buffer, counts_over(s.changes));
  }

  /// The pairwise trees along the reduced axis of a dense tile. They end at the returned address.
  const std::byte* fold_tile(const tile_step& s, const fold& by, const std::byte* in,
                             const tile_numbers& counts, std::byte* work) const {
    const std::size_t place = program_.reduced_place();
    const std::int64_t length = counts[place];
    const std::int64_t width = place + 1 < tile_rank ? counts[place + 1] : 1;
    const std::int64_t rows = elements(counts) / length / width;
    if (length == 1) return in;
    if (width == 1) {
      by.trees[unit_](work, in, static_cast<std::size_t>(rows), static_cast<std::size_t>(length));
      return work;
    }
    const std::int64_t pitch = width * s.size();
    for (std::int64_t row = 0; row < rows; ++row) {
      std::byte* const out = work + row * pitch;
      const std::byte* level = in + row * length * pitch;
      for (std::int64_t n = length; n > 1; n -= n / 2, level = out) {
        for (std::int64_t i = 0; i < n / 2; ++i) {
          combine(s, by, out + i * pitch, level + 2 * i * pitch, level + (2 * i + 1) * pitch,
                  width);
        }
        if (n % 2 == 1)
          std::memcpy(out + n / 2 * pitch, level + (n - 1) * pitch,
                      static_cast<std::size_t>(pitch));
      }
    }
    return work;
  }

  // Stores.

  /// All is read before anything is written, since a store may overwrite an input, as in a swap.
  void write_stores() {
    const std::vector<tile_store>& stores = program_.stores;
    if (stores.size() == 1 && stores[0].at.digits.empty()) {
      const tile_step& x = program_.steps[stores[0].value];
      const strided_tile out =
          in_memory(arguments_.writes[0], region_.value_of(stores[0].at), x.size());
      const tile_numbers counts = counts_over(stores[0].changes);
      const bool is_direct = stores[0].changes == x.changes && is_dense(out, counts);
      const strided_tile& from = value(stores[0].value, is_direct ? out.data : nullptr);
      if (from.data != out.data) copy(x, out, from, counts);
      return;
    }
    for (const tile_store& s : stores) {
      const tile_step& x = program_.steps[s.value];
      value(s.value);
      if (x.source->as<load_step>()) own_copy(s.value, counts_over(x.changes));
    }
    for (std::size_t k = 0; k < stores.size(); ++k) {
      const tile_store& s = stores[k];
      const auto is_later = [&](variable_id v) { return region_[v].start > 0; };
      if (std::any_of(s.first_only.begin(), s.first_only.end(), is_later)) continue;
      const tile_step& x = program_.steps[s.value];
      const frame from(*this, x, states_[s.value].tile.data, x.changes);
      region_.for_each_part(s.at, [&](const linear& at) {
        copy(x, in_memory(arguments_.writes[k], at, x.size()), from.part(), counts_over(s.changes));
      });
    }
  }

  const tile_program& program_;
  const fused& body_;
  const stage_arguments& arguments_;
  vectors unit_;
  region region_;
  std::vector<state> states_;
  std::vector<interval> memo_;
  std::vector<const void*> operands_;  // a stack, for the maps under way
  std::shared_ptr<storage> scratch_;
};

}  // namespace samebits::detail
