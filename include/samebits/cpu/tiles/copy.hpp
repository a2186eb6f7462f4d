#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "samebits/cpu/tiles/frame.hpp"
#include "samebits/cpu/tiles/prefetcher.hpp"
#include "samebits/cpu/tiles/shuffles.hpp"
#include "samebits/host/strided_copy.hpp"
#include "samebits/host/transposition.hpp"

namespace samebits::detail {

/// Copies 32 bytes. The empty statement keeps a loop of these from becoming a call of `memcpy`.
SAMEBITS_NARROW_VECTORS
inline void move_vector(std::byte* to, const std::byte* from) {
  vector_of<std::uint32_t, 8>::type x;
  std::memcpy(&x, from, sizeof x);
  std::memcpy(to, &x, sizeof x);
  __asm__ volatile("");
}

/// Repeats the element at `value` through `bytes` bytes, which are at least 32.
SAMEBITS_NARROW_VECTORS
inline void fill_in_vectors(std::byte* to, const std::byte* value, std::int64_t size,
                            std::int64_t bytes) {
  std::uint64_t word = 0;
  strided_copy(bits_of_size(static_cast<std::size_t>(size)), reinterpret_cast<std::byte*>(&word), 1,
               value, 1, 1);
  for (std::int64_t filled = size; filled < 8; filled *= 2) word |= word << 8 * filled;
  const vector_of<std::uint64_t, 4>::type words{word, word, word, word};
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < bytes - 32; at += 32) std::memcpy(to + at, &words, 32);
  std::memcpy(to + bytes - 32, &words, 32);
}

/// Fills each row with one word of four bytes.
SAMEBITS_NARROW_VECTORS
inline void fill_rows_in_vectors(const rows_of_bytes& part) {
  const rows_of_bytes own = part;
  for (std::int64_t i = 0; i < own.rows; ++i) {
    std::uint32_t word = 0;
    std::memcpy(&word, own.from + i * own.from_pitch, sizeof word);
    const auto words = vector_of<std::uint32_t, 8>::type{} + word;
    std::byte* const to = own.to + i * own.to_pitch;
#pragma GCC unroll 4
    for (std::int64_t at = 0; at < own.bytes - 32; at += 32) std::memcpy(to + at, &words, 32);
    std::memcpy(to + own.bytes - 32, &words, 32);
  }
}

/// Rows of at least 32 bytes that are too short to be worth a call of `memcpy` each.
SAMEBITS_NARROW_VECTORS
inline void copy_rows_in_vectors(const rows_of_bytes& part) {
  const rows_of_bytes own = part;
  for (std::int64_t i = 0; i < own.rows; ++i) {
    std::byte* const to = own.to + i * own.to_pitch;
    const std::byte* const from = own.from + i * own.from_pitch;
    for (std::int64_t at = 0; at < own.bytes - 32; at += 32) move_vector(to + at, from + at);
    move_vector(to + own.bytes - 32, from + own.bytes - 32);
  }
}

/// A copy between two tiles of any strides, by the quickest loop that fits them.
class tile_copy {
 public:
  tile_copy(dtype type, vectors unit, const strided_tile& to, const strided_tile& from,
            const tile_numbers& counts)
      : type_(type), size_(size_of(type)), unit_(unit), to_(to.data), from_(from.data) {
    std::size_t rank = 0;
    for (std::size_t d = tile_rank; d-- > 0;) {
      if (counts[d] == 1) continue;
      axis* const last = rank > 0 ? &axes_[rank - 1] : nullptr;
      if (last != nullptr && to.strides[d] == last->to * last->count &&
          from.strides[d] == last->from * last->count) {
        last->count *= counts[d];
      } else {
        axes_[rank++] = {counts[d], to.strides[d], from.strides[d]};
      }
    }
    constexpr std::int64_t short_row = 8;
    if (axes_[0].count < short_row && axes_[1].count > axes_[0].count)
      std::swap(axes_[0], axes_[1]);
  }

