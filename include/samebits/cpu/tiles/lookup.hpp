#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "samebits/core/dtype.hpp"
#include "samebits/cpu/tiles/frame.hpp"
#include "samebits/cpu/tiles/shuffles.hpp"
#include "samebits/graph/kinds/check.hpp"
#include "samebits/support/vector_units.hpp"

namespace samebits::detail {

/// Calls f with `data` as a pointer to positions of this dtype.
template <class F>
void with_positions(dtype type, const std::byte* data, F f) {
  switch (size_of(type)) {
    case 1: return f(reinterpret_cast<const std::uint8_t*>(data));
    case 2: return f(reinterpret_cast<const std::uint16_t*>(data));
    case 4: return f(reinterpret_cast<const std::int32_t*>(data));
    default: return f(reinterpret_cast<const std::int64_t*>(data));
  }
}

/// A tile of a gather's positions, and how far in memory each of them moves a load.
struct position_tile {
  strided_tile tile;
  dtype type;
  std::int64_t stride;
  std::int64_t extent;  ///< All are below it.

  std::int64_t first() const {
    std::int64_t value = 0;
    with_positions(type, tile.data, [&](const auto* positions) { value = positions[0]; });
    return value;
  }
};

/// A load of a tile under gathers. What lies side by side under one position, such as a pixel or a
/// row, is moved as one *item*.
class tile_lookup {
 public:
  tile_lookup(vectors unit, std::int64_t size, const strided_tile& to, const strided_tile& from,
              std::span<const position_tile> by, const tile_numbers& counts)
      : unit_(unit), size_(size), to_(to), from_(from), by_(by), counts_(counts) {
    for (std::size_t d = tile_rank; d-- > 0;) {
      const auto changes = [d](const position_tile& p) { return p.tile.strides[d] != 0; };
      if (to.strides[d] == item_ && from.strides[d] == item_ &&
          std::none_of(by.begin(), by.end(), changes)) {
        item_ *= std::exchange(counts_[d], 1);
      }
    }
    constexpr std::int64_t short_row = 16;
    for (std::size_t d = tile_rank; d-- > 0;) {
      if (counts_[inner_] < short_row && counts_[d] > counts_[inner_]) inner_ = d;
    }
    length_ = std::exchange(counts_[inner_], 1);
  }

  /// `sums` is a buffer that the caller keeps, to spare allocations.
  void run(vector<std::int64_t>& sums) const {
    tile_numbers i{};
    for (i[0] = 0; i[0] < counts_[0]; ++i[0]) {
      for (i[1] = 0; i[1] < counts_[1]; ++i[1]) {
        for (i[2] = 0; i[2] < counts_[2]; ++i[2]) {
          for (i[3] = 0; i[3] < counts_[3]; ++i[3]) move_row(i, sums);
        }
      }
    }
  }

 private:
  /// Item k goes from `from + k * from_step + positions[k * position_step] * stride` to `to + k *
  /// to_step`. All but the positions count bytes.
  struct row {
    std::byte* to;
    std::int64_t to_step;
    const std::byte* from;
    std::int64_t from_step;
    std::int64_t position_step;
    std::int64_t stride;
    std::int64_t length;
    std::int64_t item_bytes;
    std::int64_t extent = 0;  ///< Of the positions, if it is known.
  };

  static std::byte* element(const strided_tile& x, const tile_numbers& i, std::int64_t size) {
    const tile_numbers& by = x.strides;
    return x.data + (i[0] * by[0] + i[1] * by[1] + i[2] * by[2] + i[3] * by[3]) * size;
  }

