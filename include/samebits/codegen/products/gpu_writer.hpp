#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "samebits/codegen/products/gpu_tiler.hpp"
#include "samebits/codegen/products/staged_operand.hpp"

namespace samebits::detail {

/// Writes a GPU's kernel for a matrix product. Each work item keeps a few rows and columns of sums
/// in registers. While the group adds one slab's terms from local memory, the next slab's are on
/// their way from global memory. test/codegen/golden/gpu_conv.cl is such a kernel. In outline:
///
///     find the tile, and its terms from `first` to `stop`     product_frame
///     copy the first slab to local memory                     staged_operand
///     for each run, which goes from `k` to `end`:             joining_runs
///       for each whole slab:                                  slabs_while
///         load the slab at `next` into registers
///         barrier, and add the slab that is in `buffer`       add_slab
///         store those registers in the other buffer
///       join the run's sums with the subtrees under `top`
///     add the terms that fill no slab                         add_some_terms
///     join the last subtrees, finish the results and store    write_results
class gpu_product_writer {
 public:
  gpu_product_writer(const kernel_context& context, const matrix_product& product,
                     const product_tiling& tiles)
      : frame_(context, product, pins_loads(product, tiles)),
        tiles_(tiles),
        type_(facts(product.type()).opencl),
        a_(frame_, tiles, product.by_row, tiles.rows, "a", "row"),
        b_(frame_, tiles, product.by_column, tiles.columns, "b", "column") {}

  kernel write() && {
    const std::int64_t rows = tiles_.rows.size();
    const std::int64_t columns = tiles_.columns.size();
    std::string code = frame_.place_tile(rows, columns);
    code += place_item();
    code += frame_.find_terms();
    if (frame_.rows_differ_in_terms()) {
      affine row = a_.tile_start();
      code += format("const sb_index shared_terms = {};\n", frame_.reach_of(row));
      row.offset += rows - 1;
      code += format("stop = min(stop, {});\n", frame_.reach_of(row));
    }
    sums_ = frame_.source.declare(code, frame_.product.type(),
                                  {tiles_.rows.each, tiles_.columns.each}, true);
    code += frame_.device.flushes(sums_.type) ? add_runs_despite_flushing()
                                              : add_runs(arithmetic::plain);
    code += if_computing(write_results());
    const std::int64_t work_items = frame_.tiles() * tiles_.work_group;
    return std::move(frame_).finish(code, work_items, tiles_.work_group, 1);
  }

 private:
  static constexpr const char* barrier = "barrier(CLK_LOCAL_MEM_FENCE);\n";

  /// The device's own, or that which no flushing can harm.
  enum class arithmetic : std::uint8_t { plain, careful };

  // How many sums a work item has, in the largest tiles and in the next.
  static constexpr std::int64_t most_sums = 128;
  static constexpr std::int64_t many_sums = 64;

  /// Whether the next slab's loads must stay before the barrier. With the most sums, finding an
  /// image's taps is better done among the arithmetic, even if the loads then come late.
  static bool pins_loads(const matrix_product& product, const product_tiling& tiles) {
    return tiles.rows.each * tiles.columns.each < most_sums ||
           !(product.has_taps(product.by_row) || product.has_taps(product.by_column));
  }

  /// A warp has 4 by 8 items in Z order, so that each half of it reads few places in local memory.
  std::string place_item() const {
    const std::int64_t across = tiles_.columns.items;
    std::string code = "const int item = get_local_id(0);\n";
    if (across % 8 != 0 || tiles_.rows.items % 4 != 0) {
      return code +
             format("const int my_row = item / {0};\nconst int my_column = item % {0};\n", across);
    }
    return code + format(
                      "const int my_row = item / {} * 4 + item % 32 / 16 * 2 + item % 2;\n"
                      "const int my_column = item / 32 % {} * 8 + item / 2 % 8;\n",
                      across * 4, across / 8);
  }

  std::string if_computing(const std::string& code) const {
    const std::int64_t computing = tiles_.rows.items * tiles_.columns.items;
    return computing == tiles_.work_group ? code
                                          : format("if (item < {}) {\n{}}\n", computing, code);
  }

