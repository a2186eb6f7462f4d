#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "samebits/dynamic/table.hpp"

// Every operator, under its own name, for calls in which some operand has a run-time dtype. Each
// gives an `any_expr`. A dtype that a typed operator takes as <Out> may also be given as a value.

namespace samebits {

namespace detail {

/// Operands of either kind, and scalars, of which at least one has a run-time dtype.
template <class... Xs>
concept dynamic_arguments = ((any_operand<Xs> || element<Xs>)&&...) && some_dynamic<Xs...>;

}  // namespace detail

#define SAMEBITS_PLAIN_OPERATOR(name, rule, count)                                      \
  template <class... Xs>                                                                \
  requires(sizeof...(Xs) == (count) && detail::dynamic_arguments<Xs...>) any_expr name( \
      const Xs&... xs) {                                                                \
    return detail::call_row<detail::rows::name>({xs...});                               \
  }

#define SAMEBITS_REDUCTION(name, ...)                                 \
  template <detail::dynamic_operand X>                                \
  any_expr name(const X& x, const axis_list& axes = axis_list::all(), \
                keepdims_t keep = detail::dropdims) {                 \
    return detail::call_row<detail::rows::name>({x}, {axes, keep});   \
  }

#define SAMEBITS_COMPARISON(name, symbol)                                                     \
  template <class A, class B>                                                                 \
  requires detail::dynamic_arguments<A, B> any_expr operator symbol(const A& a, const B& b) { \
    return detail::call_row<detail::rows::name>({a, b});                                      \
  }

// Adding -0 changes no bit, so it stands for a `beta` that is left out.
#define SAMEBITS_NORM(name)                                                      \
  template <detail::dynamic_operand X>                                           \
  any_expr name(const X& x, const axis_list& axes, float eps) {                  \
    return detail::call_row<detail::rows::name>({x}, {axes, eps});               \
  }                                                                              \
  template <detail::dynamic_operand X, class Beta = float>                       \
  any_expr name(const X& x, const axis_list& axes, float eps, const auto& gamma, \
                const Beta& beta = -0.F) {                                       \
    return detail::call_norm<detail::rows::name>(x, {axes, eps}, {gamma, beta}); \
  }

SAMEBITS_PLAIN_OPERATORS(SAMEBITS_PLAIN_OPERATOR)
SAMEBITS_REDUCTIONS(SAMEBITS_REDUCTION)
SAMEBITS_COMPARISONS(SAMEBITS_COMPARISON)
SAMEBITS_NORMS(SAMEBITS_NORM)

#undef SAMEBITS_PLAIN_OPERATOR
#undef SAMEBITS_REDUCTION
#undef SAMEBITS_COMPARISON
#undef SAMEBITS_NORM

// Arithmetic.

namespace detail {

template <class Out>
constexpr std::optional<any_dtype> named_dtype() {
  if constexpr (std::is_void_v<Out>) {
    return std::nullopt;
  } else {
    return any_dtype::of<Out>();
  }
}

}  // namespace detail

#define SAMEBITS_ARITHMETIC(name)                                                               \
  template <class Out = void, class A, class B>                                                 \
  requires detail::dynamic_arguments<A, B> any_expr name(const A& a, const B& b,                \
                                                         overflow policy = wrap) {              \
    return detail::any_arithmetic<>::name(detail::named_dtype<Out>(), a, b, policy);            \
  }                                                                                             \
  template <class A, class B>                                                                   \
  requires detail::dynamic_arguments<A, B> any_expr name(const A& a, const B& b, any_dtype out, \
                                                         overflow policy = wrap) {              \
    return detail::any_arithmetic<>::name(out, a, b, policy);                                   \
  }

SAMEBITS_ARITHMETIC(add)
SAMEBITS_ARITHMETIC(subtract)
SAMEBITS_ARITHMETIC(multiply)

#undef SAMEBITS_ARITHMETIC

template <class Out = void, class A, class B>
requires detail::dynamic_arguments<A, B> any_expr multiply(const A& a, const B& b, float scale,
                                                           overflow policy = wrap,
                                                           rounding mode = toward_zero) {
  return detail::any_arithmetic<>::multiply(detail::named_dtype<Out>(), a, b, scale, policy, mode);
}

template <class A, class B>
requires detail::dynamic_arguments<A, B> any_expr multiply(const A& a, const B& b, any_dtype out,
                                                           float scale, overflow policy = wrap,
                                                           rounding mode = toward_zero) {
  return detail::any_arithmetic<>::multiply(out, a, b, scale, policy, mode);
}

template <class A, class B>
requires detail::dynamic_arguments<A, B> any_expr divide(const A& a, const B& b,
                                                         rounding mode = toward_zero) {
  return detail::call_row<detail::rows::divide>({a, b}, {mode});
}

template <detail::dynamic_operand X>
any_expr negate(const X& x, overflow policy = wrap) {
  return detail::call_row<detail::rows::negate>({x}, {policy});
}

template <detail::dynamic_operand X>
any_expr abs(const X& x, overflow policy = wrap) {
  return detail::call_row<detail::rows::abs>({x}, {policy});
}

template <class C, class A, class B>
requires detail::dynamic_arguments<C, A, B> any_expr where(const C& condition, const A& a,
                                                           const B& b) {
  return detail::any_others<>::where(condition, a, b);
}

/// `clamp`, in the form that wins over a visible `std::clamp`.
template <detail::dynamic_operand X>
any_expr clamp(const X& x, const X& low, const X& high) {
  return detail::call_row<detail::rows::clamp>({x, low, high});
}

// Conversions.

template <detail::any_operand X>
any_expr cast(const X& x, any_dtype to, std::optional<overflow> policy = {},
              std::optional<rounding> mode = {}) {
  return detail::any_casts<>::cast(x, to, policy, mode);
}

template <detail::any_operand X>
any_expr cast(const X& x, any_dtype to, rounding mode) {
  return detail::any_casts<>::cast(x, to, {}, mode);
}

template <element Out, detail::dynamic_operand X, class... Policies>
any_expr cast(const X& x, Policies... policies) {
  return samebits::cast(x, any_dtype::of<Out>(), policies...);
}

template <detail::any_operand X>
any_expr quantize(const X& x, const auto& scale, const auto& zero, any_dtype to) {
  return detail::any_others<>::quantize(x, scale, zero, to);
}

template <element Q, detail::any_operand X, class Scale, class Zero>
requires detail::dynamic_arguments<X, Scale, Zero> any_expr quantize(const X& x, const Scale& scale,
                                                                     const Zero& zero) {
  return samebits::quantize(x, scale, zero, any_dtype::of<Q>());
}

template <detail::any_operand X, class Scale, class Zero>
requires detail::dynamic_arguments<X, Scale, Zero> any_expr dequantize(const X& q,
                                                                       const Scale& scale,
                                                                       const Zero& zero) {
  return detail::any_others<>::dequantize(q, scale, zero);
}

// Searches, norms, windows and activations.

template <detail::dynamic_operand X>
any_expr argmin(const X& x, std::int64_t axis, keepdims_t keep = detail::dropdims) {
  return detail::call_row<detail::rows::argmin>({x}, {axis, keep});
}

template <detail::dynamic_operand X>
any_expr argmax(const X& x, std::int64_t axis, keepdims_t keep = detail::dropdims) {
  return detail::call_row<detail::rows::argmax>({x}, {axis, keep});
}

template <detail::dynamic_operand X>
any_expr softmax(const X& x, std::int64_t axis) {
  return detail::call_row<detail::rows::softmax>({x}, {axis});
}

template <detail::dynamic_operand X>
any_expr log_softmax(const X& x, std::int64_t axis) {
  return detail::call_row<detail::rows::log_softmax>({x}, {axis});
}

template <detail::dynamic_operand X>
any_expr batch_norm(const X& x, const auto& mean, const auto& var, float eps) {
  return detail::any_others<>::batch_norm(x, mean, var, eps, {});
}

template <detail::dynamic_operand X, class Beta = float>
any_expr batch_norm(const X& x, const auto& mean, const auto& var, float eps, const auto& gamma,
                    const Beta& beta = -0.F) {
  return detail::any_others<>::batch_norm(x, mean, var, eps,
                                          detail::scale_and_shift_arguments{gamma, beta});
}

template <detail::dynamic_operand X>
any_expr lrn(const X& x, const lrn_options& options = {}) {
  return detail::call_row<detail::rows::lrn>({x}, {options});
}

template <detail::dynamic_operand X>
any_expr max_pool(const X& x, const pool_options& options) {
  return detail::call_row<detail::rows::max_pool>({x}, {options});
}

template <detail::dynamic_operand X>
any_expr avg_pool(const X& x, const pool_options& options) {
  return detail::call_row<detail::rows::avg_pool>({x}, {options});
}

template <detail::dynamic_operand X>
any_expr leaky_relu(const X& x, float slope) {
  return detail::call_row<detail::rows::leaky_relu>({x}, {slope});
}

template <detail::dynamic_operand X>
any_expr elu(const X& x, float scale) {
  return detail::call_row<detail::rows::elu>({x}, {scale});
}

// Products.

template <class Out = void, detail::any_operand A, detail::any_operand B>
requires detail::dynamic_arguments<A, B> any_expr matmul(const A& a, const B& b) {
  return detail::any_products<>::matmul(detail::named_dtype<Out>(), a, b);
}

template <detail::any_operand A, detail::any_operand B>
any_expr matmul(const A& a, const B& b, any_dtype out) {
  return detail::any_products<>::matmul(out, a, b);
}

#define SAMEBITS_CONVOLUTION(name)                                                             \
  template <class Out = void, detail::any_operand X, detail::any_operand W>                    \
  requires detail::dynamic_arguments<X, W> any_expr name(const X& x, const W& w,               \
                                                         const name##_options& options = {}) { \
    return detail::any_products<>::name(detail::named_dtype<Out>(), x, w, options);            \
  }                                                                                            \
  template <detail::any_operand X, detail::any_operand W, std::same_as<any_dtype> Dtype>       \
  any_expr name(const X& x, const W& w, Dtype out, const name##_options& options = {}) {       \
    return detail::any_products<>::name(out, x, w, options);                                   \
  }

SAMEBITS_CONVOLUTION(conv)
SAMEBITS_CONVOLUTION(conv_transpose)

#undef SAMEBITS_CONVOLUTION

template <detail::any_operand Q, detail::any_operand K, detail::any_operand V>
requires detail::dynamic_arguments<Q, K, V> any_expr
attention(const Q& q, const K& k, const V& v, const attention_options& options = {}) {
  return detail::any_products<>::attention(q, k, v, std::nullopt, options);
}

template <detail::any_operand Q, detail::any_operand K, detail::any_operand V,
          detail::any_operand M>
requires detail::dynamic_arguments<Q, K, V, M> any_expr attention(
    const Q& q, const K& k, const V& v, const M& mask, const attention_options& options = {}) {
  return detail::any_products<>::attention(q, k, v, any_expr(mask), options);
}

// Expressions that are made from nothing, or of others side by side.

template <element S>
any_expr full(const shape& shape, S value, any_dtype type) {
  return broadcast_to(detail::any_casts<>::as_expr("full", value, type), shape);
}

template <std::same_as<any_dtype> Dtype>
any_expr arange(std::int64_t count, Dtype type) {
  return detail::any_casts<>::cast_if_needed(arange<std::int64_t>(count), type);
}

inline any_expr zeros(const shape& shape, any_dtype type) {
  return {detail::make_constant(type.untyped(), 0, shape), type};
}

template <std::same_as<any_dtype> Dtype>
any_expr ones(const shape& shape, Dtype type) {
  return detail::any_casts<>::cast_if_needed(constant(true, shape), type);
}

template <std::same_as<any_dtype> Dtype>
any_expr eye(std::int64_t rows, std::int64_t columns, std::int64_t k, Dtype type) {
  return detail::any_casts<>::cast_if_needed(detail::diagonal_mask<Dtype>({rows, columns}, k),
                                             type);
}

template <std::same_as<any_dtype> Dtype>
any_expr linspace(double start, double stop, std::int64_t count, bool endpoint, Dtype type) {
  detail::require<detail::rules::linspace>("linspace", type);
  if (type.size() == sizeof(double))
    return linspace<detail::deferred<double, Dtype>>(start, stop, count, endpoint);
  return detail::any_casts<>::cast_if_needed(
      linspace<detail::deferred<float, Dtype>>(start, stop, count, endpoint), type);
}

template <std::ranges::input_range R>
requires detail::dynamic_operand<std::ranges::range_value_t<R>> any_expr
concatenate(std::int64_t axis, R&& operands) {
  constexpr std::string_view who = "concatenate";
  std::optional<any_dtype> type;
  std::vector<detail::node_ptr> pieces;
  for (const auto& piece : operands) {
    if (!type) type = piece.dtype();
    detail::require<detail::rules::same_dtype>(who, *type, piece.dtype());
    pieces.push_back(detail::node_of(piece));
  }
  detail::node_ptr joined = detail::join_along(who, axis, std::move(pieces));
  return {std::move(joined), type.value()};
}

template <detail::any_operand... Xs>
requires detail::dynamic_arguments<Xs...> any_expr concatenate(std::int64_t axis,
                                                               const Xs&... operands) {
  return samebits::concatenate(axis, std::vector<any_expr>{operands...});
}

template <detail::dynamic_operand X, element S>
any_expr pad(const X& x, std::int64_t axis, std::int64_t before, std::int64_t after, S value) {
  return detail::any_others<>::pad(x, axis, before, after, value);
}

// C++'s operators. `x += y` makes the variable `x` stand for `x + y`, and writes no memory.

template <detail::dynamic_operand X>
any_expr operator-(const X& x) {
  return samebits::negate(x);
}

template <detail::dynamic_operand X>
any_expr operator~(const X& x) {
  return samebits::bitwise_not(x);
}

template <detail::dynamic_operand X>
any_expr operator!(const X& x) {
  return samebits::logical_not(x);
}

#define SAMEBITS_INFIX(symbol, name)                                                          \
  template <class A, class B>                                                                 \
  requires detail::dynamic_arguments<A, B> any_expr operator symbol(const A& a, const B& b) { \
    return samebits::name(a, b);                                                              \
  }

#define SAMEBITS_INFIX_AND_COMPOUND(symbol, name)                                            \
  SAMEBITS_INFIX(symbol, name)                                                               \
  template <class B>                                                                         \
  requires detail::dynamic_arguments<any_expr, B> any_expr& operator symbol##=(any_expr& a,  \
                                                                               const B& b) { \
    return a = samebits::name(a, b);                                                         \
  }

