#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/codegen/products/frame.hpp"
#include "samebits/codegen/products/tiling.hpp"

namespace samebits::detail {

/// One operand of a GPU's matrix product, on its way to the work items' sums. Usually the whole
/// group copies a slab of it to local memory, and each work item reads back its own rows or
/// columns.
class staged_operand {
 public:
  using route = product_tiling::route;

  /// The kernel calls the operand `name`, and has `first_<side_name>` and `my_<side_name>`.
  staged_operand(product_frame& frame, const product_tiling& tiles, const matrix_product::factor& x,
                 const product_tiling::side& side, std::string_view name,
                 std::string_view side_name)
      : frame_(frame),
        tiles_(tiles),
        x_(x),
        side_(side),
        name_(name),
        side_name_(side_name),
        type_(facts(frame.product.type()).opencl),
        along_terms_(frame.product.lies_along_terms(x)),
        start_(frame.named(format("first_{}", side_name), frame.body.extent(x.side), side.size())) {
    if (side.goes == route::registers) {
      write_own_loads();
      return;
    }
    frame.source.add_local_array(frame.product.type(), format("local_{}", name),
                                 tiles.buffers * elements_in_local_memory(side, tiles.depth));
    write_copy();
  }

  std::string load_next;   ///< Loads the slab that starts at term `next`.
  std::string store_next;  ///< Converts that, and writes it to the current buffer.

  // In place of those two, if the operand stays in registers.
  std::string load_own;     ///< Loads the slab that starts at term k.
  std::string convert_own;  ///< Converts that.

  const affine& tile_start() const { return start_; }

  /// How many of a work item's rows or columns are next to each other.
  std::int64_t neighbours() const {
    if (side_.goes == route::registers) return along_terms_ ? 1 : side_.each;
    return side_.goes == route::local_by_side ? 1 : std::min<std::int64_t>(side_.each, 4);
  }

  /// The index, in the whole product, of a work item's `i`th row or column.
  std::string index_of_own(std::string_view i) const {
    return format("(first_{} + {})", side_name_, place_of_own(i));
  }

  // A work item takes term 4 * q + t of a slab, into an array of the operand's name.

  std::string read_four_terms() const {
    if (side_.goes != route::local_by_side) return {};
    return format("{} four_{}[{}];\n", type_, name_, 4 * side_.each) +
           repeat("i", side_.each,
                  format("sb_read_local({}, 4, four_{} + 4 * i, &{});\n", type_, name_,
                         local_element(place_of_own("i"), "4 * q")));
  }

  std::string read_term() const {
    if (side_.goes == route::local_by_term) return read("4 * q + t");
    const std::string element = side_.goes == route::local_by_side
                                    ? format("four_{}[4 * i + t]", name_)
                                : along_terms_ ? own_.at("i", "4 * q + t")
                                               : own_.at("(4 * q + t)", "i");
    return declaration() + repeat("i", side_.each, assignment(format("{}[i]", name_), element));
  }

  /// The same for term t, in a loop that is not unrolled.
  std::string read_any_term() {
    if (side_.goes != route::registers) return read("t");
    const affine own = affine(start_)
                           .add(first_own())
                           .add(affine::of(lane_counter, along_terms_ ? side_.items : 1));
    indexer in = frame_.operand_indexer(
        x_, {1, side_.each}, own, frame_.named("(k + t)", frame_.product.terms()), 1, affine());
    std::string code;
    const std::string element = frame_.operand_element(x_, in, code);
    return in.preamble + code + declaration() +
           repeat("l", side_.each, assignment(format("{}[l]", name_), element)) +
           frame_.note_least(x_, {1, side_.each}, element);
  }

 private:
  std::string declaration() const { return format("{} {}[{}];\n", type_, name_, side_.each); }

  affine first_own() {
    return affine().add(frame_.named(format("my_{}", side_name_), side_.items), neighbours());
  }

  void write_own_loads() {
    const block_shape block = along_terms_ ? block_shape{side_.each, tiles_.depth}
                                           : block_shape{tiles_.depth, side_.each};
    const affine own =
        affine(start_)
            .add(first_own())
            .add(along_terms_ ? affine::of(row_counter, side_.items) : affine::of(lane_counter));
    indexer in = frame_.operand_indexer(
        x_, block, own, frame_.named("k", frame_.product.terms(), tiles_.depth), tiles_.depth,
        affine::of(along_terms_ ? lane_counter : row_counter));
    load_own = frame_.operand_loads(x_, in);
    const std::string element = frame_.operand_element(x_, in, convert_own);
    own_ = frame_.source.declare(convert_own, frame_.product.type(), block, false);
    convert_own += own_.set_to(element);
    convert_own += frame_.note_least(x_, block, own_.at());
    load_own = in.preamble + load_own;
  }

