#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "samebits/core/storage.hpp"
#include "samebits/core/xtensor.hpp"
#include "samebits/support/interruption.hpp"

// The oracle's only way to move data: it works out the position of each element from its index, and
// copies the elements one by one.

namespace samebits::detail::oracle_parts {

/// For each index along one axis, how far it moves a position in a flat array.
using positions = xt::xtensor<std::int64_t, 1>;

/// Added to any position, this leaves a negative number.
inline constexpr std::int64_t outside = -(std::int64_t{1} << 60);

inline std::size_t as_size(std::int64_t n) { return static_cast<std::size_t>(n); }

/// 0, stride, 2 * stride, and so on.
inline positions steps(std::int64_t count, std::int64_t stride) {
  positions result = positions::from_shape({as_size(count)});
  for (std::int64_t i = 0; i < count; ++i) result(i) = i * stride;
  return result;
}

/// For each axis of `x`, how far each of its indices moves a position.
inline std::vector<positions> steps_of(const layout& x) {
  std::vector<positions> lists;
  for (std::size_t axis = 0; axis < x.rank(); ++axis)
    lists.push_back(steps(x.shape[axis], x.strides[axis]));
  return lists;
}

/// Visits the position of each index of `extents`, in row-major order. It is `first`, and
/// `step(axis, i)` for each axis.
void for_each_position(const shape& extents, std::int64_t first, const auto& step,
                       const auto& visit, std::size_t axis = 0) {
  if (axis == extents.size()) return visit(first);
  for (std::int64_t i = 0; i < extents[axis]; ++i) {
    if (i % 64 == 63) interruption::point();
    for_each_position(extents, first + step(axis, i), step, visit, axis + 1);
  }
}

inline auto by_strides(const layout& x) {
  return [&x](std::size_t axis, std::int64_t i) { return i * x.strides[axis]; };
}

/// A dense array of the elements of x's memory that `step` leads to. Those outside are `filler`.
array gather(const array& x, const auto& step, const shape& to, std::uint64_t filler = 0) {
  array result = allocate_dense(x.type, to);
  const std::int64_t size = size_of(x.type);
  std::byte* next = result.data();
  for_each_position(to, x.layout.offset, step, [&](std::int64_t place) {
    const void* const from =
        place < outside / 2 ? static_cast<const void*>(&filler) : x.memory->host + place * size;
    std::memcpy(next, from, as_size(size));
    next += size;
  });
  return result;
}

/// The elements of `x` in row-major order, in new memory.
inline array copy_of(const array& x) { return gather(x, by_strides(x.layout), x.shape()); }

/// The same, or `x` itself if they are in that order already.
inline array dense(const array& x) { return x.layout.is_dense() ? x : copy_of(x); }

/// Writes the dense `values` to the elements of `out`.
inline void scatter(const array& out, const array& values) {
  const std::int64_t size = size_of(out.type);
  const std::byte* next = values.data();
  for_each_position(out.shape(), out.layout.offset, by_strides(out.layout),
                    [&](std::int64_t place) {
                      std::memcpy(out.memory->host + place * size, next, as_size(size));
                      next += size;
                    });
}

}  // namespace samebits::detail::oracle_parts
