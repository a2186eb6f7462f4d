#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "samebits/cpu/tiles/region.hpp"
#include "samebits/cpu/tiles/tiler.hpp"
#include "samebits/plan/fused.hpp"

// The parts of a tile program.
namespace samebits::detail {

inline constexpr std::size_t no_step = ~std::size_t{0};

/// What one run of a stage works on.
struct stage_arguments {
  std::span<std::byte* const> reads;   ///< By step of the body: where a load's position 0 is.
  std::span<std::byte* const> writes;  ///< The same, by store.
  std::span<const std::uint64_t> scalars;
};

/// A step that reads its operands from their tensors, and computes a whole tile by itself.
class direct_step {
 public:
  virtual ~direct_step() = default;

  /// The body's step whose values it gives. That may be a map which follows its own.
  virtual step_id last() const = 0;

  /// `spare` is as large as `out`.
  virtual void compute(const region& over, const stage_arguments& arguments, std::byte* out,
                       std::byte* spare) const = 0;
};

/// One of the body's steps, or a broadcast, which repeats its operand along more of a tile's axes.
struct tile_step {
  const step* source;  ///< For a broadcast, its operand's.
  step_id id = 0;      ///< Of `source`.
  bool is_broadcast = false;
  vector<std::size_t> operands{};
  vector<std::int64_t> operand_sizes{};
  tile_form at{};

  /// If it is the last map of a chain: the program of all of them, whose operands it has.
  vector<chain_instruction> chain{};

  std::shared_ptr<const direct_step> direct{};  ///< Null for most.

  /// Of a scalar: the axes along which the loops that read it need it repeated.
  axis_set repeated_along = 0;

  axis_set changes = 0;
  vector<variable_id> depends_on{};  ///< All the axes and taps along which it changes.

  /// Its values are kept, and computed again only when one of those has moved. That serves a step
  /// with several users, and one that is the same in many tiles.
  bool is_remembered = false;

  /// It is computed once for each tile, in an order that is known, so it can share its buffer.
  bool is_fresh = false;

  /// It holds every segment of a long reduction's row, since a later pass needs them again.
  bool holds_row = false;

  /// It is a map that is computed row by row, so that an operand need not be broadcast. Only a
  /// chain can take one that is the same all along a row.
  bool goes_by_rows = false;

  /// It is a shortcut, which picks one of its operands for the whole tile.
  bool picks_by_tile = false;

  /// Only the general formula of such a step needs it.
  bool is_rare = true;

  std::int64_t buffer = 0;  ///< Offsets in a thread's scratch memory.
  std::int64_t spare = 0;   ///< What a window, a product or a reduction needs besides.
  std::size_t memo = 0;     ///< Its first place in a thread's list of remembered intervals.

  dtype type() const { return source->type(); }
  std::int64_t size() const { return size_of(type()); }

  /// Null unless it is a map.
  const op* function() const {
    const auto* map = is_broadcast ? nullptr : source->as<map_step>();
    return map != nullptr ? map->function : nullptr;
  }

  /// Whether it is a load whose values are a strided tile of memory as it is.
  bool is_plain_load = false;
};

struct tile_store {
  std::size_t value;
  tile_form at;
  axis_set changes;
  vector<variable_id> first_only{};  ///< Along these it does not move, so one tile writes.
};

/// A stage, made ready for the host's threads to compute tile by tile. Each step holds its values
/// for the current tile, densely over just those of the tile's axes along which they change.
struct tile_plan {
  explicit tile_plan(const fused& of) : body(of) {}

  const fused& body;
  host_tiling tiles;
  std::array<variable_id, tile_rank> axes{};
  vector<tile_form> sources;  ///< By variable.
  vector<tile_step> steps;    ///< Operands first.
  vector<tile_store> stores;

  std::int64_t tile_elements = 1;
  std::int64_t segment = 1;   ///< A tile's extent along the reduced axis.
  std::int64_t segments = 1;  ///< How many of those make up a reduction.
  std::int64_t scratch_bytes = 0;
  std::size_t memo_size = 0;

  std::int64_t tile_bytes(const tile_step& s) const {
    return round_up(tile_elements * s.size(), 64);
  }

  /// The place of the reduced axis among the tile's.
  std::size_t reduced_place() const {
    return static_cast<std::size_t>(std::find(axes.begin(), axes.end(), body.reduced[0]) -
                                    axes.begin());
  }

  vector<std::size_t> stored_steps() const {
    vector<std::size_t> ids;
    for (const tile_store& s : stores) ids.push_back(s.value);
    return ids;
  }
};

/// Gives a product's step a `direct_step`, or null.
using direct_finder = std::shared_ptr<const direct_step> (*)(const tile_plan&, const tile_step&,
                                                             vectors);

}  // namespace samebits::detail
