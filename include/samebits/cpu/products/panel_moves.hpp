#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "samebits/support/vector_units.hpp"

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

}  // namespace samebits::detail
