#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "samebits/codegen/writers/indexer.hpp"
#include "samebits/plan/fused.hpp"

namespace samebits::detail {

/// Writes the statements that find, from the number of a `block`, where it starts along each axis,
/// and binds the axes to that in the kernel's outermost indexer.
class block_position {
 public:
  block_position(const fused& body, const tiling& tiles, indexer& root)
      : body_(body), tiles_(tiles), root_(root), source_(root.source()) {
    small_map<variable_id, start> starts = split_block_number();
    // A block that starts early does so by an amount that depends on the other axes.
    vector<variable_id> axes = body.axes;
    axes.append(body.reduced);
    axes.erase_value(tiles.lane_axis);
    axes.push_back(tiles.lane_axis);
    for (const variable_id v : axes) {
      affine index = starts.contains(v) ? declare_start(v, std::move(starts[v])) : affine();
      if (v == tiles.lane_axis) index.set(lane_counter, 1);
      if (v == tiles.row_axis) index.set(row_counter, tiles.row_step);
      root.bind(v, index);
    }
    // The members of a team must all reach its barriers, so they stay, and guard their stores.
    if (tiles.team > 1) return;
    code += format("if (!({})) {};\n", join(std::exchange(is_inside, {}), " && "),
                   source_.is_for_gpu ? "return" : "continue");
  }

  std::string code;
  vector<std::string> is_inside;  ///< What a block that has come this far must yet test.
  small_map<variable_id, std::string>
      start_of;  ///< The name of its start, along each axis that has several.

 private:
  struct start {
    counter named;
    vector<std::string> terms{};  // one for each of the axis's levels
  };

  /// Takes the count of each level off the block's number in turn.
  small_map<variable_id, start> split_block_number() {
    small_map<variable_id, start> starts;
    std::string rest = "block";
    std::int64_t largest_rest = tiles_.work_items() * tiles_.blocks_per_item - 1;
    source_.note_index(static_cast<double>(largest_rest));
    for (const tiling::level& level : tiles_.levels) {
      std::string steps = rest;
      std::int64_t most_steps = largest_rest;
      if (&level != &tiles_.levels.back()) {
        const std::string count =
            level.is_literal ? format("{}u", level.count) : source_.divisor("count", level.count);
        steps =
            format(level.is_literal ? "(sb_index)((sb_unsigned){} % {})" : "sb_remainder({}, {})",
                   rest, count);
        const std::string quotient =
            format(level.is_literal ? "(sb_unsigned){} / {}" : "sb_quotient({}, {})", rest, count);
        rest = source_.name("rest");
        code += format("const sb_index {} = {};\n", rest, quotient);
        most_steps = level.count - 1;
        largest_rest /= level.count;
      }
      const start fresh{{{source_.name("i")}, 0, level.step}};
      if (!starts.contains(level.axis)) starts[level.axis] = fresh;
      start& along = starts[level.axis];
      along.terms.push_back(level.step == 1 ? steps : format("{} * {}", steps, level.step));
      along.named.largest += most_steps * level.step;
    }
    return starts;
  }

  affine declare_start(variable_id v, start along) {
    std::string sum = join(along.terms, " + ");
    if (v == tiles_.lane_axis && tiles_.starts_early) {
      affine row = body_.stores[0].at;
      row.set(v, 0);
      along.named.early_by = root_.resolve(row);
      sum += format(" - (({}) & {})", root_.text(*along.named.early_by), tiles_.lanes - 1);
    }
    const std::string& name = start_of[v] = along.named.held.name;
    code += format("const sb_index {} = {};\n", name, sum);
    if (v == tiles_.lane_axis || v == tiles_.row_axis || v == tiles_.levels.back().axis) {
      is_inside.push_back(format("{} < {}", name, root_.extent_of(v)));
    }
    return root_.add(std::move(along.named));
  }

  const fused& body_;
  const tiling& tiles_;
  indexer& root_;
  kernel_source& source_;
};

}  // namespace samebits::detail
