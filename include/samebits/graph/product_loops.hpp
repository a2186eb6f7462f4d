#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "samebits/core/dtype.hpp"

// The host's innermost loops of a product, as `sb::cpu` calls them. They work on *words*, which are
// as wide as a sum. A word holds one element of an operand, or the bytes of a few neighbouring
// terms.

namespace samebits::detail {

/// Some of a row's words, which lie side by side.
struct row_piece {
  std::int64_t offset;
  std::int64_t count;
};

/// What most often follows the sums of a matrix of floats, so that a loop can do it in registers:
///
///     out = minimum(maximum(sum + bias + residual, lowest), highest)
struct sum_epilogue {
  const float* bias = nullptr;      ///< Null, or one for each column.
  const float* residual = nullptr;  ///< Null, or one for each sum.
  std::int64_t residual_pitch = 0;
  float lowest = -std::numeric_limits<float>::infinity();  ///< If it is NaN, `highest` must be too.
  float highest = std::numeric_limits<float>::infinity();
  float* out = nullptr;
  std::int64_t pitch = 0;
  std::int64_t columns = 0;
};

/// The sums of a few rows of lanes, over `depth` words each. Strides count words, unless they are
/// named for bytes.
struct product_tile {
  const std::byte* rows = nullptr;  ///< Each of these words is broadcast along the lanes.
  std::int64_t row_stride = 0;
  std::int64_t row_term_stride = 0;
  std::span<const row_piece> pieces{};  ///< If there are any, they make up the depth of each row.
  const std::byte* lanes = nullptr;     ///< These lie side by side, and serve every row.
  std::int64_t lane_term_bytes = 0;     ///< From one word of the depth to the next.
  std::int64_t depth = 0;
  std::int64_t bytes_ahead =
      0;  ///< If not 0, the lanes that lie so much further on are prefetched.

  // For the loops `transposed`, whose lanes each have a line of terms instead.
  std::int64_t line_bytes = 0;
  std::int64_t lines = 0;  ///< Any further lanes repeat the last line.

  // For bytes that stand for floats. A lane's are (byte ^ flip) - zero, times scale.
  std::uint32_t flip = 0;
  const float* zeros = nullptr;
  const float* scales = nullptr;

  const std::byte* start = nullptr;  ///< Sums from which to go on, or null for zeros.
  std::int64_t start_pitch = 0;

  /// The results go to `sums`. Before that, they are added to `joins` earlier tiles of sums, which
  /// lie `level_pitch` apart from `sums` on, the last one first.
  std::byte* sums = nullptr;
  std::int64_t pitch = 0;
  int joins = 0;
  std::int64_t level_pitch = 0;

  bool ends_in_half = false;  ///< Only half of each row's last vector is stored.
  bool is_final = false;      ///< Zeros lose their sign, and NaNs are made canonical.

  const sum_epilogue* epilogue = nullptr;  ///< If there is one, it takes the results instead.

  // The tile's place in that, and among `zeros` and `scales`.
  std::int64_t row = 0;
  std::int64_t column = 0;
};

/// The terms of a `lanewise_row` come in rows of `count` taps. Those of pixel p read the inputs
/// from p * `stride` on.
struct lanewise_taps {
  std::int64_t count = 1;
  std::int64_t stride = 1;

  friend bool operator==(const lanewise_taps&, const lanewise_taps&) = default;
};

/// Dot products that each have their own lane in both operands, as in a depthwise convolution:
/// those of a row of pixels, whose channels lie side by side. The pixels share the weights.
struct lanewise_row {
  static constexpr int pixels_together = 8;

  /// For each row of taps, `pitch` addresses of an input's channels. They must serve a whole number
  /// of `pixels_together`.
  const std::byte* const* inputs = nullptr;
  std::int64_t pitch = 0;
  std::span<const std::byte* const> weights{};  ///< By term.
  std::int64_t pixels = 0;
  std::int64_t channels = 0;
  std::byte* sums = nullptr;  ///< They are dense.

  /// If not 0, the inputs that lie so much further on are prefetched.
  std::int64_t bytes_ahead = 0;

  sum_epilogue epilogue{};  ///< It takes floats to `sums`, with a row for each pixel.
};

using lanewise_loop = void (*)(const lanewise_row&);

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

/// The loops for one unit of vectors, and one dtype of sums. Those that it lacks are null.
struct product_loops {
  using loop = void (*)(const product_tile&);

  /// The rows that a loop may take, most first.
  static constexpr std::array<std::int64_t, 5> row_counts{8, 6, 4, 2, 1};
  using by_rows = std::array<loop, row_counts.size()>;

  /// Loops for few rows, which read the columns' operand as it lies, whatever its dtype.
  struct in_place {
    std::int64_t transposed_lanes = 0;
    by_rows transposed{};    ///< Each lane has a line of terms.
    by_rows side_by_side{};  ///< Each term has a line of `tile_lanes` lanes.
    by_rows packed{};        ///< The same, but that the terms of a word lie together.

    /// Makes words of `vectors` packed vectors.
    void (*unpack)(std::byte* words, const std::byte* packed, std::int64_t vectors) = nullptr;
  };

  std::int64_t vector_lanes;
  std::int64_t tile_lanes;  ///< Those of the most vectors that six rows have registers for.
  std::array<by_rows, 4> of_vectors{};  ///< For operands of words, by the number of vectors less 1.
  bool has_epilogue = false;            ///< Those loops can take a `sum_epilogue`.

  in_place of_own{};  ///< For the dtype of the operands.
  in_place of_halves{};
  in_place of_bfloat16s{};
  in_place of_quantized{};

  // For operands of bytes.
  enum class signs : std::uint8_t { any, equal, opposite };
  std::int64_t terms_in_word = 1;
  void (*to_words)(const bytes_to_words&) = nullptr;
  signs needs = signs::any;  ///< Of the bytes of the rows and those of the lanes.

  const in_place& of(dtype stored) const {
    if (stored == dtype::f16) return of_halves;
    if (stored == dtype::bf16) return of_bfloat16s;
    return size_of(stored) == 1 && terms_in_word == 1 ? of_quantized : of_own;
  }
};

}  // namespace samebits::detail
