#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/products/scaled_frame.hpp"
#include "samebits/codegen/quantized/tiler.hpp"
#include "samebits/generated/dot4.hpp"
#include "samebits/generated/quantized_one_row.hpp"
#include "samebits/generated/quantized_portable.hpp"
#include "samebits/generated/quantized_rows.hpp"
#include "samebits/generated/quantized_tensor_cores.hpp"
#include "samebits/generated/quantized_weights.hpp"
#include "samebits/generated/tensor_cores.hpp"

namespace samebits::detail {

/// Writes the kernel of a product with quantized weights. The sums are the work of a function in
/// kernels/products/. This finds its tile, and finishes and stores the results.
class quantized_writer {
 public:
  quantized_writer(const kernel_context& context, const matrix_product& product)
      : frame_(context, product),
        source_(frame_.source),
        product_(product),
        format_(product.action().of->weights),
        of_rows_{product.rows(), product.terms()},
        tiles_(quantized_tiler(of_rows_, product.columns(), context.device)
                   .choose(product.type_of(product.by_row) == dtype::u8)) {
    source_.texts = {kernels::dot4,
                     kernels::tensor_cores,
                     kernels::quantized_rows,
                     kernels::quantized_weights,
                     kernels::quantized_portable,
                     kernels::quantized_tensor_cores,
                     kernels::quantized_one_row};
  }

  kernel write() && {
    define_format();
    frame_.define("GROUP", tiles_.work_group);
    frame_.define("TILE_ROWS", tiles_.rows);
    frame_.define("TEAMS", tiles_.teams);
    frame_.define("OWN", tiles_.is == form::one_row || tiles_.is == form::alone ? 1 : 4);
    if (tiles_.local_bytes > 0)
      source_.add_local_array(dtype::f32, "shared", tiles_.local_bytes / 4);
    std::string code = "const int item = get_local_id(0);\n" + declare_operands();
    code += tiles_.is == form::one_row ? take_panels_in_turn() : take_tile();
    const std::int64_t groups = tiles_.is == form::one_row
                                    ? std::min(panels(), frame_.device.compute_units)
                                    : frame_.tiles();
    return std::move(frame_).finish(code, groups * tiles_.work_group, tiles_.work_group, 16,
                                    frame_.macros);
  }

 private:
  using form = quantized_tiling::form;

  void define_format() {
    frame_.define("BITS", format_.bits);
    frame_.define("CENTRE", format_.centre());
    frame_.define("PARTS", format_.parts());
    frame_.define("SETS", format_.sets());
    frame_.define("GROUP_BLOCKS", format_.blocks_in_group());
    frame_.define("SCALE_BYTES", format_.scale_bytes());
    frame_.define("HEAD_BYTES", format_.head_bytes());
    frame_.define("STEPS_AT", format_.steps_at());
    frame_.define("STEP_BYTES", format_.step_bytes());
    frame_.define("HAS_OFFSETS", int{format_.has_offsets()});
    frame_.define("HAS_ZERO_POINTS", int{format_.has_zero_points()});
    frame_.define("WHOLE_STEPS", int{of_rows_.blocks() == of_rows_.padded_blocks()});
  }

  std::int64_t panels() const { return divide_up(product_.columns(), weight_format::panel); }

  const vector<step_id>& operands() const { return frame_.body.steps[product_.id].operands; }

  std::string start_of(std::size_t operand) {
    const step_id id = operands()[operand];
    return format("({} + {})", frame_.inputs.at(id).name,
                  source_.number("offset", frame_.body.steps[id].at.offset));
  }

  bool is_aligned(std::size_t operand) const {
    const step_id id = operands()[operand];
    return frame_.inputs.at(id).alignment == chunk_bytes &&
           frame_.body.steps[id].at.offset % 4 == 0;
  }

  std::string declare_operands() {
    return "const sb_operands x = {" +
           join({"(__global const uchar*)" + start_of(0), start_of(1),
                 source_.number("bands", of_rows_.bands()),
                 source_.number("blocks", of_rows_.blocks()), source_.number("panels", panels()),
                 source_.number("panel_bytes", format_.panel_bytes(product_.terms()))},
                ", ") +
           "};\n";
  }

