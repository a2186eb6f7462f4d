#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "samebits/graph/views.hpp"
#include "samebits/ops/cast.hpp"

// Gathers. They fuse like element-wise operators, and keep every bit.
namespace samebits {
namespace detail {

inline constexpr std::int64_t most_in_int32 = std::numeric_limits<std::int32_t>::max();

/// A shape of `rank` ones, but for `extent` along `axis`.
inline shape only_along(std::size_t axis, std::int64_t extent, std::size_t rank) {
  return shape(std::vector<int>(rank, 1)).with(axis, extent);
}

/// A gather at `positions` that are known to be within the axis, and have x's rank. Along the other
/// axes the two broadcast.
inline node_ptr make_gather(const node_ptr& x, std::size_t axis, const node_ptr& positions) {
  const shape extents = broadcast("take_along_axis", x->shape.with(axis, 1), positions->shape);
  if (extents.count() == 0) return make_constant(x->type, 0, extents);
  const node_ptr whole = make_broadcast("take_along_axis", x, extents.with(axis, x->shape[axis]));
  return make_node(gather_node{axis}, x->type, extents, {whole, positions});
}

template <class T>
expr<T> gathered(const expr<T>& x, std::size_t axis, const operand auto& positions) {
  return expr<T>(make_gather(x.untyped(), axis, positions.untyped()));
}

/// A gather at positions of any shape, which takes the place of the axis.
inline node_ptr make_take(const node_ptr& x, std::size_t axis, const node_ptr& positions) {
  dims extents;
  for (std::size_t i = 0; i < x->shape.size(); ++i)
    extents = followed_by(extents, i == axis ? dims(positions->shape) : dims{x->shape[i]});
  const shape flat = only_along(axis, positions->count(), x->shape.size());
  return make_reshape(make_gather(x, axis, make_reshape(positions, flat)), extents);
}

/// Positions within an axis of this extent, in 32 bits if those will do.
template <class I>
node_ptr as_positions(const expr<I>& places, std::int64_t extent) {
  return extent <= most_in_int32 ? cast<std::int32_t>(places).untyped() : places.untyped();
}

/// The positions that a user's indices name along an axis of this extent, as `Position`s.
template <class Position, integer I>
expr<Position> checked_positions(const char* who, const expr<I>& indices, std::int64_t extent) {
  if (extent == 0 && indices.size() > 0) fail(who, "the axis is empty, so no index is in range");
  expr<Position> wide;
  if constexpr (can_overflow<Position, I>) {
    wide = convert<Position>(indices, always<saturate>, always<toward_zero>);
  } else {
    wide = cast_if_needed<Position>(indices);
  }
  return expr<Position>(
      make_node(check_node{{who, extent}}, dtype_for<Position>, wide.shape(), {wide.untyped()}));
}

/// The same in the cheapest dtype. The indices of a full lookup table need no check.
template <operand X, class I = dtype_of<X>>
node_ptr positions_of(const char* who, const X& indices, std::int64_t extent) {
  rules::indices::require<I>();
  if constexpr (integer<I>) {
    if constexpr (std::is_unsigned_v<I> && sizeof(I) <= 2) {
      if (extent > highest<I>) return node_of(indices);
    }
    if constexpr (!can_overflow<std::int32_t, I>) {
      if (extent <= most_in_int32)
        return checked_positions<std::int32_t>(who, expr<I>(indices), extent).untyped();
    }
    return checked_positions<std::int64_t>(who, expr<I>(indices), extent).untyped();
  }
  return {};
}

template <operand I>
node_ptr taken(const node_ptr& x, const I& indices, std::int64_t axis) {
  const std::size_t along = checked_axis("take", axis, x->shape.size());
  if (x->shape.size() - 1 + indices.rank() > max_rank) {
    fail("take", "shapes {} and {} would give a result of more than {} axes", x->shape.str(),
         indices.shape().str(), max_rank);
  }
  return make_take(x, along, positions_of("take", indices, x->shape[along]));
}

template <operand I>
node_ptr taken_along_axis(const node_ptr& x, const I& indices, std::int64_t axis) {
  constexpr const char* who = "take_along_axis";
  const std::size_t along = checked_axis(who, axis, x->shape.size());
  bool fits = indices.rank() == x->shape.size();
  for (std::size_t i = 0; fits && i < indices.rank(); ++i) {
    const std::int64_t extent = indices.shape()[i];
    fits = i == along || extent == x->shape[i] || extent == 1 || x->shape[i] == 1;
  }
  if (!fits) {
    fail(who, "shapes {} and {} need one rank, and must broadcast but for axis {}", x->shape.str(),
         indices.shape().str(), along);
  }
  return make_gather(x, along, positions_of(who, indices, x->shape[along]));
}

}  // namespace detail

/// The slices of `x` along `axis` that `indices` name. Their shape takes the place of that axis.
/// Negative indices count from the end, and one that is out of range is an error.
template <operand X, operand I>
expr<dtype_of<X>> take(const X& x, const I& indices, std::int64_t axis) {
  return expr<dtype_of<X>>(detail::taken(detail::node_of(x), indices, axis));
}

/// For each index, the element of `x` that is there along `axis`, and in the index's own place
/// along the others, which broadcast.
template <operand X, operand I>
expr<dtype_of<X>> take_along_axis(const X& x, const I& indices, std::int64_t axis) {
  return expr<dtype_of<X>>(detail::taken_along_axis(detail::node_of(x), indices, axis));
}

}  // namespace samebits
