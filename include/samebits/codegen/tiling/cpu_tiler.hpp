#pragma once

#include <algorithm>
#include <cstdint>

#include "samebits/codegen/tiling/tiler.hpp"

namespace samebits::detail {

/// Tiles for a CPU's OpenCL driver: a work item loops over thousands of elements, block by block,
/// with no barrier. The loops over a block's lanes are what the driver's compiler vectorises.
class cpu_tiler final : public tiler {
 public:
  cpu_tiler(const fused& of, const device_profile& on) : tiler(of, on) {}

 private:
  static constexpr std::int64_t floats_in_a_line = 16;
  static constexpr std::int64_t bytes_in_a_line = 64;

  std::int64_t tiny_length() const override { return floats_in_a_line; }

  reduction_limits limits(along way) const override {
    if (way == along::columns) return {256, 64};
    return {device.longest_row, std::min<std::int64_t>(device.longest_row, 4096)};
  }

  void finish() override {
    constexpr std::int64_t elements_for_each_item = 16384;
    out.vector_lanes = has_only_narrow_lanes() ? bytes_in_a_line : floats_in_a_line;
    out.blocks_per_item = divide_up(elements_for_each_item, out.rows * out.lanes);
    out.most_taps_held = device.longest_row / 2;
  }

  /// Whether all that differs from lane to lane is integers of one or two bytes.
  bool has_only_narrow_lanes() const {
    vector<bool> has_lanes;
    for (const step& s : body.steps) {
      const auto passes_lanes_on = [&](step_id operand) { return has_lanes[operand]; };
      has_lanes.push_back(!s.inner_scopes.empty() || body.space.depends(s.at, out.lane_axis) ||
                          std::any_of(s.operands.begin(), s.operands.end(), passes_lanes_on));
      if (has_lanes.back() && (size_of(s.type()) > 2 || is_floating(s.type()))) return false;
    }
    return true;
  }

  /// As many lanes as an axis of this extent fills with little waste.
  std::int64_t natural_lanes(variable_id v, std::int64_t extent) const {
    const bool is_long = extent % bytes_in_a_line == 0 || extent >= 4 * bytes_in_a_line;
    return lanes_between_carries(v, is_long ? bytes_in_a_line : extent > 8 ? floats_in_a_line : 4);
  }

  void tile_elements() override {
    const variable_id channels = channel_axis();
    out.lane_axis = body.axes[body.axes.size() - (channels != no_variable ? 2 : 1)];
    out.lanes = natural_lanes(out.lane_axis, body.extent(out.lane_axis));
    if (channels != no_variable) {
      set_rows(channels, run_stride);
    } else if (const variable_id sliding = pattern.window_axis(out.lane_axis);
               sliding != no_variable) {
      set_rows(sliding, 8);
    } else if (const variable_id across = pattern.transposed_axis(out.lane_axis);
               across != no_variable) {
      out.lanes = std::min(out.lanes, floats_in_a_line);
      set_rows(across, floats_in_a_line);
      if (out.rows != body.extent(across)) return add_block_levels(4, 4);
    }
    add_block_levels();
  }

  /// One block holds a whole row.
  void tile_rows() override {
    const variable_id j = body.reduced[0];
    const std::int64_t elements =
        tiled_length({16, 32, 64, 128, 256, 384, 512, 768, 1024, 1536}, along::rows);
    out.lane_axis = out.row_axis = j;
    out.lanes = std::min(natural_lanes(j, elements), floats_in_a_line);
    out.rows = rounded_rows(divide_up(elements, out.lanes));
    out.row_step = out.lanes;
  }

  /// One block holds a whole column in each lane.
  void tile_columns(variable_id across) override {
    const std::int64_t elements = tiled_length({16, 64}, along::columns);
    out.lane_axis = across;
    out.row_axis = body.reduced[0];
    out.rows = elements <= tiny_length() ? elements : power_of_two_from(elements);
    out.lanes = natural_lanes(across, body.extent(across));
    while (out.lanes > 1 && out.lanes * out.rows > device.longest_row / 2) out.lanes /= 2;
    out.levels.push_back({across, divide_up(body.extent(across), out.lanes), out.lanes});
  }
};

}  // namespace samebits::detail
