#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/products/frame.hpp"
#include "samebits/plan/products/blocks.hpp"
#include "samebits/support/function_ref.hpp"

namespace samebits::detail {

/// Writes the kernel for a matrix product on a CPU's driver, as plan/products/blocks.hpp describes
/// it. A work group is one work item and has one block, whose panels, strip and sums are in local
/// memory. The sizes of blocks are arguments.
class cpu_product_writer {
 public:
  cpu_product_writer(const kernel_context& context, const matrix_product& product)
      : frame_(context, product),
        product_(product),
        type_(facts(product.type()).opencl),
        size_(size_of(product.type())),
        memory_bytes_(std::min(context.device.local_bytes, most_memory_bytes) / 16 * 15),
        streams_(streams_columns(product)),
        vector_lanes_(
            streams_ ? square
                     : std::clamp<std::int64_t>(context.device.vector_bytes / size_, 2, square)),
        panel_lanes_(panel_lanes_for(context.device)),
        terms_at_once_(streams_ && !product.lies_along_terms(product.by_column)
                           ? product_blocks::streamed_terms
                           : square),
        rows_at_once_(product.rows() == 1 ? 1 : product_blocks::rows_in_registers),
        blocks_(blocks_for(product, {context.device.compute_units, panel_lanes_, memory_bytes_})) {}

  kernel write() && {
    kernel_source& source = frame_.source;
    source.add_local_array(product_.type(), "panels", memory_bytes_ / 128 * 128 / size_);
    const std::string rows = source.number("rows", blocks_.rows);
    const std::string columns = source.number("columns", blocks_.columns);
    std::string code = frame_.place_tile(blocks_.rows, blocks_.columns, rows, columns);
    first_row_ = frame_.named("first_row", product_.rows());
    first_column_ = frame_.named("first_column", product_.columns(), panel_lanes_);
    code += format("const int height = min({}, {} - first_row);\n", rows,
                   frame_.root.extent_of(product_.by_row.side));
    code += format("const int width = min({}, {} - first_column);\n", columns,
                   frame_.root.extent_of(product_.by_column.side));
    code += constant("depth", blocks_.depth);
    code += constant("level_pitch", blocks_.level_words());
    code += constant("strip_pitch", blocks_.has_one_slab ? 0 : blocks_.columns + blocks_.gap);
    code += constant("line", product_.lies_along_terms(product_.by_row)
                                 ? blocks_.depth + blocks_.gap
                                 : round_up(blocks_.strip(), square));
    code += format("const int pitch = {} + {};\n", columns, blocks_.gap);
    code += format("__local {}* const strip = panels + {};\n", type_,
                   source.number("panels", blocks_.panel_words()));
    code += format("__local {}* const levels = strip + {};\n", type_,
                   source.number("strip", blocks_.strip_words()));
    code += frame_.find_terms();
    if (frame_.rows_differ_in_terms())
      code += format("stop = min(stop, {});\n", reach_of("(height - 1)"));
    code += frame_.declare_least() + write_slabs();
    const std::int64_t work_items = frame_.tiles();
    return std::move(frame_).finish(code, work_items, 1, square);
  }

 private:
  using factor = matrix_product::factor;

  static constexpr std::int64_t most_memory_bytes = 2 << 20;
  static constexpr std::int64_t square = 16;  // Operands are packed in squares of this side.

  /// Six rows of these fill the registers: AVX2 has 16 of them, and AVX-512 and NEON have 32.
  std::int64_t panel_lanes_for(const device_profile& device) const {
    constexpr std::int64_t little_memory = 128 << 10;
    if (streams_ || memory_bytes_ < little_memory) return square;
    return std::max(square, vector_lanes_ * (device.vector_bytes == 32 ? 2 : 4));
  }

  std::int64_t vectors_in_a_row() const {
    return std::min<std::int64_t>(panel_lanes_ / vector_lanes_,
                                  frame_.device.vector_bytes == 32 ? 2 : 4);
  }

  std::string constant(std::string_view name, std::int64_t value) {
    return format("const int {} = {};\n", name, frame_.source.number(name, value));
  }

