#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "samebits/graph/op.hpp"
#include "samebits/graph/product_loops.hpp"
#include "samebits/host/product_instructions.hpp"
#include "samebits/host/transposition.hpp"
#include "samebits/support/vector_units.hpp"

// The loops of graph/product_loops.hpp, for each kind of vector unit. A tile's sums stay in
// registers, and each lane adds its own terms in order.

namespace samebits::detail {

/// One tile of `Rows` rows of `Vectors` vectors. `Unit` is one of product_instructions.hpp. If it
/// `Transposes`, each lane has a line of terms.
template <class Unit, int Rows, int Vectors, bool Transposes = false>
class tile_of_sums {
 public:
  SAMEBITS_WITHIN_VECTORS
  static void compute(const product_tile& tile) {
    vector sums[Rows][Vectors];
    start(sums, tile);
    if constexpr (Transposes) {
      add_transposed_terms(sums, tile);
    } else {
      add_terms(sums, tile);
    }
    for (int level = tile.joins; level-- > 0;)
      add(sums, reinterpret_cast<const word*>(tile.sums) + level * tile.level_pitch, tile.pitch);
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
  /// `row_stride` apart.
  template <int Count>
  SAMEBITS_WITHIN_VECTORS static void add_term(registers& sums, int first, const word* rows,
                                               std::int64_t row_stride, const vector* b) {
#pragma GCC unroll 6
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
  static void add_terms(registers& sums, const product_tile& tile) {
    const auto* rows = reinterpret_cast<const word*>(tile.rows);
    const auto* side_by_side = reinterpret_cast<const word*>(tile.lanes);
    const std::int64_t row_stride = tile.row_stride;
    const std::int64_t row_term_stride = tile.row_term_stride;
    const std::int64_t lane_term_stride = tile.lane_term_stride;
    // A processor's own prefetcher does not follow so many lines of memory at once.
    for (std::int64_t k = 0; tile.ahead != 0 && k < tile.depth; ++k) {
      constexpr int to_second_level = 2;
      const std::uintptr_t line =
          reinterpret_cast<std::uintptr_t>(tile.lanes) +
          static_cast<std::uintptr_t>((tile.ahead + k * lane_term_stride) * size);
#pragma GCC unroll 4
      for (std::size_t at = 0; at < Vectors * sizeof(vector); at += 64)
        __builtin_prefetch(reinterpret_cast<const void*>(line + at), 0, to_second_level);
    }
#pragma GCC unroll 2
    for (std::int64_t k = 0, depth = tile.depth; k < depth; ++k) {
      vector b[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        std::memcpy(&b[v], side_by_side + k * lane_term_stride + v * lanes, sizeof(vector));
      add_term<Vectors>(sums, 0, rows + k * row_term_stride, row_stride, b);
    }
  }

  SAMEBITS_WITHIN_VECTORS
  static void add_transposed_terms(registers& sums, const product_tile& tile) {
    constexpr int together = transposed_terms<word>;
    const auto* rows = reinterpret_cast<const word*>(tile.rows);
    const std::int64_t row_stride = tile.row_stride;
    const std::int64_t row_term_stride = tile.row_term_stride;
    const std::int64_t depth = tile.depth;
    const std::byte* lines[Vectors][lanes];
    for (int l = 0; l < Vectors * lanes; ++l) {
      lines[l / lanes][l % lanes] =
          tile.lanes + std::min<std::int64_t>(l, tile.lines - 1) * tile.line_stride * size;
    }
    vector b[together];
    std::int64_t k = 0;
    // Each vector takes a whole cache line at a time, since all the lines may fall in one set.
    for (; k + 4 * together <= depth; k += 4 * together) {
#pragma GCC unroll 8
      for (int i = 0; i < 4 * Vectors; ++i) {
        const std::int64_t first = k + i % 4 * together;
        read_transposed<word>(b, lines[i / 4], first);
#pragma GCC unroll 4
        for (int t = 0; t < together; ++t)
          add_term<1>(sums, i / 4, rows + (first + t) * row_term_stride, row_stride, &b[t]);
      }
    }
    for (; k < depth; ++k) {
      word each[Vectors * lanes];
      for (int l = 0; l < Vectors * lanes; ++l)
        std::memcpy(&each[l], lines[l / lanes][l % lanes] + k * size, sizeof(word));
      std::memcpy(b, each, sizeof each);
      add_term<Vectors>(sums, 0, rows + k * row_term_stride, row_stride, b);
    }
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
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i) {
      std::memcpy(out + i / Vectors * pitch + i % Vectors * lanes, &sums[i / Vectors][i % Vectors],
                  sizeof(vector));
    }
  }
};

/// Puts `Terms` bytes into each word, each as a `Part`.
template <class Part, int Terms = sizeof(std::uint32_t) / sizeof(Part)>
struct word_maker {
  SAMEBITS_WITHIN_VECTORS
  static void compute(const bytes_to_words& job) {
    // Inverting the top bit and taking it off again extends the sign.
    const int sign = job.is_signed && sizeof(Part) > 1 ? 0x80 : 0;
    const int flip = job.flips ? 0x80 : sign;
    const auto part = [=](std::uint8_t x) { return static_cast<Part>((x ^ flip) - sign); };
    const std::size_t length =
        (static_cast<std::size_t>(job.length) + vector_block - 1) / vector_block * vector_block;
    const std::int64_t pitch = job.byte_pitch;
    for (std::int64_t line = 0; line < job.lines; line += job.along_terms ? 1 : Terms) {
      const auto* from = reinterpret_cast<const std::uint8_t*>(job.bytes) + line * pitch;
      auto* to = reinterpret_cast<Part*>(job.words) +
                 (job.along_terms ? line * Terms : line) * job.word_pitch;
      if (job.along_terms) {
        SAMEBITS_INDEPENDENT_TURNS
        for (std::size_t i = 0; i < length; ++i) to[i] = part(from[i]);
        continue;
      }
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
        for (int t = 0; t < Terms; ++t) to[i * Terms + t] = part((from + t * pitch)[i]);
      }
    }
  }
};

template <class Unit, int Vectors, bool Transposes = false>
inline constexpr std::array<product_loops::loop, product_loops::row_counts.size()> for_row_counts{
    &Unit::template run<tile_of_sums<Unit, product_loops::row_counts[0], Vectors, Transposes>>,
    &Unit::template run<tile_of_sums<Unit, product_loops::row_counts[1], Vectors, Transposes>>,
    &Unit::template run<tile_of_sums<Unit, product_loops::row_counts[2], Vectors, Transposes>>,
    &Unit::template run<tile_of_sums<Unit, product_loops::row_counts[3], Vectors, Transposes>>};

/// `Transposing` is the unit for `of_transposed`. Its vectors have at most 32 bytes.
template <class Unit, class Transposing>
constexpr product_loops loops_of_unit() {
  constexpr std::int64_t lanes = sizeof(typename Unit::vector) / sizeof(typename Unit::word);
  product_loops loops{lanes, lanes * Unit::vectors_in_a_row,
                      for_row_counts<Unit, Unit::vectors_in_a_row>, for_row_counts<Unit, 1>};
  if constexpr (requires { typename Unit::part; }) {
    loops.terms_in_word = sizeof(typename Unit::word) / sizeof(typename Unit::part);
    loops.to_words = &Unit::template run<word_maker<typename Unit::part>>;
    loops.needs_mixed_signs = sizeof(typename Unit::part) == 1;
  } else {
    loops.transposed_lanes =
        2 * sizeof(typename Transposing::vector) / sizeof(typename Transposing::word);
    loops.of_transposed = for_row_counts<Transposing, 2, true>;
  }
  return loops;
}

template <class Unit, class Transposing = Unit>
inline constexpr product_loops loops_of = loops_of_unit<Unit, Transposing>();

/// `choose` is defined outside its class, so that ops/compiled/common.inc can leave it to a
/// library.
template <class Sum, class Element>
struct product_loops_of {
  static const product_loops& choose(vectors unit, dtype in_lanes);
};

template <class Sum, class Element>
const product_loops& product_loops_of<Sum, Element>::choose(vectors unit,
                                                            [[maybe_unused]] dtype in_lanes) {
  using namespace product_units;
#if defined(__x86_64__)
  if constexpr (sizeof(Element) == 1) {
    if (unit == vectors::wide && __builtin_cpu_supports("avx512vnni"))
      return in_lanes == dtype::s8 ? loops_of<vnni_bytes<true>> : loops_of<vnni_bytes<false>>;
    if (unit != vectors::none) return loops_of<avx2_bytes>;
  } else {
    if (unit == vectors::wide) return loops_of<avx512<Sum>, avx2<Sum>>;
    if (unit == vectors::narrow) return loops_of<avx2<Sum>>;
  }
#else
  static_cast<void>(unit);
#endif
  return loops_of<std::conditional_t<sizeof(Element) == 1, portable_bytes, portable<Sum>>>;
}

}  // namespace samebits::detail
