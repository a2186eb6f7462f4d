#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/cpu/tiles/region.hpp"

namespace samebits::detail {

/// Where a tile's elements lie: the first of them, and the strides in elements.
struct strided_tile {
  std::byte* data = nullptr;
  tile_numbers strides{};
};

/// The region's elements of a tensor whose position 0 is at `base`.
inline strided_tile tile_in_memory(const region& over, std::byte* base, const linear& at,
                                   std::int64_t size) {
  return {base + over.first_of(at) * size, at.strides};
}

/// A dense tile over the region as it is now. Once the region is narrowed, `part` finds that part.
class tile_frame {
 public:
  tile_frame(const region& over, axis_set changes, std::byte* data, std::int64_t size)
      : region_(over), data_(data), size_(size) {
    for (std::size_t d = tile_rank; d-- > 0;) {
      if (!has_axis(changes, d)) continue;
      place_.strides[d] = elements_;
      place_.base -= elements_ * over.along(d).start;
      elements_ *= over.along(d).count;
    }
  }

  std::int64_t elements() const { return elements_; }
  strided_tile part() const { return tile_in_memory(region_, data_, place_, size_); }

 private:
  const region& region_;
  std::byte* data_;
  std::int64_t size_;
  std::int64_t elements_ = 1;
  linear place_;
};

}  // namespace samebits::detail
