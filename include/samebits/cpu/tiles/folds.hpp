#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "samebits/cpu/tiles/loops.hpp"
#include "samebits/cpu/tiles/program.hpp"
#include "samebits/support/interruption.hpp"

namespace samebits::detail {

/// The part of a tile's worker that computes products, windows and reductions. Each moves the
/// region through its taps or its segments, and asks `Worker` for its operand's values there.
template <class Worker>
class tile_folds {
 protected:
  tile_folds(const tile_program& program, vectors unit)
      : program_(program),
        body_(program.body),
        region_(body_.space, program.axes, program.sources),
        loops_(unit, program.streams.size()),
        scratch_(allocate_host(program.scratch_bytes)) {}

  std::byte* scratch(std::int64_t offset) const { return scratch_->host + offset; }

  /// Operand k of a step where `guards` hold, and `filler` elsewhere. Null if they hold nowhere.
  const std::byte* guarded_operand(const tile_step& s, std::size_t k, std::uint64_t filler,
                                   axis_set changes, std::span<const variable_id> guards) {
    if (region_.is_inside(guards)) return worker().values(s.operands[k]);
    const dtype type = program_.steps[s.operands[k]].type();
    const tile_frame out(region_, changes, spare(s, k), size_of(type));
    bool is_filled = false;
    region_.for_each_inside(guards, [&] {
      if (!std::exchange(is_filled, true)) loops_.fill(type, spare(s, k), filler, out.elements());
      const strided_tile from = worker().view(s.operands[k]);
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
    vector<variable_id> guards = body_.scopes[s.source->inner_scopes[0]].guards;
    guards.append(product.guards);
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
    const vector<variable_id>& taps = body_.scopes[s.source->inner_scopes[0]].taps;
    if (k < taps.size()) {
      for (std::int64_t tap = 0; tap < body_.extent(taps[k]); ++tap) {
        stops_.pass();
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
      stops_.pass();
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
    stops_.pass();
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

  const tile_program& program_;
  const fused& body_;
  region region_;
  tile_loops loops_;
  interruption::sparse_points stops_;

 private:
  Worker& worker() { return static_cast<Worker&>(*this); }

  std::shared_ptr<storage> scratch_;
};

}  // namespace samebits::detail
