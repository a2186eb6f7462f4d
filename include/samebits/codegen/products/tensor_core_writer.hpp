#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/products/frame.hpp"
#include "samebits/codegen/products/gpu_tiler.hpp"
#include "samebits/codegen/products/hopper.hpp"
#include "samebits/generated/tensor_cores.hpp"

namespace samebits::detail {

/// Writes the kernel for a product of bytes on NVIDIA's tensor cores. Each warp keeps a part of the
/// tile in registers, as matrices of 16 by 8 sums. Local memory is a ring of slabs, some of which
/// are still arriving. On Hopper the tensor cores read them from there, and otherwise the warps do.
///
/// A slab of an operand has a line of `depth` terms for each row or column, in chunks of 16. The
/// chunks are permuted within a line, so that the same chunk of 8 lines falls in different banks.
class tensor_core_writer {
 public:
  tensor_core_writer(const kernel_context& context, const matrix_product& product,
                     const product_tiling& tiles)
      : frame_(context, product),
        product_(product),
        tiles_(tiles),
        chunks_(tiles.depth / chunk_bytes),
        slab_bytes_((tiles.rows.size() + tiles.columns.size()) * tiles.depth) {}

  kernel write() && {
    frame_.source.texts = {kernels::tensor_cores, kernels::hopper};
    const std::int64_t rows = tiles_.rows.size();
    const std::int64_t columns = tiles_.columns.size();
    std::string code = declare_ring() + frame_.place_tile(rows, columns);
    code += "const int item = get_local_id(0);\n" +
            product_frame::place_warp(tiles_.columns.items, tiles_.rows.each, tiles_.columns.each);
    code += frame_.find_terms();
    sums_ = frame_.source.declare(code, dtype::s32,
                                  {tiles_.rows.each / 16, tiles_.columns.each / 2}, true);
    code += sums_.set_to("0");

    const affine next = frame_.named("next", product_.terms(), tiles_.depth);
    std::string copy = copy_slab(product_.by_row, "first_row", rows, 0, next);
    copy += copy_slab(product_.by_column, "first_column", columns, rows, next);
    copy = format("if (next < stop) {\n{}}\nsb_end_batch();\n", copy);

    code += add_slabs(copy);
    code += write_results();
    const std::int64_t work_items = frame_.tiles() * tiles_.work_group;
    return std::move(frame_).finish(code, work_items, tiles_.work_group, 1,
                                    is_for_hopper() ? define_wgmma(columns, types()) : "");
  }

 private:
  bool is_for_hopper() const { return tiles_.uses == multipliers::wgmma; }

  /// Such as "u8.s8".
  std::string types() const {
    const auto name_of = [&](const matrix_product::factor& x) {
      return product_.type_of(x) == dtype::s8 ? "s8" : "u8";
    };
    return format("{}.{}", name_of(product_.by_row), name_of(product_.by_column));
  }

  /// Declares `ring`, the address of the first slab.
  std::string declare_ring() {
    const std::int64_t bytes = tiles_.buffers * slab_bytes_;
    if (is_for_hopper()) return format("uint ring;\nsb_declare_local(ring, {});\n", bytes);
    frame_.source.add_local_array(dtype::u32, "slabs", bytes / 4);
    return "const uint ring = sb_address(slabs);\n";
  }

  /// `copy` starts to copy the slab from term `next` on to the place `filled`.
  std::string add_slabs(const std::string& copy) const {
    // On Hopper, the slab before the one that is ready may still be in use.
    const std::int64_t ahead = tiles_.buffers - (is_for_hopper() ? 2 : 1);
    const auto after = [&](std::string_view place) {
      return format("{0} == {1} ? 0 : {0} + {2}", place, (tiles_.buffers - 1) * slab_bytes_,
                    slab_bytes_);
    };
    const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);\n";
    const std::string turn = is_for_hopper()
                                 ? "sb_publish_local();\n" + barrier + start_slab() + copy +
                                       "sb_await_products(1);\nfilled = " + after("filled") + ";\n"
                                 : barrier + copy + add_slab() + "filled = ready;\n";
    std::string code = format(
        "sb_rolled for (int slab = 0; slab < {0}; ++slab) {\n"
        "const sb_index next = first + slab * {1};\nconst int filled = slab * {2};\n{3}}\n"
        "int filled = {0} * {2};\nint ready = 0;\n"
        "sb_rolled for (sb_index k = first; k < stop; k += {1}) {\n"
        "const sb_index next = k + {0} * {1};\nsb_await_batches({4});\n{5}ready = {6};\n}\n",
        ahead, tiles_.depth, slab_bytes_, copy, ahead - 1, turn, after("ready"));
    if (is_for_hopper())
      code +=
          format("sb_await_products(0);\nsb_pin_sums({}, {});\n", sums_.name, sums_.shape.count());
    return code;
  }

  /// Where a chunk of a line lies, in bytes from the start of its slab.
  std::string place_of(const std::string& line, const std::string& chunk) const {
    return format("({0}) * {1} + (({2}) ^ ({0}) / {3} % {4}) * 16", line, tiles_.depth, chunk,
                  8 / chunks_, chunks_);
  }

