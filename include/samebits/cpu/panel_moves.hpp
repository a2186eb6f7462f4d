#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "samebits/core/vector_units.hpp"

// The vector loops that fill the panels of a product.

namespace samebits::detail {

/// Lines of rows or columns, one for each term, cut into panels of `lanes`. All counts are
/// elements.
struct panel_layout {
  std::byte* data;
  std::int64_t pitch;  ///< From one term to the next.
  std::int64_t lanes;
  std::int64_t panel_pitch;

  std::int64_t place_of(std::int64_t lane) const {
    return lane / lanes * panel_pitch + lane % lanes;
  }
};

inline constexpr std::int64_t move_bytes = 32;

/// The offsets, in bytes, of one vector.
struct masked_move {
  std::int64_t to;
  std::int64_t from;
  std::int64_t mask;
};

using eight_words = vector_of<std::uint32_t, 8>::type;

/// `from` is a number, since it may lie outside its tensor until an offset is added.
SAMEBITS_NARROW_VECTORS
inline void move_masked(std::byte* to, std::uintptr_t from, const std::byte* masks,
                        std::span<const masked_move> moves) {
  for (const masked_move& move : moves) {
    eight_words x;
    eight_words mask;
    std::memcpy(&x, reinterpret_cast<const void*>(from + static_cast<std::uintptr_t>(move.from)),
                sizeof x);
    std::memcpy(&mask, masks + move.mask, sizeof mask);
    x &= mask;
    std::memcpy(to + move.to, &x, sizeof x);
  }
}

/// The same, for every other word of two vectors.
SAMEBITS_NARROW_VECTORS
inline void move_masked_evens(std::byte* to, std::uintptr_t from, const std::byte* masks,
                              std::span<const masked_move> moves) {
  for (const masked_move& move : moves) {
    const auto* const first =
        reinterpret_cast<const std::byte*>(from + static_cast<std::uintptr_t>(move.from));
    eight_words low;
    eight_words high;
    eight_words mask;
    std::memcpy(&low, first, sizeof low);
    std::memcpy(&high, first + sizeof low, sizeof high);
    std::memcpy(&mask, masks + move.mask, sizeof mask);
    mask &= __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14);
    std::memcpy(to + move.to, &mask, sizeof mask);
  }
}

/// Turns 8 lines of `count` words, a multiple of 4, into `count` lines of 8. Pitches are in bytes.
SAMEBITS_NARROW_VECTORS
inline void transpose_eight_lines(std::byte* to, std::int64_t to_pitch, const std::byte* from,
                                  std::int64_t from_pitch, std::int64_t count) {
  using four_words = vector_of<std::uint32_t, 4>::type;
  for (std::int64_t k = 0; k < count; k += 4, from += sizeof(four_words), to += 4 * to_pitch) {
    // Each half of a vector is a square of its own, from lines 0 to 3 and 4 to 7.
    eight_words x[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      four_words low;
      four_words high;
      std::memcpy(&low, from + i * from_pitch, sizeof low);
      std::memcpy(&high, from + (i + 4) * from_pitch, sizeof high);
      x[i] = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
    }
#pragma GCC unroll 2
    for (int twice = 0; twice < 2; ++twice) {
      const eight_words a = x[0];
      const eight_words b = x[1];
      x[0] = __builtin_shufflevector(a, x[2], 0, 8, 1, 9, 4, 12, 5, 13);
      x[1] = __builtin_shufflevector(a, x[2], 2, 10, 3, 11, 6, 14, 7, 15);
      x[2] = __builtin_shufflevector(b, x[3], 0, 8, 1, 9, 4, 12, 5, 13);
      x[3] = __builtin_shufflevector(b, x[3], 2, 10, 3, 11, 6, 14, 7, 15);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) std::memcpy(to + i * to_pitch, &x[i], sizeof x[i]);
  }
}

}  // namespace samebits::detail
