#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/oracle/positions.hpp"

// The formulas of gathers, scatters, histograms, scans and sorts. No array here is empty.
namespace samebits::detail::oracle_parts {

/// The bits of each element of `x`, in row-major order.
inline std::vector<std::uint64_t> bits_in(const array& x) {
  const array flat = dense(x);
  const std::size_t size = facts(x.type).size;
  std::vector<std::uint64_t> bits(as_size(x.shape().count()));
  for (std::size_t i = 0; i < bits.size(); ++i) std::memcpy(&bits[i], flat.data() + i * size, size);
  return bits;
}

/// The values of an array of integers. Those of 2^63 and more become the greatest int64.
inline std::vector<std::int64_t> integers_in(const array& x) {
  const std::int64_t unused = 64 - 8 * size_of(x.type);
  const bool is_unsigned = facts(x.type).is == dtype_kind::unsigned_integer;
  std::vector<std::int64_t> values;
  for (const std::uint64_t bits : bits_in(x)) {
    values.push_back(is_unsigned ? static_cast<std::int64_t>(std::min<std::uint64_t>(
                                       bits, std::numeric_limits<std::int64_t>::max()))
                                 : static_cast<std::int64_t>(bits << unused) >> unused);
  }
  return values;
}

/// An array of the low bytes of `values`.
inline array array_from(dtype type, const shape& extents, const std::vector<std::int64_t>& values) {
  array result = allocate_dense(type, extents);
  const std::size_t size = facts(type).size;
  for (std::size_t i = 0; i < values.size(); ++i)
    std::memcpy(result.data() + i * size, &values[i], size);
  return result;
}

inline array checked(const index_rule& rule, const array& indices) {
  std::vector<std::int64_t> places = integers_in(indices);
  for (std::int64_t& place : places) {
    if (!rule.allows(place)) rule.refuse(place);
    if (place < 0) place += rule.extent;
  }
  return array_from(indices.type, indices.shape(), places);
}

inline array taken(std::size_t axis, const shape& extents, const array& x, const array& picks) {
  const std::vector<std::int64_t> places =
      integers_in(picks.with(picks.layout.broadcast("oracle", extents)));
  array result = allocate_dense(x.type, extents);
  const std::int64_t size = size_of(x.type);
  const auto along_others = [&](std::size_t other, std::int64_t i) {
    return other == axis ? 0 : i * x.layout.strides[other];
  };
  std::int64_t n = 0;
  for_each_position(extents, x.layout.offset, along_others, [&](std::int64_t line) {
    const std::int64_t place = line + places[as_size(n)] * x.layout.strides[axis];
    std::memcpy(result.data() + n++ * size, x.memory->host + place * size, as_size(size));
  });
  return result;
}

inline array scattered(const scatter_job& job, const array& x, const array& picks,
                       const array& updates) {
  array result = copy_of(x);
  const array flat = dense(updates);
  const std::int64_t size = size_of(x.type);
  const std::byte* next = flat.data();
  const std::int64_t width = updates.shape().count() / picks.shape().count();
  for (const std::int64_t place : integers_in(picks)) {
    const std::byte* const update = std::exchange(next, next + width * size);
    if (place < 0) continue;
    std::byte* const row = result.data() + place * width * size;
    const void* const operands[] = {row, update};
    if (job.combine != nullptr) {
      job.combine->on_host.plain(row, operands, as_size(width));
    } else {
      std::memcpy(row, update, as_size(size));
    }
  }
  return result;
}

inline array counted(const index_rule& rule, const array& x) {
  std::vector<std::int64_t> counts(as_size(rule.extent));
  for (const std::int64_t value : integers_in(checked(rule, x))) ++counts[as_size(value)];
  return array_from(dtype::u32, {rule.extent}, counts);
}

inline array ordered(const array& x) {
  const std::vector<std::uint64_t> keys = bits_in(x);
  const std::int64_t length = x.shape()[x.layout.rank() - 1];
  std::vector<std::int64_t> order(keys.size());
  for (std::int64_t first = 0; first < std::ssize(keys); first += length) {
    const auto row = order.begin() + first;
    std::iota(row, row + length, 0);
    std::stable_sort(row, row + length, [&](std::int64_t a, std::int64_t b) {
      return keys[as_size(first + a)] < keys[as_size(first + b)];
    });
  }
  return array_from(dtype::s64, x.shape(), order);
}

/// The tree of more than p elements is that of the first p, where p is a power of two, joined to
/// that of the rest. Each of the n elements is a row of `width`.
inline void scan_trees(const op& function, std::byte* rows, std::int64_t n, std::int64_t width) {
  if (n == 1) return;
  const std::int64_t p = power_of_two_within(n - 1);
  const std::int64_t pitch = width * size_of(function.result);
  scan_trees(function, rows, p, width);
  scan_trees(function, rows + p * pitch, n - p, width);
  for (std::int64_t k = p; k < n; ++k) {
    const void* const halves[] = {rows + (p - 1) * pitch, rows + k * pitch};
    function.on_host.plain(rows + k * pitch, halves, as_size(width));
  }
}

inline array scanned(const scan_job& job, const array& x) {
  const auto [outer, length, inner] = job.over;
  layout lines = layout::dense({outer, length, inner}).transposed({1, 0, 2});
  if (job.is_reversed) lines = lines.flipped(0);
  const array rows = copy_of(copy_of(x).with(lines));
  scan_trees(*job.by.function, rows.data(), length, outer * inner);

  // The first element passes through the operator too, which makes its NaN canonical.
  const std::int64_t size = size_of(x.type);
  const std::int64_t pitch = outer * inner * size;
  for (std::int64_t at = 0; at < pitch; at += size) {
    const void* const operands[] = {rows.data() + at, &job.by.identity};
    job.by.function->on_host.plain(rows.data() + at, operands, 1);
  }
  if (job.is_exclusive) {
    std::memmove(rows.data() + pitch, rows.data(), as_size((length - 1) * pitch));
    for (std::int64_t at = 0; at < pitch; at += size)
      std::memcpy(rows.data() + at, &job.first, as_size(size));
  }
  array result = allocate_dense(x.type, x.shape());
  scatter(result.with(lines), rows);
  return result;
}

}  // namespace samebits::detail::oracle_parts
