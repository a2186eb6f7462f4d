#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "samebits/host/fixed16/rounding.hpp"
#include "samebits/host/product_instructions.hpp"

// The innermost loops of a product in fixed16, for each kind of vector unit.

namespace samebits::detail {

/// One run of a few rows times one panel. Its scaled totals are added to `sums`.
struct fixed16_tile {
  const std::byte* rows;
  std::int64_t row_pitch;
  std::int64_t plane_bytes;  ///< Of a row.
  const std::byte* panel;
  std::int64_t lanes;  ///< Of the panel.
  std::int64_t words;
  float* sums;  ///< Each row has room for a whole panel.
  std::int64_t pitch;
  bool is_first;  ///< The sums are taken for zeros.
};

/// A panel is two of the unit's vectors. With words of bytes, the products of high bytes and the
/// others have sums of their own.
template <class Unit, int Rows>
class fixed16_tile_loop {
 public:
  SAMEBITS_WITHIN_VECTORS
  static void compute(const fixed16_tile& tile) {
    vector high[Rows][2]{};
    vector cross[Rows][2]{};
    const std::int64_t row_pitch = tile.row_pitch;
    const std::int64_t row_plane = tile.plane_bytes;
    const std::int64_t panel_plane = tile.lanes * terms;
    const std::byte* a = tile.rows + fixed16_rows::head_bytes;
    const std::byte* b = tile.panel + tile.lanes * 4;
    for (const std::byte* const stop = a + 4 * tile.words; a != stop;
         a += 4, b += 2 * panel_plane) {
      // With few rows, all the time goes to waiting for the panel.
#pragma GCC unroll 4
      for (int line = 0; line < (Rows <= 2 ? 4 * lanes * terms : 0); line += 64)
        prefetch(b, 4096 + line);
      vector columns[2];
      read(columns, b);
      add(cross, terms == 4 ? a + row_plane : a, row_pitch, columns);
      if constexpr (terms == 4) add(high, a, row_pitch, columns);
      read(columns, b + panel_plane);
      // Narrow vectors have no registers in which to keep the rows' high bytes until now.
      const std::byte* again = terms == 4 ? a : a + row_plane;
      if constexpr (terms == 4 && Rows == 3) __asm__("" : "+r"(again));
      add(cross, again, row_pitch, columns);
    }
    std::uint32_t totals[Rows][2 * lanes];
#pragma GCC unroll 12
    for (int i = 0; i < 2 * Rows; ++i) {
      vector total = cross[i / 2][i % 2];
      if constexpr (terms == 4) Unit::add_times_256(total, high[i / 2][i % 2]);
      std::memcpy(&totals[i / 2][i % 2 * lanes], &total, sizeof total);
    }
    add_scaled(totals, tile);
  }

 private:
  using vector = typename Unit::vector;
  static constexpr int lanes = sizeof(vector) / 4;
  static constexpr int terms = 4 / sizeof(typename Unit::part);

  SAMEBITS_WITHIN_VECTORS
  static void read(vector (&columns)[2], const std::byte* from) {
#pragma GCC unroll 2
    for (int v = 0; v < 2; ++v, from += lanes * terms) {
      if constexpr (terms == 4) {
        std::memcpy(&columns[v], from, sizeof(vector));
      } else if constexpr (requires { typename Unit::bytes; }) {
        typename Unit::bytes().read_packed(columns[v], from);
      } else {
        typename vector_of<std::int8_t, 2 * lanes>::type bytes;
        std::memcpy(&bytes, from, sizeof bytes);
        columns[v] = reinterpret_cast<vector>(
            __builtin_convertvector(bytes, typename vector_of<std::int16_t, 2 * lanes>::type));
      }
    }
  }

