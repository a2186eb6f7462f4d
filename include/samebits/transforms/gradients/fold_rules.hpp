#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "samebits/ops/elementwise/floor_divide.hpp"
#include "samebits/ops/reduce/scans.hpp"
#include "samebits/transforms/gradients/site.hpp"

// The rules of reductions, scans and windows. Those of products divide by nothing, so zeros among
// the factors need no care.
namespace samebits::detail::gradients {

/// Whether each element of `x` is the extreme `y`.
template <class W>
expr<bool> attains(const expr<W>& x, const expr<W>& y) {
  return (x == y) | isnan(x);
}

template <class W>
expr<W> of_reduction(const site<W>& s, const reduce_node& reduce) {
  const expr<W> x = s.x();
  shape kept = x.shape();
  for (const std::int64_t axis : reduce.axes) kept = kept.with(static_cast<std::size_t>(axis), 1);
  const expr<W> g = reshape(s.g, kept);
  if (reduce.by.is_sum) return broadcast_to(g, x.shape());
  if (reduce.by.function->name != "multiply") {
    const expr<bool> is_extreme = attains(x, reshape(s.y(), kept));
    return where(is_extreme, g / sum(cast<W>(is_extreme), reduce.axes, keepdims), 0);
  }
  const dims order = followed_by(other_axes(reduce.axes, x.rank()), reduce.axes);
  const expr<W> moved = transpose(x, order);
  const expr<W> rows = reshape(moved, {g.size(), -1});
  const expr<W> others = cumprod(rows, 1, {.exclusive = true}) *
                         cumprod(rows, 1, {.exclusive = true, .reverse = true});
  return g * transpose(reshape(others, moved.shape()), inverse_of(order));
}

template <class W>
expr<W> of_scan(const site<W>& s, const scan_job& job) {
  const auto [outer, length, inner] = job.over;
  const auto in_order = [&](const expr<W>& x) {
    const expr<W> lines = reshape(x, {job.over.outer, job.over.length, job.over.inner});
    return job.is_reversed ? flip(lines, 1) : lines;
  };
  if (job.by.is_sum) {
    const scan_options back{job.is_exclusive, !job.is_reversed};
    return reshape(cumsum(reshape(s.g, {outer, length, inner}), 1, back), s.g.shape());
  }
  const auto ahead = [](const expr<W>& lines, std::int64_t by) {
    return pad(slice(lines, 1, by, end), 1, 0, by, 0);
  };
  // h[i] = g[i] + x[i + 1] * h[i + 1], by steps that double in length.
  const expr<W> x = in_order(s.x());
  expr<W> h = job.is_exclusive ? ahead(in_order(s.g), 1) : in_order(s.g);
  expr<W> factor = ahead(x, 1);
  for (std::int64_t span = 1; span < length; span *= 2) {
    h = expr<W>(make_stored((h + factor * ahead(h, span)).untyped()));
    factor = expr<W>(make_stored((factor * ahead(factor, span)).untyped()));
  }
  return reshape(in_order(h * cumprod(x, 1, {.exclusive = true})), s.g.shape());
}

/// The windows along one axis of a pool, whose operand is seen as (outer, length, inner). Each
/// element gathers from the windows that it lies in, so nothing is scattered.
template <class W>
class pooled_axis {
 public:
  pooled_axis(const window_node& window, std::size_t k, const shape& from, const shape& results)
      : from_(from),
        axis_(static_cast<std::size_t>(window.axes[k])),
        over_(split_at(from, axis_)),
        windows_(results[axis_]),
        size_(window.size[k]),
        stride_(window.stride[k]),
        dilation_(window.dilation[k]),
        before_(window.before[k]),
        by_(window.by) {}

  shape result() const { return from_.with(axis_, windows_); }

  expr<W> pooled(const expr<W>& x) const {
    const window_node along{by_, {axis_}, {size_}, {stride_}, {dilation_}, {before_}};
    return expr<W>(make_node(along, dtype_for<W>, result(), {x.untyped()}));
  }

