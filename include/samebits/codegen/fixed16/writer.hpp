#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/device_stage.hpp"
#include "samebits/codegen/fixed16/tiler.hpp"
#include "samebits/codegen/products/hopper.hpp"
#include "samebits/codegen/products/scaled_frame.hpp"
#include "samebits/generated/dot4.hpp"
#include "samebits/generated/fixed16.hpp"
#include "samebits/generated/fixed16_portable.hpp"
#include "samebits/generated/fixed16_tensor_cores.hpp"
#include "samebits/generated/tensor_cores.hpp"

namespace samebits::detail {

/// Writes a kernel for a product in fixed16, whose operands are packed. The sums are the work of a
/// function in kernels/products/. This finds its tile, and finishes and stores the results.
///
/// A *job* is a tile or, if the runs are split, one run of a tile. Then a first kernel stores the
/// runs' `totals`, as (runs, batches, rows, padded columns) floats, and a second joins them.
class fixed16_writer {
 public:
  static std::int64_t count_of_totals(const matrix_product& product) {
    return divide_up(product.terms(), run_length) * totals_in_run(product);
  }

  fixed16_writer(const kernel_context& context, const matrix_product& product,
                 const fixed16_tiling& tiles, const std::optional<routine_buffer>& totals)
      : frame_(context, product),
        source_(frame_.source),
        product_(product),
        tiles_(tiles),
        totals_(totals),
        of_rows_{product.rows(), product.terms()} {
    source_.texts = {kernels::fixed16,      kernels::dot4,   kernels::fixed16_portable,
                     kernels::tensor_cores, kernels::hopper, kernels::fixed16_tensor_cores};
    if (totals) source_.note_index(static_cast<double>(count_of_totals(product)));
  }

  /// The kernel that multiplies.
  kernel write_tiles() && {
    define_macros();
    if (totals_) {
      frame_.define("ONE_RUN", 1);
      totals_name_ = source_.add_buffer(totals_->id, dtype::f32, true, true);
    }
    const std::string find_job = place_job(tiles_.rows, tiles_.columns, totals_.has_value());
    std::int64_t groups = frame_.tiles() * (totals_ ? of_rows_.runs() : 1);
    source_.note_index(2 * static_cast<double>(groups));
    std::string code = "const int item = get_local_id(0);\n";
    if (tiles_.is == form::by_warp_groups) {
      code += take_jobs_in_turn(find_job, groups);
      groups = std::min(groups, tiles_.together * frame_.device.compute_units);
    } else {
      source_.add_local_array(dtype::s32, "shared", local_bytes() / 4);
      code += "const sb_index job = get_group_id(0);\n" + find_job;
      code += compute_tile("shared");
    }
    return std::move(frame_).finish(code, groups * tiles_.work_group, tiles_.work_group, 16,
                                    frame_.macros);
  }

  /// The kernel that joins runs. A work item has one result.
  kernel write_join() && {
    const std::int64_t group =
        frame_.device.gpu() ? std::min<std::int64_t>(frame_.device.small_group, 64) : 1;
    totals_name_ = source_.add_buffer(totals_.value().id, dtype::f32, false, true);
    std::string code = "const sb_index job = get_group_id(0);\n" + place_job(1, group, false);
    code += format("t.column = min(first_column + (sb_index)get_local_id(0), {} - 1);\n",
                   frame_.root.extent_of(product_.by_column.side));
    code += "const sb_index row = first_row;\n";
    code += "const sb_index column = first_column + get_local_id(0);\n";
    const std::string first = total_at("0", "t.column");
    code += format("const float sum = sb_join_runs(t, {}, {});\n", first,
                   source_.number("pitch", totals_in_run(product_)));
    code += frame_.write_results("sum", {}, row(), column(1));
    const std::int64_t work_items = frame_.tiles() * group;
    return std::move(frame_).finish(code, work_items, group, 1);
  }

 private:
  using form = fixed16_tiling::form;

  static std::int64_t totals_in_run(const matrix_product& product) {
    return product.batches() * product.rows() * fixed16_padded_columns(product.columns());
  }

