#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "samebits/opencl/codegen/product_tiling.hpp"
#include "samebits/opencl/codegen/profile.hpp"
#include "samebits/plan/matrix_product.hpp"

namespace samebits::detail {

/// Whether an operand of bytes can go to local memory in whole chunks, as it lies.
inline bool can_copy_directly(const matrix_product& product, const matrix_product::factor& x) {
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
    return fitted(has_few_rows() ? for_few_rows() : quickest(1).first);
  }

  /// Cutting the terms gives more work groups, and costs a pass that joins their sums.
  std::int64_t segment() const {
    constexpr double launch = 3000;  // ns
    constexpr double bytes_in_a_ns = 2500;
    constexpr double least_gain = 0.15;
    const std::int64_t whole = std::max(power_of_two_from(product_.terms()), run_length);
    if (has_few_rows()) return segment_for_few_rows(whole);
    std::int64_t best = whole;
    double least = quickest(1).second * (1 - least_gain);
    for (std::int64_t length = whole / 2; length >= run_length; length /= 2) {
      const std::int64_t segments = divide_up(product_.terms(), length);
      const double bytes =
          2 * static_cast<double>(segments) * static_cast<double>(product_.body.points() * size_);
      const double time = quickest(segments, length).second + launch + bytes / bytes_in_a_ns;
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
    const shape& image = product_.body.steps[product_.id].source->operands[0]->shape;
    const bool is_slow = uses_tensor_cores() ? !can_copy_directly(product_, x) &&
                                                   image[image.size() - 1] % chunk_bytes == 0
                                             : product_.is_scattered(x);
    if (load == nullptr || !is_slow) return false;
    const product_tiling tiles = choose();
    const std::int64_t served =
        (x.side == product_.by_row.side ? tiles.columns : tiles.rows).size();
    const std::int64_t others =
        product_.body.points() / product_.batches() / product_.body.extent(x.side);
    const std::int64_t lines_loaded = product_.body.points() / others * divide_up(others, served);
    const double loaded = static_cast<double>(lines_loaded) * static_cast<double>(product_.terms());
    return loaded >= many && loaded >= 2 * static_cast<double>(load->source->count());
  }

 private:
  using route = product_tiling::route;

  /// A tiling, and its times for floats on one compute unit of an H100, in nanoseconds.
  struct candidate {
    product_tiling tiles;
    std::int64_t together;  ///< How many work groups share the unit.
    double among_others;    ///< A group's share of the time for each term, if the unit is full.
    double alone;           ///< Its time for each term otherwise.
    double ends;            ///< Its start and its stores, as a number of terms.
  };

  /// A group of a convolution has few terms too, and many pixels, so that larger tiles would idle.
  bool has_few_rows() const {
    const bool has_pixels = product_.stretch_of(product_.by_column, product_.term) > 0 &&
                            !product_.lies_along_terms(product_.by_column);
    return product_.rows() <= (has_pixels ? 8 : 4) && product_.columns() >= 16;
  }

  bool uses_tensor_cores() const {
    constexpr std::int64_t local_bytes = 40 << 10;
    return device_.library.ptx && size_of(product_.type_of(product_.by_row)) == 1 &&
           !has_few_rows() && product_.action().reach == no_variable &&
           device_.small_group >= 128 && device_.local_bytes >= local_bytes;
  }

  /// Local memory then holds an operand the way that it lies in global memory.
  route as_it_lies(const matrix_product::factor& x) const {
    return product_.lies_along_terms(x) ? route::local_by_side : route::local_by_term;
  }

  std::vector<candidate> candidates() const {
    if (uses_tensor_cores()) {
      return {{{{2, 64}, {2, 64}, 64, 128, 2, true}, 2, 5.3, 9, 256},
              {{{2, 32}, {2, 32}, 128, 128, 2, true}, 4, 1.7, 4.5, 128}};
    }
    std::vector<candidate> all{{{{8, 4}, {16, 4}, 32, 128}, 6, 14.6, 22, 32},
                               {{{8, 8}, {16, 8}, 8, 128}, 3, 47.5, 61, 16}};
    // Devices that stop short of large groups have few registers for each work item, too.
    if (size_ == 4 && device_.usual_group >= 256)
      all.push_back({{{8, 16}, {16, 8}, 8, 128}, 2, 91, 140, 48});
    if (product_.columns() <= 64 && product_.rows() > 4 * product_.columns()) {
      all[0].tiles = {{16, 4}, {8, 4}, 32, 128};
      all[1].tiles = {{16, 8}, {8, 8}, 8, 128};
    } else if (product_.rows() <= 16 && product_.columns() > 4 * product_.rows()) {
      all[0] = {
          {{4, 4, as_it_lies(product_.by_row)}, {32, 2, as_it_lies(product_.by_column)}, 32, 128},
          8,
          14,
          18,
          32};
    }
    return all;
  }

  /// The tiling with which the busiest compute unit finishes first, and when it does.
  std::pair<product_tiling, double> quickest(std::int64_t segments, std::int64_t length = 0) const {
    std::pair best{product_tiling{}, std::numeric_limits<double>::infinity()};
    for (const candidate& c : candidates()) {
      const std::int64_t groups = segments * product_.batches() *
                                  divide_up(product_.rows(), c.tiles.rows.size()) *
                                  divide_up(product_.columns(), c.tiles.columns.size());
      const std::int64_t each = divide_up(groups, device_.compute_units);
      const std::int64_t last = each % c.together;
      const double for_a_term =
          static_cast<double>(each - last) * c.among_others +
          (last > 0 ? std::max(static_cast<double>(last) * c.among_others, c.alone) : 0);
      const double time =
          for_a_term * (static_cast<double>(length > 0 ? length : product_.length()) + c.ends);
      if (time < best.second) best = {c.tiles, time};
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
    if (product_.lies_along_terms(b)) {
      if (loaded_size == 1 && product_.has_chunks(b, product_.term, chunk_bytes))
        return {rows, {128, 1, route::registers}, 128, 128};
      if (product_.stretch_of(b, product_.term) > 0)
        return {rows, {128, 1, route::registers}, 4, 128};
      return {rows, {16, 1, route::local_by_side}, 256, 128, 1};
    }
    // A step is quickest within one tap.
    if (const std::int64_t stretch = product_.stretch_of(b, product_.term);
        stretch > 0 || product_.terms() < 64)
      return {rows,
              {128, rows.each > 4 ? 2 : 4, route::registers},
              std::clamp<std::int64_t>(stretch & -stretch, 4, 8),
              128};
    if (product_.has_chunks(b, b.side, 4) &&
        product_.batches() * product_.columns() >= plenty_of_columns())
      return {rows, {64, 4, route::registers}, 64 / loaded_size, 64};
    return {rows, {64, 1, route::registers}, 256 / size_, 64};
  }

  /// Halves the work group and the depth until the device has room for them.
  product_tiling fitted(product_tiling tiles) const {
    constexpr std::int64_t kept_by_driver = 1 << 10;
    if (tiles.uses_tensor_cores) return tiles;
    tiles.work_group = std::min(tiles.work_group, device_.small_group);
    while (tiles.rows.items * tiles.columns.items > tiles.work_group)
      (tiles.rows.items > tiles.columns.items ? tiles.rows : tiles.columns).items /= 2;
    const auto elements = [&] {
      return elements_in_local_memory(tiles.rows, tiles.depth) +
             elements_in_local_memory(tiles.columns, tiles.depth);
    };
    // No work item loads more than this many elements in a step.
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