  static std::string for_each(std::string_view counter, std::string_view count, std::int64_t stride,
                              const std::string& body) {
    return format("for (int {0} = 0; {0} < {1}; {0} += {2}) {\n{3}}\n", counter, count, stride,
                  body);
  }

  std::string reach_of(const std::string& row_in_block) {
    return frame_.reach_of(frame_.named(row_in_block, blocks_.rows).add(first_row_));
  }

  /// `top` is the level of the sums in the making. Finished subtrees wait below it.
  std::string write_slabs() {
    std::string slab = format(
        "const int count = clamp(stop - k, (sb_index)0, (sb_index)depth);\n"
        "const bool is_last = k + depth >= stop;\n"
        "const bool resumes = k % {0} != 0;\n"
        "const bool ends_run = (k + depth) % {0} == 0;\n"
        "const int joins = is_last ? top : ends_run ? sb_joins((k - first) / {0} + 1) : 0;\n",
        run_length);
    if (!streams_) slab += pack_panels();
    std::string strip =
        format("const int strip_rows = min(height - i0, {});\n", blocks_.tallest_strip);
    strip += format("__local {}* const sums = levels + i0 * strip_pitch;\n", type_);
    strip += pack_strip();
    strip += for_each("i", "strip_rows", rows_at_once_, sweep());
    strip += format("if (is_last) {\n{}}\n", write_results());
    slab += for_each("i0", "height", blocks_.tallest_strip, strip);
    return format(
        "int top = 0;\nfor (sb_index k = first;; k += depth) {\n{}"
        "if (is_last) break;\ntop += ends_run - joins;\n}\n",
        slab);
  }

  /// Appends the statements that compute a block of an operand, from `side` and from term k + t on.
  /// Its lanes run the way that the operand lies.
  std::string element_of(const factor& x, const block_shape& block, affine side,
                         std::string& code) {
    const bool along_terms = product_.lies_along_terms(x);
    const std::int64_t count = along_terms ? block.lanes : block.rows;
    side.set(along_terms ? row_counter : lane_counter, 1);
    indexer in = frame_.operand_indexer(
        x, block, side, frame_.named("(k + t)", product_.terms() + count, count), count,
        affine::of(along_terms ? lane_counter : row_counter));
    in.prefetches = false;
    if (streams_ && x.side == product_.by_column.side)
      in.rows_ahead = blocks_.streams_long_lines ? 0 : blocks_.depth;
    std::string statements;
    std::string element = frame_.operand_element(x, in, statements);
    code += in.preamble + statements;
    code += frame_.note_least(x, block, element);
    return element;
  }

  /// Statements that set the vectors `x`, one for each term from k + t on, to the columns from j
  /// on.
  std::string square_of_columns() {
    const block_shape block{terms_at_once_, square};
    const affine side = frame_.named("j", blocks_.columns, square).add(first_column_);
    std::string code;
    const std::string element = element_of(product_.by_column, block, side, code);
    code += format("union { {0} elements[{1}]; {0}16 vectors[{2}]; } square;\n", type_,
                   block.count(), block.rows);
    code += repeat(block, assignment("square.elements[r * 16 + l]", element));
    code += format("{}16* const x = square.vectors;\n", type_);
    if (product_.lies_along_terms(product_.by_column))
      code += format("sb_transpose({}16, x)\n", type_);
    return code;
  }

  std::string pack_panels() {
    const std::string code =
        square_of_columns() +
        format(
            "__local {0}* const to = panels + (j / {1} * depth + t) * {1} + j % {1};\n"
            "sb_taps(r, 16) *(__local {0}16*)(to + r * {1}) = x[r];\n",
            type_, panel_lanes_);
    return product_.lies_along_terms(product_.by_column)
               ? for_each("j", "width", square, for_each("t", "count", square, code))
               : for_each("t", "count", square, for_each("j", "width", square, code));
  }

