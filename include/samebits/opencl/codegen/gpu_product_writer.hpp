#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "samebits/opencl/codegen/gpu_product_tiler.hpp"
#include "samebits/opencl/codegen/staged_operand.hpp"

namespace samebits::detail {

/// Writes a GPU's kernel for a matrix product. Each work item keeps a few rows and columns of sums
/// in registers. While the group adds one step's terms from local memory, the next step's are on
/// their way from global memory.
class gpu_product_writer {
 public:
  gpu_product_writer(const kernel_context& context, const matrix_product& product,
                     const product_tiling& tiles)
      : frame_(context, product),
        tiles_(tiles),
        type_(facts(product.type()).opencl),
        a_(frame_, tiles, product.by_row, tiles.rows, "a", "row"),
        b_(frame_, tiles, product.by_column, tiles.columns, "b", "column") {}

  kernel write() && {
    const std::int64_t rows = tiles_.rows.size();
    const std::int64_t columns = tiles_.columns.size();
    std::string code = frame_.place_tile(rows, columns, format("{}", rows), format("{}", columns));
    code += place_item();
    code += frame_.find_terms();
    if (frame_.rows_differ_in_terms()) {
      affine row = a_.tile_start();
      code += format("const sb_index shared_terms = {};\n", frame_.reach_of(row));
      row.offset += rows - 1;
      code += format("stop = min(stop, {});\n", frame_.reach_of(row));
    }
    sums_ = frame_.source.declare(code, frame_.product.type(), {tiles_.rows.each, tiles_.columns.each}, true);
    code += sums_.set_to("0");
    code += add_runs();
    code += if_computing(write_results());
    const std::int64_t work_items = frame_.tiles() * tiles_.work_group;
    return std::move(frame_).finish(code, work_items, tiles_.work_group, 1);
  }

 private:
  /// A warp has 4 by 8 items in Z order, so that each half of it reads few places in local memory.
  std::string place_item() const {
    const std::int64_t across = tiles_.columns.items;
    std::string code = "const int item = get_local_id(0);\n";
    if (across % 8 != 0 || tiles_.rows.items % 4 != 0) {
      return code + format("const int my_row = item / {0};\nconst int my_column = item % {0};\n", across);
    }
    return code + format("const int my_row = item / {} * 4 + item % 32 / 16 * 2 + item % 2;\n"
                         "const int my_column = item / 32 % {} * 8 + item / 2 % 8;\n",
                         across * 4, across / 8);
  }

  std::string if_computing(const std::string& code) const {
    const std::int64_t computing = tiles_.rows.items * tiles_.columns.items;
    return computing == tiles_.work_group ? code : format("if (item < {}) {\n{}}\n", computing, code);
  }

  std::string add_runs() {
    const std::int64_t depth = tiles_.depth;
    const affine next = frame_.named("next", frame_.product.terms(), depth);
    for (staged_operand* x : {&a_, &b_}) x->write_copy(next);
    const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);\n";
    const std::string fetch = a_.fetch + b_.fetch;
    const std::string put = a_.put + b_.put;
    const auto steps_while = [&](const std::string& condition, const std::string& compute) {
      return format(
          "sb_rolled for (; {0}; k += {1}) {\nconst sb_index next = k + {1} < stop ? k + {1} : k;\n{2}{3}{4}{5}{6}}\n",
          condition, depth, fetch, if_computing(compute), tiles_.buffers == 1 ? barrier : "buffer ^= 1;\n", put,
          barrier);
    };

    std::string code = format("int buffer = 0;\n{\nconst sb_index next = first;\n{}{}}\n{}sb_index k = first;\n",
                              fetch, put, barrier);
    std::string run;
    std::string rest;
    if (frame_.rows_differ_in_terms()) {
      run = steps_while(format("k + {} <= min(end, shared_terms)", depth), add_step());
      run += steps_while("k < end", add_some_terms());
    } else {
      run = steps_while(format("k + {} <= end", depth), add_step());
      rest = if_computing(add_some_terms());
    }
    if (!is_floating(sums_.type) || frame_.product.action().of->segment == run_length)
      return code + "const sb_index end = stop;\n" + run + rest;
    return code + joining_runs(run, rest);
  }

