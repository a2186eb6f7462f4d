#pragma once

#include <cstddef>
#include <initializer_list>

#include "samebits/core/storage.hpp"

// Braced lists of numbers, such as {{1, 2}, {3, 4}}, as host arrays.

namespace samebits::detail {

template <element T>
void measure(const T& /*value*/, dims& /*extents*/) {}

/// Appends the length of `rows`, then that of its first row, and so on.
template <class Row>
void measure(std::initializer_list<Row> rows, dims& extents) {
  extents.push_back(rows.size());
  if (rows.size() > 0) measure(*rows.begin(), extents);
}

template <element T>
void flatten(const T& value, const shape& /*extents*/, std::size_t /*axis*/, T*& next) {
  *next++ = value;
}

template <class Row, element T>
void flatten(std::initializer_list<Row> rows, const shape& extents, std::size_t axis, T*& next) {
  if (std::ssize(rows) != extents[axis]) {
    fail("upload", "the lists along axis {} have {} and {} items", axis, extents[axis],
         rows.size());
  }
  for (const Row& row : rows) flatten(row, extents, axis + 1, next);
}

template <element T, class Row>
array array_of(std::initializer_list<Row> rows) {
  dims extents;
  measure(rows, extents);
  array host = allocate_dense(dtype_for<T>, extents);
  auto* next = reinterpret_cast<T*>(host.data());
  flatten(rows, host.shape(), 0, next);
  return host;
}

}  // namespace samebits::detail
