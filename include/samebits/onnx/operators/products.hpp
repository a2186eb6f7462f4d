#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "samebits/onnx/operators/geometry.hpp"

// Matrix products and convolutions of floats, and what is composed of them.

namespace samebits::detail::importer {

inline constexpr weight_input float_matrix{.are = weight_input::matrix, .can_be_packed = true};

/// A product by 1 changes no bit, and is left out.
inline any_expr times(const any_expr& x, float factor) {
  if (factor == 1) return x;
  return x.dtype().is_floating() ? x * factor : cast(cast<double>(x) * factor, x.dtype());
}

/// `sums`, which is views and casts of a product, with `packed` as that product's second operand.
inline node_ptr over_packed_weights(const node_ptr& sums, const node_ptr& packed) {
  if (sums->operands.empty()) return sums;
  if (sums->as<product_node>() == nullptr)
    return sums->with({over_packed_weights(sums->operands[0], packed)});
  const shape ones = std::vector<int>(sums->shape.size(), 1);
  return sums->with(
      {sums->operands[0], make_reshape(packed, followed_by(ones, {packed->count()}))});
}

/// a times b, which is made of the node's second input.
inline any_expr times_second_input(const call& c, const any_expr& a, const any_expr& b) {
  if (c.product_for(1) == nullptr) return matmul(a, b);
  const any_expr y = matmul(a, b, fixed16);
  return c.is_packed(1) ? as_expr(over_packed_weights(y.untyped(), c.in(1).untyped())) : y;
}

/// The same, where b is floats that are made of input i.
inline any_expr times_weights(const call& c, const any_expr& a, const any_expr& b,
                              std::size_t i = 1) {
  return c.node().takes_in_fixed16(i) ? matmul(a, b, fixed16) : matmul(a, b);
}

inline void general_product(call& c) {
  const auto operand = [&](std::size_t i, const char* is_transposed) {
    const any_expr x = c.is_packed(i)              ? c.as_in_file(i)
                       : i == 0 && c.opset() >= 29 ? c.with_rank(i, 1)
                                                   : c.with_rank(i, 2, 2);
    const bool swaps = c.flag(is_transposed) && x.rank() > 1;
    return widened(swaps ? with_axis_moved(x, x.rank() - 1, x.rank() - 2) : x);
  };
  any_expr y =
      times(times_second_input(c, operand(0, "transA"), operand(1, "transB")), c.real("alpha", 1));
  if (c.has(2) && c.real("beta", 1) != 0)
    y += broadcast_to(times(c.wide(2), c.real("beta", 1)), y.shape());
  c.give_rounded(y);
}

/// Each row times the matrices that it names. Few rows gather theirs, and many are multiplied by
/// all, which gives the same bits.
inline void grouped_product(call& c) {
  const any_expr x = widened(c.with_rank(0, 2, 2));
  const any_expr& given = c.with_rank(1, 3, 3);
  const any_expr& groups = c.with_rank(2, 2, 2);
  if (groups.shape()[0] != x.shape()[0])
    reject("{} rows have indices of shape {}", x.shape()[0], groups.shape().str());
  const auto times_rows = [&](const any_expr& rows, const any_expr& w) {
    return times_second_input(
        c, rows, widened(c.flag("transB") ? with_axis_moved(w, w.rank() - 1, w.rank() - 2) : w));
  };
  const any_expr y =
      groups.size() <= given.shape()[0]
          ? squeeze(
                times_rows(reshape(x, {x.shape()[0], 1, 1, x.shape()[1]}), take(given, groups, 0)),
                2)
          : take_along_axis(transpose(times_rows(x, given), {1, 0, 2}), expand_dims(groups, 2), 1);
  c.give_rounded(c.has(3) ? y + take(c.wide(3), groups, 0) : y);
}

/// The spatial extents of the filters `w`, which an attribute may repeat.
inline shape taps_of(const call& c, const any_expr& w) {
  const shape taps = extents_of(w, 2);
  if (const dims named = c.ints("kernel_shape", {}); !named.empty() && named != taps)
    reject("its attribute kernel_shape is {}, but its filters have {}", named.str(), taps.str());
  return taps;
}

/// Those of a convolution of the first input by `w`.
inline conv_options conv_options_of(const call& c, const any_expr& w) {
  const geometry g = geometry::sliding(c, taps_of(c, w));
  return {g.stride, g.before, g.after, g.dilation, c.integer("group", 1)};
}

inline any_expr with_bias(const call& c, const any_expr& y, std::size_t i) {
  if (!c.has(i)) return y;
  if (c.in(i).size() != y.shape()[1])
    reject("its bias has shape {}, but there are {} filters", c.in(i).shape().str(), y.shape()[1]);
  return y + along_axis(c.wide(i), 1, y.rank());
}

inline void contract(call& c) {
  std::vector<any_expr> operands;
  std::vector<matmul_maker> products;
  for (std::size_t i = 0; i < c.input_count(); ++i) {
    operands.push_back(c.wide(i));
    products.push_back(c.product_for(i));
  }
  c.give_rounded(einsum_by(products, c.text("equation"), operands));
}

inline void convolve(call& c) {
  c.give_rounded(with_bias(c, conv(c.wide(), c.wide(1), conv_options_of(c, c.in(1))), 2));
}

/// A depthwise convolution of the state and then the input. The last samples are the next state.
inline void convolve_causally(call& c) {
  const any_expr& x = c.with_rank(0, 3, 3);
  const i64 dilation = c.integer("dilation", 1);
  const i64 taps = c.with_rank(1, 3, 3).shape()[2];
  if (dilation < 1 || taps < 1) reject("it has {} taps, {} apart", taps, dilation);
  const shape state = x.shape().with(2, shape{taps - 1, dilation}.count());
  if (c.has(3) && c.in(3).shape() != state)
    reject("its state has shape {}, but must have {}", c.in(3).shape().str(), state.str());
  const any_expr all = concatenate(2, c.has(3) ? c.in(3) : zeros(state, x.dtype()), x);
  const conv_options options{.dilation = {dilation}, .groups = x.shape()[1]};
  const any_expr y = x.size() == 0 ? x : with_bias(c, conv(widened(all), c.wide(1), options), 2);
  c.give_rounded(c.text("activation", "none") == "none" ? y : silu(y));
  c.give(slice(all, 2, x.shape()[2], end));
}

/// An `output_shape` says how much to crop or, if it is larger than the whole result, to add.
inline void convolve_transposed(call& c) {
  geometry g(c, taps_of(c, c.in(1)));
  const shape image = extents_of(c.with_rank(0, g.rank() + 2, g.rank() + 2), 2);
  list added = geometry::checked(c, "output_padding", g.rank(), 0);
  const shape wanted = c.ints("output_shape", {});
  if (!wanted.empty() && wanted.size() != g.rank() && wanted.size() != g.rank() + 2)
    reject("its output cannot have the shape {}", wanted.str());
  const shape whole = g.covered_by(image);
  for (std::size_t i = 0; (g.keeps_size() || !wanted.empty()) && i < g.rank(); ++i) {
    const i64 excess =
        whole[i] + added[i] -
        (wanted.empty() ? image[i] * g.stride[i] : wanted[wanted.size() - g.rank() + i]);
    g.share_padding(i, std::max<i64>(excess, 0));
    added[i] += std::max<i64>(-excess, 0);
  }
  const conv_transpose_options options{
      g.stride, g.before, g.after, g.dilation, c.integer("group", 1), added};
  c.give_rounded(with_bias(c, conv_transpose(c.wide(), c.wide(1), options), 2));
}

/// `pixels` is (N, groups, channels, pixels), and `places` has (N, groups, 1, points) for each axis
/// of the image. The last axis is interpolated first, and what lies outside is 0.
inline any_expr interpolated(const any_expr& pixels, const shape& image,
                             const std::vector<any_expr>& places, std::size_t axis,
                             const any_expr& position, const any_expr& inside) {
  if (axis == image.size())
    return where(inside, take_along_axis(pixels, where(inside, position, 0), 3), 0);
  const any_expr below = floor(places[axis]);
  const auto tap = [&](int step) {
    const any_expr at = cast(clamp(below, -2, image[axis]), index_dtype) + step;
    return interpolated(pixels, image, places, axis + 1, position * image[axis] + at,
                        inside && at >= 0 && at < image[axis]);
  };
  const any_expr fraction = places[axis] - below;
  return (1 - fraction) * tap(0) + fraction * tap(1);
}

/// The samples of each window's taps, and then an ordinary convolution of those.
inline void convolve_deformed(call& c) {
  const any_expr x = widened(c.with_rank(0, 3, 5));
  const any_expr w = c.wide(1);
  const geometry g = geometry::sliding(c, taps_of(c, w));
  const shape image = extents_of(x, 2);
  const shape windows = g.windows_over(image);
  const i64 batch = x.shape()[0];
  const i64 groups = shape{c.integer("offset_group", 1)}[0];
  const shape points{batch, groups, 1, shape{g.size.count(), windows.count()}.count()};
  const any_expr offsets =
      reshape(c.wide(2), {batch, groups, g.size.count(), g.rank(), windows.count()});
  std::vector<any_expr> places;
  for (std::size_t i = 0; i < g.rank(); ++i) {
    const any_expr moved = cast(g.places(windows, i), x.dtype()) + entry_of(offsets, 3, i);
    places.push_back(reshape(moved, points));
  }
  any_expr samples = interpolated(reshape(x, {batch, groups, -1, image.count()}), image, places, 0,
                                  zeros({}, index_dtype), constant(true));
  if (c.has(4)) samples *= reshape(c.wide(4), points);
  const any_expr y = conv(reshape(samples, {batch, x.shape()[1], g.size.count(), windows.count()}),
                          expand_dims(with_flat_pixels(w), 3), {.groups = c.integer("group", 1)});
  c.give_rounded(with_bias(c, reshape(y, followed_by(extents_of(y, 0, 2), windows)), 3));
}

/// Gaussian elimination. Each pivot is the first of the greatest magnitude in its column.
inline void determinant(call& c) {
  constexpr i64 largest = 1024;
  any_expr rest = widened(c.with_rank(0, 2));
  const shape batch = extents_of(rest, 0, rest.rank() - 2);
  const i64 n = extent_of(rest, -1);
  if (extent_of(rest, -2) != n || n > largest)
    reject("shape {} is not of square matrices of up to {} rows", rest.shape().str(), largest);
  rest = reshape(rest, {batch.count(), n, n});
  any_expr product = full({batch.count(), 1, 1}, 1, rest.dtype());
  for (i64 left = n; left > 0 && batch.count() > 0; --left) {
    const any_expr best = argmax(abs(slice(rest, 2, 0, 1)), 1, keepdims);
    const any_expr row = slice(places_along(rest.shape(), 1), 1, 1, end);
    const any_expr top = take_along_axis(rest, best, 1);
    const any_expr others = take_along_axis(rest, where(row == best, 0, row), 1);
    const any_expr pivot = slice(top, 2, 0, 1);
    product *= where(best == 0, pivot, -pivot);
    const any_expr factors = where(pivot == 0, 0, slice(others, 2, 0, 1) / pivot);
    rest = slice(others, 2, 1, end) - factors * slice(top, 2, 1, end);
  }
  c.give_rounded(reshape(product, batch));
}

inline operator_table product_operators() {
  return {
      {"CausalConvWithState", {convolve_causally}},
      {"Conv", {.compute = convolve, .weights = {weight_input::filters}}},
      {"ConvTranspose",
       {.compute = convolve_transposed, .weights = {weight_input::transposed_filters}}},
      {"DeformConv", {convolve_deformed}},
      {"Det", {determinant}},
      {"Einsum", {contract}},
      {"Gemm", {.compute = general_product, .weights = float_matrix}},
      {"GroupedMatMul", {grouped_product}},
      {"MatMul",
       {.compute = [](call& c) { c.give(times_second_input(c, c.in(), c.as_in_file(1))); },
        .weights = float_matrix}},
  };
}

}  // namespace samebits::detail::importer