  void move_row(const tile_numbers& i, vector<std::int64_t>& sums) const {
    row r{element(to_, i, size_),
          to_.strides[inner_] * size_,
          element(from_, i, size_),
          from_.strides[inner_] * size_,
          1,
          size_,
          length_,
          item_ * size_};
    const auto changes = [&](const position_tile& p) { return p.tile.strides[inner_] != 0; };
    const bool sums_several = std::count_if(by_.begin(), by_.end(), changes) > 1;
    if (sums_several) sums.assign(static_cast<std::size_t>(length_), 0);

    const position_tile* only = nullptr;
    for (const position_tile& p : by_) {
      with_positions(p.type, element(p.tile, i, size_of(p.type)), [&](const auto* positions) {
        if (!changes(p)) {
          r.from += positions[0] * p.stride * size_;
        } else if (sums_several) {
          const std::int64_t step = p.tile.strides[inner_];
          for (std::int64_t k = 0; k < length_; ++k)
            sums.data()[k] += positions[k * step] * p.stride;
        } else {
          only = &p;
        }
      });
    }
    if (sums_several) return move_items(r, sums.data());
    if (only == nullptr) {
      constexpr std::int64_t nowhere = 0;
      r.position_step = 0;
      return move_items(r, &nowhere);
    }
    r.position_step = only->tile.strides[inner_];
    r.stride *= only->stride;
    r.extent = only->extent;
    with_positions(only->type, element(only->tile, i, size_of(only->type)),
                   [&](const auto* positions) { move_items(r, positions); });
  }

  template <class Position>
  void move_items(const row& r, const Position* positions) const {
    switch (r.item_bytes) {
      case 1: return move_items_of<1>(r, positions);
      case 2: return move_items_of<2>(r, positions);
      case 3: return move_items_of<3>(r, positions);
      case 4: return move_items_of<4>(r, positions);
      case 8: return move_items_of<8>(r, positions);
      case 12: return move_items_of<12>(r, positions);
      default: return move_items_of<0>(r, positions);
    }
  }

  /// `Bytes` is 0 for items of any size. No store can change a copy of the row, so it stays in
  /// registers.
  template <std::int64_t Bytes, class Position>
  void move_items_of(const row r, const Position* positions) const {
    const auto bytes = static_cast<std::size_t>(Bytes > 0 ? Bytes : r.item_bytes);
    if (r.to_step == Bytes && r.from_step == 0 && r.position_step == 1 && r.stride == Bytes) {
      std::int64_t k = 0;
      if constexpr (Bytes == 1 && std::is_same_v<Position, std::uint8_t>) {
        if (unit_ == vectors::wide && r.extent >= 256)
          k = look_up_bytes(r.to, r.from, positions, r.length);
      }
#pragma GCC unroll 4
      for (; k < r.length; ++k) std::memcpy(r.to + k * Bytes, r.from + positions[k] * Bytes, bytes);
      return;
    }
    for (std::int64_t k = 0; k < r.length; ++k) {
      std::memcpy(r.to + k * r.to_step,
                  r.from + k * r.from_step + positions[k * r.position_step] * r.stride, bytes);
    }
  }

  vectors unit_;
  std::int64_t size_;
  strided_tile to_;
  strided_tile from_;
  std::span<const position_tile> by_;
  tile_numbers counts_;  // of rows
  std::int64_t item_ = 1;
  std::size_t inner_ = tile_rank - 1;  // the axis of a row
  std::int64_t length_ = 1;
};

/// Turns `count` indices into positions, which lie apart from them, or throws.
template <class Index>
void check_indices(const index_rule& rule, Index* out, const Index* indices, std::int64_t count) {
  using distance = std::make_unsigned_t<Index>;
  const auto extent = static_cast<distance>(rule.extent);
  const distance from_end = rule.counts_from_end ? extent : 0;
  const auto place = [&](std::int64_t i) {
    const distance position = static_cast<distance>(indices[i]) + (indices[i] < 0 ? from_end : 0);
    out[i] = static_cast<Index>(position);
    return position >= extent ? distance{1} : distance{0};
  };
  constexpr std::int64_t block = 16;
  distance is_bad = 0;
  std::int64_t first = 0;
  for (; first + block <= count; first += block) {
    SAMEBITS_INDEPENDENT_TURNS
    for (std::int64_t i = 0; i < block; ++i) is_bad |= place(first + i);
  }
  for (; first < count; ++first) is_bad |= place(first);
  if (is_bad == 0) return;
  for (std::int64_t i = 0; i < count; ++i) {
    if (!rule.allows(indices[i])) rule.refuse(indices[i]);
  }
}

}  // namespace samebits::detail
