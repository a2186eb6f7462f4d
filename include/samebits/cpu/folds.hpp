#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "samebits/cpu/tiles.hpp"

// The reference for nodes that are not element-wise. Each is stated over whole arrays, and so
// shares nothing with the way that kernels index them.

namespace samebits::detail {

inline void combine(const op& function, std::byte* out, const std::byte* a, const std::byte* b,
                    std::int64_t count) {
  const void* const operands[] = {a, b};
  function.reference(out, operands, static_cast<std::size_t>(count));
}

/// The pairwise tree of one row, a level at a time; an odd one out moves up as it is.
/// `scratch` has room for 2 * length + 1 elements, and the result is its first.
inline void fold_row(const op& function, const std::byte* row, std::int64_t length,
                     std::byte* scratch) {
  const dtype type = function.result;
  const std::int64_t size = size_of(type);
  std::byte* left = scratch + divide_up(length, 2) * size;
  std::byte* right = left + length / 2 * size;
  for (; length > 1; length = divide_up(length, 2), row = scratch) {
    const std::int64_t pairs = length / 2;
    strided_copy(type, left, 1, row, 2, pairs);
    strided_copy(type, right, 1, row + size, 2, pairs);
    strided_copy(type, scratch + pairs * size, 1, row + 2 * pairs * size, 1, length % 2);
    combine(function, scratch, left, right, pairs);
  }
}

/// The pairwise trees of the columns of a dense (length, width) block, in place, into row 0.
inline void fold_columns(const op& function, std::byte* block, std::int64_t length,
                         std::int64_t width) {
  const std::int64_t pitch = width * size_of(function.result);
  for (std::int64_t gap = 1; gap < length; gap *= 2) {
    for (std::int64_t row = 0; row + gap < length; row += 2 * gap) {
      std::byte* left = block + row * pitch;
      combine(function, left, left, left + gap * pitch, width);
    }
  }
}

inline void reduce_into(const array& out, const reduce_node& reduce, const array& x) {
  const dims kept = other_axes(reduce.axes, x.layout.rank());
  const std::int64_t results = out.shape().count();
  const std::int64_t length = x.shape().count() / results;
  const std::int64_t size = size_of(x.type);
  const layout row = x.layout.only(reduce.axes);
  const bool by_rows = length >= 64 && (results < 16 || row.is_dense());

  // Reduced axes go last for rows and first for columns. Only dense rows need no copy.
  array ordered = x.with(
      x.layout.only(by_rows ? followed_by(kept, reduce.axes) : followed_by(reduce.axes, kept)));
  if (!by_rows || !ordered.layout.is_dense() || x.type == dtype::b8) {
    const array copy = allocate_dense(x.type, ordered.shape());
    evaluate_into(copy, make_leaf(ordered));
    ordered = copy;
  }
  if (by_rows) {
    const auto scratch = allocate_host((2 * length + 1) * size);
    for (std::int64_t i = 0; i < results; ++i) {
      fold_row(*reduce.by.function, ordered.data() + i * length * size, length, scratch->host);
      strided_copy(x.type, out.data() + i * size, 1, scratch->host, 1, 1);
    }
  } else {
    fold_columns(*reduce.by.function, ordered.data(), length, results);
    strided_copy(x.type, out.data(), 1, ordered.data(), 1, results);
  }
}

/// Part of a window's output, and for each of its elements the one to fold into it next.
struct window_pass {
  layout to;
  layout from;

  /// Along the window's axis k, keeps the outputs that have `tap` inside, and those taps.
  void select_tap(const window_node& window, std::size_t k, std::int64_t tap) {
    const auto axis = static_cast<std::size_t>(window.axes[k]);
    const std::int64_t stride = window.stride[k];
    const std::int64_t shift = tap * window.dilation[k] - window.before[k];
    const std::int64_t first = divide_up(std::max<std::int64_t>(-shift, 0), stride);
    const std::int64_t stop =
        divide_up(std::max<std::int64_t>(from.shape[axis] - shift, 0), stride);
    to = to.sliced(window.axes[k], first, stop);
    from = from.sliced(window.axes[k], first * stride + shift, end, stride)
               .sliced(window.axes[k], 0, to.shape[axis]);
  }

  /// Along the window's axis k, keeps the outputs that have a tap at `element`, and that element.
  void select_element(const window_node& window, std::size_t k, std::int64_t element) {
    const std::int64_t stride = window.stride[k];
    const std::int64_t dilation = window.dilation[k];
    const std::int64_t place = element + window.before[k];  // from the first tap of output 0
    const std::int64_t reach = (window.size[k] - 1) * dilation;
    const std::int64_t stop = std::min(place < 0 ? 0 : place / stride + 1,
                                       to.shape[static_cast<std::size_t>(window.axes[k])]);
    std::int64_t first = divide_up(std::max<std::int64_t>(place - reach, 0), stride);
    while (first < stop && (place - first * stride) % dilation != 0) ++first;
    to = to.sliced(window.axes[k], first, stop, dilation / std::gcd(stride, dilation));
    from = from.sliced(window.axes[k], element, element + 1);
  }
};

/// Folds `x` into the outputs in passes. Along each axis a pass takes one tap or, if the input is
/// shorter than the window, one element. Either way each output gets its elements in their order.
inline void window_into(const array& out, const window_node& window, const array& x) {
  evaluate_into(out, make_constant(out.type, window.by.identity, out.shape()));
  dims counts = x.layout.only(window.axes).shape;
  for (std::size_t k = 0; k < counts.size(); ++k) counts[k] = std::min(counts[k], window.size[k]);
  const layout passes = layout::dense(counts);
  for (std::int64_t i = 0; i < passes.shape.count(); ++i) {
    window_pass pass{out.layout, x.layout};
    for (std::size_t k = 0; k < counts.size(); ++k) {
      const std::int64_t n = i / passes.strides[k] % counts[k];
      counts[k] == window.size[k] ? pass.select_tap(window, k, n)
                                  : pass.select_element(window, k, n);
    }
    const array to = out.with(pass.to);
    evaluate_into(to, make_map(*window.by.function, {make_leaf(to), make_leaf(x.with(pass.from))}));
  }
}

inline void concat_into(const array& out, std::size_t axis, std::span<const array> pieces) {
  std::int64_t start = 0;
  for (const array& piece : pieces) {
    const std::int64_t stop = start + piece.shape()[axis];
    evaluate_into(out.with(out.layout.sliced(static_cast<std::int64_t>(axis), start, stop)),
                  make_leaf(piece));
    start = stop;
  }
}

}  // namespace samebits::detail
