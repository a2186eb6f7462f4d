#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/opencl/codegen/product_frame.hpp"
#include "samebits/opencl/codegen/product_tiling.hpp"

namespace samebits::detail {

/// One operand of a GPU's matrix product, on its way through local memory. The whole group copies a
/// step of it there, and each work item reads back its own rows or columns.
class staged_operand {
 public:
  /// The kernel calls the operand `name`, and has `first_<side_name>` and `my_<side_name>`.
  staged_operand(product_frame& frame, const product_tiling& tiles, const matrix_product::factor& x,
                 const product_tiling::side& side, std::string_view name, std::string_view side_name)
      : frame_(frame),
        tiles_(tiles),
        x_(x),
        side_(side),
        name_(name),
        side_name_(side_name),
        type_(facts(frame.product.type()).opencl),
        start_(frame.named(format("first_{}", side_name), frame.body.extent(x.side), side.size())) {
    frame.source.add_local_array(frame.product.type(), format("local_{}", name),
                                 tiles.buffers * elements_in_local_memory(side, tiles.depth));
  }

  std::string fetch;  ///< Loads a step into registers.
  std::string put;    ///< Converts that, and writes it to the current buffer.

  const affine& tile_start() const { return start_; }

  /// How many of a work item's rows or columns are next to each other.
  std::int64_t neighbours() const {
    return side_.keeps_terms_together ? 1 : std::min<std::int64_t>(side_.each, 4);
  }

  /// The index, in the whole product, of a work item's `i`th row or column.
  std::string index_of_own(std::string_view i) const {
    return format("(first_{} + {})", side_name_, place_of_own(i));
  }

  /// Writes `fetch` and `put`, for the step that starts at term `next`.
  ///
  /// Neighbouring work items load neighbours in memory. Where those are terms that must be spread
  /// over rows of local memory, they take 8 terms of several rows, which all fall in different banks.
  void write_copy(const affine& next) {
    const matrix_product& product = frame_.product;
    const bool along_terms = product.lies_along_terms(x_);
    const std::int64_t fast = along_terms ? tiles_.depth : side_.size();
    const std::int64_t slow = along_terms ? side_.size() : tiles_.depth;
    std::int64_t lanes = std::clamp<std::int64_t>(fast * slow / tiles_.work_group, 1, std::min<std::int64_t>(fast, 4));
    if (lanes > 1 && !product.has_chunks(x_, along_terms ? product.term : x_.side, lanes)) lanes = 1;
    std::int64_t widest = along_terms && !side_.keeps_terms_together ? knob("SPREAD", 8) : fast;
    widest = std::max(widest, tiles_.work_group / slow * lanes);
    const std::int64_t across = std::min(std::min(fast, widest) / lanes, tiles_.work_group);
    const std::int64_t down = std::min(tiles_.work_group / across, slow);

    for (std::int64_t offset = 0; offset < fast; offset += across * lanes) {
      const std::string along_text = format("(item % {} * {} + {})", across, lanes, offset);
      const std::string down_text = format("(item / {} % {})", across, down);
      const affine along_fast = frame_.named(along_text, fast, lanes).add(affine::of(lane_counter));
      const affine along_slow = frame_.named(down_text, down).add(affine::of(row_counter, down));
      const block_shape block{slow / down, lanes};
      indexer in = frame_.operand_indexer(x_, block, affine(start_).add(along_terms ? along_slow : along_fast),
                                          next, tiles_.depth, along_terms ? along_fast : along_slow);
      const std::string loads = frame_.operand_loads(x_, in);
      const std::string element = frame_.operand_element(x_, in, put);
      fetch += in.preamble + loads;
      const std::string row = block.rows > 1 ? format("({} + r * {})", down_text, down) : down_text;
      const std::string writes = write_block(element, block, along_terms, along_text, row);
      put += across * down == tiles_.work_group ? writes : format("if (item < {}) {\n{}}\n", across * down, writes);
    }
  }

  // A work item reads terms 4 * q to 4 * q + 3 at once, or else term 4 * q + t.

  std::string read_four_terms() const {
    if (!side_.keeps_terms_together) return {};
    return format("{} {}[{}];\n", type_, name_, 4 * side_.each) +
           repeat("i", side_.each, format("sb_read_local({}, 4, {} + 4 * i, &{});\n", type_, name_,
                                          local_element(place_of_own("i"), "4 * q")));
  }

  std::string read_term() const { return side_.keeps_terms_together ? "" : read("(4 * q + t)"); }

  std::string element(std::string_view i) const {
    return format(side_.keeps_terms_together ? "{}[4 * {} + t]" : "{}[{}]", name_, side_.each > 1 ? i : "0");
  }

  /// Term t, into an array of the operand's name.
  std::string read_any_term() const { return read("t"); }

 private:
  std::string place_of_own(std::string_view i) const {
    if (neighbours() == 1) return format("{} * {} + my_{}", i, side_.items, side_name_);
    return format("{0} / {1} * {2} + my_{3} * {1} + {0} % {1}", i, neighbours(), neighbours() * side_.items, side_name_);
  }

  std::string local_element(const std::string& place, const std::string& term) const {
    const bool by_place = side_.keeps_terms_together;
    return format("local_{}[buffer * {} + ({}) * {} + {}]", name_, elements_in_local_memory(side_, tiles_.depth),
                  by_place ? place : term, pitch_in_local_memory(side_, tiles_.depth), by_place ? term : place);
  }

  std::string read(const std::string& term) const {
    const std::int64_t n = neighbours();
    const std::string move =
        n == 1 ? assignment(format("{}[i]", name_), local_element(place_of_own("i"), term))
               : format("sb_read_local({0}, {1}, {2} + i * {1}, &{3});\n", type_, n, name_,
                        local_element(format("(i * {} + my_{}) * {}", side_.items, side_name_, n), term));
    return format("{} {}[{}];\n", type_, name_, side_.each) + repeat("i", side_.each / n, move);
  }

  /// Lane l of row r of a block is at `fast` + l and `slow`.
  std::string write_block(const std::string& element, const block_shape& block, bool along_terms,
                          const std::string& fast, const std::string& slow) const {
    const auto at = [&](const std::string& lane) {
      return along_terms ? local_element(slow, lane) : local_element(lane, slow);
    };
    if (block.lanes == 1 || along_terms != side_.keeps_terms_together)
      return repeat(block, assignment(at(block.lanes > 1 ? fast + " + l" : fast), element));
    return repeat("r", block.rows,
                  format("{} lanes[{}];\n", type_, block.lanes) +
                      repeat("l", block.lanes, assignment("lanes[l]", element)) +
                      format("sb_write_local({}, {}, &{}, lanes);\n", type_, block.lanes, at(fast)));
  }

  product_frame& frame_;
  const product_tiling& tiles_;
  const matrix_product::factor& x_;
  const product_tiling::side& side_;
  std::string_view name_;
  std::string_view side_name_;
  std::string_view type_;
  affine start_;
};

}  // namespace samebits::detail
