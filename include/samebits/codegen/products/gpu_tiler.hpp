#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "samebits/codegen/products/tiling.hpp"
#include "samebits/codegen/profile.hpp"
#include "samebits/plan/products/matrix_product.hpp"

namespace samebits::detail {

/// Whether an operand of bytes can go to local memory in whole chunks, as it lies.
inline bool can_copy_as_it_is(const matrix_product& product, const matrix_product::factor& x) {
  return product.body.steps[x.value].as<load_step>() && product.terms() % chunk_bytes == 0 &&
         product.has_chunks(x, product.term, chunk_bytes);
}

/// Chooses how a GPU computes a matrix product, as a pure function of it and of the device's
/// limits. There are few tilings to choose from, so that many shapes share a program.
class gpu_product_tiler {
 public:
  gpu_product_tiler(const matrix_product& product, const device_profile& device)
      : product_(product), device_(device), size_(size_of(product.type())) {}

  product_tiling choose() const {
    return fitted(has_few_rows() ? for_few_rows() : quickest(1).tiles);
  }

  /// Cutting the terms gives more work groups, and costs a pass that joins their sums.
  std::int64_t segment() const {
    constexpr double launch = 3000;                 // ns
    constexpr double worth_a_second_kernel = 0.85;  // of the time with one
    constexpr double sure_gain = 20000;             // ns
    const std::int64_t whole = std::max(power_of_two_from(product_.terms()), run_length);
    if (has_few_rows()) return segment_for_few_rows(whole);
    std::int64_t best = whole;
    const double uncut = quickest(1).nanoseconds;
    double least = std::max(uncut * worth_a_second_kernel, uncut * 0.97 - sure_gain);
    for (std::int64_t length = whole / 2; length >= run_length; length /= 2) {
      const std::int64_t segments = divide_up(product_.terms(), length);
      const double bytes =
          2 * static_cast<double>(segments) * static_cast<double>(product_.body.points() * size_);
      const double time = quickest(segments, length).nanoseconds + launch + bytes / bytes_in_a_ns;
      if (time < least) {
        least = time;
        best = length;
      }
    }
    return best;
  }

  /// An operand that is slow to load is copied if much of it is loaded, and several times.
  bool wants_copy(const matrix_product::factor& x) const {
    constexpr double many = 1 << 22;
    const step* load = product_.main_load(x);
    const bool is_slow = uses_tensor_cores() ? !can_copy_as_it_is(product_, x) &&
                                                   product_.channels() % chunk_bytes == 0
                                             : product_.is_scattered(x);
    if (load == nullptr || !is_slow) return false;
    const product_tiling tiles = choose();
    // Each tile along the other side loads all of it again.
    const bool gives_rows = x.side == product_.by_row.side;
    const std::int64_t times = gives_rows ? divide_up(product_.columns(), tiles.columns.size())
                                          : divide_up(product_.rows(), tiles.rows.size());
    const std::int64_t lines = product_.batches() * product_.body.extent(x.side);
    const double loaded =
        static_cast<double>(times * lines) * static_cast<double>(product_.terms());
    return loaded >= many && loaded >= 2 * static_cast<double>(load->source->count());
  }

 private:
  using route = product_tiling::route;

  /// A tiling, and its times for floats on one compute unit of an H100, in nanoseconds. They only
  /// rank the tilings. To measure one again, time it alone at a few numbers of tiles and terms.
  struct candidate {
    product_tiling tiles;
    std::int64_t together;  ///< How many work groups share the unit.
    double among_others;    ///< A group's share of the time for each term, if the unit is full.
    double alone;           ///< Its time for each term otherwise.
    double ends;            ///< Its start and its stores, as a number of terms.
  };

  struct timed_tiling {
    product_tiling tiles;
    double nanoseconds;
  };