  /// In shorts. The gap keeps a CPU's lines in different sets of its cache.
  std::int64_t line_pitch() const { return 2 * run_length + (tiles_.columns > 4 ? 32 : 0); }

  std::int64_t local_bytes() const {
    const std::int64_t lines = tiles_.rows + tiles_.columns;
    switch (tiles_.is) {
      case form::few_rows: return divide_up(tiles_.work_group, 32) * 32 * tiles_.rows * 4;
      case form::portable: return lines * 128;
      case form::alone: return lines * line_pitch() * 2;
      case form::by_warps: return tiles_.stages * lines * 64;
      case form::by_warp_groups: break;
    }
    return tiles_.stages * (lines * 132 + 16);
  }

  std::string_view function() const {
    switch (tiles_.is) {
      case form::few_rows: return "sb_add_few_rows";
      case form::portable: return "sb_add_tile";
      case form::alone: return "sb_add_tile_alone";
      case form::by_warps: return "sb_add_tile_by_warps";
      case form::by_warp_groups: break;
    }
    return "sb_add_tile_by_warp_groups";
  }

  void define_macros() {
    const device_profile& device = frame_.device;
    frame_.define("GROUP", tiles_.work_group);
    frame_.define("TILE_ROWS", tiles_.rows);
    frame_.define("TILE_COLUMNS", tiles_.columns);
    if (tiles_.is == form::alone) return frame_.define("LINE_PITCH", line_pitch());
    if (tiles_.stages == 0) {
      frame_.define("HAS_FMA", int{device.library.native_fma});
      frame_.define_dot4();
      return;
    }
    frame_.define("WARP_ROWS", tiles_.warp_rows);
    frame_.define("WARP_COLUMNS", tiles_.warp_columns);
    frame_.define("STAGES", tiles_.stages);
    if (tiles_.is == form::by_warps) return;
    frame_.define("RING_BYTES", local_bytes());
    frame_.macros += define_wgmma(tiles_.columns, "s8.s8");
  }

  /// Declares the sb_tile `t` of `job`, beside what `product_frame::place_tile` does.
  std::string place_job(std::int64_t rows, std::int64_t columns, bool is_one_run) {
    std::string code = frame_.place_tile(rows, columns, is_one_run ? "job - run * tiles" : "job");
    const std::string slabs = source_.number("slabs", of_rows_.slabs());
    if (is_one_run) {
      code.insert(0, format("const sb_index tiles = {};\nconst sb_index run = job / tiles;\n",
                            source_.number("tiles", frame_.tiles())));
    }
    indexer in = frame_.root.inner();
    const auto packed = [&](const matrix_product::factor& x) {
      const fixed16_device_layout sizes{frame_.body.extent(x.side), product_.terms()};
      const std::string at = in.text(in.resolve(product_.start_of_matrix(x)));
      return format("sb_packed_at({} + ({}), {}, {})", frame_.inputs.at(x.value).name, at,
                    source_.number("lines", sizes.padded_lines()), slabs);
    };
    const std::string a = packed(product_.by_row);
    const std::string b = packed(product_.by_column);
    return format(
        "{}{}sb_tile t;\nt.a = {};\nt.b = {};\n"
        "t.row = first_row;\nt.column = first_column;\nt.slab = {};\nt.stop = {};\n",
        code, in.preamble, a, b, is_one_run ? "run * 8" : "0",
        is_one_run ? format("min(t.slab + 8, {})", slabs) : slabs);
  }

  std::string take_jobs_in_turn(const std::string& find_job, std::int64_t count) {
    const std::string jobs = source_.number("jobs", count);
    return format(
        "sb_ring ring = sb_open_ring();\n"
        "sb_rolled for (sb_index job = get_group_id(0); job < {0}; job += get_num_groups(0)) {\n"
        "const sb_index later = job + get_num_groups(0);\nsb_tile next;\n"
        "{\nconst sb_index job = min(later, {0} - 1);\n{1}next = t;\n}\n"
        "if (later >= {0}) next.stop = next.slab;\n{1}{2}}\n",
        jobs, find_job, compute_tile("next, &ring"));
  }

