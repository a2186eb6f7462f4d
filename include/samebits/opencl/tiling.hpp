#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <vector>

#include "samebits/graph/fused.hpp"
#include "samebits/opencl/profile.hpp"

namespace samebits::detail {

/// Elements at most this far apart are read as one run of memory.
inline constexpr std::int64_t run_stride = 4;

inline std::int64_t power_of_two_from(std::int64_t n) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

/// How a kernel's index space is dealt out. Each work item computes a block of `rows` x `lanes`
/// elements, and the digits of its number, fastest first, say which.
struct tiling {
  struct digit {
    variable_id axis;
    std::int64_t count;
    std::int64_t step;
    bool literal = false;  ///< The count is part of the program, not an argument.
  };

  variable_id lane_axis = no_variable;
  variable_id row_axis = no_variable;
  std::int64_t lanes = 1;
  std::int64_t rows = 1;
  std::int64_t row_step = 1;
  std::vector<digit> digits;

  /// Blocks start early, by as much as makes the first output's stores aligned.
  bool skewed = false;

  std::int64_t reduced_span = 0;  ///< The elements that a team covers: all, and some padding.
  std::int64_t team = 1;          ///< The work items that share a reduction.
  std::int64_t abreast = 1;       ///< Teams whose members alternate.
  std::int64_t group = 1;
  std::int64_t blocks_per_item = 1;
  std::int64_t vector_lanes = 1;  ///< How many lanes a CPU takes at once.

  /// How many of a window's taps a work item may hold, to share them among its outputs.
  std::int64_t most_taps_held = 0;

  std::int64_t blocks() const {
    std::int64_t product = 1;
    for (const digit& d : digits) product *= d.count;
    return product;
  }
  std::int64_t items() const { return divide_up(blocks(), blocks_per_item * group) * group; }
};

/// The longest reduction that one kernel takes, and the pieces into which a longer one is cut.
struct reduction_limits {
  std::int64_t capacity;
  std::int64_t segment;
};

/// Chooses every vector width, block shape and work-group size.
class tiler {
 public:
  /// `body` has at least one axis, and at most one that is reduced.
  tiler(const fused& body, const device_profile& device) : body_(body), device_(device) {
    for (const step& s : body.steps) {
      if (s.reads_memory()) accesses_.push_back({direct(s.at), size_of(s.source->type)});
    }
    loads_ = accesses_.size();
    for (const store& s : body.stores) {
      accesses_.push_back({s.at, size_of(body.steps[s.value].source->type)});
    }
  }

  tiling choose() && {
    out_.group = device_.usual_group;
    if (body_.reduced.empty()) {
      tile_elements();
    } else if (const variable_id across = column_axis();
               across != no_variable && length() <= limits(true).capacity) {
      tile_columns(across);
    } else {
      tile_rows();
    }
    out_.most_taps_held = device_.gpu() ? 512 : device_.longest_row / 2;
    out_.reduced_span = out_.team * out_.rows * (out_.row_axis == out_.lane_axis ? out_.lanes : 1);
    for (auto v = body_.axes.rbegin(); v != body_.axes.rend(); ++v) {
      if (*v != out_.lane_axis && *v != out_.row_axis) out_.digits.push_back({*v, extent(*v), 1});
    }
    if (!device_.gpu()) {
      out_.blocks_per_item = divide_up(elements_per_cpu_item, out_.rows * out_.lanes);
      out_.vector_lanes = vector_lanes();
    }
    return out_;
  }

  /// The axis along which neighbouring reductions lie side by side in memory, if one does.
  variable_id column_axis() const {
    const bool tiny = length() <= (device_.gpu() ? 4 : 16);
    if (!tiny && reads_along(body_.reduced[0])) return no_variable;
    for (auto v = body_.axes.rbegin(); v != body_.axes.rend(); ++v) {
      if (extent(*v) >= 8 && (tiny || reads_along(*v))) return *v;
    }
    return no_variable;
  }

