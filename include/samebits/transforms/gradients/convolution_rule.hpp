#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/products/make_product.hpp"
#include "samebits/transforms/gradients/site.hpp"

namespace samebits::detail::gradients {

/// The gradients of a convolution, whose image is (N, G, 1, pixels..., C), whose weights are
/// (1, G, O, taps..., C), and whose result is (N, G, O, windows...).
///
/// Each is a convolution of that form too. Where another layout is quicker, an alias computes that,
/// and leaves the plain form to be differentiated again.
template <class W>
class convolution_rule {
 public:
  convolution_rule(const node& y, const node_ptr& g)
      : product_(*y.as<product_node>()),
        last_(y.shape.size()),
        x_(y.operands[0]),
        w_(y.operands[1]),
        g_(swapped(make_reshape(g, followed_by(y.shape, {1})), 2, last_)) {}

  /// A convolution of the other kind, in which the filters and the channels change places.
  node_ptr of_image() const {
    product_node other = product_;
    other.is_transposed = !other.is_transposed;
    const shape result = swapped(x_, 2, last_)->shape;
    const node_ptr weights = swapped(w_, 2, last_);
    const node_ptr sums = skips_pixels()
                              ? of_every_few_pixels(result, weights)
                              : make_product(other, std::span(result).first(last_), g_, weights);
    return swapped(make_reshape(sums, result), 2, last_);
  }

  /// A convolution whose taps are the windows, whose channels are the images, and whose results are
  /// the taps of the weights. The stride and the dilation change places.
  node_ptr of_weights() const {
    const node_ptr& image = product_.is_transposed ? g_ : x_;
    const node_ptr& taps = product_.is_transposed ? x_ : g_;
    const product_node over_windows{product_.arithmetic, product_.dilation, product_.stride,
                                    product_.before};
    const shape result =
        followed_by({image->shape[last_], image->shape[1], taps->shape[last_]}, sizes());
    node_ptr sums = make_product(over_windows, result, as_image(image), as_taps(taps));
    if (last_ == 5 && result[0] == 1 && result[1] > 1) {
      sums = make_composite({marks::alias}, depthwise(image, taps, result), {sums});
    } else if (last_ + 1 < max_rank) {
      sums = make_composite({.name = marks::alias, .has_routine = true},
                            with_channels_last(over_windows, result, image, taps),
                            {sums, with_filters_last(over_windows, result, image, taps)});
    }
    const node_ptr all = make_reshape(sums, followed_by(result, {1}));
    return swapped(product_.is_transposed ? swapped(all, 0, 2) : all, 0, last_);
  }

 private:
  static node_ptr swapped(const node_ptr& x, std::size_t a, std::size_t b) {
    dims order = other_axes({}, x->shape.size());
    std::swap(order[a], order[b]);
    return make_transpose(x, order);
  }

  /// `x` with its axes in this order, as a plan then stores it. The mark keeps later views apart.
  static node_ptr stored(const node_ptr& x, const dims& order) {
    return make_mark(marks::alias, make_stored(make_transpose(x, order)));
  }

  shape sizes() const { return std::span(w_->shape).subspan(3, last_ - 3); }

  // These are (C, G, 1, pixels..., N) and (1, G, O, windows..., N).
  node_ptr as_image(const node_ptr& x) const { return swapped(x, 0, last_); }
  node_ptr as_taps(const node_ptr& x) const { return swapped(swapped(x, 2, last_), 0, last_); }

  /// Whether it has one tap and a stride, as a residual network's shortcuts do.
  bool skips_pixels() const {
    return !product_.is_transposed && sizes().count() == 1 &&
           g_->count() / g_->shape[last_] < x_->count() / x_->shape[last_] &&
           std::all_of(product_.before.begin(), product_.before.end(),
                       [](auto n) { return n == 0; });
  }

  /// Only the pixels that were read have terms. Zeros are put between their sums afterwards.
  node_ptr of_every_few_pixels(const shape& result, const node_ptr& weights) const {
    const shape windows = swapped(g_, 2, last_)->shape.with(2, result[2]);
    const product_node dense{product_.arithmetic, sizes(), sizes(), product_.before};
    expr<W> sums(make_product(dense, std::span(windows).first(last_), g_, weights));
    for (std::size_t axis = 3; axis < last_; ++axis) {
      const auto [outer, length, inner] = split_at(sums.shape(), axis);
      const std::int64_t stride = std::min(product_.stride[axis - 3], result[axis]);
      const expr<W> apart = pad(reshape(sums, {outer, length, 1, inner}), 2, 0, stride - 1, 0);
      const expr<W> line = pad(reshape(apart, {outer, -1, inner}), 1, 0,
                               std::max<std::int64_t>(result[axis] - length * stride, 0), 0);
      sums = reshape(slice(line, 1, 0, result[axis]), sums.shape().with(axis, result[axis]));
    }
    return sums.untyped();
  }