  /// How a work group shares out the copy of a slab. A slab's `fast` axis is the one that runs on
  /// in global memory, and its `slow` axis the other.
  struct copy_shares {
    std::int64_t fast;
    std::int64_t slow;
    std::int64_t lanes;   ///< The neighbours along `fast` that a work item loads at once.
    std::int64_t across;  ///< Work items along `fast`.
    std::int64_t down;    ///< Work items along `slow`.
  };

  /// Neighbouring work items load neighbours in memory. Where those are terms that must be spread
  /// over lines of local memory, they take 8 terms of several rows, which fall in different banks.
  copy_shares share_out_copy() const {
    const matrix_product& product = frame_.product;
    const std::int64_t group = tiles_.work_group;
    const std::int64_t fast = along_terms_ ? tiles_.depth : side_.size();
    const std::int64_t slow = along_terms_ ? side_.size() : tiles_.depth;
    std::int64_t lanes =
        std::clamp<std::int64_t>(fast * slow / group, 1, std::min<std::int64_t>(fast, 4));
    const bool may_change_length = product.is_launch_bound() && x_.side == product.by_row.side;
    if (lanes > 1 && (may_change_length ||
                      !product.has_chunks(x_, along_terms_ ? product.term : x_.side, lanes)))
      lanes = 1;
    const std::int64_t widest =
        is_transposed() ? std::max<std::int64_t>(8, group / slow * lanes) : fast;
    const std::int64_t across = std::min(std::min(fast, widest) / lanes, group);
    return {fast, slow, lanes, across, std::min(group / across, slow)};
  }

  void write_copy() {
    const affine next = frame_.named("next", frame_.product.terms(), tiles_.depth);
    const auto [fast, slow, lanes, across, down] = share_out_copy();
    const block_shape block{slow / down, lanes};
    for (std::int64_t offset = 0; offset < fast; offset += across * lanes) {
      const std::string fast_place =
          format(offset > 0 ? "(item % {} * {} + {})" : "(item % {} * {})", across, lanes, offset);
      const std::string slow_place = format("(item / {} % {})", across, down);
      const affine along_fast = frame_.named(fast_place, fast, lanes).add(affine::of(lane_counter));
      const affine along_slow = frame_.named(slow_place, down).add(affine::of(row_counter, down));
      indexer in = frame_.operand_indexer(
          x_, block, affine(start_).add(along_terms_ ? along_slow : along_fast), next, tiles_.depth,
          along_terms_ ? along_fast : along_slow);
      const std::string loads = frame_.operand_loads(x_, in);
      const std::string element = frame_.operand_element(x_, in, store_next);
      load_next += in.preamble + loads;
      store_next += frame_.note_least(x_, block, element);
      const std::string line =
          block.rows > 1 ? format("{} + r * {}", slow_place, down) : slow_place;
      const std::string writes = write_block(element, block, fast_place, line);
      store_next += across * down == tiles_.work_group
                        ? writes
                        : format("if (item < {}) {\n{}}\n", across * down, writes);
    }
  }

  /// Whether local memory holds the operand across the way that it lies in global memory.
  bool is_transposed() const { return along_terms_ != (side_.goes == route::local_by_side); }

  std::string place_of_own(std::string_view i) const {
    const std::int64_t n = neighbours();
    if (i == "0") return format("my_{} * {}", side_name_, n);
    if (n == 1) return format("{} * {} + my_{}", i, side_.items, side_name_);
    return format("{0} / {1} * {2} + my_{3} * {1} + {0} % {1}", i, n, n * side_.items, side_name_);
  }

  std::string local_element(const std::string& place, const std::string& term) const {
    const bool by_side = side_.goes == route::local_by_side;
    return format("local_{}[buffer * {} + ({}) * {} + {}]", name_,
                  elements_in_local_memory(side_, tiles_.depth), by_side ? place : term,
                  pitch_in_local_memory(side_, tiles_.depth), by_side ? term : place);
  }

  std::string read(const std::string& term) const {
    const std::int64_t n = neighbours();
    const std::string move =
        n == 1 ? assignment(format("{}[i]", name_), local_element(place_of_own("i"), term))
               : format("sb_read_local({0}, {1}, {2} + i * {1}, &{3});\n", type_, n, name_,
                        local_element(format("(i * {} + my_{}) * {}", side_.items, side_name_, n),
                                      term));
    return declaration() + repeat("i", side_.each / n, move);
  }

  /// Lane l of row r of a block is at `fast` + l and `slow`.
  std::string write_block(const std::string& element, const block_shape& block,
                          const std::string& fast, const std::string& slow) const {
    const auto at = [&](const std::string& lane) {
      return along_terms_ ? local_element(slow, lane) : local_element(lane, slow);
    };
    if (block.lanes == 1 || is_transposed())
      return repeat(block, assignment(at(block.lanes > 1 ? fast + " + l" : fast), element));
    return repeat(
        "r", block.rows,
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
  bool along_terms_;
  affine start_;
  block_value own_;  // a slab of it, if it stays in registers
};

}  // namespace samebits::detail