  // Each is named for its rows and columns. A side is {work items, sums of each}, or with tensor
  // cores {warps, sums of each}.
  // clang-format off
  static constexpr candidate floats_32x64{
      .tiles = {.rows = {8, 4}, .columns = {16, 4}, .depth = 32, .work_group = 128},
      .together = 6, .among_others = 14.6, .alone = 22, .ends = 32};
  static constexpr candidate floats_64x128{
      .tiles = {.rows = {8, 8}, .columns = {16, 8}, .depth = 8, .work_group = 128},
      .together = 3, .among_others = 47.5, .alone = 61, .ends = 16};
  static constexpr candidate floats_128x128{
      .tiles = {.rows = {8, 16}, .columns = {16, 8}, .depth = 8, .work_group = 128},
      .together = 2, .among_others = 91, .alone = 140, .ends = 48};
  static constexpr candidate floats_16x64{
      .tiles = {.rows = {4, 4}, .columns = {32, 2}, .depth = 32, .work_group = 128},
      .together = 8, .among_others = 14, .alone = 18, .ends = 32};
  static constexpr candidate bytes_128x128{
      .tiles = {.rows = {2, 64}, .columns = {2, 64}, .depth = 64, .work_group = 128,
                .uses = multipliers::mma},
      .together = 2, .among_others = 5.3, .alone = 9, .ends = 256};
  static constexpr candidate bytes_64x64{
      .tiles = {.rows = {2, 32}, .columns = {2, 32}, .depth = 128, .work_group = 128,
                .uses = multipliers::mma},
      .together = 4, .among_others = 1.7, .alone = 4.5, .ends = 128};
  static constexpr candidate bytes_128x256{
      .tiles = {.rows = {8, 16}, .columns = {1, 256}, .depth = 128, .work_group = 256, .buffers = 4,
                .uses = multipliers::wgmma},
      .together = 1, .among_others = 5.8, .alone = 5.8, .ends = 900};
  // clang-format on

  /// Up to 4 rows are few. So are 8 beside an image, as in a grouped convolution, whose few terms
  /// and many pixels would leave most of a larger tile idle.
  bool has_few_rows() const {
    constexpr std::int64_t fewest_columns = 16;
    const bool has_pixels =
        product_.has_taps(product_.by_column) && !product_.lies_along_terms(product_.by_column);
    return product_.is_launch_bound() ||
           (product_.rows() <= (has_pixels ? 8 : 4) && product_.columns() >= fewest_columns);
  }

  bool uses_tensor_cores() const {
    return device_.tensor_cores() >= multipliers::mma &&
           size_of(product_.type_of(product_.by_row)) == 1 && !has_few_rows() &&
           product_.action().reach == no_variable;
  }

  /// Local memory then holds an operand the way that it lies in global memory.
  route as_it_lies(const matrix_product::factor& x) const {
    return product_.lies_along_terms(x) ? route::local_by_side : route::local_by_term;
  }

  vector<candidate> candidates() const {
    if (uses_tensor_cores() && device_.tensor_cores() == multipliers::wgmma)
      return {bytes_128x256, bytes_128x128, bytes_64x64};
    if (uses_tensor_cores()) return {bytes_128x128, bytes_64x64};
    candidate small = floats_32x64;
    candidate medium = floats_64x128;
    if (product_.columns() <= 64 && product_.rows() > 4 * product_.columns()) {
      // A tall product takes them upright, which changes their times little.
      std::swap(small.tiles.rows, small.tiles.columns);
      std::swap(medium.tiles.rows, medium.tiles.columns);
    } else if (product_.rows() <= 16 && product_.columns() > 4 * product_.rows()) {
      small = floats_16x64;
      small.tiles.rows.goes = as_it_lies(product_.by_row);
      small.tiles.columns.goes = as_it_lies(product_.by_column);
    }
    // Devices that stop short of large groups have few registers for each work item, too.
    if (size_ != 4 || device_.usual_group < 256) return {small, medium};
    return {small, medium, floats_128x128};
  }