  void run(prefetcher& ahead) const {
    for (std::int64_t i = 0; i < axes_[3].count; ++i) {
      for (std::int64_t j = 0; j < axes_[2].count; ++j) {
        copy_plane(to_ + (i * axes_[3].to + j * axes_[2].to) * size_,
                   from_ + (i * axes_[3].from + j * axes_[2].from) * size_, ahead);
      }
    }
  }

 private:
  struct axis {
    std::int64_t count = 1;
    std::int64_t to = 1;
    std::int64_t from = 1;
  };

  /// Long rows go in stretches, and short ones several at a time, with prefetches between them.
  void copy_plane(std::byte* to, const std::byte* from, prefetcher& ahead) const {
    const axis& row = axes_[0];
    const axis& rows = axes_[1];
    if (size_ == 4 && unit_ != vectors::none && row.to == 1 && rows.from == 1 && row.count >= 8 &&
        rows.count > 4) {
      ahead.advance(rows.count * row.count * size_);
      return transpose_words(to, rows.to * size_, from, row.from * size_, row.count, rows.count);
    }
    const bool interleaves = row.from == 1 && rows.to == 1 && row.to == rows.count && row.to <= 4;
    const std::int64_t stretch =
        ahead.is_active() ? prefetcher::stretch_bytes / size_ : max_elements;
    const std::int64_t rows_at_once =
        interleaves ? rows.count : std::max<std::int64_t>(stretch / row.count, 1);
    for (std::int64_t i = 0; i < rows.count; i += rows_at_once) {
      for (std::int64_t l = 0, count = 0; l < row.count; l += count) {
        count = row.count - l < 2 * stretch ? row.count - l : stretch;
        const rows_of_bytes part{to + (i * rows.to + l * row.to) * size_,
                                 rows.to * size_,
                                 from + (i * rows.from + l * row.from) * size_,
                                 rows.from * size_,
                                 std::min(rows_at_once, rows.count - i),
                                 count * size_,
                                 size_};
        ahead.advance(part.rows * part.bytes);
        copy_part(part, count, interleaves);
      }
    }
  }

  void copy_part(const rows_of_bytes& part, std::int64_t count, bool interleaves) const {
    const axis& row = axes_[0];
    if (unit_ == vectors::none || part.bytes < 32) return copy_rows(part, count);
    if (interleaves && row.to == 2) return shuffles<2>::interleave(part);
    if (interleaves && row.to == 3) return shuffles<3>::interleave(part);
    if (interleaves && row.to == 4) return shuffles<4>::interleave(part);
    if (row.to != 1) return copy_rows(part, count);
    if (row.from == 2 && size_ == 4 && unit_ == vectors::wide && part.bytes >= 64)
      return gather_even_words(part);
    if (row.from == 2) return shuffles<2>::gather(part);
    if (row.from == 3) return shuffles<3>::gather(part);
    if (row.from == 4) return shuffles<4>::gather(part);
    if (row.from == 1 && part.bytes <= 256) return copy_rows_in_vectors(part);
    if (row.from != 0) return copy_rows(part, count);
    if (size_ == 4) return fill_rows_in_vectors(part);
    for (std::int64_t i = 0; i < part.rows; ++i)
      fill_in_vectors(part.to + i * part.to_pitch, part.from + i * part.from_pitch, size_,
                      part.bytes);
  }

  void copy_rows(const rows_of_bytes& part, std::int64_t count) const {
    for (std::int64_t i = 0; i < part.rows; ++i) {
      strided_copy(type_, part.to + i * part.to_pitch, axes_[0].to, part.from + i * part.from_pitch,
                   axes_[0].from, count);
    }
  }

  dtype type_;
  std::int64_t size_;
  vectors unit_;
  std::byte* to_;
  const std::byte* from_;
  std::array<axis, tile_rank> axes_{};  // fastest first, and merged where both tiles run on
};

}  // namespace samebits::detail
