#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "samebits/ops/products/matmul.hpp"
#include "samebits/ops/quantized/operators.hpp"
#include "samebits/transforms/gradients/convolution_rule.hpp"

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

/// Quantized weights are constants, and the rounding of the rows to bytes counts as exact.
template <class W>
expr<W> of_quantized_matmul(const site<W>& s, const product_node& product, const expr<W>& g) {
  node_ptr panels = s.input(1);
  if (panels->as<view_node>()) panels = panels->operands[0];
  const quantized_weights w(panels, product.weights, {g.shape()[1], product.scaled_terms});
  return reshape(matmul(g, dequantize<deferred<std::int64_t, W>>(w)), s.input(0)->shape);
}

template <class W>
shares<W> of_product(const site<W>& s, const product_node& product) {
  const node_ptr g = as_factor(s.g.untyped());
  if constexpr (std::same_as<W, float>) {
    if (product.has_quantized_weights()) return {of_quantized_matmul(s, product, expr<W>(g))};
  }
  if (product.stride.empty())
    return {expr<W>(of_matmul(s.of, g, 0)), expr<W>(of_matmul(s.of, g, 1))};
  const convolution_rule<W> rule(s.of, g);
  return {expr<W>(rule.of_image()), expr<W>(rule.of_weights())};
}

}  // namespace samebits::detail::gradients