  SAMEBITS_WITHIN_VECTORS
  static void add(vector (&sums)[Rows][2], const std::byte* rows, std::int64_t pitch,
                  const vector (&columns)[2]) {
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
      std::uint32_t word = 0;
      std::memcpy(&word, rows + r * pitch, sizeof word);
      vector row;
      Unit::broadcast(row, word);
      Unit::multiply_add(sums[r][0], row, columns[0]);
      Unit::multiply_add(sums[r][1], row, columns[1]);
    }
  }

  SAMEBITS_WITHIN_VECTORS
  static void add_scaled(const std::uint32_t (&totals)[Rows][2 * lanes], const fixed16_tile& tile) {
    static constexpr float zeros[2 * lanes]{};
    const auto* const scales = reinterpret_cast<const float*>(tile.panel);
    for (int r = 0; r < Rows; ++r) {
      fixed16_rows::head row{};
      std::memcpy(&row, tile.rows + r * tile.row_pitch, sizeof row);
      const std::uint32_t excess = Unit::needs == product_loops::signs::opposite ? row.excess : 0;
      float* const sums = tile.sums + r * tile.pitch;
      const float* const so_far = tile.is_first ? zeros : sums;
      SAMEBITS_INDEPENDENT_TURNS
      for (int l = 0; l < 2 * lanes; ++l) {
        const auto total = static_cast<float>(static_cast<std::int32_t>(totals[r][l] - excess));
        const float sum = std::fma(total, row.scale * scales[l], so_far[l]);
        sums[l] = sum == sum ? sum : canonical(std::numeric_limits<float>::quiet_NaN());
      }
    }
  }
};

struct fixed16_loops {
  /// The rows that a loop may take, most first.
  static constexpr std::array<std::int64_t, 4> row_counts{6, 3, 2, 1};

  fixed16_words words;
  std::array<void (*)(const fixed16_tile&), row_counts.size()> tiles;  ///< The first may be null.
  void (*round_row)(const fixed16_run&);
  void (*round_panel)(const fixed16_run&);
};

/// `MostRows` is 6, or 3 where the sums of more would not fit in registers.
template <class Unit, int MostRows>
constexpr fixed16_loops fixed16_loops_of_unit() {
  using part = typename Unit::part;
  constexpr std::size_t lanes = sizeof(typename Unit::vector) / 2;
  constexpr bool is_unsigned = Unit::needs == product_loops::signs::opposite;
  fixed16_loops loops{{4 / sizeof(part), lanes},
                      {nullptr, &Unit::template run<fixed16_tile_loop<Unit, 3>>,
                       &Unit::template run<fixed16_tile_loop<Unit, 2>>,
                       &Unit::template run<fixed16_tile_loop<Unit, 1>>},
                      &Unit::template run<fixed16_row_rounder<part>>,
                      &Unit::template run<fixed16_panel_rounder<part, lanes, is_unsigned>>};
  if constexpr (MostRows == 6) loops.tiles[0] = &Unit::template run<fixed16_tile_loop<Unit, 6>>;
  return loops;
}

template <class Unit, int MostRows>
inline constexpr fixed16_loops fixed16_loops_of = fixed16_loops_of_unit<Unit, MostRows>();

/// It is a template so that only its callers compile the loops.
template <bool IsSigned = true>
const fixed16_loops& fixed16_loops_for([[maybe_unused]] vectors unit) {
  using namespace product_units;
#if defined(__x86_64__)
  if (multiplies_quads(unit, vectors::wide)) return fixed16_loops_of<avx512_vnni<!IsSigned>, 6>;
  if (multiplies_quads(unit, vectors::narrow)) return fixed16_loops_of<avx_vnni<!IsSigned>, 3>;
  if (unit != vectors::none) return fixed16_loops_of<avx2_bytes<IsSigned>, 6>;
#elif defined(__aarch64__)
  if (multiplies_quads(unit, vectors::narrow)) return fixed16_loops_of<neon_dot<IsSigned>, 6>;
#endif
  return fixed16_loops_of<portable_bytes<IsSigned>, 6>;
}

}  // namespace samebits::detail
