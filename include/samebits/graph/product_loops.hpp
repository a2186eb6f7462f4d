#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "samebits/core/dtype.hpp"

// The host's innermost loops of a product, as `sb::cpu` calls them. They work on *words*, which are
// as wide as a sum. A word holds one element of an operand, or the bytes of a few neighbouring
// terms.

namespace samebits::detail {

/// The sums of a few rows of lanes, over `depth` words each. Strides count words.
struct product_tile {
  const std::byte* rows = nullptr;  ///< Each of these words is broadcast along the lanes.
  std::int64_t row_stride = 0;
  std::int64_t row_term_stride = 0;
  const std::byte* lanes = nullptr;  ///< These lie side by side, and serve every row.
  std::int64_t lane_term_stride = 0;
  std::int64_t depth = 0;
  std::int64_t ahead = 0;  ///< If not 0, the lanes that lie so much further on are prefetched.

  // For the loops `of_transposed`, whose lanes each have a line of terms instead.
  std::int64_t line_stride = 0;
  std::int64_t lines = 0;  ///< Any further lanes repeat the last line.

  const std::byte* start = nullptr;  ///< Sums from which to go on, or null for zeros.
  std::int64_t start_pitch = 0;

  /// The results go to `sums`. Before that, they are added to `joins` earlier tiles of sums, which
  /// lie `level_pitch` apart from `sums` on, the last one first.
  std::byte* sums = nullptr;
  std::int64_t pitch = 0;
  int joins = 0;
  std::int64_t level_pitch = 0;

  bool is_final = false;  ///< Zeros lose their sign, and NaNs are made canonical.
};

/// Bytes that are to become words. `lines` of `length` bytes each become lines of words.
struct bytes_to_words {
  std::byte* words;
  std::int64_t word_pitch;
  const std::byte* bytes;
  std::int64_t byte_pitch;
  std::int64_t lines;
  std::int64_t length;  ///< It is rounded up to `vector_block`, for which both sides have room.
  bool along_terms;     ///< Otherwise each line is one term, and a word takes from several lines.
  bool is_signed;
  bool flips;  ///< The top bit of each byte is inverted.
};

struct product_loops {
  using loop = void (*)(const product_tile&);

  /// The rows that a loop may take, most first.
  static constexpr std::array<std::int64_t, 4> row_counts{6, 4, 2, 1};

  std::int64_t vector_lanes;
  std::int64_t tile_lanes;                      ///< Those of a few vectors.
  std::array<loop, row_counts.size()> of_tile;  ///< Over `tile_lanes` lanes.
  std::array<loop, row_counts.size()> of_vector;

  // For an operand that is transposed in registers. Those of bytes have none.
  std::int64_t transposed_lanes = 0;
  std::array<loop, row_counts.size()> of_transposed{};

  // For operands of bytes.
  std::int64_t terms_in_word = 1;
  void (*to_words)(const bytes_to_words&) = nullptr;
  bool needs_mixed_signs = false;  ///< The rows' bytes are signed if the lanes' are not.
};

}  // namespace samebits::detail
