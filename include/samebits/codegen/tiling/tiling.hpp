#pragma once

#include <cstdint>

#include "samebits/core/shape.hpp"
#include "samebits/plan/affine.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// Elements at most this far apart are read as one run of memory. It is also the most channels
/// that are taken for a pixel's.
inline constexpr std::int64_t run_stride = 4;

/// How a kernel's index space is dealt out to work items. No tiling changes a bit of the result.
///
/// The unit of work is a *block* of `rows` x `lanes` elements. Lanes are neighbours along
/// `lane_axis`, and rows lie `row_step` apart along `row_axis`, which may be the same axis.
struct tiling {
  /// Blocks are numbered by a nest of levels, fastest first. A level takes `count` steps of `step`
  /// elements along an axis, and an axis may have several.
  struct level {
    variable_id axis;
    std::int64_t count;
    std::int64_t step;
    bool is_literal = false;  ///< The count is part of the program, not an argument.
  };

  variable_id lane_axis = no_variable;
  variable_id row_axis = no_variable;
  std::int64_t lanes = 1;
  std::int64_t rows = 1;
  std::int64_t row_step = 1;
  vector<level> levels;

  /// Blocks start early, by as much as makes the first output's stores aligned.
  bool starts_early = false;

  std::int64_t work_group = 1;
  std::int64_t team = 1;               ///< The work items that share one reduction.
  std::int64_t interleaved_teams = 1;  ///< Teams whose members alternate in a work group.
  bool pads_reduction = false;         ///< A team's blocks may reach past the reduced axis.

  std::int64_t blocks_per_item = 1;
  std::int64_t vector_lanes = 1;  ///< How many lanes a CPU takes at once.

  /// How many of a window's taps a work item may hold, to share them among its outputs.
  std::int64_t most_taps_held = 0;

  bool rows_follow_lanes() const { return row_axis == lane_axis; }

  std::int64_t blocks() const {
    std::int64_t product = 1;
    for (const level& l : levels) product *= l.count;
    return product;
  }

  std::int64_t work_items() const {
    return round_up(divide_up(blocks(), blocks_per_item), work_group);
  }
};

/// The longest reduction that one kernel takes, and the segments into which a longer one is cut.
struct reduction_limits {
  std::int64_t capacity;
  std::int64_t segment;
};

}  // namespace samebits::detail
