#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/writers/kernel_frame.hpp"
#include "samebits/plan/products/matrix_product.hpp"
#include "samebits/support/function_ref.hpp"

namespace samebits::detail {

/// What the kernels of matrix products share. A work group computes one tile of the results. It
/// copies blocks of the operands to local memory, where they meet, and then takes each block of
/// sums through the rest of the stage's body.
class product_frame : public kernel_frame {
 public:
  using factor = matrix_product::factor;

  static constexpr std::string_view own_group = "get_group_id(0)";

  product_frame(const kernel_context& context, const matrix_product& of, bool pins_loads = false)
      : kernel_frame(context, of.body, pins_loads), product(of), root(of.body.space, source, {}) {
    root.bind(product.batch, named("batch", product.batches()));
  }

  const matrix_product& product;
  indexer root;

  /// Adds a counter for an index that the kernel has as this text: a name, or an expression.
  affine named(std::string text, std::int64_t largest, std::int64_t multiple = 1) {
    return root.add({{std::move(text)}, largest, multiple});
  }

  /// Declares where the group's tile lies: `batch`, `first_row` and `first_column`. Tiles are taken
  /// in bands of a few rows of them, so that those under way share their operands in the cache. The
  /// order is down a band, then across it, then to the next band, and last to the next batch.
  /// The texts are how the kernel spells the sides of a tile, and its number.
  std::string place_tile(std::int64_t rows, std::int64_t columns, const std::string& rows_text,
                         const std::string& columns_text, std::string_view number = own_group) {
    constexpr std::int64_t tallest_band = 8;
    const std::int64_t down = divide_up(product.rows(), rows);
    const std::int64_t across = divide_up(product.columns(), columns);
    std::int64_t height = tallest_band;
    while (down % height != 0) --height;
    tiles_ = down * across * product.batches();
    source.note_index(static_cast<double>(tiles_));
    const std::string by_height = source.divisor("band_height", height);
    const std::string by_across = source.divisor("across", across);
    const std::string by_bands = source.divisor("bands", down / height);
    return format(
        "const sb_index tile = {6};\n"
        "const sb_index band_column = sb_quotient(tile, {0});\n"
        "const sb_index band = sb_quotient(band_column, {1});\n"
        "const sb_index batch = sb_quotient(band, {2});\n"
        "const sb_index first_row = (sb_remainder(band, {2}) * {3} + sb_remainder(tile, {0})) * "
        "{4};\n"
        "const sb_index first_column = sb_remainder(band_column, {1}) * {5};\n",
        by_height, by_across, by_bands, source.number("band_height", height), rows_text,
        columns_text, number);
  }

  std::string place_tile(std::int64_t rows, std::int64_t columns,
                         std::string_view number = own_group) {
    return place_tile(rows, columns, format("{}", rows), format("{}", columns), number);
  }

  std::int64_t tiles() const { return tiles_; }

  /// Declares the terms of the tile's segment, from `first` up to `stop`.
  std::string find_terms() {
    const std::string all = source.number("terms", product.terms());
    source.note_index(static_cast<double>(product.terms() + product.length() + run_length));
    if (product.action().segment == no_variable)
      return format("const sb_index first = 0;\nsb_index stop = {};\n", all);
    indexer in = root.inner();
    const std::string segment = in.text(in.resolve(product.action().segment));
    return format(
        "{0}const sb_index first = ({1}) * {2};\nsb_index stop = min(first + {2}, {3});\n",
        in.preamble, segment, source.number("length", product.length()), all);
  }

  bool rows_differ_in_terms() const { return product.action().reach != no_variable; }

  /// How many terms, counted from the very first, the row with this index may have.
  std::string reach_of(const affine& row) {
    indexer in = root.inner();
    in.bind(product.by_row.side, row);
    return format("(sb_index)({})", in.text(in.resolve(product.action().reach)));
  }

  /// An indexer for a block of an operand. Its terms are `start + within`, and lie within `count`
  /// of `start`, which is a multiple of that.
  indexer operand_indexer(const factor& x, const block_shape& block, const affine& side,
                          const affine& start, std::int64_t count, const affine& within) {
    forget(x.scope);
    indexer in = root.inner();
    in.block = block;
    in.bind(x.side, side);
    if (product.linear_length(x, product.term) % count == 0) {
      in.bind_between_carries(product.term, product.digits_of(x, product.term), start, count,
                              within);
    } else {
      in.bind(product.term, affine(start).add(within));
    }
    return in;
  }

  /// Appends the statements that compute that block, or the rest of them if its loads are written
  /// already. Returns its element, which is 0 in the padding.
  std::string operand_element(const factor& x, indexer& in, std::string& code) {
    const tiling none;
    step_writer writer = steps(none);
    code += writer.write(x.scope, in);
    return writer.operand_or_zero(x.value, body.scopes[x.scope].guards, in);
  }

  std::string operand_loads(const factor& x, indexer& in) {
    const tiling none;
    return steps(none).write_loads(x.scope, in);
  }