  /// The same sums as a device likes them, with the channels of each term side by side. To the
  /// product those are one more axis of pixels, with one tap.
  node_ptr with_channels_last(product_node product, const shape& result, node_ptr image,
                              node_ptr taps) const {
    constexpr std::int64_t wide = 16;
    const dims pixels_first =
        followed_by(other_axes({0, 1, 2, last_}, last_ + 1), {0, 1, 2, last_});
    for (node_ptr* x : {&image, &taps}) {
      if ((*x)->shape[1] * (*x)->shape[last_] >= wide)
        *x = make_transpose(stored(*x, pixels_first), inverse_of(pixels_first));
    }
    product.stride.push_back(1);
    product.dilation.push_back(1);
    product.before.push_back(0);
    const auto widened = [&](const node_ptr& x) {
      return swapped(make_reshape(x, followed_by(x->shape.with(last_, 1), {x->shape[last_]})), 0,
                     last_);
    };
    const shape moved = followed_by(result.with(0, 1), {result[0]});
    node_ptr sums = make_product(product, moved, widened(as_image(image)), widened(as_taps(taps)));
    // Otherwise the product would take its columns in the order of the weights, taps last.
    if (sizes().count() > 1) sums = stored(sums, other_axes({}, last_ + 1));
    return make_reshape(swapped(sums, 0, last_), result);
  }

  /// The same as `sb::cpu` likes them, if the images outweigh the weights. It reads each patch
  /// where it lies, and has the filters in a vector's lanes.
  node_ptr with_filters_last(const product_node& product, const shape& result,
                             const node_ptr& image, const node_ptr& taps) const {
    if (image->count() < result.count())
      return make_product(product, result, as_image(image), as_taps(taps));
    const dims order = followed_by(other_axes({2}, last_), {2});
    const node_ptr patches = stored(as_image(image), other_axes({}, last_ + 1));
    return make_transpose(stored(make_product(product, result, patches, as_taps(taps)), order),
                          inverse_of(order));
  }

  /// With one channel in each group, only the groups can fill a vector's lanes. So each row of
  /// windows is a product of its own, with the groups last, and `sum` adds those.
  node_ptr depthwise(const node_ptr& image, const node_ptr& taps, const shape& result) const {
    const std::int64_t images = image->shape[0];
    const std::int64_t groups = result[1];
    const std::int64_t rows = taps->shape[3];
    const std::int64_t reach =
        (rows - 1) * product_.stride[0] + (result[3] - 1) * product_.dilation[0];
    const std::int64_t after =
        std::max<std::int64_t>(reach + 1 - product_.before[0] - image->shape[3], 0);
    const node_ptr padded =
        stored(pad(expr<W>(image), 3, product_.before[0], after, 0).untyped(), {0, 2, 5, 3, 4, 1});

    // The sums are (N, rows, G, O, the taps' rows, the taps' columns).
    const std::int64_t line = image->shape[4] * groups;
    const layout overlapping{{images, rows, groups, 1, result[3], image->shape[4], 1},
                             {padded->shape[3] * line, product_.stride[0] * line, 1, 0,
                              product_.dilation[0] * line, groups, 0}};
    const node_ptr a = make_node(view_node{overlapping}, padded->type, overlapping.shape, {padded});
    const node_ptr b =
        make_reshape(make_transpose(stored(taps, {0, 3, 2, 4, 5, 1}), {0, 1, 5, 4, 2, 3}),
                     {images, rows, groups, result[2], 1, taps->shape[4], 1});
    const product_node along_rows{
        product_.arithmetic, {product_.dilation[1]}, {product_.stride[1]}, {product_.before[1]}};
    const node_ptr sums =
        make_product(along_rows, followed_by({images, rows}, std::span(result).subspan(1)), a, b);
    const expr<W> total = sum(expr<W>(stored(sums, {0, 1, 3, 4, 5, 2})), {0, 1});
    return reshape(transpose(total, {3, 0, 1, 2}), result).untyped();
  }

  const product_node& product_;
  std::size_t last_;  // the operands' axis of channels
  node_ptr x_;
  node_ptr w_;
  node_ptr g_;  // as an image: (N, G, 1, windows..., O)
};

}  // namespace samebits::detail::gradients
