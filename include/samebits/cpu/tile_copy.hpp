#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "samebits/core/strided_copy.hpp"
#include "samebits/cpu/region.hpp"
#include "samebits/cpu/shuffles.hpp"

namespace samebits::detail {

/// Where a tile's elements lie: the first of them, and the strides in elements.
struct strided_tile {
  std::byte* data = nullptr;
  tile_numbers strides{};
};

/// Repeats the element at `value` through `bytes` bytes.
SAMEBITS_NARROW_VECTORS
inline void fill_in_vectors(std::byte* to, const std::byte* value, std::int64_t size,
                            std::int64_t bytes) {
  std::uint64_t word = 0;
  for (std::int64_t i = 0; i < 8; ++i)
    word |= static_cast<std::uint64_t>(value[i & (size - 1)]) << 8 * i;
  const vector_of<std::uint64_t, 4>::type words{word, word, word, word};
  for (std::int64_t at = 0; at + 32 < bytes; at += 32) std::memcpy(to + at, &words, 32);
  std::memcpy(to + bytes - 32, &words, 32);
}

/// Copies between two tiles of any strides, by the quickest loop that fits them.
class tile_copy {
 public:
  tile_copy(dtype type, vectors unit) : type_(type), size_(size_of(type)), unit_(unit) {}

  void run(const strided_tile& to, const strided_tile& from, const tile_numbers& counts) && {
    // Axes that run on in both tiles merge. `axes_` has them fastest first.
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
    for (std::int64_t i = 0; i < axes_[3].count; ++i) {
      for (std::int64_t j = 0; j < axes_[2].count; ++j) {
        copy_plane(to.data + (i * axes_[3].to + j * axes_[2].to) * size_,
                   from.data + (i * axes_[3].from + j * axes_[2].from) * size_);
      }
    }
  }

 private:
  struct axis {
    std::int64_t count = 1;
    std::int64_t to = 1;
    std::int64_t from = 1;
  };

  bool in_vectors() const { return unit_ != vectors::none && axes_[0].count * size_ >= 32; }

  void copy_plane(std::byte* to, const std::byte* from) const {
    const axis& row = axes_[0];
    const axis& rows = axes_[1];
    if (in_vectors() && row.from == 1 && rows.to == 1 && row.to == rows.count) {
      const std::int64_t pitch = rows.from * size_;
      if (row.to == 2) return shuffles<2>::interleave(to, from, pitch, row.count * size_, size_);
      if (row.to == 3) return shuffles<3>::interleave(to, from, pitch, row.count * size_, size_);
      if (row.to == 4) return shuffles<4>::interleave(to, from, pitch, row.count * size_, size_);
    }
    for (std::int64_t i = 0; i < rows.count; ++i) {
      copy_row(to + i * rows.to * size_, from + i * rows.from * size_);
    }
  }

  void copy_row(std::byte* to, const std::byte* from) const {
    const axis& row = axes_[0];
    if (in_vectors() && row.to == 1) {
      if (row.from == 0) return fill_in_vectors(to, from, size_, row.count * size_);
      if (row.from == 2) return shuffles<2>::gather(to, from, row.count * size_, size_);
      if (row.from == 3) return shuffles<3>::gather(to, from, row.count * size_, size_);
      if (row.from == 4) return shuffles<4>::gather(to, from, row.count * size_, size_);
    }
    strided_copy(type_, to, row.to, from, row.from, row.count);
  }

  dtype type_;
  std::int64_t size_;
  vectors unit_;
  std::array<axis, tile_rank> axes_{};
};

}  // namespace samebits::detail
