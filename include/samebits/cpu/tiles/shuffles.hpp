#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "samebits/support/vector_units.hpp"

// Takes interleaved elements apart and puts them together, such as the channels of pixels. All of
// it is one instruction, which picks bytes from sixteen by a mask, so one loop serves every dtype.

namespace samebits::detail {

/// For each of 16 bytes, which byte of the source it takes, or `nothing` for a zero. AVX2 shuffles
/// each half of a vector by itself, so the mask is there twice.
using byte_mask = std::array<std::uint8_t, 32>;
inline constexpr std::uint8_t nothing = 0x80;

/// What a shuffle moves. Pitches, from one row to the next, are in bytes too.
struct rows_of_bytes {
  std::byte* to;
  std::int64_t to_pitch;
  const std::byte* from;
  std::int64_t from_pitch;
  std::int64_t rows;
  std::int64_t bytes;  ///< Of a row, on the side where it is dense.
  std::int64_t size;   ///< Of an element.
};

/// The shuffles of `Ways` interleaved sequences. They take at least `least_bytes` of each.
template <std::int64_t Ways>
class shuffles {
 public:
  static constexpr std::int64_t least_bytes = may_have_wide_vectors ? 32 : 16;

  /// In each row, to[i] = from[i * Ways]. It reads nothing past the last of those elements.
  SAMEBITS_NARROW_VECTORS
  static void gather(const rows_of_bytes& given) {
    static constexpr auto tables = for_each_size(gather_masks);
    const rows_of_bytes x = given;  // No store can change a copy, so it stays in registers.
    const auto& masks = tables[std::countr_zero(static_cast<std::uint64_t>(x.size))];
    for (std::int64_t row = 0; row < x.rows; ++row) {
      for (std::int64_t next = 0; next < x.bytes; next += least_bytes) {
        const std::int64_t at = std::min(next, x.bytes - least_bytes);
        vector picked{};
#pragma GCC unroll 4
        for (std::int64_t k = 0; k < Ways; ++k) {
          pick(picked, x.from + row * x.from_pitch + at * Ways + chunk_start(k, x.size), 16 * Ways,
               masks[k]);
        }
        std::memcpy(x.to + row * x.to_pitch + at, &picked, sizeof picked);
      }
    }
  }

  /// to[i * Ways + k] = element i of row k.
  SAMEBITS_NARROW_VECTORS
  static void interleave(const rows_of_bytes& given) {
    static constexpr auto tables = for_each_size(interleave_masks);
    const rows_of_bytes x = given;
    const auto& masks = tables[std::countr_zero(static_cast<std::uint64_t>(x.size))];
    for (std::int64_t next = 0; next < x.bytes; next += least_bytes) {
      const std::int64_t at = std::min(next, x.bytes - least_bytes);
#pragma GCC unroll 4
      for (std::int64_t chunk = 0; chunk < Ways; ++chunk) {
        vector picked{};
#pragma GCC unroll 4
        for (std::int64_t k = 0; k < Ways; ++k)
          pick(picked, x.from + k * x.from_pitch + at, 16, masks[chunk * Ways + k]);
        put(x.to + at * Ways + 16 * chunk, 16 * Ways, picked);
      }
    }
  }

 private:
  using vector = typename vector_of<char, least_bytes>::type;
  using sixteen = std::byte[16];

  /// Adds to `picked` what `mask` takes from the 16 bytes at `from`. AVX2 does the same, in the
  /// other half of the vector, with the 16 that lie `gap` further on.
  SAMEBITS_NARROW_VECTORS
  static void pick(vector& picked, const std::byte* from, [[maybe_unused]] std::int64_t gap,
                   const byte_mask& mask) {
    vector x;
    vector indices;
    std::memcpy(&indices, mask.data(), sizeof indices);
#if defined(__x86_64__)
    if (gap == 16) {
      std::memcpy(&x, from, sizeof x);
    } else {
      __asm__("vmovdqu {%1, %x0|%x0, %1}\n\tvinserti128 {$1, %2, %0, %0|%0, %0, %2, 1}"
              : "=x"(x)
              : "m"(*reinterpret_cast<const sixteen*>(from)),
                "m"(*reinterpret_cast<const sixteen*>(from + gap)));
    }
    picked |= __builtin_ia32_pshufb256(x, indices);
#elif defined(__aarch64__)
    std::memcpy(&x, from, sizeof x);
    __asm__("tbl %0.16b, {%1.16b}, %2.16b" : "=w"(x) : "w"(x), "w"(indices));
    picked |= x;
#else
    std::memcpy(&x, from, sizeof x);
    for (int i = 0; i < 16; ++i) picked[i] |= mask[i] == nothing ? 0 : x[indices[i] & 15];
#endif
  }

