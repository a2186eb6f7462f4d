#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "samebits/ops/folds.hpp"
#include "samebits/ops/host_products.hpp"

// The arithmetic that all products share, and the dtypes in which they work.

namespace samebits::detail {
namespace ops {

/// One more term of a dot product. Floats round once, and integers wrap.
template <class Sum, class A, class B>
struct multiply_add : nan_blind, flush_proof {
  using signature = Sum(A, B, Sum);
  static constexpr std::string_view name = "dot product";

  static std::string opencl(std::string_view a, std::string_view b, std::string_view sum) {
    if constexpr (integer<Sum>) {
      return spell::as<Sum>(
          format("(({0}){1} * ({0}){2} + ({0}){3})", opencl_type<bits_t<Sum>>, a, b, sum));
    } else {
      return spell::call<Sum>("fma", a, b, sum);
    }
  }

  static Sum scalar(A a, B b, Sum sum) {
    if constexpr (integer<Sum>) {
      using bits = bits_t<Sum>;
      return static_cast<Sum>(bits(a) * bits(b) + bits(sum));
    } else {
      return std::fma(a, b, sum);
    }
  }

  static auto reference(const auto& a, const auto& b, const auto& sum) {
    return each([](A x, B y, Sum s) { return scalar(x, y, s); }, a, b, sum);
  }
};

}  // namespace ops

/// The tree of the runs of `count` terms. Integers may be added in any order, and so are one run.
template <class Sum, class A, class B>
Sum tree_of_runs(const A* a, const B* b, std::size_t count) {
  if (floating<Sum> && count > run_length) {
    const std::size_t half = std::bit_floor(count - 1);
    return tree_of_runs<Sum>(a, b, half) + tree_of_runs<Sum>(a + half, b + half, count - half);
  }
  Sum sum = 0;
  for (std::size_t k = 0; k < count; ++k)
    sum = ops::multiply_add<Sum, A, B>::scalar(a[k], b[k], sum);
  return sum;
}

template <class Sum, class A, class B>
void dot_formula(void* result, const void* a, const void* b, std::size_t count) {
  const Sum sum = tree_of_runs<Sum>(static_cast<const A*>(a), static_cast<const B*>(b), count);
  *static_cast<Sum*>(result) = sum == 0 ? Sum{0} : canonical(sum);
}

/// Signed and unsigned integers of one size have the same loops on the host.
template <class T>
using looped_as = std::conditional_t<integer<T>, bits_t<T>, T>;

template <class Sum, class A, class B>
inline constexpr dot_product dot_product_for{
    &op_for<ops::multiply_add<Sum, A, B>>, sum_fold<Sum>, &dot_formula<Sum, A, B>,
    &product_loops_of<looped_as<Sum>, looped_as<A>>::choose};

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