  std::string pack_strip() {
    std::string code;
    if (!product_.lies_along_terms(product_.by_row)) {
      const block_shape block{terms_at_once_, square};
      const std::string element = element_of(
          product_.by_row, block, frame_.named("(i0 + i)", blocks_.rows).add(first_row_), code);
      code += repeat(block, assignment("strip[(t + r) * line + i + l]", element));
      return for_each("t", "count", terms_at_once_, for_each("i", "strip_rows", square, code));
    }
    const block_shape block{rows_at_once_, terms_at_once_};
    const std::string element = element_of(
        product_.by_row, block, frame_.named("(i0 + i)", blocks_.rows).add(first_row_), code);
    code += repeat(block, assignment(block.rows > 1 ? "strip[(i + r) * line + t + l]"
                                                    : "strip[i * line + t + l]",
                                     element));
    return for_each("i", "strip_rows", block.rows, for_each("t", "count", terms_at_once_, code));
  }

  /// Takes rows from i on across the panels. A ragged edge goes one vector at a time.
  std::string sweep() {
    if (streams_) return for_each("j", "width", square, add_tile(1));
    const std::int64_t vectors = vectors_in_a_row();
    const std::int64_t lanes = vectors * vector_lanes_;
    return format(
        "int j = 0;\nfor (; j + {0} < width; j += {1}) {\n{2}}\nfor (; j < width; j += {3}) "
        "{\n{4}}\n",
        lanes - vector_lanes_, lanes, add_tile(vectors), vector_lanes_, add_tile(1));
  }

  std::string vector_type() const { return format("{}{}", type_, vector_lanes_); }

  std::string for_each_sum(std::int64_t vectors, const std::string& statement) const {
    return repeat("r", rows_at_once_, repeat("v", vectors, statement, loop::taps), loop::taps);
  }

  /// One slab of the sums `c`, which have the rows from i on and the columns from j on.
  std::string add_tile(std::int64_t vectors) {
    const auto each = [&](const std::string& statement) {
      return for_each_sum(vectors, statement);
    };
    const auto at_level = [&](std::string_view level) {
      return format("((__local {}*)(sums + ({}) * level_pitch + (i + r) * pitch + j))[v]",
                    vector_type(), level);
    };
    std::string code = format("{} c[{}][{}];\n", vector_type(), rows_at_once_, vectors);
    code += either("resumes", each(assignment("c[r][v]", at_level("top"))), each("c[r][v] = 0;\n"));
    code += streams_ ? add_stream()
                     : where_exact([&](bool in_vectors) { return add_panel(vectors, in_vectors); });
    code += format("for (int n = 1; n <= joins; ++n) {\n{}}\n",
                   each(join("c[r][v]", at_level("top - n"))));
    return code + each(assignment(at_level("top - joins"), "c[r][v]"));
  }

  /// Adds the slab's term `t`, whose columns are `b`.
  std::string add_term(std::string_view t, const std::string& b, bool in_vectors) const {
    const std::string a = product_.lies_along_terms(product_.by_row)
                              ? format("strip[(i + r) * line + {}]", t)
                              : format("strip[{} * line + i + r]", t);
    return multiply_add(a, b, "c[r][v]", in_vectors);
  }

  std::string if_in_reach(std::string_view t, const std::string& statement) {
    if (!frame_.rows_differ_in_terms()) return statement;
    return when({format("k + {} < {}", t, reach_of("(i0 + i + r)"))}, statement);
  }

  /// `write(in_vectors)`, for the device's own `fma` wherever that is exact.
  std::string where_exact(function_ref<std::string(bool)> write) const {
    if (frame_.watches_exponents())
      return either("sb_no_product_underflows(least_a, least_b)", write(true), write(false));
    const library_options& library = frame_.device.library;
    return write(product_.type() != dtype::f32 || (library.native_fma && !library.flushes));
  }

  std::string add_stream() {
    const auto add_square = [&](bool in_vectors) {
      const std::string add =
          for_each_sum(1, if_in_reach("(t + u)", add_term("(t + u)", "x[u]", in_vectors)));
      const auto first = [&](std::string_view terms) {
        return format("for (int u = 0; u < {}; ++u) {\n{}}\n", terms, add);
      };
      if (!in_vectors) return first(format("min(count - t, {})", terms_at_once_));
      return either(format("t + {} <= count", terms_at_once_),
                    repeat("u", terms_at_once_, add, loop::taps), first("count - t"));
    };
    const std::string columns = square_of_columns();
    return for_each("t", "count", terms_at_once_, columns + where_exact(add_square));
  }

