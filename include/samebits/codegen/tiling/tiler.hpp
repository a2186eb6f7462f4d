#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <optional>
#include <utility>

#include "samebits/codegen/profile.hpp"
#include "samebits/codegen/tiling/tiling.hpp"
#include "samebits/plan/accesses.hpp"

namespace samebits::detail {

/// Chooses the tiling of one body, as a pure function of it and of the device's limits. This is the
/// part that is the same everywhere: gpu_tiler.hpp and cpu_tiler.hpp have the shapes and sizes.
class tiler {
 public:
  tiling choose() && {
    if (body.reduced.empty()) {
      tile_elements();
    } else {
      const variable_id across = column_axis();
      if (across != no_variable && length() <= limits(along::columns).capacity) {
        tile_columns(across);
      } else {
        tile_rows();
      }
      const std::int64_t covered = out.team * out.rows * (out.rows_follow_lanes() ? out.lanes : 1);
      out.pads_reduction = shares_lengths() || covered != length();
    }
    for (auto v = body.axes.rbegin(); v != body.axes.rend(); ++v) {
      if (*v != out.lane_axis && *v != out.row_axis) out.levels.push_back({*v, body.extent(*v), 1});
    }
    finish();
    return std::move(out);
  }

  /// The segments into which the body's reduction must be cut, if one kernel cannot take it.
  std::optional<std::int64_t> segment() const {
    const reduction_limits own =
        limits(column_axis() != no_variable ? along::columns : along::rows);
    if (length() <= std::min(own.capacity, limits(along::rows).capacity)) return std::nullopt;
    return own.segment;
  }

 protected:
  /// A reduction runs along rows if its elements are neighbours in memory. If neighbouring
  /// reductions are, it runs along columns, with one reduction in each lane.
  enum class along : std::uint8_t { rows, columns };

  tiler(const fused& of, const device_profile& on) : body(of), device(on), pattern(of) {}
  ~tiler() = default;

  virtual void tile_elements() = 0;
  virtual void tile_rows() = 0;
  virtual void tile_columns(variable_id across) = 0;
  virtual void finish() = 0;
  virtual reduction_limits limits(along way) const = 0;

  /// Reductions of up to this many elements go side by side, whatever their layout.
  virtual std::int64_t tiny_length() const = 0;

  std::int64_t length() const { return body.extent(body.reduced[0]); }

  /// Whether the reduction takes a program that serves a whole class of lengths. A decoder meets a
  /// new length at each token, and has few rows, so that a build costs far more than idle lanes do.
  /// With many rows it is the other way round, and the program fits the length.
  bool shares_lengths() const {
    constexpr std::int64_t few_rows = 4096;
    constexpr std::int64_t few_elements = 1 << 23;
    const auto is_segment = [](const step& s) {
      return s.as<reduce_step>() && s.as<reduce_step>()->guard != no_variable;
    };
    return body.space.count_over(body.axes) <= few_rows && body.points() <= few_elements &&
           std::none_of(body.steps.begin(), body.steps.end(), is_segment);
  }

  /// Whether it has so few rows that its launch takes longer than any tiling does. One program then
  /// serves all short lengths, aligned or not.
  bool is_tiny() const {
    constexpr std::int64_t fewest_rows = 64;
    return shares_lengths() && body.space.count_over(body.axes) <= fewest_rows &&
           length() <= longest_tiny;
  }

  static constexpr std::int64_t longest_tiny = 1024;

  /// The length for which to tile: the first of `classes` that holds it, if lengths share programs.
  /// Powers of two follow the last class.
  std::int64_t tiled_length(std::initializer_list<std::int64_t> classes, along way) const {
    if (!shares_lengths()) return length();
    for (const std::int64_t longest : classes) {
      if (length() <= longest && longest <= limits(way).capacity) return longest;
    }
    return power_of_two_from(length());
  }

  variable_id column_axis() const {
    return pattern.column_axis(shares_lengths() ? 0 : tiny_length());
  }

  /// The axis of a pixel's few channels, if that is the last one and there are pixels.
  variable_id channel_axis() const {
    const bool has_channels = body.axes.size() > 1 && body.extent(body.axes.back()) <= run_stride;
    return has_channels ? body.axes.back() : no_variable;
  }

  /// `wanted` lanes along `v`, or fewer if then one division finds a digit for all of them.
  std::int64_t lanes_between_carries(variable_id v, std::int64_t wanted) const {
    constexpr std::int64_t fewest = 4;
    std::int64_t lanes = wanted;
    for (const variable& x : body.space.variables) {
      if (x.is != variable::role::digit || body.over_axes(x.source)[v] != 1) continue;
      lanes = std::gcd(lanes, x.divisor == 1 ? x.extent : x.divisor);
    }
    return lanes >= fewest ? lanes : wanted;
  }

  /// Gives a block `rows` rows along `axis`, or all of them if they are a pixel's channels.
  void set_rows(variable_id axis, std::int64_t rows) {
    out.row_axis = axis;
    out.rows = body.extent(axis) <= run_stride ? body.extent(axis) : rows;
  }

  /// Numbers the blocks along the lanes and the rows. They are walked in tiles of this many blocks
  /// each way, where that is not 0, so that neighbouring work items share cache lines along both.
  void add_block_levels(std::int64_t tile_width = 0, std::int64_t tile_height = 0) {
    const std::int64_t early = out.starts_early ? out.lanes - 1 : 0;
    tiling::level lanes{out.lane_axis, divide_up(body.extent(out.lane_axis) + early, out.lanes),
                        out.lanes};
    if (out.row_axis == no_variable || body.extent(out.row_axis) <= run_stride) {
      out.levels.push_back(lanes);
      return;
    }
    tiling::level rows{out.row_axis, divide_up(body.extent(out.row_axis), out.rows), out.rows};
    if (split_off(lanes, tile_width) && !split_off(rows, tile_height)) std::swap(lanes, rows);
    out.levels.push_back(lanes);
    out.levels.push_back(rows);
  }

  /// Rounds up to three significant bits, which keeps both idle rows and programs few.
  static std::int64_t rounded_rows(std::int64_t rows) {
    return round_up(rows, std::max<std::int64_t>(power_of_two_from(rows) / 8, 1));
  }

  const fused& body;
  const device_profile& device;
  const access_pattern pattern;
  tiling out;

 private:
  /// Makes a level of the first `count` steps of `whole`, if it has several times as many.
  bool split_off(tiling::level& whole, std::int64_t count) {
    if (count == 0 || whole.count < 4 * count) return false;
    out.levels.push_back({whole.axis, count, whole.step, true});
    whole = {whole.axis, divide_up(whole.count, count), whole.step * count};
    return true;
  }
};

}  // namespace samebits::detail
