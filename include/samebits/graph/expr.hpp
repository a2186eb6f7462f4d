#pragma once

#include <concepts>
#include <cstdint>
#include <ostream>
#include <type_traits>
#include <utility>

#include "samebits/core/tensor.hpp"
#include "samebits/graph/make.hpp"

namespace samebits {

/// An immutable lazy expression. It keeps owned storage alive, and reads it when it is evaluated.
template <class T>
class expr {
 public:
  using value_type = T;
  static_assert(element<T>,
                "samebits: an expression holds bool, an integer, half, bfloat16, float, double, "
                "qs8 or qs16");

  /// An expression of shape (0), like a default tensor.
  expr() : expr(tensor<T>()) {}

  expr(const tensor<T>& x) : node_(detail::make_leaf(x.untyped())) {}
  expr(const tensor<const T>& x) : node_(detail::make_leaf(x.untyped())) {}
  explicit expr(detail::node_ptr untyped) : node_(std::move(untyped)) {}

  const samebits::shape& shape() const { return untyped()->shape; }
  std::size_t rank() const { return shape().size(); }
  std::int64_t size() const { return shape().count(); }

  const detail::node_ptr& untyped() const {
    if (!node_) detail::fail_moved_from("expr");
    return node_;
  }

 private:
  detail::node_ptr node_;
};

template <class T>
expr(tensor<T>) -> expr<std::remove_const_t<T>>;

namespace detail {

template <class X>
inline constexpr bool is_expr = false;
template <class T>
inline constexpr bool is_expr<expr<T>> = true;

template <class X>
struct element_of : std::type_identity<X> {};
template <class T>
struct element_of<expr<T>> : std::type_identity<T> {};
template <class T>
struct element_of<tensor<T>> : std::remove_const<T> {};

}  // namespace detail

/// A tensor or an expression.
template <class X>
concept operand = detail::is_tensor<X> || detail::is_expr<X>;

class any_tensor;
class any_expr;

/// The element type of a tensor or an expression; of a scalar, its own.
template <class X>
using dtype_of = typename detail::element_of<X>::type;

namespace detail {

/// A tensor or an expression whose dtype is a run-time value. They are in graph/any_expr.hpp.
template <class X>
concept dynamic_operand = std::same_as<X, any_tensor> || std::same_as<X, any_expr>;

template <class... Xs>
concept some_dynamic = (dynamic_operand<Xs> || ...);

/// A tensor or an expression of either kind.
template <class X>
concept any_operand = operand<X> || dynamic_operand<X>;

template <class X>
concept has_memory = is_tensor<X> || std::same_as<X, any_tensor>;

template <any_operand X>
node_ptr node_of(const X& x) {
  if constexpr (has_memory<X>) {
    return make_leaf(x.untyped());
  } else {
    return x.untyped();
  }
}

/// `Type`, for a template in which it must not be looked at until `X` is known.
template <class Type, class X>
using deferred = std::conditional_t<std::is_void_v<X>, X, Type>;

}  // namespace detail

/// An expression has no values until a backend computes them, so this prints its shape.
template <class X>
requires detail::is_expr<X> std::ostream& operator<<(std::ostream& out, const X& x) {
  return out << "expr of shape " << x.shape() << ", not yet evaluated";
}

/// A tensor of `shape` with `value` everywhere, which takes no memory.
template <element T>
expr<T> constant(T value, const shape& shape = {}) {
  return expr<T>(detail::make_constant(detail::dtype_for<T>, detail::to_bits(value), shape));
}

}  // namespace samebits
