#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/cpu/tiles/region.hpp"
#include "samebits/plan/fused.hpp"

// The parts of a tile program.
namespace samebits::detail {

inline constexpr std::size_t no_step = ~std::size_t{0};

/// One of the body's steps, or a broadcast, which repeats its operand along more of a tile's axes.
struct tile_step {
  const step* source;  ///< For a broadcast, its operand's.
  step_id id = 0;      ///< Of `source`.
  bool is_broadcast = false;
  vector<std::size_t> operands{};
  vector<std::int64_t> operand_sizes{};
  tile_form at{};

  axis_set changes = 0;
  vector<variable_id> depends_on{};  ///< All the axes and taps along which it changes.

  /// Its values are kept, and computed again only when one of those has moved. That serves a step
  /// with several users, and one that is the same in many tiles.
  bool is_remembered = false;

  /// It is computed once for each tile, in an order that is known, so it can share its buffer.
  bool is_fresh = false;

  /// It holds every segment of a long reduction's row, since a later pass needs them again.
  bool holds_row = false;

  /// It is a map that takes an operand of one row as it is, and not broadcast.
  bool repeats_rows = false;

  /// It is a shortcut, which picks one of its operands for the whole tile.
  bool picks_by_tile = false;

  /// Only the general formula of such a step needs it.
  bool is_rare = true;

  std::int64_t buffer = 0;  ///< Offsets in a thread's scratch memory.
  std::int64_t spare = 0;   ///< What a window, a product or a reduction needs besides.
  std::size_t memo = 0;     ///< Its first place in a thread's list of remembered intervals.

  dtype type() const { return source->type(); }
  std::int64_t size() const { return size_of(type()); }

  /// Whether it is a load whose values are a strided tile of memory as it is.
  bool is_plain_load = false;
};

struct tile_store {
  std::size_t value;
  tile_form at;
  axis_set changes;
  vector<variable_id> first_only{};  ///< Along these it does not move, so one tile writes.
};

/// A load or a store that covers a short, unbroken range of memory in each tile, and so is worth
/// prefetching.
struct tile_stream {
  bool is_store;
  std::size_t index;  ///< Among the body's steps, or its stores.
  tile_form at;       ///< At a window's last tap, which is the one that is new to a tile.
  std::int64_t size;
};

}  // namespace samebits::detail