  /// On a device that flushes, the hardware goes first. If the tile's least exponents then show
  /// that something may have been flushed, the group starts again with the library's arithmetic.
  std::string add_runs_despite_flushing() {
    std::string code;
    if (frame_.watches_exponents()) {
      frame_.source.add_local_array(dtype::u32, "least", 2);
      code = frame_.declare_least();
      code += format(
          "if (item == 0) least[0] = least[1] = UINT_MAX;\n{0}{\n{1}}\n"
          "atomic_min(least, least_a);\natomic_min(least + 1, least_b);\n{0}"
          "if (!sb_no_product_underflows(least[0], least[1])) ",
          barrier, add_runs(arithmetic::plain));
    }
    return code + format("{\n{}}\n", add_runs(arithmetic::careful));
  }

  /// A slab's loads come before its barrier. A compiler would otherwise move them to where their
  /// values are needed, and the work items would wait for them there.
  std::string slabs_while(const std::string& condition, const std::string& compute) const {
    const std::string fetch = a_.load_next + b_.load_next + b_.load_own;
    const std::string put = a_.store_next + b_.store_next;
    const std::string add = barrier + b_.convert_own + if_computing(compute);
    const std::string slab =
        tiles_.buffers == 1
            ? "const sb_index next = k;\n" + fetch + put + add + barrier
            : format("const sb_index next = k + {0} < stop ? k + {0} : k;\n", tiles_.depth) +
                  fetch + add + "buffer ^= 1;\n" + put;
    return format("sb_rolled for (; {}; k += {}) {\n{}}\n", condition, tiles_.depth, slab);
  }

  /// Sets the sums to the whole dot products.
  std::string add_runs(arithmetic how) {
    std::string start = sums_.set_to("0") + "int buffer = 0;\nsb_index k = first;\n";
    if (tiles_.buffers > 1)
      start += format("{\nconst sb_index next = first;\n{}}\n",
                      a_.load_next + b_.load_next + a_.store_next + b_.store_next);
    std::string run = how == arithmetic::plain ? add_whole_slabs() : "";

    // What is left is usually just a part of the very last slab, which is in local memory by then.
    std::string rest;
    if (how == arithmetic::careful || frame_.rows_differ_in_terms() || tiles_.buffers == 1) {
      run += slabs_while("k < end", add_some_terms(how));
    } else {
      rest = barrier + if_computing(add_some_terms(how));
    }
    const bool is_one_run =
        !is_floating(sums_.type) || frame_.product.action().of->segment == run_length;
    return start + (is_one_run ? "const sb_index end = stop;\n" + run + rest
                               : joining_runs(run, rest, how));
  }

  /// The slabs of a run in which every term counts for every row.
  std::string add_whole_slabs() const {
    const std::string end = frame_.rows_differ_in_terms() ? "min(end, shared_terms)" : "end";
    std::string loop = slabs_while(format("k + {} <= {}", tiles_.depth, end), add_slab());
    if (!runs_a_term_behind()) return loop;
    return zeros("last_a", tiles_.rows.each) + zeros("last_b", tiles_.columns.each) + loop +
           add_term("last_a", "last_b");
  }

  /// Finished subtrees wait on a stack in private memory. It has room for the commonest lengths, so
  /// that they share a program.
  std::string joining_runs(const std::string& run, const std::string& rest, arithmetic how) {
    const std::int64_t count = sums_.shape.count();
    const std::int64_t levels =
        round_up(std::max<std::int64_t>(frame_.product.most_waiting_subtrees(), 1), 4);
    std::string code;
    const block_value stack = frame_.source.declare(code, sums_.type, {levels, count}, true);
    const std::string sum = block_value{sums_.name, {1, count}}.at("0", "i");
    const std::string_view add =
        how == arithmetic::plain ? "{0} += top[i];\n" : "{0} = sb_add_float({0}, top[i]);\n";
    const std::string join = format("top -= {};\n", count) + repeat("i", count, format(add, sum));
    const std::string push = repeat("i", count, assignment("top[i]", sum) + assignment(sum, "0")) +
                             format("top += {};\n", count);
    code += format("{}* top = {};\n", type_, stack.name);
    code += "for (sb_index runs = 1;; ++runs) {\n";
    code += format("const sb_index end = min(stop, k + {});\n", run_length) + run;
    code += "if (end == stop) break;\n";
    code += format("sb_rolled for (int joins = sb_joins(runs); joins > 0; --joins) {\n{}}\n", join);
    code += push + "}\n" + rest;
    return code + format("sb_rolled while (top > {}) {\n{}}\n", stack.name, join);
  }