  /// The tiling with which the busiest compute unit finishes first, and when it does.
  timed_tiling quickest(std::int64_t segments, std::int64_t length = 0) const {
    timed_tiling best{{}, std::numeric_limits<double>::infinity()};
    for (const candidate& c : candidates()) {
      const std::int64_t groups = segments * product_.batches() *
                                  divide_up(product_.rows(), c.tiles.rows.size()) *
                                  divide_up(product_.columns(), c.tiles.columns.size());
      const double for_a_term =
          device_.time_of_busiest_unit(groups, c.together, c.among_others, c.alone);
      const double time =
          for_a_term * (static_cast<double>(length > 0 ? length : product_.length()) + c.ends);
      if (time < best.nanoseconds) best = {c.tiles, time};
    }
    return best;
  }

  // With few rows, all the time goes to reading the other operand, so what counts is to have many
  // of its bytes on their way.

  std::int64_t plenty_of_columns() const { return 512 * device_.compute_units; }

  std::int64_t segment_for_few_rows(std::int64_t whole) const {
    if (product_.terms() <= 2 * run_length) return whole;
    const std::int64_t columns = product_.batches() * product_.columns();
    while (whole > run_length &&
           columns * divide_up(product_.terms(), whole) < 2 * plenty_of_columns())
      whole /= 2;
    return whole;
  }

  product_tiling for_few_rows() const {
    const matrix_product::factor& b = product_.by_column;
    const product_tiling::side rows{1, product_.rows() == 1 ? 1 : round_up(product_.rows(), 4),
                                    as_it_lies(product_.by_row)};
    const step* load = product_.main_load(b);
    const std::int64_t loaded_size = load != nullptr ? size_of(load->type()) : size_;
    // Each work item has its own columns, and keeps a slab of them in registers.
    const auto in_registers = [&](std::int64_t items, std::int64_t each, std::int64_t depth) {
      return product_tiling{rows, {items, each, route::registers}, depth, items};
    };
    if (product_.lies_along_terms(b)) {
      // Bytes would grow fourfold in local memory, so a work item reads its own cache line of them.
      if (loaded_size == 1 && product_.has_chunks(b, product_.term, chunk_bytes))
        return in_registers(128, 1, 128);
      if (product_.has_taps(b)) return in_registers(128, 1, 4);  // A tap may have just 4 channels.
      // The whole group loads long stretches of 16 columns, which 16 of its work items then add.
      return {.rows = rows,
              .columns = {16, 1, route::local_by_side},
              .depth = 256,
              .work_group = 128,
              .buffers = 1};
    }
    // An image, or few terms, take short slabs. One is quickest if it lies within one tap.
    if (product_.has_taps(b) || (product_.terms() < 64 && !product_.is_launch_bound())) {
      const std::int64_t channels = product_.linear_length(b, product_.term);
      return in_registers(128, rows.each > 4 ? 2 : 4,
                          std::clamp<std::int64_t>(channels & -channels, 4, 8));
    }
    // Either way a work item has 256 bytes on their way. Four columns each need plenty of them.
    if (product_.has_chunks(b, b.side, 4) &&
        product_.batches() * product_.columns() >= plenty_of_columns())
      return in_registers(64, 4, 64 / loaded_size);
    return in_registers(64, 1, 256 / size_);
  }

  /// Halves the work group and the depth until the device has room for them.
  product_tiling fitted(product_tiling tiles) const {
    constexpr std::int64_t kept_by_driver = 1 << 10;
    if (tiles.uses_tensor_cores()) return tiles;
    tiles.work_group = std::min(tiles.work_group, device_.small_group);
    while (tiles.rows.items * tiles.columns.items > tiles.work_group)
      (tiles.rows.items > tiles.columns.items ? tiles.rows : tiles.columns).items /= 2;
    const auto elements = [&] {
      return elements_in_local_memory(tiles.rows, tiles.depth) +
             elements_in_local_memory(tiles.columns, tiles.depth);
    };
    // No work item loads more than this many elements in a slab.
    constexpr std::int64_t most_loaded = 40;
    while (tiles.depth > 4 &&
           (tiles.buffers * elements() * size_ > device_.local_bytes - kept_by_driver ||
            elements() > most_loaded * tiles.work_group)) {
      tiles.depth /= 2;
    }
    return tiles;
  }

  const matrix_product& product_;
  const device_profile& device_;
  std::int64_t size_;  // of a sum
};

}  // namespace samebits::detail
