#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "samebits/plan/products/matrix_product.hpp"

// How a CPU computes a matrix product, whether for `sb::cpu` or for an OpenCL driver.
//
// A core takes a *block* of the results, and a *slab* of `depth` terms at a time. For each slab it
// packs the columns' operand into *panels* of a few vectors' width, which stay in the second-level
// cache. It then goes down the block in *strips* of rows: it packs a strip's operand, and sweeps it
// across the panels, a few rows of sums at a time, in registers.
//
// Weights that never change may have been packed into panels once, and are then read where they
// lie. With few rows, all the time goes to reading the columns' operand, so that is not packed: it
// *streams* through the registers the way that it lies.

namespace samebits::detail {

/// What the sizes of blocks depend on.
struct core_limits {
  std::int64_t cores = 1;
  std::int64_t panel_lanes = 0;
  std::int64_t memory_bytes = 0;   ///< For one core's panels, strip and sums.
  std::int64_t terms_in_word = 1;  ///< A word is as wide as a sum.
  bool transposes_bytes = false;   ///< It can stream bytes that lie along the terms.
};

struct product_blocks {
  static constexpr std::int64_t rows_in_registers = 6;
  static constexpr std::int64_t tallest_strip = 48;
  static constexpr std::int64_t streamed_lanes = 16;
  static constexpr std::int64_t transposed_lanes = 32;
  static constexpr std::int64_t streamed_terms = 8;  ///< Memory is slower with more lines at once.
  static constexpr std::int64_t widest = 2048;

  /// Words after each line of a strip or of sums, so that lines do not all share a few sets of the
  /// cache.
  static constexpr std::int64_t gap = 16;

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;   ///< In words. Of floats it divides a run.
  std::int64_t levels = 1;  ///< How many blocks of sums there are, with the subtrees that wait.
  bool has_one_slab = false;
  bool streams = false;

  /// The stream has a few lines of memory that each go on for a page or more. A processor sees
  /// those coming, and asking for the next slab's as well would only slow it down.
  bool streams_long_lines = false;

  std::int64_t strip() const { return std::min(rows, tallest_strip); }

  /// With one slab, each strip's sums are finished before the next strip needs their place.
  std::int64_t level_words() const { return (has_one_slab ? strip() : rows) * (columns + gap); }
  std::int64_t panel_words() const { return streams ? 0 : depth * columns; }
  std::int64_t strip_words() const { return round_up(strip(), gap) * (depth + gap); }
  std::int64_t words() const { return panel_words() + strip_words() + levels * level_words(); }

  std::int64_t count(const matrix_product& product) const {
    return product.batches() * divide_up(product.rows(), rows) *
           divide_up(product.columns(), columns);
  }
};

inline bool streams_columns(const matrix_product& product, const core_limits& limits = {}) {
  return product.rows() <= product_blocks::rows_in_registers && !product.is_packed() &&
         (limits.terms_in_word == 1 || limits.transposes_bytes ||
          !product.lies_along_terms(product.by_column));
}

/// Estimates when the last core finishes, in multiply-adds.
class block_timer {
 public:
  block_timer(const matrix_product& product, const core_limits& limits, bool streams)
      : cores_(limits.cores),
        words_(static_cast<double>(divide_up(product.length(), limits.terms_in_word))),
        lost_columns_(streams && !product.lies_along_terms(product.by_column) ? short_line : 0),
        for_a_column_(product.is_packed() ? packing / 2 : packing) {}

  double time_with(const product_blocks& blocks, std::int64_t count) const {
    const auto rows = static_cast<double>(blocks.rows);
    const auto columns = static_cast<double>(blocks.columns) + lost_columns_;
    const auto turns = static_cast<double>(divide_up(count, cores_));
    return (starting + words_ * (rows * columns + packing * rows + for_a_column_ * columns)) *
           (turns + (cores_ > 1 ? straggling : 0));
  }

 private:
  static constexpr double packing = 12;      // The time to pack a word.
  static constexpr double starting = 2e4;    // The time to start a block.
  static constexpr double straggling = 0.1;  // Cores differ in speed, by this share of a block.
  static constexpr double short_line = 256;  // A stream loses so many columns' time with each line.