  /// Copies the slab from term `next` on, of an operand whose lines start at `first_line`. Terms
  /// past the end are zeros.
  std::string copy_slab(const matrix_product::factor& x, const std::string& start,
                        std::int64_t lines, std::int64_t first_line, const affine& next) {
    const bool is_direct =
        can_copy_as_it_is(product_, x) && frame_.inputs.at(x.value).alignment >= chunk_bytes;
    const std::int64_t down = tiles_.work_group / chunks_;
    const bool along_terms = product_.lies_along_terms(x);
    const std::string chunk =
        along_terms ? format("item % {}", chunks_) : format("item / {}", down);
    const std::string line = along_terms ? format("item / {}", chunks_) : format("item % {}", down);
    affine side = frame_.named(start, frame_.body.extent(x.side), lines);
    side.add(frame_.named(format("({})", line), down)).set(row_counter, down);
    affine within = frame_.named(format("({} * 16)", chunk), tiles_.depth, chunk_bytes);
    if (!is_direct) within.set(lane_counter, 1);
    const block_shape block{lines / down, is_direct ? 1 : chunk_bytes};
    indexer in = frame_.operand_indexer(x, block, side, next, tiles_.depth, within);
    const std::string place =
        format("filled + {} + r * {}", place_of(format("{} + {}", first_line, line), chunk),
               down * tiles_.depth);
    std::string wanted = format("({} < stop)", in.text(in.resolve(product_.term)));

    std::string code;
    if (is_direct) {
      if (frame_.body.extent(x.side) % lines != 0) wanted += format(" & ({})", in.inside(x.side));
      for (const variable_id guard : frame_.body.scopes[x.scope].guards)
        wanted += format(" & ({})", in.inside(guard));
      const kernel_buffer& from = frame_.inputs.at(x.value);
      const std::string at = in.text(in.resolve(frame_.body.steps[x.value].at));
      const std::string last = frame_.source.number("last", from.last / chunk_bytes * chunk_bytes);
      code = repeat("r", block.rows,
                    format("sb_start_copy(ring + {}, {} + sb_clamp({}, {}), {});\n", place,
                           from.name, at, last, wanted));
    } else {
      const std::string element = frame_.operand_element(x, in, code);
      code += repeat("r", block.rows,
                     "uint words[4] = {0u};\n" +
                         repeat("l", chunk_bytes,
                                format("sb_put1(words, l, {} ? {} : 0);\n", wanted, element)) +
                         format("sb_store_local16(ring + {}, words);\n", place));
    }
    return format("{\n{}{}}\n", in.preamble, code);
  }

  /// A slab's terms, 32 at a time.
  std::string add_slab() const {
    const auto read = [&](std::string_view name, std::int64_t count, const std::string& line,
                          const std::string& chunk) {
      return format("uint {}[{}];\n", name, count / 4) +
             repeat("i", count / 16,
                    format("sb_read_matrices({} + 4 * i, ring + ready + {} + i * {});\n", name,
                           place_of(line, chunk), 16 * tiles_.depth));
    };
    const std::string multiply =
        format("sb_multiply_matrices(\"{}\", &{}, a + 4 * r, b + 2 * j);\n", types(),
               sums_.at("r", "4 * j"));
    return repeat(
        "h", tiles_.depth / 32,
        read("a", tiles_.rows.each, "warp_row + lane % 16", "2 * h + lane / 16") +
            read("b", tiles_.columns.each,
                 format("{} + warp_column + lane / 16 * 8 + lane % 8", tiles_.rows.size()),
                 "2 * h + lane / 8 % 2") +
            repeat("r", sums_.shape.rows, repeat("j", tiles_.columns.each / 8, multiply)));
  }

  /// Each four warps start to add a slab to their 64 rows.
  std::string start_slab() const {
    const std::string multiply = format("WGMMA({}, a + 2 * h, b + 2 * h, 1);\n", sums_.name);
    return format(
        "const ulong a = sb_matrix_in_lines(ring + ready + item / 128 * 8192);\n"
        "const ulong b = sb_matrix_in_lines(ring + ready + {});\n"
        "sb_begin_products();\n{}sb_end_products();\n",
        tiles_.rows.size() * tiles_.depth, repeat("h", tiles_.depth / 32, multiply));
  }

  std::string write_results() {
    const affine row = frame_.named("row", product_.rows() + tiles_.rows.size());
    const affine column = frame_.named("column", product_.columns() + tiles_.columns.size(), 2);
    return frame_.for_fragments(sums_, [&](const block_value& own) {
      return frame_.write_results(own.at(), own.shape, row, column, 8);
    });
  }

  product_frame frame_;
  const matrix_product& product_;
  const product_tiling& tiles_;
  std::int64_t chunks_;  // in a line
  std::int64_t slab_bytes_;
  block_value sums_;
};

}  // namespace samebits::detail