  /// The sums that a work item has, as rows and lanes.
  block_shape own_sums() const {
    switch (tiles_.is) {
      case form::few_rows: return {divide_up(tiles_.rows * tiles_.columns, tiles_.work_group), 1};
      case form::portable: return {4, 8};
      case form::alone: return {tiles_.rows, tiles_.columns};
      case form::by_warps:
      case form::by_warp_groups: break;
    }
    return {tiles_.warp_rows / 16, tiles_.warp_columns / 2};
  }

  std::string compute_tile(std::string_view memory) {
    std::string code =
        format("float sums[{0}];\nsb_each(i, {0}) sums[i] = 0;\n{1}(sums, t, {2});\n",
               own_sums().count(), function(), memory);
    switch (tiles_.is) {
      case form::few_rows: return code + results_of_few_rows();
      case form::portable: return code + results_of_item();
      case form::alone: return code + results_of_core();
      case form::by_warps:
      case form::by_warp_groups: break;
    }
    code += product_frame::place_warp(tiles_.columns / tiles_.warp_columns, tiles_.warp_rows,
                                      tiles_.warp_columns);
    return code + frame_.for_fragments({"sums", own_sums(), dtype::f32},
                                       [&](const block_value& own) { return store(own, 8); });
  }

  affine row() { return frame_.named("row", product_.rows() + tiles_.rows + tiles_.work_group); }

  affine column(std::int64_t multiple) {
    return frame_.named("column", product_.columns() + tiles_.columns + tiles_.work_group,
                        multiple);
  }

  std::string total_at(std::string_view run, std::string_view in_column) {
    return format("{0} + {0}_base + ((({1} * {2} + batch) * {3} + row) * {4} + {5})", totals_name_,
                  run, source_.number("batches", product_.batches()),
                  frame_.root.extent_of(product_.by_row.side),
                  source_.number("pitch", fixed16_padded_columns(product_.columns())), in_column);
  }

  /// Stores `own`, which is groups of neighbours in `row` that start `step` apart from `column` on.
  std::string store(const block_value& own, std::int64_t step) {
    const std::int64_t lanes = own.shape.lanes;
    if (!totals_) return frame_.write_results(own.at(), own.shape, row(), column(lanes), step);
    const std::string first = format("column + r * {}", step);
    const std::string to = total_at("run", first);
    const std::string write =
        lanes == 1
            ? format("*({}) = {};\n", to, own.name)
            : format("*(__global float{0}*)({1}) = vload{0}(r, {2});\n", lanes, to, own.name);
    return repeat("r", own.shape.rows,
                  when({"row < " + frame_.root.extent_of(product_.by_row.side),
                        first + " < " + frame_.root.extent_of(product_.by_column.side)},
                       write));
  }

  std::string results_of_few_rows() {
    return repeat("turn", own_sums().rows,
                  "const sb_index row = (item + turn * GROUP) / 8;\n"
                  "const sb_index column = first_column + (item + turn * GROUP) % 8;\n"
                  "const float sum = sums[turn];\n" +
                      store({"sum", {}, dtype::f32}, 0));
  }

  std::string results_of_item() {
    const std::string place = format(
        "const sb_index row = first_row + item / {0} * 4 + turn;\n"
        "const sb_index column = first_column + item % {0} * 4;\n{1}",
        tiles_.columns / 8, scaled_frame::pick_own(4, 8));
    return frame_.for_rows_of_sums(4,
                                   place + store({"own", {2, 4}, dtype::f32}, tiles_.columns / 2));
  }

  std::string results_of_core() {
    const std::int64_t lanes = std::min<std::int64_t>(tiles_.columns, 16);
    return format(
        "for (int i = 0; i < {0}; i += {1}) {\nconst sb_index row = first_row + i / TILE_COLUMNS;\n"
        "const sb_index column = first_column + i % TILE_COLUMNS;\n"
        "const float* const own = sums + i;\n{2}}\n",
        own_sums().count(), lanes, store({"own", {1, lanes}, dtype::f32}, 0));
  }

  scaled_frame frame_;
  kernel_source& source_;
  const matrix_product& product_;
  const fixed16_tiling& tiles_;
  std::optional<routine_buffer> totals_;
  fixed16_device_layout of_rows_;
  std::string totals_name_;
};

}  // namespace samebits::detail
