#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "samebits/ops/dot_product.hpp"

// From the typed operands of `matmul` or a convolution to the node of their product.

namespace samebits::detail {

/// The dtypes in which a product into `out` works.
struct product_dtypes {
  dtype sum;
  dtype a;
  dtype b;

  /// Bytes stay bytes, since hardware multiplies those several at a time.
  constexpr product_dtypes(dtype out, dtype given_a, dtype given_b) : sum(out), a(out), b(out) {
    const bool has_bytes = size_of(given_a) == 1 && size_of(given_b) == 1 && size_of(out) <= 4;
    if (has_bytes || size_of(out) < 4) sum = is_floating(out) ? dtype::f32 : dtype::s32;
    a = has_bytes ? given_a : sum;
    b = has_bytes ? given_b : sum;
  }
};

/// The inverse of `dtype_for`.
template <dtype Type>
using type_for = std::tuple_element_t<
    static_cast<std::size_t>(Type),
    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int8_t, std::int16_t,
               std::int32_t, std::int64_t, half, bfloat16, float, double, bool>>;

/// What a product gives: `Out`, or else its first operand's dtype.
template <class Out, class A>
using dot_t = std::conditional_t<std::is_void_v<Out>, dtype_of<A>, Out>;

/// make(the arithmetic, a's node, b's node) in the dtypes in which the product works, rounded to
/// the result's.
template <class Out, operand A, operand B, class Make, class Result = dot_t<Out, A>>
expr<Result> typed_product(const A& a, const B& b, Make make) {
  using X = dtype_of<A>;
  using Y = dtype_of<B>;
  if constexpr (std::is_void_v<Out> && !std::same_as<X, Y>) {
    rules::unnamed_product::require_that<false, X, Y>();
    return refused<Result>();
  } else if constexpr (!rules::product::allows(any_dtype::of<Result>(), any_dtype::of<X>(),
                                               any_dtype::of<Y>())) {
    rules::product::require<Result, X, Y>();
    return refused<Result>();
  } else {
    constexpr product_dtypes in(dtype_for<Result>, dtype_for<X>, dtype_for<Y>);
    using Sum = type_for<in.sum>;
    const expr<Sum> sums(make(dot_product_for<Sum, type_for<in.a>, type_for<in.b>>,
                              cast_if_needed<type_for<in.a>>(a).untyped(),
                              cast_if_needed<type_for<in.b>>(b).untyped()));
    return cast_if_needed<Result>(sums);
  }
}

/// A product with the checked operands that `product_node` describes. With no terms it is +0.
inline node_ptr make_product(const product_node& product, const shape& result, const node_ptr& a,
                             const node_ptr& b) {
  const dtype type = product.arithmetic->multiply_add->result;
  if (result.count() == 0 || b->count() == 0) return make_constant(type, 0, result);
  return make_node(product, type, result, {a, b});
}

/// `x` with `axis` moved behind all the others.
inline node_ptr with_axis_last(const node_ptr& x, std::size_t axis) {
  return make_view(x, [&](const layout& from) {
    return from.only(followed_by(other_axes({axis}, from.rank()), {axis}));
  });
}

}  // namespace samebits::detail