  /// Stores 16 bytes at `to`, and with AVX2 the other 16 `gap` further on.
  SAMEBITS_NARROW_VECTORS
  static void put(std::byte* to, [[maybe_unused]] std::int64_t gap, const vector& x) {
#if defined(__x86_64__)
    __asm__("vmovdqu {%x2, %0|%0, %x2}\n\tvextracti128 {$1, %2, %1|%1, %2, 1}"
            : "=m"(*reinterpret_cast<sixteen*>(to)), "=m"(*reinterpret_cast<sixteen*>(to + gap))
            : "x"(x));
#else
    std::memcpy(to, &x, sizeof x);
#endif
  }

  /// Sixteen gathered bytes come from `Ways` chunks. The last starts early, to end with an element.
  static constexpr std::int64_t chunk_start(std::int64_t k, std::int64_t size) {
    return 16 * k - (k == Ways - 1 ? (Ways - 1) * size : 0);
  }

  static constexpr std::array<byte_mask, Ways> gather_masks(std::int64_t size) {
    std::array<byte_mask, Ways> masks{};
    for (std::int64_t k = 0; k < Ways; ++k) {
      for (std::int64_t i = 0; i < 16; ++i) {
        const std::int64_t source = i / size * size * Ways + i % size - chunk_start(k, size);
        masks[k][i] = masks[k][16 + i] =
            source >= 0 && source < 16 ? static_cast<std::uint8_t>(source) : nothing;
      }
    }
    return masks;
  }

  /// By the chunk that is written, and then by the sequence that is read.
  static constexpr std::array<byte_mask, Ways * Ways> interleave_masks(std::int64_t size) {
    std::array<byte_mask, Ways * Ways> masks{};
    for (byte_mask& mask : masks) mask.fill(nothing);
    for (std::int64_t i = 0; i < 16 * Ways; ++i) {
      const std::int64_t element = i / size;
      byte_mask& mask = masks[i / 16 * Ways + element % Ways];
      mask[i % 16] = mask[16 + i % 16] =
          static_cast<std::uint8_t>(element / Ways * size + i % size);
    }
    return masks;
  }

  template <class Masks>
  static constexpr std::array<Masks, 4> for_each_size(Masks (*make)(std::int64_t)) {
    return {make(1), make(2), make(4), make(8)};
  }
};

/// `shuffles<2>::gather` of 4-byte elements, which AVX-512 does 64 bytes at a time.
SAMEBITS_WIDE_VECTORS
inline void gather_even_words(const rows_of_bytes& given) {
#if defined(__x86_64__)
  using words = vector_of<std::int32_t, 16>::type;
  const words indices{0, 2, 4, 6, 8, 10, 12, 14, 17, 19, 21, 23, 25, 27, 29, 31};
  const rows_of_bytes x = given;
  for (std::int64_t row = 0; row < x.rows; ++row) {
    for (std::int64_t next = 0; next < x.bytes; next += 64) {
      const std::int64_t at = std::min(next, x.bytes - 64);
      words low;
      words high;
      std::memcpy(&low, x.from + row * x.from_pitch + 2 * at, 64);
      std::memcpy(&high, x.from + row * x.from_pitch + 2 * at + 60, 64);
      __asm__("vpermt2d {%2, %1, %0|%0, %1, %2}" : "+v"(low) : "v"(indices), "v"(high));
      std::memcpy(x.to + row * x.to_pitch + at, &low, 64);
    }
  }
#else
  shuffles<2>::gather(given);
#endif
}

/// to[i] = table[positions[i]], for a table of 256 bytes. It does whole vectors of AVX-512, and
/// returns how many elements those are.
SAMEBITS_WIDE_VECTORS
inline std::int64_t look_up_bytes([[maybe_unused]] std::byte* to,
                                  [[maybe_unused]] const std::byte* table,
                                  [[maybe_unused]] const std::uint8_t* positions,
                                  [[maybe_unused]] std::int64_t count) {
  std::int64_t done = 0;
#if defined(__x86_64__)
  // Not every such processor shuffles bytes across a vector, so each entry is found as half a word.
  using words = vector_of<std::uint16_t, 32>::type;
  words quarters[4];
  std::memcpy(quarters, table, sizeof quarters);
  for (; done + 64 <= count; done += 64) {
    words pairs;
    std::memcpy(&pairs, positions + done, sizeof pairs);
    words entries{};
#pragma GCC unroll 2
    for (int shift = 0; shift < 16; shift += 8) {
      const words at = pairs >> shift;
      words low = at >> 1;
      words high = low;
      __asm__("vpermi2w {%2, %1, %0|%0, %1, %2}" : "+v"(low) : "v"(quarters[0]), "v"(quarters[1]));
      __asm__("vpermi2w {%2, %1, %0|%0, %1, %2}" : "+v"(high) : "v"(quarters[2]), "v"(quarters[3]));
      const words both = (at & 128) != 0 ? high : low;
      entries |= (both >> ((at & 1) << 3) & 255) << shift;
    }
    std::memcpy(to + done, &entries, sizeof entries);
  }
#endif
  return done;
}

}  // namespace samebits::detail
