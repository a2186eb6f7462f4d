#pragma once

#include <algorithm>
#include <cstdint>

#include "samebits/codegen/profile.hpp"
#include "samebits/graph/kinds/product.hpp"

namespace samebits::detail {

/// The sizes of rounded rows on a device. kernels/products/quantized_rows.cl gives their layout.
struct rounded_rows_on_device {
  static constexpr std::int64_t band = 16;
  static constexpr std::int64_t blocks_in_step = 4;
  static constexpr std::int64_t record_bytes = 704;

  std::int64_t rows;
  std::int64_t terms;

  std::int64_t bands() const { return divide_up(rows, band); }
  std::int64_t blocks() const { return divide_up(terms, weight_format::block); }
  std::int64_t padded_blocks() const { return round_up(blocks(), blocks_in_step); }
  std::int64_t runs() const { return divide_up(terms, run_length); }
  std::int64_t bytes() const { return bands() * padded_blocks() * record_bytes; }
};

/// How a device multiplies by quantized weights. No tiling changes a bit of the result.
struct quantized_tiling {
  /// Each is a function in kernels/products/. The first three use tensor cores.
  enum class form : std::uint8_t { one_row, by_teams, tile, by_items, alone };

  form is;
  std::int64_t rows;
  std::int64_t work_group;
  std::int64_t local_bytes = 0;
  std::int64_t panels = 1;
  std::int64_t teams = 1;  ///< How many runs it takes at a time.
  std::int64_t item_rows = 1;

  // For one row, as kernels/products/quantized_one_row.cl names them.
  std::int64_t turns = 0;
  std::int64_t most_jobs = 0;
};

/// Chooses that, as a pure function of the sizes and of the device's limits.
class quantized_tiler {
 public:
  static constexpr std::int64_t stages = 4;

  quantized_tiler(rounded_rows_on_device rows, std::int64_t columns, const device_profile& device)
      : of_(rows), panels_(divide_up(columns, weight_format::panel)), device_(device) {}

  /// Whether the product's own kernel rounds its row.
  bool has_one_row() const { return of_.rows == 1 && has_tensor_cores() && one_row().turns <= 7; }

  /// Whether it can apply a norm first.
  bool takes_norm() const { return has_one_row() && of_.terms <= 8192; }

  quantized_tiling choose(bool is_rounded) const {
    if (!device_.gpu()) return {form::alone, of_.rows == 1 ? 1 : 32, 1};
    if (!has_tensor_cores()) return by_items();
    if (!is_rounded) return one_row();
    const quantized_tiling tile{form::tile, 64, 128,
                                stages * 16 * rounded_rows_on_device::record_bytes, 4};
    const std::int64_t tiles = divide_up(of_.rows, tile.rows) * divide_up(panels_, tile.panels);
    if (of_.rows > 32 && 2 * tiles >= device_.compute_units) return tile;
    const std::int64_t rows = of_.rows <= 16 ? 16 : 32;
    return {form::by_teams, rows, 32 * warps(), warps() * rows * 128, 1, warps()};
  }

 private:
  using form = quantized_tiling::form;

  bool has_tensor_cores() const {
    return device_.gpu() && device_.tensor_cores() >= multipliers::mma &&
           device_.local_bytes >= 48 << 10;
  }

  std::int64_t warps() const {
    return std::min<std::int64_t>(device_.usual_group / 32, of_.runs() > 4 ? 8 : 4);
  }

  quantized_tiling one_row() const {
    const std::int64_t group = device_.usual_group < 256 ? device_.usual_group : 1024;
    const std::int64_t turns = divide_up(of_.terms, 4 * group);
    const std::int64_t jobs = turns * group > 6 * 1024 ? 64 : 128;
    return {.is = form::one_row,
            .rows = 1,
            .work_group = group,
            .local_bytes = jobs * 128 + turns * group * 5,
            .panels = std::min(jobs / of_.runs(), group / 32),
            .turns = turns,
            .most_jobs = jobs};
  }

  /// Eight work items lie across a panel. The rest share out the rows, and if those are few the
  /// runs.
  quantized_tiling by_items() const {
    const std::int64_t group =
        std::min<std::int64_t>(device_.small_group, device_.local_bytes < 20 << 10 ? 64 : 128);
    const std::int64_t eights = std::max<std::int64_t>(group / 8, 1);
    const std::int64_t item_rows = of_.rows == 1 ? 1 : of_.rows <= 4 ? 4 : 8;
    const std::int64_t down = of_.rows <= 8    ? 1
                              : of_.rows <= 64 ? std::min<std::int64_t>(eights, 4)
                                               : eights;
    return {form::by_items, down * item_rows, group, eights * item_rows * 128, 1,
            eights / down,  item_rows};
  }

  rounded_rows_on_device of_;
  std::int64_t panels_;
  const device_profile& device_;
};

}  // namespace samebits::detail