SAMEBITS_INFIX(&&, logical_and)
SAMEBITS_INFIX(||, logical_or)
SAMEBITS_INFIX_AND_COMPOUND(+, add)
SAMEBITS_INFIX_AND_COMPOUND(-, subtract)
SAMEBITS_INFIX_AND_COMPOUND(*, multiply)
SAMEBITS_INFIX_AND_COMPOUND(/, divide)
SAMEBITS_INFIX_AND_COMPOUND(%, fmod)
SAMEBITS_INFIX_AND_COMPOUND(&, bitwise_and)
SAMEBITS_INFIX_AND_COMPOUND(|, bitwise_or)
SAMEBITS_INFIX_AND_COMPOUND(^, bitwise_xor)
SAMEBITS_INFIX_AND_COMPOUND(<<, shift_left)
SAMEBITS_INFIX_AND_COMPOUND(>>, shift_right)

#undef SAMEBITS_INFIX
#undef SAMEBITS_INFIX_AND_COMPOUND

}  // namespace samebits

#if !defined(SAMEBITS_COMPILED)
#include "samebits/dynamic/arithmetic_impl.hpp"
#include "samebits/dynamic/casts_impl.hpp"
#include "samebits/dynamic/products_impl.hpp"
#include "samebits/dynamic/rows_impl.hpp"
#endif