  /// Whether the kernel keeps `least_a` and `least_b`, the smallest magnitudes among the operands'
  /// elements. On a device that flushes, they tell whether its own arithmetic will do.
  bool watches_exponents() const {
    return device.flushes(product.type()) && device.library.native_fma && device.has_local_atomics;
  }

  /// The statements that take note of each `element` of a block of an operand, if any are needed.
  std::string note_least(const factor& x, const block_shape& block,
                         const std::string& element) const {
    if (!watches_exponents()) return {};
    const std::string_view least = x.side == product.by_row.side ? "least_a" : "least_b";
    return repeat(block, format("{0} = min({0}, sb_smallness({1}));\n", least, element));
  }

  std::string declare_least() const {
    return watches_exponents() ? "uint least_a = UINT_MAX;\nuint least_b = UINT_MAX;\n" : "";
  }

  std::string multiply_add(const std::string& a, const std::string& b,
                           const std::string& sum) const {
    const std::string operands[] = {a, b, sum};
    return product.action().of->arithmetic->multiply_add->opencl(operands);
  }

  /// Finishes and stores some results of one row of the matrix, whose sums are `sum`. They are
  /// `block.rows` groups of `block.lanes` neighbours, which start `column_step` columns apart.
  std::string write_results(const std::string& sum, const block_shape& block, const affine& row,
                            const affine& column, std::int64_t column_step = 0) {
    const variable_id across = product.by_column.side;
    const tiling tiles{across, across, block.lanes, block.rows, column_step, {}};
    indexer in = root.inner();
    in.block = block;
    in.prefetches = false;
    in.bind(product.by_row.side, row);
    in.bind(across,
            affine(column).add(affine::of(lane_counter)).add(affine::of(row_counter, column_step)));
    const std::string row_test = in.inside(product.by_row.side);
    const std::string first = in.text(column);
    const std::string column_test = format("{} < {}", first, in.extent_of(across));

    std::string code;
    const block_value sums = source.declare(code, product.type(), block, true);
    values[product.id] = sums;
    code += sums.set_to(plus_zero(device, sums.type, sum));
    code += write_block(in, tiles, {}, {});
    return format("if ({} && {}) {\n{}{}}\n", row_test, column_test, in.preamble, code);
  }

  /// The loop, over a work item's rows of sums, in which their results are written. Unless there is
  /// little to do for each, it stays a loop, and picks its row out of the registers.
  std::string for_rows_of_sums(std::int64_t rows, const std::string& statements) const {
    constexpr int most_unrolled = 6;  // in additions
    int cost = 0;
    for (const step& s : body.steps) {
      if (s.scope == 0 && s.as<map_step>()) cost += s.as<map_step>()->function->cost;
    }
    if (cost <= most_unrolled) return repeat("turn", rows, statements);
    return format("sb_rolled for (int turn = 0; turn < {}; ++turn) {\n{}}\n", rows, statements);
  }

  /// Declares `lane`, `warp_row` and `warp_column`, for warps of this size that lie `across` a
  /// tile.
  static std::string place_warp(std::int64_t across, std::int64_t rows, std::int64_t columns) {
    return format(
        "const int lane = item % 32;\nconst int warp_row = item / {} * {};\n"
        "const int warp_column = item / 32 % {} * {};\n",
        32 * across, rows, across, columns);
  }

  /// `for_rows_of_sums` for tensor cores. A row of `sums` is a work item's part of a row of
  /// matrices of 16 by 8: of each, two neighbours in each of two rows, 8 apart. The kernel has
  /// `lane`, `warp_row` and `warp_column`. `write` gets some pairs in `row`, which lie 8 apart from
  /// `column` on.
  std::string for_fragments(const block_value& sums,
                            function_ref<std::string(const block_value&)> write) {
    constexpr std::int64_t most_pairs = 16;
    const std::int64_t pairs = std::min(sums.shape.lanes / 4, most_pairs);
    const std::int64_t parts = sums.shape.lanes / 4 / pairs;
    const std::int64_t turns = 2 * sums.shape.rows * parts;
    std::string code = format(
        "const sb_index row = first_row + warp_row + turn / {0} * 8 + lane / 4;\n"
        "const sb_index column = first_column + warp_column + turn % {0} * {1} + lane % 4 * 2;\n",
        parts, 8 * pairs);
    const block_value own = source.declare(code, sums.type, {pairs, 2}, true);
    const std::string picked =
        format("{0}[i / {1} / 2 * {2} + (i % {1} * {3} + r) * 4 + i / {1} % 2 * 2 + l]", sums.name,
               parts, sums.shape.lanes, pairs);
    code += own.set_to("0");
    code += repeat("i", turns, own.set_to(format("i == turn ? {} : {}", picked, own.at())));
    return for_rows_of_sums(turns, code + write(own));
  }

 private:
  std::int64_t tiles_ = 0;
};

}  // namespace samebits::detail
