#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "samebits/core/shape.hpp"
#include "samebits/graph/product_loops.hpp"
#include "samebits/host/lanes.hpp"
#include "samebits/host/transposition.hpp"
#include "samebits/support/vector_units.hpp"

// The innermost loop of a product. A tile's sums stay in registers, and each lane adds its own
// terms in order.

namespace samebits::detail {

/// The format of an operand whose elements are words already.
template <class Unit>
struct whole_words {
  static constexpr int element_bytes = sizeof(typename Unit::part);
  static constexpr int parts = 1;

  void start(const product_tile& /*tile*/, int /*lane*/) {}

  SAMEBITS_WITHIN_VECTORS
  void read_packed(auto& x, const std::byte* from) const { std::memcpy(&x, from, sizeof x); }

  SAMEBITS_WITHIN_VECTORS
  void part(auto& x, const auto& stored, int /*k*/) const { std::memcpy(&x, &stored, sizeof x); }
};

template <class Unit>
concept takes_epilogue = std::same_as<typename Unit::word, float> && requires {
  typename Unit::epilogue;
};

/// How the lanes' operand lies. See `product_loops::in_place`.
enum class lanes_lie : std::uint8_t { packed, side_by_side, transposed };

/// One tile of `Rows` rows of `Vectors` vectors. `Unit` is one of product_instructions.hpp, and
/// `Format` one of weight_formats.hpp.
template <class Unit, int Rows, int Vectors, class Format, lanes_lie Lie>
class tile_of_sums {
 public:
  SAMEBITS_WITHIN_VECTORS
  static void compute(const product_tile& tile) {
    vector sums[Rows][Vectors];
    start(sums, tile);
    Format formats[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v)
      formats[v].start(tile, static_cast<int>(tile.column) + v * lanes);
    if constexpr (Lie == lanes_lie::transposed) {
      add_transposed_terms(sums, tile, formats);
    } else {
      add_terms(sums, tile, formats);
    }
    for (int level = tile.joins; level-- > 0;)
      add(sums, reinterpret_cast<const word*>(tile.sums) + level * tile.level_pitch, tile.pitch);
    if constexpr (takes_epilogue<Unit> && std::same_as<Format, whole_words<Unit>> &&
                  Lie == lanes_lie::packed) {
      if (tile.epilogue != nullptr) return store_with_epilogue(sums, tile);
    }
    store(sums, tile);
  }

 private:
  using word = typename Unit::word;
  using vector = typename Unit::vector;
  using registers = vector[Rows][Vectors];
  static constexpr std::int64_t size = sizeof(word);
  static constexpr int lanes = sizeof(vector) / sizeof(word);

  SAMEBITS_WITHIN_VECTORS
  static void start(registers& sums, const product_tile& tile) {
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = vector{};
    if (tile.start != nullptr)
      add(sums, reinterpret_cast<const word*>(tile.start), tile.start_pitch);
  }

  SAMEBITS_WITHIN_VECTORS
  static void add(registers& sums, const word* earlier, std::int64_t pitch) {
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i) {
      vector x;
      std::memcpy(&x, earlier + i / Vectors * pitch + i % Vectors * lanes, sizeof x);
      Unit::add(sums[i / Vectors][i % Vectors], x);
    }
  }

