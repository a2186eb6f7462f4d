#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "samebits/core/tensor.hpp"

namespace samebits {

/// The elements of an output from `start` up to `stop`. Axes not listed are taken whole.
struct window {
  dims start{};
  dims stop{};
};

namespace detail {

/// Within the library it is a crop, since a window is what a pool slides.
using crop = window;

inline bool is_whole(const crop& part) { return part.start.empty() && part.stop.empty(); }

/// The part of `whole` that `part` selects.
inline layout cropped(layout whole, const crop& part) {
  bool inside = part.start.size() == part.stop.size() && part.start.size() <= whole.rank();
  const shape extents = whole.shape;
  for (std::size_t axis = 0; inside && axis < part.start.size(); ++axis) {
    const std::int64_t stop = part.stop[axis] == end ? extents[axis] : part.stop[axis];
    inside = 0 <= part.start[axis] && part.start[axis] <= stop && stop <= extents[axis];
    whole = whole.sliced(static_cast<std::int64_t>(axis), part.start[axis], stop);
  }
  if (!inside) {
    fail("run", "the window from {} to {} is not within the output's shape {}", part.start.str(),
         part.stop.str(), extents.str());
  }
  return whole;
}

inline std::vector<array> cropped(std::span<const array> outs, const crop& part) {
  std::vector<array> parts;
  parts.reserve(outs.size());
  for (const array& out : outs) parts.push_back(out.with(cropped(out.layout, part)));
  return parts;
}

}  // namespace detail
}  // namespace samebits
