#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "samebits/ops/products/matmul.hpp"
#include "samebits/transforms/gradients/site.hpp"

// The gradients of a product are two more products, in the same arithmetic. See
// graph/kinds/product.hpp for the axes of their operands.
namespace samebits::detail::gradients {

/// `x` with these groups of its axes in order, and each group as one axis.
inline node_ptr regrouped(const node_ptr& x, const std::vector<dims>& groups) {
  dims order;
  dims extents;
  for (const dims& axes : groups) {
    order = followed_by(order, axes);
    extents.push_back(layout::dense(x->shape).only(axes).shape.count());
  }
  return make_reshape(make_transpose(x, order), extents);
}

/// Whether the terms of a product's operand are likely to lie side by side.
inline bool has_adjacent_terms(const node* x) {
  while (is_named(*x, marks::branch)) x = x->operands[0].get();
  const auto* view = x->as<view_node>();
  return view == nullptr || view->layout.strides[x->shape.size() - 1] == 1;
}

/// The gradient of one operand of a matrix product. Its terms are all the results that the operand
/// was broadcast to, so the weights of a batch get one product, and not a sum of many.
inline node_ptr of_matmul(const node& y, const node_ptr& g, std::size_t side) {
  const node_ptr& own = y.operands[side];
  const node_ptr& other = y.operands[1 - side];
  dims batch;
  dims lines;
  dims terms;
  for (std::size_t axis = 0; axis < y.shape.size(); ++axis)
    (own->shape[axis] == 1 ? terms : other->shape[axis] == 1 ? lines : batch).push_back(axis);
  const dims channel{y.shape.size()};

  // Several axes of a batch stay apart, since merging them could take a copy.
  const auto matrices = [&](const node_ptr& x, const dims& rows, const dims& columns) {
    std::vector<dims> groups;
    for (const std::int64_t axis : batch) groups.push_back({axis});
    groups.insert(groups.end(), {rows, columns});
    return regrouped(x, groups);
  };
  product_node product{y.as<product_node>()->arithmetic};
  if (y.as<product_node>()->is_scaled())
    product.scaled_terms = layout::dense(y.shape).only(terms).shape.count();

  // Either way round has the same bits. The result should lie as the operand does.
  const bool is_upright = has_adjacent_terms(own.get());
  const node_ptr sums =
      is_upright ? make_matmul(product, matrices(g, lines, terms), matrices(other, terms, channel))
                 : make_matmul(product, matrices(other, channel, terms), matrices(g, terms, lines));
  const dims order =
      followed_by(followed_by(batch, terms),
                  is_upright ? followed_by(lines, channel) : followed_by(channel, lines));
  return make_transpose(make_reshape(sums, layout::dense(own->shape).only(order).shape),
                        inverse_of(order));
}

/// The gradients of a convolution, whose image is (N, G, 1, pixels..., C), whose weights are
/// (1, G, O, taps..., C), and whose result is (N, G, O, windows...).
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
    const shape as_result = swapped(x_, 2, last_)->shape;
    const node_ptr sums =
        make_product(other, std::span(as_result).first(last_), g_, swapped(w_, 2, last_));
    return swapped(make_reshape(sums, as_result), 2, last_);
  }

  /// A convolution whose taps are all the windows of all the images, and whose results are the taps
  /// of the weights. The stride and the dilation change places.
  node_ptr of_weights() const {
    product_node over_windows{product_.arithmetic, product_.dilation, product_.stride,
                              product_.before};
    node_ptr image = swapped(stored(product_.is_transposed ? g_ : x_), 0, last_);
    node_ptr taps = swapped(swapped(stored(product_.is_transposed ? x_ : g_), 2, last_), 0, last_);
    dims sizes = std::span(w_->shape).subspan(3, last_ - 3);
    if (last_ + 1 < max_rank && !getenv("CHWN")) {
      over_windows.stride = followed_by({1}, over_windows.stride);
      over_windows.dilation = followed_by({1}, over_windows.dilation);
      over_windows.before = followed_by({0}, over_windows.before);
      image = with_batch_as_pixels(image);
      taps = with_batch_as_pixels(taps);
      sizes = followed_by({1}, sizes);
    }
    const shape channels{image->shape[0], image->shape[1], taps->shape[2]};
    const node_ptr sums =
        make_reshape(make_product(over_windows, followed_by(channels, sizes), image, taps),
                     followed_by(followed_by(channels, std::span(w_->shape).subspan(3, last_ - 3)), {1}));
    return swapped(product_.is_transposed ? swapped(sums, 0, 2) : sums, 0, last_);
  }

 private:
  static node_ptr stored(const node_ptr& x) {
    return getenv("NHWC") ? make_mark(marks::branch, make_stored(x)) : x;
  }

  /// `x` with its last axis before its pixels, and one channel.
  node_ptr with_batch_as_pixels(const node_ptr& x) const {
    const node_ptr moved =
        make_transpose(x, followed_by({0, 1, 2, last_}, other_axes({0, 1, 2, last_}, last_ + 1)));
    return make_reshape(moved, followed_by(moved->shape, {1}));
  }

  static node_ptr swapped(const node_ptr& x, std::size_t a, std::size_t b) {
    dims order = other_axes({}, x->shape.size());
    std::swap(order[a], order[b]);
    return make_transpose(x, order);
  }

  const product_node& product_;
  std::size_t last_;  // the operands' axis of channels
  node_ptr x_;
  node_ptr w_;
  node_ptr g_;  // as an image: (N, G, 1, windows..., O)
};

template <class W>
shares<W> of_product(const site<W>& s, const product_node& product) {
  if (product.has_quantized_weights()) refuse_operator("quantized_matmul");
  const node_ptr& g = s.g.untyped();
  if (product.stride.empty())
    return {expr<W>(of_matmul(s.of, g, 0)), expr<W>(of_matmul(s.of, g, 1))};
  const convolution_rule rule(s.of, g);
  return {expr<W>(rule.of_image()), expr<W>(rule.of_weights())};
}

}  // namespace samebits::detail::gradients
