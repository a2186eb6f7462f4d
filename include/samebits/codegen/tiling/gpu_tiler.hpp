#pragma once

#include <algorithm>
#include <cstdint>

#include "samebits/codegen/tiling/tiler.hpp"

namespace samebits::detail {

/// Tiles for a GPU: a work item takes one small block, in registers, and moves it in aligned chunks
/// of 16 bytes. Neighbouring work items take neighbouring blocks, so that their accesses coalesce.
class gpu_tiler final : public tiler {
 public:
  gpu_tiler(const fused& of, const device_profile& on) : tiler(of, on) {
    out.work_group = on.usual_group;
  }

 private:
  std::int64_t tiny_length() const override { return run_stride; }

  void finish() override { out.most_taps_held = 512; }

  reduction_limits limits(along way) const override {
    if (way == along::columns) {
      return {32 * largest_column_team(), 16 * std::min<std::int64_t>(largest_column_team(), 8)};
    }
    const std::int64_t in_registers = device.usual_group >= 256 ? 64 : 32;  // of one work item
    const std::int64_t capacity = power_of_two_within(
        std::min({in_registers * device.usual_group, device.local_bytes / 3, device.longest_row}));
    return {capacity, std::min(capacity, 16 * device.usual_group)};
  }

  std::int64_t largest_column_team() const {
    return std::min<std::int64_t>(device.usual_group, 32);
  }

  /// The lanes that fill a chunk, along an axis of this extent.
  std::int64_t natural_lanes(variable_id v, std::int64_t extent) const {
    return lanes_between_carries(
        v, std::min(chunk_bytes / pattern.widest_along(v), power_of_two_from(extent)));
  }

  /// The most lanes along `v`, up to `lanes`, with which all blocks of an access are aligned.
  static std::int64_t aligned_lanes(const affine& at, variable_id v, std::int64_t lanes) {
    if (at[v] != 1) return lanes;
    std::int64_t bits = lanes | at.offset;
    for (const variable_id other : at.variables()) bits |= other == v ? 0 : at[other];
    return bits & -bits;
  }

  const affine& first_output() const { return body.stores[0].at; }

  void tile_elements() override {
    const variable_id channels = channel_axis();
    const variable_id outer = body.axes.size() > 1 ? body.axes[body.axes.size() - 2] : no_variable;
    out.lane_axis = channels != no_variable ? outer : body.axes.back();
    out.lanes = natural_lanes(out.lane_axis, body.extent(out.lane_axis));
    const std::int64_t aligned = aligned_lanes(first_output(), out.lane_axis, out.lanes);

    if (channels != no_variable) {
      set_rows(channels, run_stride);
      return add_block_levels();
    }
    if (const variable_id sliding = pattern.window_axis(out.lane_axis); sliding != no_variable) {
      out.lanes = aligned;
      return tile_windows(sliding);
    }
    if (const variable_id across = pattern.transposed_axis(out.lane_axis); across != no_variable) {
      return tile_transpose(across, aligned);
    }
    if (aligned < out.lanes && can_start_early()) {
      out.starts_early = true;
    } else {
      // Where rows allow only narrow accesses, several of them keep enough loads in flight.
      out.lanes = aligned;
      const bool is_narrow = aligned * pattern.widest_along(out.lane_axis) < chunk_bytes;
      if (outer != no_variable && is_narrow) set_rows(outer, 4);
    }
    add_block_levels();
  }

  /// A block reads two chunks along `across` for each of its lanes, and a work group a square.
  void tile_transpose(variable_id across, std::int64_t aligned) {
    out.lanes = std::min<std::int64_t>(aligned, body.extent(across) > run_stride ? 8 : 16);
    set_rows(across, std::min<std::int64_t>(2 * chunk_bytes / pattern.widest_along(across), 16));
    if (out.rows == body.extent(across)) {
      // Whole pixels need many registers, which smaller groups share out with less waste.
      out.work_group = device.small_group;
      return add_block_levels();
    }
    const std::int64_t tile_width = std::max<std::int64_t>(8, 32 / out.lanes);
    add_block_levels(tile_width, 256 / tile_width);
  }

  /// More rows share more taps, and cost registers. So does an elementary function, most of all
  /// without double. Smaller groups share out those registers with less waste.
  void tile_windows(variable_id sliding) {
    constexpr int dearer_than_memory = 40;  // additions, as for `pow` but not for `sqrt`
    bool has_elementary_function = false;
    int dearest = 0;
    for (const step& s : body.steps) {
      const auto* map = s.as<map_step>();
      if (map == nullptr) continue;
      has_elementary_function |= map->function->opencl_quick != nullptr;
      dearest = std::max(dearest, map->function->cost);
    }
    if (out.lanes == 1) {
      set_rows(sliding, 8);
    } else if (pattern.window_stride(sliding) > 1 ||
               (has_elementary_function && !device.library.double_functions)) {
      set_rows(sliding, 2);
    } else {
      set_rows(sliding, 4);
      if (has_elementary_function) out.work_group = device.small_group;
    }
    // Narrow tiles share their taps in the cache, and leave work items idle at a row's end.
    add_block_levels(dearest >= dearer_than_memory ? 0 : 32);
  }

