#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/core/shape.hpp"

namespace samebits {

/// The open stop of a slice.
inline constexpr std::int64_t end = std::numeric_limits<std::int64_t>::max();

namespace detail {

/// Where the elements of a view lie in a flat array: offset + sum of index * stride.
struct layout {
  samebits::shape shape;
  dims strides;
  std::int64_t offset = 0;

  friend bool operator==(const layout&, const layout&) = default;

  static layout dense(const samebits::shape& shape) {
    layout result{shape, shape};
    std::int64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      result.strides[axis] = stride;
      stride *= std::max<std::int64_t>(shape[axis], 1);
    }
    return result;
  }

  /// A layout from a caller's numbers, on which no later arithmetic overflows.
  static layout checked(std::string_view who, const samebits::shape& shape, const dims& strides,
                        std::int64_t offset) {
    if (strides.size() != shape.size()) {
      fail(who, "shape {} needs one stride for each axis, not {}", shape.str(), strides.str());
    }
    const auto too_far = [](std::int64_t x) { return x < -max_elements || x > max_elements; };
    bool overflows = too_far(offset);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      std::int64_t reach = 0;
      overflows |= too_far(strides[axis]) ||
                   __builtin_mul_overflow(strides[axis], shape[axis], &reach) || too_far(reach);
    }
    if (overflows) {
      fail(who, "shape {} with strides {} and offset {} reaches past 2^56 elements", shape.str(),
           strides.str(), offset);
    }
    return {shape, strides, offset};
  }

  std::size_t rank() const { return shape.size(); }

  /// The lowest position and one past the highest. The layout is not empty.
  std::pair<std::int64_t, std::int64_t> span() const {
    std::pair range{offset, offset + 1};
    for (std::size_t axis = 0; axis < rank(); ++axis) {
      (strides[axis] < 0 ? range.first : range.second) += strides[axis] * (shape[axis] - 1);
    }
    return range;
  }

  /// The same elements in the same order, on as few axes as possible.
  layout merged() const {
    dims extents;
    dims steps;
    for (std::size_t axis = 0; axis < rank(); ++axis) {
      if (shape[axis] == 1) continue;
      if (!steps.empty() && steps[steps.size() - 1] == strides[axis] * shape[axis]) {
        extents[extents.size() - 1] *= shape[axis];
        steps[steps.size() - 1] = strides[axis];
      } else {
        extents.push_back(shape[axis]);
        steps.push_back(strides[axis]);
      }
    }
    return {extents, steps, offset};
  }

  bool is_dense() const {
    const layout flat = merged();
    return flat.rank() == 0 || (flat.rank() == 1 && flat.strides[0] == 1);
  }

  /// Whether two elements share a position. Interleaved axes, which no slicing of a dense
  /// tensor gives, are enumerated; past 2^24 elements they count as overlapping.
  bool overlaps_itself() const {
    if (shape.count() == 0) return false;
    const layout flat = merged();
    bool nested = true;
    for (std::size_t axis = 0; axis < flat.rank(); ++axis) {
      std::int64_t below = 0;
      for (std::size_t other = 0; other < flat.rank(); ++other) {
        const std::int64_t step = std::abs(flat.strides[other]);
        if (other == axis || step > std::abs(flat.strides[axis])) continue;
        below += step * (flat.shape[other] - 1);
      }
      nested = nested && std::abs(flat.strides[axis]) > below;
    }
    if (nested || shape.count() > 1 << 24) return !nested;
    std::vector<std::int64_t> positions;
    for (std::int64_t i = 0; i < shape.count(); ++i) positions.push_back(flat.position(i));
    std::sort(positions.begin(), positions.end());
    return std::adjacent_find(positions.begin(), positions.end()) != positions.end();
  }

  /// The position of the element that is `index`th in row-major order.
  std::int64_t position(std::int64_t index) const {
    std::int64_t at = offset;
    for (std::size_t axis = rank(); axis-- > 0; index /= shape[axis]) {
      at += index % shape[axis] * strides[axis];
    }
    return at;
  }

