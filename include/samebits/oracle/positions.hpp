#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "samebits/core/storage.hpp"
#include "samebits/core/xtensor.hpp"

// The oracle's only way to move data: it lists the position of every element, and then copies the
// elements one by one.

namespace samebits::detail::oracle_parts {

/// Positions in a flat array, in the row-major order of whatever they pick.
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

/// Every sum of `first` and one entry from each list, with the last list changing fastest.
inline positions grid(std::int64_t first, const std::vector<positions>& lists) {
  positions sums{first};
  for (const positions& list : lists) {
    positions longer = positions::from_shape({sums.size() * list.size()});
    const auto as_matrix = [](auto* data, std::size_t rows, std::size_t columns) {
      return xt::adapt(data, rows * columns, xt::no_ownership(), std::array{rows, columns});
    };
    auto table = as_matrix(longer.data(), sums.size(), list.size());
    xt::noalias(table) = as_matrix(std::as_const(sums).data(), sums.size(), 1) +
                         as_matrix(list.data(), 1, list.size());
    sums = std::move(longer);
  }
  return sums;
}

/// For each axis of `x`, how far each of its indices moves a position.
inline std::vector<positions> steps_of(const layout& x) {
  std::vector<positions> lists;
  for (std::size_t axis = 0; axis < x.rank(); ++axis)
    lists.push_back(steps(x.shape[axis], x.strides[axis]));
  return lists;
}

/// A dense array of the elements of x's memory at `places`. Those outside are `filler`.
inline array gather(const array& x, const positions& places, const shape& to,
                    std::uint64_t filler = 0) {
  array result = allocate_dense(x.type, to);
  const std::int64_t size = size_of(x.type);
  std::byte* next = result.data();
  for (const std::int64_t place : places) {
    const void* const from =
        place < outside / 2 ? static_cast<const void*>(&filler) : x.memory->host + place * size;
    std::memcpy(next, from, as_size(size));
    next += size;
  }
  return result;
}

/// The elements of `x` in row-major order, in new memory.
inline array copy_of(const array& x) {
  return gather(x, grid(x.layout.offset, steps_of(x.layout)), x.shape());
}

/// The same, or `x` itself if they are in that order already.
inline array dense(const array& x) { return x.layout.is_dense() ? x : copy_of(x); }

/// Writes the dense `values` to the elements of `out`.
inline void scatter(const array& out, const array& values) {
  const std::int64_t size = size_of(out.type);
  const std::byte* next = values.data();
  for (const std::int64_t place : grid(out.layout.offset, steps_of(out.layout))) {
    std::memcpy(out.memory->host + place * size, next, as_size(size));
    next += size;
  }
}

}  // namespace samebits::detail::oracle_parts