  std::int64_t cores_;
  double words_;
  double lost_columns_;
  double for_a_column_;
};

/// The sizes of blocks along an axis that are worth trying, as multiples of `unit` from `most`
/// down. Each gives about an eighth more blocks than the last.
inline vector<std::int64_t> block_sizes(std::int64_t extent, std::int64_t unit, std::int64_t most) {
  vector<std::int64_t> sizes;
  for (std::int64_t parts = divide_up(extent, std::max(most / unit, std::int64_t{1}) * unit);
       sizes.empty() || sizes.back() > unit; parts += 1 + parts / 8) {
    const std::int64_t size = round_up(divide_up(extent, parts), unit);
    if (sizes.empty() || size < sizes.back()) sizes.push_back(size);
  }
  return sizes;
}

/// The quickest blocks of at most this depth, if any fit.
inline std::optional<product_blocks> blocks_of_depth(const matrix_product& product,
                                                     const core_limits& limits,
                                                     std::int64_t depth) {
  const std::int64_t size = size_of(product.type());
  const std::int64_t words = divide_up(product.length(), limits.terms_in_word);
  product_blocks blocks;
  blocks.levels += product.most_waiting_subtrees();
  blocks.has_one_slab = words <= depth;
  blocks.depth = blocks.has_one_slab ? round_up(words, std::min<std::int64_t>(depth, 64)) : depth;
  blocks.streams = streams_columns(product, limits);
  // A stream is quickest if it stays with a few lines of memory to their ends.
  const bool keeps_lines = blocks.streams && product.lies_along_terms(product.by_column);
  const bool reads_once = product.is_packed() && product.rows() <= blocks.rows_in_registers;
  const std::int64_t most_slab_bytes = keeps_lines && !blocks.has_one_slab ? 64 << 10
                                       : reads_once                        ? 2 << 20
                                                                           : 512 << 10;
  const std::int64_t lanes = !blocks.streams ? limits.panel_lanes
                             : keeps_lines   ? blocks.transposed_lanes
                                             : blocks.streamed_lanes;
  const std::int64_t most_columns =
      std::min(most_slab_bytes / (blocks.depth * size), blocks.widest);
  const std::int64_t rows = product.rows();
  const vector<std::int64_t> heights =
      block_sizes(rows, blocks.rows_in_registers, rows + blocks.rows_in_registers);
  const block_timer timer(product, limits, blocks.streams);

  std::optional<product_blocks> best;
  double least_time = 0;
  for (const std::int64_t width : block_sizes(product.columns(), lanes, most_columns)) {
    const std::int64_t across = product.batches() * divide_up(product.columns(), width);
    for (const std::int64_t height : heights) {
      blocks.columns = width;
      blocks.rows = height;
      if (blocks.words() * size > limits.memory_bytes) continue;
      const double time = timer.time_with(blocks, across * divide_up(rows, height));
      if (best && time >= least_time) continue;
      best = blocks;
      least_time = time;
    }
  }
  constexpr std::int64_t page_bytes = 4096;
  if (best)
    best->streams_long_lines =
        keeps_lines || (blocks.streams && best->columns * size >= page_bytes);
  return best;
}

inline product_blocks blocks_for(const matrix_product& product, const core_limits& limits) {
  constexpr std::int64_t least_depth = 16;
  constexpr std::int64_t streamed_words = 16 << 10;  // in a slab, while the next is prefetched
  std::int64_t depth = run_length;
  if (streams_columns(product, limits) && !product.lies_along_terms(product.by_column))
    depth = std::clamp(streamed_words / power_of_two_from(product.columns()),
                       product_blocks::streamed_terms, depth);
  do {
    if (const auto blocks = blocks_of_depth(product, limits, depth)) return *blocks;
    depth /= 2;
  } while (depth >= least_depth);
  fail("plan", "a product needs more than {} bytes of local memory", limits.memory_bytes);
}

/// A product's terms are cut only to give every core a share, and to keep its waiting sums few.
inline std::int64_t segment_for_cores(const matrix_product& product, std::int64_t cores) {
  constexpr std::int64_t longest = 1 << 20;
  constexpr std::int64_t share = 128;  // of the rows, and of the columns
  constexpr double least_work = 1 << 21;
  const std::int64_t shares =
      product.batches() * divide_up(product.rows(), share) * divide_up(product.columns(), share);
  const double work =
      static_cast<double>(product.body.points()) * static_cast<double>(product.terms());
  if (shares >= cores || work < least_work || product.terms() <= 4 * run_length) return longest;
  const std::int64_t wanted = divide_up(4 * cores, shares);
  return std::clamp(power_of_two_from(divide_up(product.terms(), wanted)), run_length, longest);
}

inline bool cores_want_copy(const matrix_product& product, const matrix_product::factor& x) {
  constexpr double least_work = 1 << 24;
  return product.is_scattered(x) && product.terms() > run_length / 4 &&
         static_cast<double>(product.body.points()) * static_cast<double>(product.terms()) >=
             least_work;
}

}  // namespace samebits::detail
