#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "samebits/onnx/operators/call.hpp"

// Small pieces of which many operators are composed.

namespace samebits::detail::importer {

inline constexpr any_dtype float_dtype = any_dtype::of<float>();
inline constexpr any_dtype index_dtype = any_dtype::of<i64>();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

inline i64 extent_of(const any_expr& x, i64 axis) {
  return x.shape()[checked_axis("axis", axis, x.rank())];
}

/// The extents of the axes from `first` up to `stop`.
inline shape extents_of(const any_expr& x, std::size_t first, std::size_t stop = max_rank) {
  stop = std::min(stop, x.rank());
  return std::span(x.shape().begin() + std::min(first, stop), x.shape().begin() + stop);
}

/// `x` with `count` more axes at its end, so that it broadcasts along earlier ones.
inline any_expr with_trailing_axes(const any_expr& x, std::size_t count) {
  return reshape(x, followed_by(x.shape(), list(count, 1)));
}

/// A list as it broadcasts along one axis of so many.
inline any_expr along_axis(const any_expr& x, std::size_t axis, std::size_t rank) {
  return reshape(x, only_along(axis, x.size(), rank));
}

/// Each element's own index along an axis of `extents`, in a shape that broadcasts to them.
inline any_expr places_along(const shape& extents, std::size_t axis) {
  return along_axis(arange(extents[axis], index_dtype), axis, extents.size());
}

/// Slice i along an axis, without that axis.
inline any_expr entry_of(const any_expr& x, i64 axis, i64 i) {
  if (i >= extent_of(x, axis))
    reject("shape {} needs more than {} entries along axis {}", x.shape().str(), i, axis);
  return squeeze(slice(x, axis, i, i + 1), axis);
}

inline any_expr with_axis_moved(const any_expr& x, std::size_t from, std::size_t to) {
  const dims others = other_axes({from}, x.rank());
  list order(others.begin(), others.end());
  order.insert(order.begin() + static_cast<i64>(to), static_cast<i64>(from));
  return transpose(x, order);
}

/// The second operand. Before opset 7, an attribute could say where its axes meet the first's.
inline any_expr second_operand(const call& c) {
  if (c.opset() >= 7 || !c.flag("broadcast") || c.attribute("axis") == nullptr) return c.wide(1);
  const std::size_t used = c.axis({}) + c.in(1).rank();
  return with_trailing_axes(c.wide(1), c.in().rank() - std::min(used, c.in().rank()));
}

inline any_expr flattened(const any_expr& x) { return reshape(x, {x.size()}); }

/// Each of these axes once. ONNX Runtime lets a list name one twice.
inline dims distinct_axes(const list& axes, std::size_t rank) {
  dims found;
  for (const i64 given : axes) {
    const auto axis = static_cast<i64>(checked_axis("axes", given, rank));
    if (std::find(found.begin(), found.end(), axis) == found.end()) found.push_back(axis);
  }
  return found;
}

/// What a norm multiplies each row by, so that no square or sum overflows. It is 1 for most.
inline any_expr scale_of_rows(const any_expr& x, const dims& axes) {
  if (x.size() == 0) return ones({}, x.dtype());
  return row_scale(max(abs(x), axes, keepdims), 0);
}

/// The lowest or the highest value of a dtype, which for floats is infinite.
inline any_expr extreme(any_dtype type, bool highest) {
  return cast(any_expr(constant(type.is_bool() && !highest ? 0
                                : highest                  ? infinity
                                                           : -infinity)),
              type);
}

/// `x` with copies of the scalar `filler` at the ends of an axis. A negative width crops.
inline any_expr padded(any_expr x, i64 axis, i64 before, i64 after, const any_expr& filler) {
  const std::size_t along = checked_axis("pad", axis, x.rank());
  const auto margin = [&](i64 width) {
    return broadcast_to(filler, x.shape().with(along, std::max<i64>(width, 0)));
  };
  if (before > 0 || after > 0) x = concatenate(axis, margin(before), x, margin(after));
  if (before >= 0 && after >= 0) return x;
  return slice(slice(x, axis, 0, after < 0 ? after : end), axis,
               -std::clamp(before, -max_elements, i64{0}), end);
}

/// The same to a length, at the end of the axis, with zeros.
inline any_expr with_length(const any_expr& x, i64 axis, i64 length) {
  return padded(x, axis, 0, shape{length}[0] - extent_of(x, axis), zeros({}, x.dtype()));
}

/// `x` for a search or a sort in which, as in ONNX, the two zeros are equal.
inline any_expr with_one_zero(const any_expr& x) {
  return x.dtype().is_floating() ? widened(x) + 0 : x;
}

template <class T>
any_expr tensor_of(const std::vector<T>& values, const shape& extents) {
  const array x = allocate_dense(dtype_for<T>, extents);
  std::copy(values.begin(), values.end(), reinterpret_cast<T*>(x.data()));
  return as_tensor(x);
}

template <class T>
any_expr tensor_of(const std::vector<T>& values) {
  return tensor_of(values, {values.size()});
}

}  // namespace samebits::detail::importer