  std::string take_panels_in_turn() {
    const bool has_norm = operands().size() > 2;
    frame_.define("HAS_NORM", int{has_norm});
    frame_.define("WHOLE_BLOCKS", int{product_.terms() % weight_format::block == 0 &&
                                      is_aligned(0) && (!has_norm || is_aligned(2))});
    frame_.define("WHOLE_RUNS", int{product_.terms() % run_length == 0});
    frame_.define("TURNS", tiles_.turns);
    frame_.define("MOST_JOBS", tiles_.most_jobs);
    const std::string gains = start_of(has_norm ? 2 : 0);
    const std::string terms = source_.number("terms", product_.terms());
    const std::string eps = source_.number("eps", product_.action().of->norm_eps);
    const std::string together = source_.number("together", tiles_.panels);
    return format(
        "sb_round_own_row(x, {0}, {1}, as_float((uint){2}), shared);\n"
        "sb_rolled for (sb_index first = 0; sb_own_panel(first) < x.panels; first += {3}) {\n"
        "const float sum = sb_multiply_row(x, first, {3}, shared);\n"
        "const sb_index panel = item / 32 < {3} ? sb_own_panel(first + item / 32) : x.panels;\n"
        "const sb_index batch = 0, row = 0, column = min(panel, x.panels) * 32 + item % "
        "32;\n{4}}\n",
        gains, terms, eps, together, store("sum", 1));
  }

  std::string take_tile() {
    const std::string place = frame_.place_tile(tiles_.rows, tiles_.panels * weight_format::panel);
    const std::int64_t own =
        divide_up(tiles_.rows * tiles_.panels * weight_format::panel, tiles_.work_group);
    const auto call = [&](std::string_view function, const std::string& last) {
      return format(
          "{0}float sums[{1}];\nsb_each(i, {1}) sums[i] = 0;\n{2}(sums, x, first_row, first_column "
          "/ 32, {3});\n",
          place, own, function, last);
    };
    if (tiles_.is == form::alone) {
      const std::string sums =
          call("sb_multiply_alone", frame_.root.extent_of(product_.by_row.side));
      return format(
          "{}for (int i = 0; i < {}; i += 16) {\nconst sb_index row = first_row + i / 32;\n"
          "const sb_index column = first_column + i % 32;\n{}}\n",
          sums, own, store("sums[i + l]", 16));
    }
    if (tiles_.is == form::tile) {
      frame_.define("STAGES", quantized_tiler::stages);
      return call("sb_multiply_tile", "shared") +
             for_each_own(16, 4, "first_row + turn / 4 * 16 + item % 4 * 4 + turn % 4",
                          "first_column + item / 4 * 4");
    }
    frame_.define("ITEM_ROWS", tiles_.item_rows);
    frame_.define_dot4();
    return call(tiles_.is == form::by_teams ? "sb_multiply_by_teams" : "sb_multiply_by_items",
                "shared") +
           for_each_own(own, 1,
                        "turn * GROUP + item < TILE_ROWS * 32 ? first_row + (turn * GROUP + item) "
                        "/ 32 : x.bands * 16",
                        "first_column + (turn * GROUP + item) % 32");
  }

  std::string for_each_own(std::int64_t turns, std::int64_t lanes, std::string_view row,
                           std::string_view column) {
    const std::string place = format("const sb_index row = {};\nconst sb_index column = {};\n{}",
                                     row, column, scaled_frame::pick_own(turns, lanes));
    return frame_.for_rows_of_sums(turns, place + store(lanes == 1 ? "own[0]" : "own[l]", lanes));
  }

  /// Finishes so many neighbours, from `row` and `column` on.
  std::string store(const std::string& sum, std::int64_t lanes) {
    constexpr std::int64_t slack = 256;
    return frame_.write_results(sum, {1, lanes}, frame_.named("row", product_.rows() + slack),
                                frame_.named("column", product_.columns() + slack, lanes));
  }

  scaled_frame frame_;
  kernel_source& source_;
  const matrix_product& product_;
  weight_format format_;
  rounded_rows_on_device of_rows_;
  quantized_tiling tiles_;
};

}  // namespace samebits::detail