  bool can_start_early() const {
    const auto is_plain = [](const variable& v) {
      return v.is == variable::role::axis || v.is == variable::role::bounded;
    };
    return body.extent(out.lane_axis) >= 4 * out.lanes &&
           std::all_of(body.space.variables.begin(), body.space.variables.end(), is_plain);
  }

  /// Whether local memory holds `count` partial results of the widest dtype from each work item.
  /// `upper_levels` is the share that the rest of their tree, and its gaps, add to that.
  bool partials_fit(std::int64_t count, double upper_levels) const {
    const auto bytes = static_cast<double>(count * out.work_group * size_of(dtype::f64));
    return bytes * (1 + upper_levels) <= static_cast<double>(device.local_bytes);
  }

  /// A work item has elements (r * team + member) * lanes + l, so a team reads whole cache lines.
  void tile_rows() override {
    const variable_id j = body.reduced[0];
    const std::int64_t elements = is_tiny() ? tiled_length({longest_tiny}, along::rows)
                                            : tiled_length({32, 128, 512}, along::rows);
    out.lane_axis = out.row_axis = j;
    out.lanes = lanes_along_rows(natural_lanes(j, elements));
    const std::int64_t chunks = divide_up(elements, out.lanes);
    const std::int64_t chunks_each =
        std::max<std::int64_t>(elements_for_each_member(elements) / out.lanes, 2);
    out.team = std::min(power_of_two_from(divide_up(chunks, chunks_each)), out.work_group);
    out.rows = rounded_rows(divide_up(chunks, out.team));
    if (out.team > 1 && !partials_fit(out.rows, 0.25)) {
      // Each row leaves one partial result, so wider rows leave fewer.
      out.lanes *= 4;
      out.rows = divide_up(out.rows, 4);
    }
    out.row_step = out.team * out.lanes;
    if (out.team > 1) out.levels.push_back({j, out.team, out.lanes, true});
  }

  /// Lengths that share programs have just two: one for rows that are all aligned, one for the
  /// rest.
  std::int64_t lanes_along_rows(std::int64_t natural) const {
    if (is_tiny()) return 1;
    const variable_id j = body.reduced[0];
    std::int64_t lanes = aligned_lanes(first_output(), j, natural);
    if (!shares_lengths()) return lanes;
    for (const access_pattern::access& load : pattern.loads())
      lanes = aligned_lanes(load.at, j, lanes);
    return lanes == natural ? lanes : 1;
  }

  std::int64_t elements_for_each_member(std::int64_t elements) const {
    // Few rows need many work items to be busy.
    if (shares_lengths() && out.lanes == 1) return 8;
    // Stores of less than a 32-byte sector, from items that each have a row, are slow.
    const bool stores_rows = first_output()[body.reduced[0]] != 0;
    if (elements <= 16 && stores_rows) return 8;
    // So are those of a small team whose row is not aligned.
    return out.lanes == 1 && !(elements <= 256 && stores_rows) ? 32 : 16;
  }

  /// A work item has elements member * rows + r, of one reduction in each lane.
  void tile_columns(variable_id across) override {
    constexpr std::int64_t rows_each = 16;
    const variable_id j = body.reduced[0];
    const std::int64_t elements = tiled_length({16, 128, 1024}, along::columns);
    out.lane_axis = across;
    out.row_axis = j;
    out.rows = elements;
    if (elements > rows_each) {
      out.team = std::min(power_of_two_from(elements) / rows_each, largest_column_team());
      out.rows = power_of_two_from(elements) / out.team;
    }
    // Elements that are stored afterwards stay in their registers.
    const std::int64_t most_elements = first_output()[j] == 0 ? 64 : 32;
    out.lanes = aligned_lanes(first_output(), across, natural_lanes(across, body.extent(across)));
    while (out.lanes > 1 &&
           (out.lanes * out.rows > most_elements || !partials_fit(out.lanes, 0.5))) {
      out.lanes /= 2;
    }
    std::int64_t blocks = divide_up(body.extent(across), out.lanes);
    if (out.team > 1) {
      out.interleaved_teams = std::min(out.work_group / out.team, power_of_two_from(blocks));
      out.levels.push_back({across, out.interleaved_teams, out.lanes, true});
      out.levels.push_back({j, out.team, out.rows, true});
      blocks = divide_up(blocks, out.interleaved_teams);
    }
    out.levels.push_back({across, blocks, out.lanes * out.interleaved_teams});
  }
};

}  // namespace samebits::detail