  /// The one element at `index`, whose negative entries count from the end.
  layout element(std::string_view who, const dims& index) const {
    bool inside = index.size() == rank();
    layout result{{}, {}, offset};
    for (std::size_t axis = 0; inside && axis < rank(); ++axis) {
      inside = -shape[axis] <= index[axis] && index[axis] < shape[axis];
      if (inside)
        result.offset += (index[axis] + (index[axis] < 0 ? shape[axis] : 0)) * strides[axis];
    }
    if (!inside) fail(who, "index {} is not an element of shape {}", index.str(), shape.str());
    return result;
  }

  layout sliced(std::int64_t given_axis, std::int64_t start, std::int64_t stop,
                std::int64_t step = 1) const {
    const std::size_t axis = checked_axis("slice", given_axis, rank());
    if (step <= 0) fail("slice", "step {} is not positive; flip() reverses an axis", step);
    const auto clip = [extent = shape[axis]](std::int64_t index) {
      return std::clamp<std::int64_t>(index < 0 ? index + extent : index, 0, extent);
    };
    const std::int64_t length = clip(stop) - clip(start);
    const std::int64_t count = length <= 0 ? 0 : (length - 1) / step + 1;
    layout result{shape.with(axis, count), strides, offset};
    if (count > 0) result.offset += clip(start) * strides[axis];
    if (count > 1) result.strides[axis] *= step;
    return result;
  }

  layout flipped(std::int64_t given_axis) const {
    const std::size_t axis = checked_axis("flip", given_axis, rank());
    layout result = *this;
    result.offset += std::max<std::int64_t>(shape[axis] - 1, 0) * strides[axis];
    result.strides[axis] = -strides[axis];
    return result;
  }

  layout transposed(const dims& axes) const {
    if (axes.size() != rank()) {
      fail("transpose", "axes {} do not name each axis of shape {} once", axes.str(), shape.str());
    }
    return only(checked_axes("transpose", axes, rank()));
  }

  /// These axes alone, with the others at index 0.
  layout only(const dims& axes) const {
    dims extents;
    dims steps;
    for (const std::int64_t axis : axes) {
      extents.push_back(shape[static_cast<std::size_t>(axis)]);
      steps.push_back(strides[static_cast<std::size_t>(axis)]);
    }
    return {extents, steps, offset};
  }

  layout broadcast(std::string_view who, const samebits::shape& to) const {
    if (!broadcasts_to(shape, to)) {
      fail(who, "shape {} does not broadcast to {}", shape.str(), to.str());
    }
    layout result{to, {}, offset};
    const std::size_t added = to.size() - rank();
    for (std::size_t axis = 0; axis < to.size(); ++axis) {
      const bool repeats = axis < added || shape[axis - added] != to[axis];
      result.strides.push_back(repeats ? 0 : strides[axis - added]);
    }
    return result;
  }

  /// The same elements in a shape of equal count, if strides can express that.
  std::optional<layout> reshaped(const samebits::shape& to) const {
    layout result = dense(to);
    result.offset = offset;
    if (to.count() <= 1) return result;
    const layout flat = merged();
    std::size_t source = flat.rank() - 1;
    std::int64_t used = 1;  // of the source axis
    for (std::size_t axis = to.size(); axis-- > 0;) {
      if (used == flat.shape[source] && source > 0) {
        --source;
        used = 1;
      }
      result.strides[axis] = flat.strides[source] * used;
      used *= to[axis];
      if (flat.shape[source] % used != 0) return std::nullopt;
    }
    return result;
  }
};

/// `wanted`, with its -1 worked out, if it has as many elements as `from`.
inline shape resolve_shape(std::string_view who, const shape& from, const dims& wanted) {
  dims extents = wanted;
  const auto open =
      static_cast<std::size_t>(std::find(wanted.begin(), wanted.end(), -1) - wanted.begin());
  if (open < wanted.size()) extents[open] = 1;
  bool fits = std::none_of(extents.begin(), extents.end(), [](std::int64_t n) { return n < 0; });
  if (fits && open < wanted.size()) {
    const std::int64_t known = shape(extents).count();
    fits = known != 0;
    if (fits) extents[open] = from.count() / known;
  }
  if (!fits || shape(extents).count() != from.count()) {
    fail(who, "shape {} cannot become {}", from.str(), wanted.str());
  }
  return extents;
}

}  // namespace detail
}  // namespace samebits
