#pragma once

#include <cstddef>

#include "samebits/onnx/operators/geometry.hpp"

namespace samebits::detail::importer {

/// As in ONNX Runtime, an image that is shorter than a window by less than a stride still gets one.
inline geometry pool_window(const call& c) {
  geometry g = geometry::sliding(c, c.ints("kernel_shape", {}));
  for (std::size_t i = 0; !c.flag("ceil_mode") && i < g.rank(); ++i) {
    const i64 missing = g.span(i) - g.before[i] - c.in().shape()[i + 2] - g.after[i];
    if (missing > 0 && missing < g.stride[i]) g.after[i] += missing;
  }
  return g;
}

inline pool_options options_of(const call& c, const geometry& g) {
  return {.axes = axes_from(2, c.in().rank()),
          .size = g.size,
          .stride = g.stride,
          .before = g.before,
          .after = g.after,
          .dilation = g.dilation,
          .ceil_mode = c.flag("ceil_mode") && g.automatic == geometry::padding::given,
          .count_padding = c.flag("count_include_pad")};
}

/// The index in all of `x` of each window's first greatest element.
inline any_expr indices_of_greatest(const call& c, const geometry& g, const any_expr& greatest) {
  const any_expr& x = c.in();
  const shape image = extents_of(x, 2);
  const auto [position, inside] = g.positions(extents_of(greatest, 2), image);
  const any_expr taps = take(with_flat_pixels(x), where(inside, position, 0), 2);
  const any_expr is_it = taps == expand_dims(with_flat_pixels(greatest), 2) || taps != taps;
  any_expr first = min(where(inside && is_it, position, image.count()), {2});
  if (c.flag("storage_order")) {
    any_expr reversed = zeros({}, index_dtype);
    for (std::size_t i = image.size(); i-- > 0; first /= image[i])
      reversed = reversed * image[i] + first % image[i];
    first = reversed;
  }
  const shape planes{x.shape()[0], x.shape()[1], 1};
  return reshape(reshape(arange(planes.count(), index_dtype), planes) * image.count() + first,
                 greatest.shape());
}

inline void maximum_pool(call& c) {
  const geometry g = pool_window(c);
  const any_expr greatest = max_pool(c.in(), options_of(c, g));
  c.give(greatest);
  if (c.wants(1)) c.give(indices_of_greatest(c, g, greatest));
}

inline void average_pool(call& c) { c.give(avg_pool(c.in(), options_of(c, pool_window(c)))); }

/// The p-norm, given the way to add up.
template <class Sum>
void give_norm(call& c, Sum add_up) {
  const i64 p = c.integer("p", 2);
  if (p < 1) reject("its attribute p is {}, but must be positive", p);
  const any_expr x = abs(c.wide());
  c.give_rounded(p == 1   ? add_up(x)
                 : p == 2 ? sqrt(add_up(x * x))
                          : pow(add_up(pow(x, p)), 1 / full({}, p, x.dtype())));
}

inline void lp_pool(call& c) {
  const window_geometry windows =
      pool_geometry("pool", c.in().shape(), options_of(c, pool_window(c)));
  give_norm(c, [&](const any_expr& x) -> any_expr {
    if (x.dtype() == float_dtype) return window_sum(windows, x.as<float>());
    return window_sum(windows, x.as<double>());
  });
}

inline dims spatial_axes(const call& c) { return axes_from(2, c.with_rank(0, 2).rank()); }

inline void global_average_pool(call& c) { c.give(mean(c.in(), spatial_axes(c), keepdims)); }

/// The indices count in the output's shape.
inline void maximum_unpool(call& c) {
  const geometry g(c, c.ints("kernel_shape", {}));
  const any_expr& x = c.with_rank(0, g.rank() + 2, g.rank() + 2);
  dims image = g.covered_by(extents_of(x, 2));
  for (std::size_t i = 0; i < g.rank(); ++i) image[i] -= g.before[i] + g.after[i];
  const shape natural = followed_by(extents_of(x, 0, 2), image);
  const shape wanted = c.has(2) ? shape(c.ints(2)) : natural;
  if (wanted.size() != x.rank()) reject("its output cannot have the shape {}", wanted.str());
  c.give(max_unpool(x, c.in(1), wanted));
}

/// A region is (image, x1, y1, x2, y2). A bin with no pixel gives 0.
inline void maximum_region_pool(call& c) {
  const any_expr x = widened(c.with_rank(0, 4, 4));
  const any_expr regions = converted(c.with_rank(1, 2, 2), float_dtype);
  const shape bins = geometry::checked(c, "pooled_shape", 2, 1);
  const auto corner = [&](i64 k) {
    const any_expr at = entry_of(regions, 1, k) * c.real("spatial_scale", 1);
    return reshape(cast<float>(cast<std::int32_t>(at, nearest_away)), {-1, 1, 1});
  };
  // (regions, bins, pixels) along the height or the width.
  const auto covers = [&](std::size_t i) {
    const any_expr start = corner(2 - static_cast<i64>(i));
    const any_expr side = maximum(corner(4 - static_cast<i64>(i)) - start + 1, 1) / bins[i];
    const any_expr bin = expand_dims(arange(bins[i], float_dtype), 1);
    const any_expr pixel = arange(x.shape()[i + 2], float_dtype);
    return pixel >= floor(bin * side) + start && pixel < ceil((bin + 1) * side) + start;
  };
  const any_expr rows = expand_dims(covers(0), 1);
  const any_expr columns = expand_dims(expand_dims(covers(1), 1), 1);
  const any_expr images = take(x, cast(entry_of(regions, 1, 0), index_dtype), 0);
  const any_expr by_row = max(where(expand_dims(rows, 4), expand_dims(images, 2), -infinity), {3});
  const any_expr by_bin = max(where(columns, expand_dims(by_row, 3), -infinity), {4});
  c.give_rounded(where(any(rows, {3}, keepdims) && any(columns, {4}), by_bin, 0));
}

/// Adds up each pixel's taps, in row-major order.
inline void columns_to_image(call& c) {
  const any_expr& x = c.with_rank(0, 3, 3);
  const shape image = c.ints(1);
  const geometry g(c, c.ints(2));
  if (image.size() != g.rank()) reject("its image and its block differ in rank");
  const auto [position, inside] = g.positions(g.windows_over(image), image);
  const shape planes{x.shape()[0], x.shape()[1] / g.size.count()};
  // What falls in the padding goes to one more pixel, which is then dropped.
  const any_expr sums =
      scatter(zeros(followed_by(planes, {image.count() + 1}), x.dtype()),
              reshape(where(inside, position, image.count()), {1, 1, position.size()}),
              reshape(x, followed_by(planes, {position.size()})), 2, combine::add);
  c.give(reshape(slice(sums, 2, 0, image.count()), followed_by(planes, image)));
}

inline operator_table pool_operators() {
  const auto global_lp_pool = [](call& c) {
    give_norm(c, [&](const any_expr& x) { return sum(x, spatial_axes(c), keepdims); });
  };
  return {
      {"AveragePool", {average_pool}},
      {"Col2Im", {columns_to_image}},
      {"GlobalAveragePool", {global_average_pool}},
      {"GlobalLpPool", {.compute = global_lp_pool, .since = 2}},
      {"GlobalMaxPool", {[](call& c) { c.give(max(c.in(), spatial_axes(c), keepdims)); }}},
      {"LpPool", {.compute = lp_pool, .since = 2}},
      {"MaxPool", {maximum_pool}},
      {"MaxRoiPool", {maximum_region_pool}},
      {"MaxUnpool", {maximum_unpool}},
  };
}

}  // namespace samebits::detail::importer
