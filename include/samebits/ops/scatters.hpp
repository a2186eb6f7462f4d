#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "samebits/graph/backend.hpp"
#include "samebits/ops/host_scatter.hpp"
#include "samebits/ops/scans.hpp"
#include "samebits/ops/sorting.hpp"

// The operators that write to places which values name.
namespace samebits {

/// What an update does to the element that it meets.
enum class combine : std::uint8_t { replace, add, multiply, minimum, maximum };

namespace detail {

inline void require_combinable(combine how, any_dtype type) {
  if (how > combine::maximum)
    fail("scatter", "{} is none of the five ways to combine", static_cast<int>(how));
  if (how != combine::replace && !type.is_number())
    fail("scatter", "only integers and floats can be combined; cast() first, or replace");
}

/// `x`, with `updates` applied at the row-major `positions`, which have the same shape.
template <class Op, class T>
expr<T> make_scatter(std::string_view who, const expr<T>& x, const node_ptr& positions,
                     const expr<T>& updates) {
  if (positions->count() == 0) return x;
  if (positions->count() > most_counted)
    fail(who, "{} updates are too many: the limit is 2^32 - 1", positions->count());
  routine_node routine{scatter_job{}, nullptr};
  if constexpr (std::is_void_v<Op>) {
    routine.on_host = &host_scatter<bits_t<T>, void>;
  } else {
    routine = {scatter_job{&op_for<Op>}, &host_scatter<T, Op>, &op_for<Op>};
  }
  return expr<T>(
      make_node(routine, dtype_for<T>, x.shape(), {x.untyped(), positions, updates.untyped()}));
}

/// 16-bit floats are combined in float. Only the elements that have updates are rounded back, so
/// the others keep their bits.
template <template <class> class Op, class T>
expr<T> combined(const expr<T>& x, const node_ptr& positions, const expr<T>& updates) {
  if constexpr (narrow_float<T>) {
    const expr<float> wide = combined<Op>(cast<float>(x), positions, cast<float>(updates));
    const expr<float> touched(make_take(reshape(wide, {wide.size()}).untyped(), 0, positions));
    return make_scatter<void>("scatter", x, positions, cast<T>(touched));
  } else {
    return make_scatter<Op<T>>("scatter", x, positions, updates);
  }
}

/// The row-major positions in `target` of indices along `axis`, which broadcast to `all`.
template <class Position, class I>
node_ptr row_major_positions(const shape& target, std::size_t axis, const expr<I>& indices,
                             const shape& all) {
  const dims strides = layout::dense(target).strides;
  expr<Position> sum = checked_positions<Position>("scatter", indices, target[axis]);
  if (strides[axis] > 1) sum = sum * strides[axis];
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i == axis || all[i] == 1) continue;
    sum = sum + reshape(arange<Position>(all[i]), only_along(i, all[i], all.size())) * strides[i];
  }
  return broadcast_to(sum, all).untyped();
}

template <class T, integer I>
expr<T> scattered(const expr<T>& x, const expr<I>& indices, const expr<T>& given, std::int64_t axis,
                  combine how) {
  constexpr std::string_view who = "scatter";
  const std::size_t along = checked_axis(who, axis, x.rank());
  require_combinable(how, any_dtype::of<T>());
  const shape all = broadcast(who, indices.shape(), given.shape());
  bool fits = indices.rank() == x.rank() && all.size() == x.rank();
  for (std::size_t i = 0; fits && i < x.rank(); ++i) fits = i == along || all[i] <= x.shape()[i];
  if (!fits) {
    fail(who,
         "indices of shape {} and updates of shape {} need the rank of {}, and may pass its "
         "extents only along axis {}",
         indices.shape().str(), given.shape().str(), x.shape().str(), along);
  }
  if (all.count() == 0) return x;

  using narrow = std::conditional_t<can_overflow<std::int32_t, I>, std::int64_t, std::int32_t>;
  const node_ptr positions =
      x.size() <= most_in_int32 ? row_major_positions<narrow>(x.shape(), along, indices, all)
                                : row_major_positions<std::int64_t>(x.shape(), along, indices, all);
  const expr<T> updates = broadcast_to(given, all);
  if constexpr (number<T>) {
    if (how == combine::add) return combined<ops::add>(x, positions, updates);
    if (how == combine::multiply) return combined<ops::multiply>(x, positions, updates);
    if (how == combine::minimum) return combined<ops::minimum>(x, positions, updates);
    if (how == combine::maximum) return combined<ops::maximum>(x, positions, updates);
  }
  return make_scatter<void>(who, x, positions, updates);
}

