#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "samebits/support/vector_units.hpp"

// Transposes in the host's registers. Each 16 bytes of a vector are a square of their own, since
// shuffles within them are the cheapest.

namespace samebits::detail {

template <class Word>
inline constexpr int transposed_terms = 16 / sizeof(Word);

/// Alternates the words of `a` and `b`, from the first or the second half of each square's.
template <class Word, int Half, class Vector, int... L>
SAMEBITS_WITHIN_VECTORS inline void zip(Vector& to, const Vector& a, const Vector& b,
                                        std::integer_sequence<int, L...> /*lanes*/) {
  constexpr int side = transposed_terms<Word>;
  to = __builtin_shufflevector(
      a, b, (L % 2 * int{sizeof...(L)} + L / side * side + Half * side / 2 + L % side / 2)...);
}

template <class Half, class Vector, int... L>
SAMEBITS_WITHIN_VECTORS inline void join_halves(Vector& to, const Half& low, const Half& high,
                                                std::integer_sequence<int, L...> /*lanes*/) {
  to = __builtin_shufflevector(low, high, L...);
}

#if defined(__x86_64__)
template <class Vector>
SAMEBITS_WIDE_VECTORS void read_four_squares(Vector& to, const std::byte* a, const std::byte* b,
                                             const std::byte* c, const std::byte* d) {
  using square = const std::byte(*)[16];
  Vector x;
  __asm__(
      "vmovups %1, %x0\n\tvinsertf32x4 $1, %2, %0, %0\n\t"
      "vinsertf32x4 $2, %3, %0, %0\n\tvinsertf32x4 $3, %4, %0, %0"
      : "=v"(x)
      : "m"(*reinterpret_cast<square>(a)), "m"(*reinterpret_cast<square>(b)),
        "m"(*reinterpret_cast<square>(c)), "m"(*reinterpret_cast<square>(d)));
  to = x;
}
#endif

/// Fills each 16 bytes of `x` from a line of its own. Those are `Side` lines apart.
template <class Word, int Side, class Vector>
SAMEBITS_WITHIN_VECTORS inline void read_squares(Vector& x, const std::byte* const* lines,
                                                 std::int64_t offset) {
  if constexpr (sizeof(Vector) == 16) {
    std::memcpy(&x, lines[0] + offset, sizeof x);
#if defined(__x86_64__)
  } else if constexpr (sizeof(Vector) == 64) {
    read_four_squares(x, lines[0] + offset, lines[Side] + offset, lines[2 * Side] + offset,
                      lines[3 * Side] + offset);
#endif
  } else {
    typename vector_of<Word, Side>::type low;
    typename vector_of<Word, Side>::type high;
    std::memcpy(&low, lines[0] + offset, sizeof low);
    std::memcpy(&high, lines[Side] + offset, sizeof high);
    join_halves(x, low, high, std::make_integer_sequence<int, 2 * Side>());
  }
}

/// Sets lane l of `x[t]` to word `first + t` of line l. Vectors have 16, 32 or 64 bytes.
template <class Word, class Vector>
SAMEBITS_WITHIN_VECTORS inline void read_transposed(Vector (&x)[transposed_terms<Word>],
                                                    const std::byte* const* lines,
                                                    std::int64_t first) {
  constexpr int side = transposed_terms<Word>;
  constexpr std::make_integer_sequence<int, sizeof(Vector) / sizeof(Word)> lanes;
  const std::int64_t offset = first * std::int64_t{sizeof(Word)};
#pragma GCC unroll 4
  for (int i = 0; i < side; ++i) {
    read_squares<Word, side>(x[i], lines + i, offset);
  }
#pragma GCC unroll 2
  for (int width = 1; width < side; width *= 2) {
    Vector zipped[side];
#pragma GCC unroll 2
    for (int i = 0; i < side / 2; ++i) {
      zip<Word, 0>(zipped[2 * i], x[i], x[side / 2 + i], lanes);
      zip<Word, 1>(zipped[2 * i + 1], x[i], x[side / 2 + i], lanes);
    }
#pragma GCC unroll 4
    for (int i = 0; i < side; ++i) x[i] = zipped[i];
  }
}

/// Transposes `lines` lines, at least 8, of `length` words of 4 bytes, at least 4. Pitches are in
/// bytes. The last squares overlap those before them.
SAMEBITS_NARROW_VECTORS
inline void transpose_words(std::byte* to, std::int64_t to_pitch, const std::byte* from,
                            std::int64_t from_pitch, std::int64_t lines, std::int64_t length) {
  using word = std::uint32_t;
  for (std::int64_t i = 0; i < lines; i += 8) {
    const std::int64_t line = std::min(i, lines - 8);
    const std::byte* eight[8];
#pragma GCC unroll 8
    for (int l = 0; l < 8; ++l) eight[l] = from + (line + l) * from_pitch;
    for (std::int64_t k = 0; k < length; k += 4) {
      const std::int64_t first = std::min(k, length - 4);
      vector_of<word, 8>::type x[4];
      read_transposed<word>(x, eight, first);
#pragma GCC unroll 4
      for (int t = 0; t < 4; ++t)
        std::memcpy(to + (first + t) * to_pitch + line * 4, &x[t], sizeof x[t]);
    }
  }
}

}  // namespace samebits::detail