  /// Adds one term to `Count` vectors of each row, from `first` on. Its rows' words are
  /// `row_stride` bytes apart.
  template <int Count>
  SAMEBITS_WITHIN_VECTORS static void add_term(registers& sums, int first, const std::byte* rows,
                                               std::int64_t row_stride, const vector* b) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      word one;
      std::memcpy(&one, rows + r * row_stride, sizeof one);
      vector a;
      Unit::broadcast(a, one);
#pragma GCC unroll 4
      for (int v = 0; v < Count; ++v) Unit::multiply_add(sums[r][first + v], a, b[v]);
    }
  }

  SAMEBITS_WITHIN_VECTORS
  static void add_terms(registers& sums, const product_tile& tile, const Format* formats) {
    constexpr bool is_packed = Lie == lanes_lie::packed;
    constexpr int terms = size / sizeof(typename Unit::part);
    constexpr int vector_bytes = lanes * Format::element_bytes * (is_packed ? terms : 1);
    constexpr int lines_in_word = is_packed ? 1 : terms;
    const std::byte* rows = tile.rows;
    const std::byte* line = tile.lanes;
    const std::int64_t row_stride = tile.row_stride * size;
    const std::int64_t row_term_stride = tile.row_term_stride * size;
    const std::int64_t term_bytes = tile.lane_term_bytes;
    const std::int64_t ahead = tile.bytes_ahead;
    const auto add_next = [&](std::int64_t k, bool prefetches) SAMEBITS_LAMBDA_WITHIN_VECTORS {
      const int cache_lines = prefetches ? lines_in_word * ((Vectors * vector_bytes + 63) / 64) : 0;
#pragma GCC unroll 16
      for (int i = 0; i < cache_lines; ++i) {
        prefetch(line, ahead + k * term_bytes + i % lines_in_word * (term_bytes / lines_in_word) +
                           i / lines_in_word * 64);
      }
      vector b[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        const std::byte* const from = line + k * term_bytes + v * vector_bytes;
        if constexpr (is_packed) formats[v].read_packed(b[v], from);
        if constexpr (!is_packed) formats[v].read(b[v], from, term_bytes);
      }
      add_term<Vectors>(sums, 0, rows + k * row_term_stride, row_stride, b);
    };
    if (ahead != 0) {
      for (std::int64_t k = 0, depth = tile.depth; k < depth; ++k) add_next(k, true);
      return;
    }
    const row_piece whole{0, tile.depth};
    for (const row_piece piece : tile.pieces.empty() ? std::span(&whole, 1) : tile.pieces) {
      rows = tile.rows + piece.offset * size;
#pragma GCC unroll 2
      for (std::int64_t k = 0; k < piece.count; ++k) add_next(k, false);
      line += piece.count * term_bytes;
    }
  }

  /// The depth is a multiple of the format's `parts`.
  SAMEBITS_WITHIN_VECTORS
  static void add_transposed_terms(registers& sums, const product_tile& tile,
                                   const Format* formats) {
    using stored_word = bits_t<word>;
    using stored = typename vector_of<stored_word, lanes>::type;
    constexpr int together = transposed_terms<word>;
    const std::byte* rows = tile.rows;
    const std::int64_t row_stride = tile.row_stride * size;
    const std::int64_t row_term_stride = tile.row_term_stride * size;
    const std::int64_t depth = tile.depth / Format::parts;
    const std::int64_t ahead = tile.bytes_ahead;
    const auto add_parts = [&](int v, std::int64_t k,
                               const stored& x) SAMEBITS_LAMBDA_WITHIN_VECTORS {
#pragma GCC unroll 4
      for (int part = 0; part < Format::parts; ++part) {
        vector b;
        formats[v].part(b, x, part);
        add_term<1>(sums, v, rows + (k * Format::parts + part) * row_term_stride, row_stride, &b);
      }
    };
    const std::byte* lines[Vectors][lanes];
    for (int l = 0; l < Vectors * lanes; ++l) {
      lines[l / lanes][l % lanes] =
          tile.lanes + std::min<std::int64_t>(l, tile.lines - 1) * tile.line_bytes;
    }
    // Each vector takes a whole cache line at a time, since all the lines may fall in one set.
    const std::int64_t in_squares = depth / together * together;
    for (std::int64_t first = 0; first < in_squares; first += 4 * together) {
#pragma GCC unroll 2
      for (int v = 0; v < Vectors; ++v) {
        for (int l = 0; ahead != 0 && l < lanes; ++l) prefetch(lines[v][l], ahead + first * size);
        for (std::int64_t k = first; k < std::min(first + 4 * together, in_squares);
             k += together) {
          stored x[together];
          read_transposed<stored_word>(x, lines[v], k);
#pragma GCC unroll 4
          for (int t = 0; t < together; ++t) add_parts(v, k + t, x[t]);
        }
      }
    }
    for (std::int64_t k = in_squares; k < depth; ++k) {
#pragma GCC unroll 2
      for (int v = 0; v < Vectors; ++v) {
        stored_word each[lanes];
        for (int l = 0; l < lanes; ++l) std::memcpy(&each[l], lines[v][l] + k * size, size);
        stored x;
        std::memcpy(&x, each, sizeof x);
        add_parts(v, k, x);
      }
    }
  }

  /// clang does not inline the epilogue, and would keep the sums in memory if it got their address.
  SAMEBITS_WITHIN_VECTORS
  static void store_with_epilogue(const registers& sums, const product_tile& tile) {
    registers copy;
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i)
      copy[i / Vectors][i % Vectors] = sums[i / Vectors][i % Vectors];
    Unit::epilogue::store_tile(copy, *tile.epilogue, tile.row, tile.column);
  }

  SAMEBITS_WITHIN_VECTORS
  static void store(registers& sums, const product_tile& tile) {
    if constexpr (std::floating_point<word>) {
      if (tile.is_final) {
#pragma GCC unroll 24
        for (int i = 0; i < Rows * Vectors; ++i) Unit::make_final(sums[i / Vectors][i % Vectors]);
      }
    }
    auto* const out = reinterpret_cast<word*>(tile.sums);
    const std::int64_t pitch = tile.pitch;
    const bool ends_in_half = tile.ends_in_half;
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i) {
      word* const to = out + i / Vectors * pitch + i % Vectors * lanes;
      const vector x = sums[i / Vectors][i % Vectors];
      if (i % Vectors + 1 == Vectors && ends_in_half) {
        std::memcpy(to, &x, sizeof x / 2);
      } else {
        std::memcpy(to, &x, sizeof x);
      }
    }
  }
};

}  // namespace samebits::detail
