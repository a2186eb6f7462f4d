#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "samebits/codegen/fixed16/layout.hpp"
#include "samebits/codegen/profile.hpp"
#include "samebits/plan/products/matrix_product.hpp"

namespace samebits::detail {

/// How a device computes a product in fixed16. No tiling changes a bit of the result.
struct fixed16_tiling {
  /// Each is a function in kernels/products/.
  enum class form : std::uint8_t { few_rows, portable, alone, by_warps, by_warp_groups };

  form is;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t work_group;
  std::int64_t together = 1;  ///< How many work groups share a compute unit.

  // On tensor cores.
  std::int64_t warp_rows = 0;
  std::int64_t warp_columns = 0;
  std::int64_t stages = 0;

  /// Each work group takes a single run of its tile, and a second kernel joins the runs.
  bool splits_runs = false;
};

/// Chooses that, as a pure function of the product and of the device's limits.
class fixed16_tiler {
 public:
  fixed16_tiler(const matrix_product& product, const device_profile& device)
      : product_(product), device_(device), of_rows_{product.rows(), product.terms()} {}

  fixed16_tiling choose() const {
    if (!device_.gpu()) return split_if_few(for_a_core(), device_.compute_units);
    if (product_.rows() < fixed16_device_layout::lines_in_group) return for_few_rows();
    const bool has_tensor_cores = device_.tensor_cores() >= multipliers::mma;
    return has_tensor_cores ? quickest() : split_if_few(portable(), 2 * device_.compute_units);
  }

 private:
  using form = fixed16_tiling::form;

  /// A tiling, and its times on one compute unit of an H100, in nanoseconds.
  struct candidate {
    fixed16_tiling tiles;
    double among_others;  ///< A group's share of the time for each slab, if the unit is full.
    double alone;         ///< Its time for each slab otherwise.
  };

  // Each is named for its rows and columns.
  // clang-format off
  static constexpr candidate wgmma_128x128{
      .tiles = {.is = form::by_warp_groups, .rows = 128, .columns = 128, .work_group = 256,
                .together = 1, .warp_rows = 16, .warp_columns = 128, .stages = 6},
      .among_others = 540, .alone = 540};
  static constexpr candidate wgmma_64x128{
      .tiles = {.is = form::by_warp_groups, .rows = 64, .columns = 128, .work_group = 128,
                .together = 2, .warp_rows = 16, .warp_columns = 128, .stages = 4},
      .among_others = 285, .alone = 390};
  static constexpr candidate wgmma_64x64{
      .tiles = {.is = form::by_warp_groups, .rows = 64, .columns = 64, .work_group = 128,
                .together = 3, .warp_rows = 16, .warp_columns = 64, .stages = 4},
      .among_others = 210, .alone = 350};
  static constexpr candidate mma_128x64{
      .tiles = {.is = form::by_warps, .rows = 128, .columns = 64, .work_group = 128,
                .together = 2, .warp_rows = 64, .warp_columns = 32, .stages = 3},
      .among_others = 520, .alone = 770};
  static constexpr candidate mma_64x64{
      .tiles = {.is = form::by_warps, .rows = 64, .columns = 64, .work_group = 128,
                .together = 3, .warp_rows = 32, .warp_columns = 32, .stages = 4},
      .among_others = 290, .alone = 520};
  static constexpr candidate mma_32x64{
      .tiles = {.is = form::by_warps, .rows = 32, .columns = 64, .work_group = 128,
                .together = 5, .warp_rows = 32, .warp_columns = 16, .stages = 6},
      .among_others = 170, .alone = 390};
  // clang-format on

  std::int64_t tiles_of(const fixed16_tiling& tiles) const {
    return product_.batches() * divide_up(product_.rows(), tiles.rows) *
           divide_up(product_.columns(), tiles.columns);
  }

  double bytes_of_totals() const {
    return 4 * static_cast<double>(of_rows_.runs()) * static_cast<double>(product_.batches()) *
           static_cast<double>(product_.rows() * fixed16_padded_columns(product_.columns()));
  }

  bool can_split() const {
    return of_rows_.runs() > 1 && bytes_of_totals() <= static_cast<double>(device_.largest_buffer);
  }

  fixed16_tiling split_if_few(fixed16_tiling tiles, std::int64_t enough) const {
    constexpr std::int64_t fewest_runs = 4;
    tiles.splits_runs = can_split() && of_rows_.runs() >= fewest_runs && tiles_of(tiles) < enough;
    return tiles;
  }

  /// A work group takes four runs at a time, so only many more are worth a second kernel.
  fixed16_tiling for_few_rows() const {
    constexpr std::int64_t most_runs_in_turn = 32;
    fixed16_tiling tiles{form::few_rows, product_.rows() == 1 ? 1 : 7, 8, device_.small_group};
    if (of_rows_.runs() > most_runs_in_turn) tiles = split_if_few(tiles, 2 * device_.compute_units);
    if (tiles.splits_runs) tiles.work_group = std::min<std::int64_t>(tiles.work_group, 32);
    return tiles;
  }

  /// A work item has 4 rows and 8 columns.
  fixed16_tiling portable() const {
    const std::int64_t group = std::min<std::int64_t>(device_.small_group, 128);
    const std::int64_t across = std::clamp<std::int64_t>(group / 8, 1, 8);
    return {form::portable, group / across * 4, across * 8, group};
  }

  /// Each line takes 2 KiB of local memory.
  fixed16_tiling for_a_core() const {
    const std::int64_t side = device_.local_bytes >= 288 << 10  ? 64
                              : device_.local_bytes >= 72 << 10 ? 16
                                                                : 4;
    return {form::alone, product_.rows() == 1 ? 1 : side, side, 1};
  }

  /// When the busiest compute unit finishes.
  double nanoseconds_with(const candidate& c, bool splits_runs) const {
    constexpr double ends = 3;  // A tile's start and its stores, as a number of slabs.
    constexpr double launch = 4000;
    constexpr std::int64_t slabs_in_run = run_length / fixed16_device_layout::terms_in_slab;
    const std::int64_t groups = tiles_of(c.tiles) * (splits_runs ? of_rows_.runs() : 1);
    const double for_a_slab =
        device_.time_of_busiest_unit(groups, c.tiles.together, c.among_others, c.alone);
    const auto slabs = static_cast<double>(splits_runs ? slabs_in_run : of_rows_.slabs());
    return for_a_slab * (slabs + ends) +
           (splits_runs ? launch + 2 * bytes_of_totals() / bytes_in_a_ns : 0);
  }

  fixed16_tiling quickest() const {
    const auto candidates = device_.tensor_cores() == multipliers::wgmma
                                ? std::array{wgmma_128x128, wgmma_64x128, wgmma_64x64}
                                : std::array{mma_128x64, mma_64x64, mma_32x64};
    fixed16_tiling best = candidates[0].tiles;
    double least = std::numeric_limits<double>::infinity();
    for (const candidate& c : candidates) {
      for (const bool splits_runs : {false, true}) {
        const double time = nanoseconds_with(c, splits_runs);
        if (time >= least || (splits_runs && !can_split())) continue;
        least = time;
        best = c.tiles;
        best.splits_runs = splits_runs;
      }
    }
    return best;
  }

  const matrix_product& product_;
  const device_profile& device_;
  fixed16_device_layout of_rows_;
};

}  // namespace samebits::detail
