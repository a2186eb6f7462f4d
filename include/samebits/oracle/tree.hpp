#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "samebits/graph/op.hpp"
#include "samebits/oracle/positions.hpp"

namespace samebits::detail::oracle_parts {

/// tree(x[0..n)) = tree(x[0..p)) + tree(x[p..n)), where p is the largest power of two below n. Each
/// x[i] is a row of `width` elements, and the result takes the place of the first.
inline void fold_tree(const op& function, std::byte* rows, std::int64_t n, std::int64_t width) {
  if (n == 1) return;
  const auto p = static_cast<std::int64_t>(std::bit_floor(as_size(n - 1)));
  std::byte* const rest = rows + p * width * size_of(function.result);
  fold_tree(function, rows, p, width);
  fold_tree(function, rest, n - p, width);
  const void* const halves[] = {rows, rest};
  function.on_host.plain(rows, halves, as_size(width));
}

}  // namespace samebits::detail::oracle_parts