/// The row-major indices of the true elements of a flat mask.
template <class Bool>
expr<std::int64_t> places_of(const backend& on, const expr<Bool>& mask) {
  using index = deferred<std::int64_t, Bool>;
  if (mask.size() == 0) return constant<index>(0, {0});
  const tensor<index> so_far = on.eval(cumsum(cast<index>(mask), 0));
  expr<index> none = constant<index>(0, {on.item(so_far, {-1})});
  if (none.size() == 0) return none;
  return make_scatter<void>("nonzero", none, where(mask, so_far - 1, -1).untyped(),
                            arange<index>(mask.size()));
}

}  // namespace detail

/// A copy of `x`, to which each update is applied in row-major order: at its index along `axis`,
/// and in its own place along the others. Indices and updates broadcast to each other.
template <operand X, operand I, argument U>
expr<dtype_of<X>> scatter(const X& x, const I& indices, const U& updates, std::int64_t axis,
                          combine how = combine::replace) {
  using T = dtype_of<X>;
  detail::rules::indices::require<dtype_of<I>>();
  if constexpr (integer<dtype_of<I>>)
    return detail::scattered(expr(x), expr(indices), detail::as_expr<T>("scatter", updates), axis,
                             how);
  return {};
}

/// How often each of 0 to n - 1 occurs in `x`. Any other value is an error.
template <operand X, class T = dtype_of<X>>
expr<std::int64_t> bincount(const X& x, std::int64_t n) {
  using namespace detail;
  using counter = deferred<std::uint32_t, X>;
  rules::bincount::require<T>();
  if (n < (x.size() > 0 ? 1 : 0)) fail("bincount", "there are {} bins for {} values", n, x.size());
  expr<std::int64_t> counts = constant<std::int64_t>(0, {n});
  if constexpr (integer<T>) {
    const routine_node routine{histogram_job{{"bincount", n, false}}, &host_histogram<T>};
    const expr<T> values = reshape(expr(x), {x.size()});
    for (std::int64_t first = 0; first < x.size(); first += most_counted) {
      const expr<T> part =
          x.size() <= most_counted ? values : slice(values, 0, first, first + most_counted);
      const auto some =
          cast<std::int64_t>(expr<counter>(make_node(routine, dtype::u32, {n}, {part.untyped()})));
      counts = first == 0 ? some : counts + some;
    }
  }
  return counts;
}

/// Zeros of shape `to`, but for the elements of `x` at their row-major `indices` in that. The last
/// of equal indices wins.
template <operand X, operand I, class T = dtype_of<X>>
expr<T> max_unpool(const X& x, const I& indices, const shape& to) {
  using namespace detail;
  rules::indices::require<dtype_of<I>>();
  if (x.shape() != indices.shape())
    fail("max_unpool", "shapes {} and {} differ", x.shape().str(), indices.shape().str());
  expr<T> zeros(make_constant(dtype_for<T>, 0, to));
  if constexpr (integer<dtype_of<I>>) {
    const auto positions = checked_positions<std::int64_t>("max_unpool", expr(indices), to.count());
    return make_scatter<void>("max_unpool", zeros, positions.untyped(), expr(x));
  }
  return zeros;
}

template <operand X>
tensor<std::int64_t> backend::nonzero(const X& x) const {
  const auto places =
      detail::places_of(*this, reshape(detail::cast_if_needed<bool>(x), {x.size()}));
  if (x.rank() == 0 || places.size() == 0) return empty<std::int64_t>({x.rank(), places.size()});
  const dims strides = detail::layout::dense(x.shape()).strides;
  std::vector<expr<std::int64_t>> coordinates;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const auto quotient = strides[axis] == 1 ? places : places / strides[axis];
    coordinates.push_back(axis == 0 ? quotient : quotient % x.shape()[axis]);
  }
  return eval(stack(0, coordinates));
}

}  // namespace samebits