  /// The gradient of `x`, given that of pooled(x). A maximum's goes to the first tap that has it.
  expr<W> gradient(const expr<W>& g, const expr<W>& x) const {
    // Element a * stride + b lies in window a - j, if one of the taps is at j * stride + b +
    // before.
    const std::int64_t reach = (size_ - 1) * dilation_;
    const std::int64_t step = dilation_ % stride_ == 0 ? dilation_ / stride_ : 1;
    const std::int64_t highest = rounded_down(reach - before_);
    const std::int64_t count = (highest - rounded_down(-before_)) / step + 1;
    const std::int64_t blocks = divide_up(over_.length, stride_);
    const auto around = [&](const expr<W>& of_windows) {
      return expand_dims(overlapping(of_windows, windows_, {count, step}, {blocks, 1}, -highest, 0),
                         3);
    };
    const auto offsets =
        (highest - reshape(arange<index>(count), {count, 1, 1, 1, 1}) * step) * stride_ +
        expand_dims(arange<index>(stride_), 1) + before_;
    const expr<bool> takes = by_.is_sum
                                 ? (offsets >= 0) & (offsets <= reach) & (offsets % dilation_ == 0)
                                 : around(winners(x)) == cast<W>(offsets);
    const expr<W> sums = joined(where(takes, around(g), 0), std::plus(),
                                [](const expr<W>& terms) { return sum(terms, {0}); });
    const expr<W> lines = reshape(sums, {over_.outer, blocks * stride_, over_.inner});
    return reshape(slice(lines, 1, 0, over_.length), from_);
  }

 private:
  using index = deferred<std::int64_t, W>;

  struct steps {
    std::int64_t count;
    std::int64_t length;
  };

  std::int64_t rounded_down(std::int64_t n) const {
    return n >= 0 ? n / stride_ : -divide_up(-n, stride_);
  }

  /// A view of shape (i.count, outer, j.count, inner) of lines of this length. It has their
  /// elements at first + i * i.length + j * j.length, or `outside`.
  expr<W> overlapping(const expr<W>& x, std::int64_t length, steps i, steps j, std::int64_t first,
                      W outside) const {
    const std::int64_t last = first + (i.count - 1) * i.length + (j.count - 1) * j.length;
    const std::int64_t before = std::max<std::int64_t>(-first, 0);
    const expr<W> padded = pad(reshape(x, {over_.outer, length, over_.inner}), 1, before,
                               std::max<std::int64_t>(last + 1 - length, 0), outside);
    const std::int64_t inner = over_.inner;
    const layout seen{{i.count, over_.outer, j.count, inner},
                      {i.length * inner, padded.shape()[1] * inner, j.length * inner, 1},
                      (first + before) * inner};
    return expr<W>(make_node(view_node{seen}, dtype_for<W>, seen.shape, {padded.untyped()}));
  }

  /// reduce(terms), which is over the first axis. A few are joined by maps, which fuse better.
  static expr<W> joined(const expr<W>& terms, auto join, auto reduce) {
    constexpr std::int64_t few = 4;
    if (terms.shape()[0] > few) return reduce(terms);
    return pairwise<expr<W>>(split(terms, terms.shape()[0], 0), join);
  }

  /// For each window, how far from its start the first greatest element is.
  expr<W> winners(const expr<W>& x) const {
    constexpr W infinity = std::numeric_limits<W>::infinity();
    if ((size_ - 1) * dilation_ >> std::numeric_limits<W>::digits != 0)
      fail("grad", "a window of max_pool spans {} elements, which is too many", size_ * dilation_);
    const expr<W> taps =
        overlapping(x, over_.length, {size_, dilation_}, {windows_, stride_}, -before_, -infinity);
    const auto offsets = reshape(arange<index>(size_) * dilation_, {size_, 1, 1, 1});
    const auto places = offsets + (expand_dims(arange<index>(windows_), 1) * stride_ - before_);
    const expr<W> greatest = reshape(pooled(x), {over_.outer, windows_, over_.inner});
    const expr<W> candidates = where(places >= 0, cast<W>(offsets), infinity);
    return joined(
        where(attains(taps, greatest), candidates, infinity),
        [](const expr<W>& a, const expr<W>& b) { return minimum(a, b); },
        [](const expr<W>& all) { return min(all, {0}); });
  }

  shape from_;
  std::size_t axis_;
  axis_split over_;
  std::int64_t windows_;
  std::int64_t size_;
  std::int64_t stride_;
  std::int64_t dilation_;
  std::int64_t before_;
  fold by_;
};

/// A pool is one along each of its axes in turn, from the last. `x` has been through all but the
/// first `axes` of them.
template <class W>
expr<W> of_window(const site<W>& s, const window_node& window, const expr<W>& x, std::size_t axes) {
  if (axes == 0) return s.g;
  const pooled_axis<W> along(window, axes - 1, x.shape(), s.of.shape);
  return along.gradient(of_window(s, window, along.pooled(x), axes - 1), x);
}

}  // namespace samebits::detail::gradients