  reduction_limits limits(bool columns) const {
    if (!device_.gpu()) {
      if (columns) return {256, 64};
      return {device_.longest_row, std::min<std::int64_t>(device_.longest_row, 4096)};
    }
    if (columns) return {32 * column_team(), 16 * std::min<std::int64_t>(column_team(), 8)};
    const std::int64_t each = device_.usual_group >= 256 ? 64 : 32;  // elements, in registers
    const std::int64_t capacity =
        std::min({each * device_.usual_group, device_.local_bytes / 3, device_.longest_row});
    const std::int64_t whole = power_of_two_from(capacity + 1) / 2;
    return {whole, std::min(whole, 16 * device_.usual_group)};
  }

  /// Whether the largest input is contiguous along `v`.
  bool reads_along(variable_id v) const {
    std::int64_t largest = 0;
    bool contiguous = false;
    for (std::size_t i = 0; i < loads_; ++i) {
      const std::int64_t bytes =
          body_.space.count_over(accesses_[i].at.variables()) * accesses_[i].size;
      if (bytes > largest) contiguous = false;
      if (bytes >= largest) contiguous |= std::abs(accesses_[i].at[v]) == 1;
      largest = std::max(largest, bytes);
    }
    return contiguous;
  }

 private:
  static constexpr std::int64_t elements_per_cpu_item = 16384;

  struct access {
    affine at;
    std::int64_t size;
  };

  /// `form` as a step along each axis changes it, wraps and guards aside.
  affine direct(affine form) const {
    for (variable_id v = body_.space.variables.size(); v-- > 0;) {
      const variable& x = body_.space[v];
      if (!x.derived() || form[v] == 0) continue;
      const std::int64_t factor = form[v];
      form.set(v, 0);
      if (x.divisor == 1) form.add(x.source, factor);
    }
    return form;
  }

  std::int64_t extent(variable_id v) const { return body_.space[v].extent; }
  std::int64_t length() const { return extent(body_.reduced[0]); }
  std::int64_t column_team() const { return std::min<std::int64_t>(device_.usual_group, 32); }

  std::int64_t widest_along(variable_id v) const {
    std::int64_t widest = 1;
    for (const access& a : accesses_) widest = std::max(widest, a.at[v] != 0 ? a.size : 1);
    return widest;
  }

  /// As many lanes as the device wants, or fewer if then one division serves them all.
  std::int64_t natural_lanes(variable_id v) const {
    const std::int64_t wanted = wanted_lanes(v);
    std::int64_t lanes = wanted;
    for (const variable& x : body_.space.variables) {
      if (x.is != variable::role::digit || direct(x.source)[v] != 1) continue;
      lanes = std::gcd(lanes, x.divisor == 1 ? x.extent : x.divisor);
    }
    return lanes >= 4 ? lanes : wanted;
  }

  std::int64_t wanted_lanes(variable_id v) const {
    if (device_.gpu()) return std::min(chunk_bytes / widest_along(v), power_of_two_from(extent(v)));
    if (extent(v) % 64 == 0 || extent(v) >= 256) return 64;
    return extent(v) > 8 ? 16 : 4;
  }

  /// A cache line of bytes if all values are narrow integers, and otherwise of floats.
  std::int64_t vector_lanes() const {
    const bool narrow = std::all_of(body_.steps.begin(), body_.steps.end(), [](const step& s) {
      return size_of(s.source->type) <= 2 && !is_floating(s.source->type);
    });
    return narrow ? 64 : 16;
  }

  /// The most lanes, up to `lanes`, with which the first output's blocks are all aligned.
  std::int64_t aligned_lanes(variable_id along, std::int64_t lanes) const {
    const affine& out = body_.stores[0].at;
    if (!device_.gpu() || out[along] != 1) return lanes;
    std::int64_t bits = lanes | out.offset;
    for (const variable_id v : out.variables()) bits |= v == along ? 0 : out[v];
    return bits & -bits;
  }

  /// How far a window moves with each step along `v`, or 0.
  std::int64_t window_stride(variable_id v) const {
    for (const scope& s : body_.scopes) {
      for (std::size_t k = 0; k < s.taps.size(); ++k) {
        if (const std::int64_t stride = body_.space[s.guards[k]].source[v]; stride > 0)
          return stride;
      }
    }
    return 0;
  }

