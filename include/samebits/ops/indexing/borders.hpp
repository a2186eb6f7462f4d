#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/indexing/gathers.hpp"

namespace samebits {

/// How `abcd` goes on past its ends.
enum class border : std::uint8_t {
  edge,       ///< aaa|abcd|ddd
  reflect,    ///< dcb|abcd|cba
  symmetric,  ///< cba|abcd|dcb
  wrap,       ///< bcd|abcd|abc
};

namespace detail {

/// The positions within an axis of n that stand for `places`, which may lie anywhere.
template <class I>
expr<I> within_border(const expr<I>& places, std::int64_t n, border mode) {
  if (mode == border::edge || n == 1) return clamp(places, 0, n - 1);
  if (mode == border::wrap) return remainder(places, n);
  const std::int64_t period = mode == border::reflect ? 2 * n - 2 : 2 * n;
  const expr<I> phase = remainder(places, period);
  return minimum(phase, (mode == border::reflect ? period : period - 1) - phase);
}

}  // namespace detail

/// `x`, carried on for `before` and `after` places past the ends of `axis`, with every bit kept.
template <detail::any_operand X>
detail::expr_like<X> pad(const X& x, std::int64_t axis, std::int64_t before, std::int64_t after,
                         border mode) {
  using namespace detail;
  const std::size_t along = checked_axis("pad", axis, x.rank());
  require_widths(before, after);
  if (mode > border::wrap) fail("pad", "{} is none of the four borders", static_cast<int>(mode));
  const node_ptr all = node_of(x);
  if (before == 0 && after == 0) return with_dtype_of(x, all);
  const std::int64_t n = x.shape()[along];
  if (n == 0) fail("pad", "axis {} of shape {} has no element to carry on", along, x.shape().str());

  const std::int64_t extent = shape{before}[0] + n + shape{after}[0];
  const shape to = x.shape().with(along, extent);
  if (to.count() == 0) return with_dtype_of(x, make_constant(all->type, 0, to));
  const auto places =
      reshape(arange<deferred<std::int64_t, X>>(extent), only_along(along, extent, x.rank()));
  const node_ptr positions = as_positions(within_border(places - before, n, mode), n);
  return with_dtype_of(
      x, make_node(gather_node{along, true, before}, all->type, to, {all, positions}));
}

}  // namespace samebits
