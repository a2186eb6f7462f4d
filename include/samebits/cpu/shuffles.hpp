#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "samebits/core/vector_units.hpp"

// Takes interleaved elements apart and puts them together, such as the channels of pixels. All of
// it is one instruction, which picks bytes from sixteen by a mask, so one loop serves every dtype.

namespace samebits::detail {

/// For each of 16 bytes, which byte of the source it takes, or `nothing` for a zero.
using byte_mask = std::array<std::uint8_t, 16>;
inline constexpr std::uint8_t nothing = 0x80;

/// The shuffles of `Ways` interleaved sequences. They take at least `least_bytes` of each.
template <std::int64_t Ways>
class shuffles {
 public:
  static constexpr std::int64_t least_bytes = may_have_wide_vectors ? 32 : 16;

  /// to[i] = from[i * Ways], for elements of `size` bytes. It reads nothing past the last of them.
  SAMEBITS_NARROW_VECTORS
  static void gather(std::byte* to, const std::byte* from, std::int64_t bytes, std::int64_t size) {
    static constexpr auto tables = for_each_size(gather_masks);
    const auto& masks = tables[std::countr_zero(static_cast<std::uint64_t>(size))];
    for (std::int64_t next = 0; next < bytes; next += least_bytes) {
      const std::int64_t at = std::min(next, bytes - least_bytes);
      vector picked{};
#pragma GCC unroll 4
      for (std::int64_t k = 0; k < Ways; ++k) {
        pick(picked, from + at * Ways + chunk_start(k, size), 16 * Ways, masks[k]);
      }
      std::memcpy(to + at, &picked, sizeof picked);
    }
  }

  /// to[i * Ways + k] = element i of the sequence that starts at from + k * pitch bytes.
  SAMEBITS_NARROW_VECTORS
  static void interleave(std::byte* to, const std::byte* from, std::int64_t pitch,
                         std::int64_t bytes, std::int64_t size) {
    static constexpr auto tables = for_each_size(interleave_masks);
    const auto& masks = tables[std::countr_zero(static_cast<std::uint64_t>(size))];
    for (std::int64_t next = 0; next < bytes; next += least_bytes) {
      const std::int64_t at = std::min(next, bytes - least_bytes);
      std::array<vector, Ways> chunks{};
#pragma GCC unroll 16
      for (std::int64_t i = 0; i < Ways * Ways; ++i) {
        pick(chunks[i / Ways], from + i % Ways * pitch + at, 16, masks[i]);
      }
#pragma GCC unroll 8
      for (std::int64_t i = 0; i < Ways * least_bytes / 16; ++i) {
        const auto* halves = reinterpret_cast<const std::byte*>(&chunks[i % Ways]);
        std::memcpy(to + at * Ways + 16 * i, halves + i / Ways * 16, 16);
      }
    }
  }

 private:
  using vector = typename vector_of<char, least_bytes>::type;

  /// Adds to `picked` what `mask` takes from the 16 bytes at `from`. AVX2 does the same, in the
  /// other half of the vector, with the 16 that lie `gap` further on.
  SAMEBITS_NARROW_VECTORS
  static void pick(vector& picked, const std::byte* from, [[maybe_unused]] std::int64_t gap,
                   const byte_mask& mask) {
#if defined(__x86_64__)
    using sixteen = std::byte[16];
    vector x;
    vector both;
    __asm__("vbroadcasti128 {%1, %0|%0, %1}" : "=x"(both) : "m"(mask));
    if (gap == 16) {
      std::memcpy(&x, from, sizeof x);
    } else {
      __asm__("vmovdqu {%1, %x0|%x0, %1}\n\tvinserti128 {$1, %2, %0, %0|%0, %0, %2, 1}"
              : "=x"(x)
              : "m"(*reinterpret_cast<const sixteen*>(from)),
                "m"(*reinterpret_cast<const sixteen*>(from + gap)));
    }
    picked |= __builtin_ia32_pshufb256(x, both);
#elif defined(__aarch64__)
    vector x;
    std::memcpy(&x, from, sizeof x);
    __asm__("tbl %0.16b, {%1.16b}, %2.16b" : "=w"(x) : "w"(x), "w"(std::bit_cast<vector>(mask)));
    picked |= x;
#else
    for (int i = 0; i < 16; ++i) picked[i] |= mask[i] == nothing ? 0 : char(from[mask[i]]);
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
        masks[k][i] = source >= 0 && source < 16 ? static_cast<std::uint8_t>(source) : nothing;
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
      masks[i / 16 * Ways + element % Ways][i % 16] =
          static_cast<std::uint8_t>(element / Ways * size + i % size);
    }
    return masks;
  }

  template <class Masks>
  static constexpr std::array<Masks, 4> for_each_size(Masks (*make)(std::int64_t)) {
    return {make(1), make(2), make(4), make(8)};
  }
};

}  // namespace samebits::detail