  /// The innermost axis but `except` along which a window moves.
  variable_id window_axis(variable_id except) const {
    for (auto v = body_.axes.rbegin(); v != body_.axes.rend(); ++v) {
      if (*v != except && window_stride(*v) > 0) return *v;
    }
    return no_variable;
  }

  /// More rows share more taps, and cost registers.
  std::int64_t window_rows(variable_id sliding) const {
    if (!device_.gpu() || out_.lanes == 1) return 8;
    const bool heavy = std::any_of(body_.steps.begin(), body_.steps.end(), [](const step& s) {
      return s.does == step::action::map && s.source->function()->opencl_quick != nullptr;
    });
    return heavy || window_stride(sliding) > 1 ? 2 : 4;
  }

  /// The axis along which an input is contiguous that is not so along the lanes.
  variable_id transposed_axis() const {
    for (std::size_t i = 0; i < loads_; ++i) {
      if (std::abs(accesses_[i].at[out_.lane_axis]) <= 1) continue;
      for (const variable_id v : body_.axes) {
        if (v != out_.lane_axis && std::abs(accesses_[i].at[v]) == 1) return v;
      }
    }
    return no_variable;
  }

  void set_rows(variable_id axis, std::int64_t rows) {
    out_.row_axis = axis;
    out_.rows = extent(axis) <= run_stride ? extent(axis) : rows;
  }

  void tile_elements() {
    const std::vector<variable_id>& axes = body_.axes;
    const variable_id outer = axes.size() > 1 ? axes[axes.size() - 2] : no_variable;
    const bool packed = outer != no_variable && extent(axes.back()) <= run_stride;
    const variable_id along = packed ? outer : axes.back();
    out_.lane_axis = along;
    out_.lanes = natural_lanes(along);
    const std::int64_t aligned = aligned_lanes(along, out_.lanes);
    std::int64_t tile_lanes = 0;  // blocks in a tile, along each axis
    std::int64_t tile_rows = 0;

    if (packed) {
      set_rows(axes.back(), 0);
    } else if (const variable_id sliding = window_axis(along); sliding != no_variable) {
      out_.lanes = aligned;
      set_rows(sliding, window_rows(sliding));
      tile_lanes = device_.gpu() ? 32 : 0;
    } else if (const variable_id across = transposed_axis(); across != no_variable) {
      out_.lanes = std::min<std::int64_t>(aligned, device_.gpu() && extent(across) > 4 ? 8 : 16);
      const std::int64_t run = std::min<std::int64_t>(2 * chunk_bytes / widest_along(across), 16);
      set_rows(across, device_.gpu() ? run : 16);
      if (out_.rows != extent(across)) {
        tile_lanes = device_.gpu() ? std::max<std::int64_t>(8, 32 / out_.lanes) : 4;
        tile_rows = device_.gpu() ? 256 / tile_lanes : 4;
      } else {
        // Whole pixels need many registers, which smaller groups share out with less waste.
        out_.group = device_.small_group;
      }
    } else if (aligned < out_.lanes && can_skew()) {
      out_.skewed = true;
    } else {
      out_.lanes = aligned;
      if (device_.gpu() && outer != no_variable && aligned * widest_along(along) < chunk_bytes) {
        set_rows(outer, 4);
      }
    }
    add_block_digits(tile_lanes, tile_rows);
  }

  bool can_skew() const {
    const auto plain = [](const variable& v) {
      return v.is == variable::role::axis || v.is == variable::role::bounded;
    };
    return extent(out_.lane_axis) >= 4 * out_.lanes &&
           std::all_of(body_.space.variables.begin(), body_.space.variables.end(), plain);
  }