  /// Row r and lane l of a work item's sums, or 0 where there is just one.
  std::string_view own_row() const { return sums_.shape.rows > 1 ? "r" : "0"; }
  std::string_view own_lane() const { return sums_.shape.lanes > 1 ? "l" : "0"; }

  std::string zeros(std::string_view name, std::int64_t count) const {
    return format("{} {}[{}] = {({})0};\n", type_, name, count, type_);
  }

  std::string with_one_more_term(std::string_view a, std::string_view b, arithmetic how) const {
    const std::string x = format("{}[{}]", a, own_row());
    const std::string y = format("{}[{}]", b, own_lane());
    if (frame_.watches_exponents() && how == arithmetic::plain)
      return format("fma({}, {}, {})", x, y, sums_.at());
    return frame_.multiply_add(x, y, sums_.at());
  }

  /// Every other row goes backwards, so that each multiply-add shares an operand with the one
  /// before. The largest tiles are quicker in the plain order.
  std::string add_term(std::string_view a, std::string_view b) const {
    const std::string one = assignment(sums_.at(), with_one_more_term(a, b, arithmetic::plain));
    const block_shape& own = sums_.shape;
    if (own.count() >= most_sums || own.rows == 1 || own.lanes == 1) return repeat(own, one);
    const std::string lane = format("const int l = r % 2 ? {} - j : j;\n", own.lanes - 1);
    return repeat("r", own.rows, repeat("j", own.lanes, lane + one));
  }

  /// With many sums, a work item reads each term while it adds the one before. So it has work to do
  /// right after a barrier, too. A run starts with a term of 0 * 0.
  bool runs_a_term_behind() const { return sums_.shape.count() >= many_sums; }

  /// All the terms of a slab.
  std::string add_slab() const {
    std::string each_term = a_.read_term() + b_.read_term();
    if (runs_a_term_behind()) {
      each_term += add_term("last_a", "last_b") +
                   repeat("i", tiles_.rows.each, "last_a[i] = a[i];\n") +
                   repeat("i", tiles_.columns.each, "last_b[i] = b[i];\n");
    } else {
      each_term += add_term("a", "b");
    }
    return repeat("q", tiles_.depth / 4,
                  a_.read_four_terms() + b_.read_four_terms() + repeat("t", 4, each_term));
  }

  /// Those of a slab's terms that come before `stop`, and within each row's reach.
  std::string add_some_terms(arithmetic how) {
    std::string sum = with_one_more_term("a", "b", how);
    if (frame_.rows_differ_in_terms()) {
      const affine row =
          frame_.named(a_.index_of_own(own_row()), frame_.product.rows() + tiles_.rows.size());
      sum = format("k + t < {} ? {} : {}", frame_.reach_of(row), sum, sums_.at());
    }
    std::string each_term = a_.read_any_term();
    each_term += b_.read_any_term() + sums_.set_to(sum);
    return format("sb_rolled for (int t = 0; t < min(stop - k, (sb_index){}); ++t) {\n{}}\n",
                  tiles_.depth, each_term);
  }

  std::string write_results() {
    const std::int64_t count = tiles_.columns.each;
    const std::int64_t lanes = b_.neighbours();
    const affine row = frame_.named("row", frame_.product.rows() + tiles_.rows.size());
    const affine column =
        frame_.named("column", frame_.product.columns() + tiles_.columns.size(), lanes);
    std::string code = format("const sb_index row = {};\nconst sb_index column = {};\n",
                              a_.index_of_own("turn"), b_.index_of_own("0"));
    const block_value own = frame_.source.declare(code, sums_.type, {count / lanes, lanes}, true);
    const std::string flat = block_value{own.name, {1, count}}.at();
    code += repeat({1, count}, assignment(flat, sums_.at("0", "l")));
    // It picks row `turn` without an index, which would push the sums out of their registers.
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
