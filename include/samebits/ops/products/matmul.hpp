#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "samebits/ops/products/fixed16.hpp"
#include "samebits/ops/products/make_product.hpp"

namespace samebits {

// x is the result, and y and z are the operands.
SAMEBITS_RULE(fixed16, is_up_to_float(x) && is_up_to_float(y) && is_up_to_float(z),
              "fixed16 is for half, bfloat16 and float; cast<float>() or dequantize() first");

namespace detail {

/// All but the last two extents, or none if there are no more.
inline shape batch_of(const shape& whole) {
  return std::span(whole.begin(), whole.size() - std::min<std::size_t>(2, whole.size()));
}

/// Whether each of two shapes has either the other's extent or 1, along the last axes of both.
inline bool broadcast_together(const shape& a, const shape& b) {
  for (std::size_t i = 1; i <= std::min(a.size(), b.size()); ++i) {
    const std::int64_t x = a[a.size() - i];
    const std::int64_t y = b[b.size() - i];
    if (x != y && x != 1 && y != 1) return false;
  }
  return true;
}

/// `product` of a and b, with NumPy's shapes.
inline node_ptr make_matmul(const product_node& product, const node_ptr& a, const node_ptr& b) {
  const auto refuse = [&](std::string_view why) {
    fail("matmul", "shapes {} and {} do not fit: {}", a->shape.str(), b->shape.str(), why);
  };
  const std::size_t a_rank = a->shape.size();
  const std::size_t b_rank = b->shape.size();
  if (a_rank == 0 || b_rank == 0) refuse("each needs an axis; multiply by a scalar with *");
  const std::int64_t rows = a_rank > 1 ? a->shape[a_rank - 2] : 1;
  const std::int64_t columns = b_rank > 1 ? b->shape[b_rank - 1] : 1;
  const std::int64_t terms = a->shape[a_rank - 1];
  if (const std::int64_t other = b->shape[b_rank > 1 ? b_rank - 2 : 0]; other != terms)
    refuse(format("the first has rows of {}, and the second has columns of {}", terms, other));
  const shape a_batch = batch_of(a->shape);
  const shape b_batch = batch_of(b->shape);
  if (!broadcast_together(a_batch, b_batch)) refuse("their batch axes do not broadcast");
  const shape batch = broadcast("matmul", a_batch, b_batch);

  // The operands need one axis more than the result has, so the longest batches become one axis.
  const shape walked = batch.size() + 3 > max_rank ? shape{batch.count()} : batch;
  const auto arranged = [&](node_ptr x, const shape& own, const dims& matrix) {
    if (walked != batch) {
      x = make_broadcast("matmul", x, followed_by(batch, std::span(x->shape).subspan(own.size())));
      return make_reshape(x, followed_by(walked, matrix));
    }
    const shape ones = std::vector<int>(batch.size() - own.size(), 1);
    return make_reshape(x, followed_by(followed_by(ones, own), matrix));
  };
  const node_ptr sums = make_product(
      product, followed_by(walked, {rows, columns}), arranged(a, a_batch, {rows, 1, terms}),
      with_axis_last(arranged(b, b_batch, {1, terms, columns}), walked.size() + 1));
  dims result = batch;
  if (a_rank > 1) result.push_back(rows);
  if (b_rank > 1) result.push_back(columns);
  return make_reshape(sums, result);
}

inline node_ptr make_plain_matmul(const dot_product& by, const node_ptr& a, const node_ptr& b) {
  return make_matmul({&by}, a, b);
}

/// The fewest columns that a product in fixed16 keeps as its second operand, whatever its rows.
inline constexpr std::int64_t fewest_fixed16_columns = 8;

/// Against a single matrix, all of `a` is rows, which then fill tiles however few each batch has.
/// Few columns would leave a host's lanes idle, and become the rows.
template <class Arithmetic = fixed16_arithmetic<>>
node_ptr make_fixed16_matmul(const node_ptr& a, const node_ptr& b) {
  const std::int64_t terms = a->shape.empty() ? 0 : a->shape[a->shape.size() - 1];
  const product_node product{.arithmetic = &Arithmetic::value, .scaled_terms = terms};
  node_ptr sums = make_matmul(product, a, b);
  if (batch_of(b->shape).count() != 1 || a->count() == 0 || b->count() == 0) return sums;
  const node_ptr rows = make_reshape(a, {a->count() / terms, terms});
  const node_ptr columns = make_reshape(b, {terms, b->count() / terms});
  const auto transposed = [](const node_ptr& x) { return make_transpose(x, {1, 0}); };
  const bool swaps = columns->shape[1] < std::min(rows->shape[0], fewest_fixed16_columns);
  return make_reshape(swaps
                          ? transposed(make_matmul(product, transposed(columns), transposed(rows)))
                          : make_matmul(product, rows, columns),
                      sums->shape);
}

template <class Out, any_operand A, any_operand B>
auto matmul_into(Out out, const A& a, const B& b, precision in) {
  if constexpr (!all_known<Out, decltype(dtype_in(a)), decltype(dtype_in(b))>) {
    if (in == precision::full) return product_into(out, "matmul", a, b, make_plain_matmul);
  }
  require<rules::fixed16>("matmul", out, dtype_in(a), dtype_in(b));
  if (in > fixed16) fail("matmul", "{} is no precision", static_cast<int>(in));
  return product_into(
      out, "matmul", a, b, [&](const dot_product& by, const auto& x, const auto& y) {
        return in == fixed16 ? make_fixed16_matmul<>(x, y) : make_plain_matmul(by, x, y);
      });
}

}  // namespace detail

/// The matrix product, with NumPy's shapes: batch axes broadcast, and a vector counts as a row or a
/// column. With `Out`, the operands' dtypes may differ. docs/products.md gives the order of the
/// sum.
template <class Out = void, detail::any_operand A, detail::any_operand B>
detail::product_expr<Out, A, B> matmul(const A& a, const B& b) {
  using namespace detail;
  return product_into(product_result_dtype<Out>("matmul", a, b), "matmul", a, b, make_plain_matmul);
}

/// The same, into a dtype that is a value.
template <detail::any_operand A, detail::any_operand B>
any_expr matmul(const A& a, const B& b, any_dtype out) {
  return detail::product_into(out, "matmul", a, b, detail::make_plain_matmul);
}

/// The product of floats in a precision. With `sb::fixed16` it can use tensor cores, and its error
/// follows the greatest element of each 512 terms. See docs/products.md for when not to use it.
template <class Out = void, detail::any_operand A, detail::any_operand B>
detail::product_expr<Out, A, B> matmul(const A& a, const B& b, precision in) {
  return detail::matmul_into(detail::product_result_dtype<Out>("matmul", a, b), a, b, in);
}

template <detail::any_operand A, detail::any_operand B>
any_expr matmul(const A& a, const B& b, any_dtype out, precision in) {
  return detail::matmul_into(out, a, b, in);
}

namespace detail {

/// Another product of floats, which an operator that is composed of products may be given.
using matmul_maker = node_ptr (*)(const node_ptr& a, const node_ptr& b);

/// `matmul`, unless there is an `other`.
template <any_operand X>
X matmul_by(matmul_maker other, const X& a, const X& b) {
  return other != nullptr ? with_dtype_of(a, other(a.untyped(), b.untyped())) : matmul(a, b);
}

}  // namespace detail
}  // namespace samebits