  /// Walks the blocks in tiles, so that neighbouring work items share cache lines along both axes.
  void add_block_digits(std::int64_t tile_lanes, std::int64_t tile_rows) {
    const std::int64_t early = out_.skewed ? out_.lanes - 1 : 0;
    tiling::digit lanes{out_.lane_axis, divide_up(extent(out_.lane_axis) + early, out_.lanes),
                        out_.lanes};
    if (out_.row_axis == no_variable || extent(out_.row_axis) <= run_stride) {
      out_.digits.push_back(lanes);
      return;
    }
    tiling::digit rows{out_.row_axis, divide_up(extent(out_.row_axis), out_.rows), out_.rows};
    const auto peel = [&](tiling::digit& whole, std::int64_t count) {
      if (count == 0 || whole.count < 4 * count) return false;
      out_.digits.push_back({whole.axis, count, whole.step, true});
      whole = {whole.axis, divide_up(whole.count, count), whole.step * count};
      return true;
    };
    if (peel(lanes, tile_lanes) && !peel(rows, tile_rows)) std::swap(lanes, rows);
    out_.digits.push_back(lanes);
    out_.digits.push_back(rows);
  }

  /// Element (r * team + member) * lanes + l: a team reads whole cache lines together.
  void tile_rows() {
    const variable_id j = body_.reduced[0];
    out_.lane_axis = out_.row_axis = j;
    out_.lanes = aligned_lanes(j, std::min<std::int64_t>(natural_lanes(j), 16));
    const std::int64_t vectors = divide_up(length(), out_.lanes);
    if (device_.gpu()) {
      // Stores of less than a 32-byte sector, from items that each have a row, are slow.
      const bool short_stores = length() <= 16 && body_.stores[0].at[j] != 0;
      const std::int64_t elements = short_stores ? 8 : out_.lanes == 1 ? 32 : 16;
      const std::int64_t each = std::max<std::int64_t>(elements / out_.lanes, 2);
      out_.team = std::min(power_of_two_from(divide_up(vectors, each)), out_.group);
    }
    // Three significant bits keep both the idle rows and the number of programs small.
    const std::int64_t rows = divide_up(vectors, out_.team);
    const std::int64_t unit = std::max<std::int64_t>(power_of_two_from(rows) / 8, 1);
    out_.rows = divide_up(rows, unit) * unit;
    out_.row_step = out_.team * out_.lanes;
    if (out_.team > 1) out_.digits.push_back({j, out_.team, out_.lanes, true});
    // Narrow lanes leave more partial results than local memory holds: fold more in registers.
    if (out_.team > 1 && out_.rows * out_.group * 10 > device_.local_bytes) {
      out_.lanes *= 4;
      out_.rows = divide_up(out_.rows, 4);
      out_.row_step *= 4;
      out_.digits.back().step *= 4;
    }
  }

  /// Element member * rows + r, of one reduction in each lane.
  void tile_columns(variable_id across) {
    const variable_id j = body_.reduced[0];
    out_.lane_axis = across;
    out_.row_axis = j;
    out_.rows = length() <= 16 ? length() : power_of_two_from(length());
    out_.lanes = aligned_lanes(across, natural_lanes(across));
    if (device_.gpu() && length() > 16) {
      out_.team = std::min(out_.rows / 16, column_team());
      out_.rows /= out_.team;
    }
    if (device_.gpu()) {
      const std::int64_t registers = body_.stores[0].at[j] == 0 ? 64 : 32;
      while (out_.lanes > 1 && (out_.lanes * out_.rows > registers ||
                                out_.lanes * out_.group * 12 > device_.local_bytes)) {
        out_.lanes /= 2;
      }
    } else {
      while (out_.lanes > 1 && out_.lanes * out_.rows > device_.longest_row / 2) out_.lanes /= 2;
    }
    std::int64_t blocks = divide_up(extent(across), out_.lanes);
    if (out_.team > 1) {
      out_.abreast = std::min(out_.group / out_.team, power_of_two_from(blocks));
      out_.digits.push_back({across, out_.abreast, out_.lanes, true});
      out_.digits.push_back({j, out_.team, out_.rows, true});
      blocks = divide_up(blocks, out_.abreast);
    }
    out_.digits.push_back({across, blocks, out_.lanes * out_.abreast});
  }

  const fused& body_;
  const device_profile& device_;
  std::vector<access> accesses_;  // loads, then stores
  std::size_t loads_ = 0;
  tiling out_;
};

}  // namespace samebits::detail
