#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "samebits/ops/products/dot_product.hpp"

// From the operands of `matmul` or a convolution to the node of their product.
namespace samebits {

// For the first rule, x is the result, and y and z are the operands.
SAMEBITS_RULE(product,
              (is_up_to_float(x) && is_up_to_float(y) && is_up_to_float(z)) ||
                  (x.is_integer() && y.is_integer() && z.is_integer()) ||
                  (x == any_dtype::of<double>() && y == x && z == x),
              "a product's operands and result are all integers, all double, or all of half, "
              "bfloat16 and float; cast<T>() or dequantize() the operands first");
SAMEBITS_RULE(unnamed_product, x == y,
              "the operands' dtypes differ, and nothing is promoted silently; name the result's, "
              "as in matmul<float>(a, b), or cast<T>() one of them");

namespace detail {

/// Bytes stay bytes, since hardware multiplies those several at a time.
constexpr bool multiplies_bytes(any_dtype out, any_dtype a, any_dtype b) {
  return a.size() == 1 && b.size() == 1 && out.size() <= 4;
}

/// The dtype in which a product into `out` adds up its terms.
constexpr any_dtype sum_dtype(any_dtype out, any_dtype a, any_dtype b) {
  if (!multiplies_bytes(out, a, b) && out.size() >= 4) return out;
  return out.is_floating() ? any_dtype::of<float>() : any_dtype::of<std::int32_t>();
}

/// The dtype in which the operand of dtype `own` enters that product.
constexpr any_dtype factor_dtype(any_dtype out, any_dtype own, any_dtype other) {
  return multiplies_bytes(out, own, other) ? own : sum_dtype(out, own, other);
}

namespace rules {
using bytes = one_of<std::uint8_t, std::int8_t>;
using sums = one_of<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double>;
}  // namespace rules

/// What a product gives. `Named` is void unless the caller names a dtype.
template <class Named, class A, class B>
using product_expr = expr_of<std::conditional_t<std::is_void_v<Named>, dtype_of<A>, Named>, A, B>;

template <class Named, any_operand A, any_operand B>
auto product_result_dtype(std::string_view who, const A& a, const B& b) {
  if constexpr (std::is_void_v<Named>) {
    require<rules::unnamed_product>(who, dtype_in(a), dtype_in(b));
    return dtype_in(a);
  } else {
    return as_dtype<Named>;
  }
}

/// make(the arithmetic, a's node, b's node) in the dtypes in which the product works, rounded to
/// `out`.
template <class Out, any_operand A, any_operand B, class Make>
auto product_into(Out out, std::string_view who, const A& a, const B& b, Make make) {
  require<rules::product>(who, out, dtype_in(a), dtype_in(b));
  const auto x = derive<factor_dtype>(out, dtype_in(a), dtype_in(b));
  const auto y = derive<factor_dtype>(out, dtype_in(b), dtype_in(a));
  const auto of_bytes = [&]<class Y>(Y) {
    return look_up<dot_product, rules::bytes, dot_product_of, Y, std::int32_t>(x);
  };
  const dot_product* const by = any_dtype(x).size() == 1
                                    ? with_type<rules::bytes, const dot_product*>(y, of_bytes)
                                    : look_up<dot_product, rules::sums, plain_dot_product>(x);
  const node_ptr sums = make(*by, cast_if_needed(a, x).untyped(), cast_if_needed(b, y).untyped());
  return cast_if_needed(with_dtype(derive<sum_dtype>(out, dtype_in(a), dtype_in(b)), sums), out);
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
  return make_transpose(x, followed_by(other_axes({axis}, x->shape.size()), {axis}));
}

}  // namespace detail
}  // namespace samebits
