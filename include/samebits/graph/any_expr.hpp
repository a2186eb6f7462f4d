#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "samebits/core/any_dtype.hpp"
#include "samebits/graph/expr.hpp"

namespace samebits {
namespace detail {

inline void require_dtype(any_dtype held, any_dtype wanted) {
  if (held != wanted)
    fail("as", "the dtype is {}, not {}; cast() converts values", held.name(), wanted.name());
}

}  // namespace detail

/// A tensor whose dtype is a run-time value. Any `tensor<T>` converts to it, with no copy.
class any_tensor {
 public:
  /// A tensor of floats, of shape (0).
  any_tensor() : any_tensor(tensor<float>()) {}

  template <class T>
  any_tensor(const tensor<T>& x)
      : array_(x.untyped()),
        dtype_(any_dtype::of<std::remove_const_t<T>>()),
        is_read_only_(std::is_const_v<T>) {}

  any_tensor(detail::array untyped, any_dtype type, bool is_read_only = false)
      : array_(std::move(untyped)), dtype_(type), is_read_only_(is_read_only) {}

  any_dtype dtype() const { return dtype_; }
  const samebits::shape& shape() const { return array_.layout.shape; }
  std::size_t rank() const { return shape().size(); }
  std::int64_t size() const { return shape().count(); }
  const dims& strides() const { return array_.layout.strides; }
  std::int64_t offset() const { return array_.layout.offset; }
  bool on_device() const { return array_.on_device(); }
  bool is_read_only() const { return is_read_only_; }

  /// The same memory as a `tensor<T>`. It throws unless the dtype is T. A read-only one is a `const
  /// T`.
  template <class T>
  tensor<T> as() const {
    detail::require_dtype(dtype_, any_dtype::of<std::remove_const_t<T>>());
    if (is_read_only_ && !std::is_const_v<T>)
      detail::fail("as", "the tensor is read-only; ask for as<const T>()");
    return tensor<T>(untyped());
  }

  const detail::array& untyped() const {
    if (!array_.memory) detail::fail_moved_from("any_tensor");
    return array_;
  }

 private:
  detail::array array_;
  any_dtype dtype_;
  bool is_read_only_ = false;
};

/// An expression whose dtype is a run-time value. Any tensor or expression converts to it.
class any_expr {
 public:
  /// An expression of floats, of shape (0).
  any_expr() : any_expr(any_tensor()) {}

  template <operand X>
  any_expr(const X& x) : any_expr(detail::node_of(x), any_dtype::of<dtype_of<X>>()) {}

  any_expr(const any_tensor& x) : any_expr(detail::node_of(x), x.dtype()) {}

  any_expr(detail::node_ptr untyped, any_dtype type) : node_(std::move(untyped)), dtype_(type) {}

  any_dtype dtype() const { return dtype_; }
  const samebits::shape& shape() const { return untyped()->shape; }
  std::size_t rank() const { return shape().size(); }
  std::int64_t size() const { return shape().count(); }

  /// The same expression as an `expr<T>`. It throws unless the dtype is T.
  template <element T>
  expr<T> as() const {
    detail::require_dtype(dtype_, any_dtype::of<T>());
    return expr<T>(untyped());
  }

  const detail::node_ptr& untyped() const {
    if (!node_) detail::fail_moved_from("any_expr");
    return node_;
  }

 private:
  detail::node_ptr node_;
  any_dtype dtype_;
};

namespace detail {

/// Other memory, or another node, with the dtype of `like`.
inline any_tensor with_untyped(const any_tensor& like, array other) {
  return {std::move(other), like.dtype(), like.is_read_only()};
}

inline any_expr with_untyped(const any_expr& like, node_ptr other) {
  return {std::move(other), like.dtype()};
}

}  // namespace detail
}  // namespace samebits
