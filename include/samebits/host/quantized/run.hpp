#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/graph/kinds/product.hpp"

// What the host's loops for quantized weights work on.

namespace samebits::detail {

/// 32 terms of a row, as `sb::cpu` keeps them. A row is its blocks in turn.
struct row_block {
  std::int8_t bytes[weight_format::block];
  float scale;
  float scaled_sum;
  std::int32_t sums[2];  ///< Of all its bytes, and of the first half.
};

struct row_to_round {
  const float* from;
  std::int64_t terms;
  row_block* to;
};

/// One run of one panel, with its scales as floats.
struct weight_run {
  static constexpr std::int64_t most_blocks = run_length / weight_format::block;

  alignas(64) float scales[2 * most_blocks][weight_format::panel];  ///< By block, and by part.
  alignas(64) float others[2 * most_blocks]
                          [weight_format::panel];  ///< Offsets, or zero points negated.

  /// Where many rows share the levels, they are first unpacked to bytes here.
  alignas(64) std::byte unpacked[most_blocks][weight_format::block * weight_format::panel];
  const std::byte* levels[most_blocks];
  std::int64_t blocks;

  /// Where each block's scales are: in the head of a group, as that of its block with this number.
  struct head {
    const std::byte* group;
    std::int64_t block;
  };
  head heads[most_blocks];
};

struct run_to_prepare {
  const weight_format& format;
  const std::byte* panel;
  std::int64_t first_block;
  bool unpacks;
  weight_run& made;  ///< It has its count of blocks.
};

/// A few rows times a run, whose results are added to `sums`.
struct quantized_tile {
  const weight_format& format;
  weight_run& run;
  const row_block* rows;
  std::int64_t row_pitch;
  float* sums;
  std::int64_t pitch;
  bool is_first;  ///< The sums are taken for zeros.
};

struct quantized_loops {
  using multiplier = void (*)(const quantized_tile&);

  void (*round)(const row_to_round&);
  void (*prepare)(const run_to_prepare&);
  multiplier of_stored;  ///< For one row, and a run of which only the places were prepared.
  std::int64_t most_rows;
  multiplier of_most_rows;
  multiplier of_two_rows;
  multiplier of_one_row;
};

}  // namespace samebits::detail