  /// Finished subtrees wait on a stack in private memory. It has room for the commonest lengths, so
  /// that they share a program.
  std::string joining_runs(const std::string& run, const std::string& rest) {
    const std::int64_t levels = round_up(std::max<std::int64_t>(frame_.most_subtrees(), 1), 4);
    std::string code;
    const block_value stack = frame_.source.declare(code, sums_.type, {levels, sums_.shape.count()}, true);
    std::string waiting = stack.at("top", "i");
    if (knob("VOLATILE", 0)) waiting = format("((volatile {}*){})[top * {} + i]", type_, stack.name, sums_.shape.count());
    const std::string sum = block_value{sums_.name, {1, sums_.shape.count()}}.at("0", "i");
    const std::string join = "--top;\n" + repeat("i", sums_.shape.count(), format("{} += {};\n", sum, waiting));
    const std::string push = repeat("i", sums_.shape.count(), assignment(waiting, sum) + assignment(sum, "0"));
    return code + format(
        "int top = 0;\n"
        "for (sb_index runs = 1;; ++runs) {\n"
        "const sb_index end = min(stop, k + {0});\n{1}"
        "if (end == stop) break;\n"
        "sb_rolled for (int joins = sb_joins(runs); joins > 0; --joins) {\n{2}}\n{3}++top;\n}\n"
        "{4}sb_rolled while (top > 0) {\n{2}}\n",
        run_length, run, join, push, rest);
  }

  /// All the terms of a step, four at a time.
  std::string add_step() const {
    const std::string product = sums_.set_to(frame_.multiply_add(a_.element("r"), b_.element("l"), sums_.at()));
    const std::string each_term = a_.read_term() + b_.read_term() + product;
    return repeat("q", tiles_.depth / 4, a_.read_four_terms() + b_.read_four_terms() + repeat("t", 4, each_term));
  }

  /// Those of a step's terms that come before `stop`, and within each row's reach.
  std::string add_some_terms() {
    std::string sum = frame_.multiply_add("a[r]", "b[l]", sums_.at());
    if (frame_.rows_differ_in_terms()) {
      const affine row = frame_.named(a_.index_of_own(sums_.shape.rows > 1 ? "r" : "0"), frame_.product.rows() + tiles_.rows.size());
      sum = format("k + t < {} ? {} : {}", frame_.reach_of(row), sum, sums_.at());
    }
    const auto first = [](std::string text, std::string_view name, std::int64_t count) {
      return count > 1 ? text : replace_all(text, format("[{}]", name), "[0]");
    };
    sum = first(first(sum, "r", sums_.shape.rows), "l", sums_.shape.lanes);
    return format("sb_rolled for (int t = 0; t < min(stop - k, (sb_index){}); ++t) {\n{}{}{}}\n", tiles_.depth,
                  a_.read_any_term(), b_.read_any_term(), sums_.set_to(sum));
  }

  std::string write_results() {
    const std::int64_t count = tiles_.columns.each;
    const std::int64_t lanes = b_.neighbours();
    const affine row = frame_.named("row", frame_.product.rows() + tiles_.rows.size());
    const affine column = frame_.named("column", frame_.product.columns() + tiles_.columns.size(), lanes);
    std::string code = format("const sb_index row = {};\nconst sb_index column = {};\n",
                              a_.index_of_own("turn"), b_.index_of_own("0"));
    const block_value own = frame_.source.declare(code, sums_.type, {count / lanes, lanes}, true);
    const std::string flat = block_value{own.name, {1, count}}.at();
    code += repeat({1, count}, assignment(flat, sums_.at("0", "l")));
    if (tiles_.rows.each > 1)
      code += repeat(sums_.shape, format("{0} = r == turn ? {1} : {0};\n", flat, sums_.at()));
    code += frame_.write_results(own.at(), own.shape, row, column, lanes * tiles_.columns.items);
    return frame_.for_rows_of_sums(tiles_.rows.each, code);
  }

  product_frame frame_;
  const product_tiling& tiles_;
  std::string_view type_;
  staged_operand a_;
  staged_operand b_;
  block_value sums_;
};

}  // namespace samebits::detail