  std::string add_panel(std::int64_t vectors, bool in_vectors) {
    const std::string add = add_term(
        "t", format("((__local const {}*)(panel + t * {}))[v]", vector_type(), panel_lanes_),
        in_vectors);
    const std::string all_rows = for_each_sum(vectors, add);
    std::string code =
        format("__local const {0}* const panel = panels + j / {1} * depth * {1} + j % {1};\n",
               type_, panel_lanes_);
    if (!frame_.rows_differ_in_terms())
      return code + format("for (long t = 0; t < count; ++t) {\n{}}\n", all_rows);
    code += format("const int shared = clamp({} - k, (sb_index)0, (sb_index)count);\n",
                   reach_of("(i0 + i)"));
    code += format("for (long t = 0; t < shared; ++t) {\n{}}\n", all_rows);
    return code + format("for (long t = shared; t < min(shared + {}, count); ++t) {\n{}}\n",
                         rows_at_once_, for_each_sum(vectors, if_in_reach("t", add)));
  }

  /// Integers wrap only if they are unsigned.
  std::string as_bits(const std::string& x) const {
    return format("as_{}{}({})", facts(bits_of_size(facts(product_.type()).size)).opencl,
                  vector_lanes_, x);
  }

  std::string sum(const std::string& x, const std::string& y) const {
    if (is_floating(product_.type())) return format("{} + {}", x, y);
    return format("as_{}({} + {})", vector_type(), as_bits(x), as_bits(y));
  }

  /// Sets each lane of the vector `c` to `value`, an expression of that lane, `own[l]`, and of
  /// `b`'s `terms[l]`.
  std::string lane_by_lane(const std::string& c, const std::string& b,
                           const std::string& value) const {
    return format(
        "{\nfloat terms[{0}], own[{0}];\n"
        "vstore{0}({1}, 0, terms);\nvstore{0}({2}, 0, own);\n"
        "sb_lanes(l, {0}) own[l] = {3};\n{2} = vload{0}(0, own);\n}\n",
        vector_lanes_, b, c, value);
  }

  std::string join(const std::string& c, const std::string& subtree) const {
    if (!frame_.device.flushes(product_.type())) return assignment(c, sum(c, subtree));
    return lane_by_lane(c, subtree, "sb_add_float(own[l], terms[l])");
  }

  std::string multiply_add(const std::string& a, const std::string& b, const std::string& c,
                           bool in_vectors) const {
    const std::string broadcast = format("({})({})", vector_type(), a);
    if (!is_floating(product_.type()))
      return assignment(c, sum(format("{} * {}", as_bits(broadcast), as_bits(b)), c));
    if (in_vectors) return assignment(c, format("fma({}, {}, {})", broadcast, b, c));
    return lane_by_lane(c, b, frame_.multiply_add(a, "terms[l]", "own[l]"));
  }

  std::string write_results() {
    constexpr std::int64_t lanes = square;
    const affine row = frame_.named("(i0 + i)", blocks_.rows).add(first_row_);
    const affine column = frame_.named("j", blocks_.columns, lanes).add(first_column_);
    return for_each(
        "i", "strip_rows", 1,
        for_each("j", "width", lanes,
                 frame_.write_results("sums[i * pitch + j + l]", {1, lanes}, row, column)));
  }

  product_frame frame_;
  const matrix_product& product_;
  std::string_view type_;
  std::int64_t size_;
  std::int64_t memory_bytes_;
  bool streams_;
  std::int64_t vector_lanes_;
  std::int64_t panel_lanes_;
  std::int64_t terms_at_once_;
  std::int64_t rows_at_once_;
  product_blocks blocks_;
  affine first_row_;
  affine first_column_;
};

}  // namespace samebits::detail
