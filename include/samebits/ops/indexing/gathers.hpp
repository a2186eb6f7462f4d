#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "samebits/graph/views.hpp"
#include "samebits/ops/elementwise/arithmetic.hpp"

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

template <any_operand X>
expr_like<X> gathered(const X& x, std::size_t axis, const any_operand auto& positions) {
  return with_dtype_of(x, make_gather(node_of(x), axis, node_of(positions)));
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

/// The positions that a user's indices name along an axis of this extent, in the dtype `wanted`.
template <class Dtype, any_operand I>
auto checked_positions(const char* who, const I& indices, std::int64_t extent, Dtype wanted) {
  require<rules::indices>(who, dtype_in(indices));
  if (extent == 0 && indices.size() > 0) fail(who, "the axis is empty, so no index is in range");
  const node_ptr wide = cast_if_needed(indices, wanted, always<saturate>).untyped();
  return with_dtype(wanted, make_node(check_node{{who, extent}}, wide->type, wide->shape, {wide}));
}

/// The narrower of int32 and int64 that holds every index of this dtype.
constexpr any_dtype position_dtype(any_dtype x) {
  return fits_in_int32(x) ? any_dtype::of<std::int32_t>() : any_dtype::of<std::int64_t>();
}

/// Those positions in the cheapest dtype. The indices of a full lookup table need no check.
template <any_operand I>
node_ptr positions_of(const char* who, const I& indices, std::int64_t extent) {
  const any_dtype type = dtype_in(indices);
  if (type.is_unsigned() && type.size() <= 2 && extent >= std::int64_t{1} << 8 * type.size())
    return node_of(indices);
  if (extent > most_in_int32)
    return checked_positions(who, indices, extent, as_dtype<std::int64_t>).untyped();
  return checked_positions(who, indices, extent, derive<position_dtype>(dtype_in(indices)))
      .untyped();
}

}  // namespace detail

/// The slices of `x` along `axis` that `indices` name. Their shape takes the place of that axis.
/// Negative indices count from the end, and one that is out of range is an error.
template <detail::any_operand X, detail::any_operand I>
detail::expr_like<X, I> take(const X& x, const I& indices, std::int64_t axis) {
  using namespace detail;
  const std::size_t along = checked_axis("take", axis, x.rank());
  if (x.rank() - 1 + indices.rank() > max_rank) {
    fail("take", "shapes {} and {} would give a result of more than {} axes", x.shape().str(),
         indices.shape().str(), max_rank);
  }
  return with_dtype_of(
      x, make_take(node_of(x), along, positions_of("take", indices, x.shape()[along])));
}

/// For each index, the element of `x` that is there along `axis`, and in the index's own place
/// along the others, which broadcast.
template <detail::any_operand X, detail::any_operand I>
detail::expr_like<X, I> take_along_axis(const X& x, const I& indices, std::int64_t axis) {
  using namespace detail;
  constexpr const char* who = "take_along_axis";
  const std::size_t along = checked_axis(who, axis, x.rank());
  bool fits = indices.rank() == x.rank();
  for (std::size_t i = 0; fits && i < indices.rank(); ++i) {
    const std::int64_t extent = indices.shape()[i];
    fits = i == along || extent == x.shape()[i] || extent == 1 || x.shape()[i] == 1;
  }
  if (!fits) {
    fail(who, "shapes {} and {} need one rank, and must broadcast but for axis {}", x.shape().str(),
         indices.shape().str(), along);
  }
  return with_dtype_of(
      x, make_gather(node_of(x), along, positions_of(who, indices, x.shape()[along])));
}

}  // namespace samebits
