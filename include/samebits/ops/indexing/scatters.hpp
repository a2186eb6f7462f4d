#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "samebits/graph/backend.hpp"
#include "samebits/host/routines/scatter.hpp"
#include "samebits/ops/indexing/sorting.hpp"
#include "samebits/ops/reduce/scans.hpp"

// The operators that write to places which values name.
namespace samebits {

SAMEBITS_RULE(bincount, x.is_integer(), "bincount is for integers; cast<T>() first");

/// What an update does to the element that it meets.
enum class combine : std::uint8_t { replace, add, multiply, minimum, maximum };

namespace detail {

inline void require_combinable(combine how, any_dtype type) {
  if (how > combine::maximum)
    fail("scatter", "{} is none of the five ways to combine", static_cast<int>(how));
  if (how != combine::replace && !type.is_number())
    fail("scatter", "only integers and floats can be combined; cast() first, or replace");
}

/// The routine that combines elements of T by `Op`.
template <class T, template <class> class Op>
constexpr routine_node combining() {
  return {scatter_job{&op_for<Op<T>>}, &host_scatter<T, Op<T>>, &write_scatter, &op_for<Op<T>>};
}

/// By `combine`, from `add` on.
template <class T>
struct combining_routines {
  static constexpr std::array value{combining<T, ops::add>(), combining<T, ops::multiply>(),
                                    combining<T, ops::minimum>(), combining<T, ops::maximum>()};
};

template <class Bits>
struct replacing_loops {
  static constexpr routine_loops value = &host_scatter<Bits, void>;
};

template <class T>
struct histogram_loops {
  static constexpr routine_loops value = &host_histogram<T>;
};

/// `x`, with `updates` applied at the row-major `positions`, as `scatter_job` describes.
inline node_ptr make_scatter(std::string_view who, const routine_node& routine, const node_ptr& x,
                             const node_ptr& positions, const node_ptr& updates) {
  if (positions->count() == 0) return x;
  if (positions->count() > most_counted)
    fail(who, "{} updates are too many: the limit is 2^32 - 1", positions->count());
  return make_node(routine, x->type, x->shape, {x, positions, updates});
}

template <any_operand X>
expr_like<X> replaced(std::string_view who, const X& x, const node_ptr& positions,
                      const node_ptr& updates) {
  const routine_loops loops = *look_up<routine_loops, rules::bit_patterns, replacing_loops>(
      derive<bits_dtype>(dtype_in(x)));
  return with_dtype_of(
      x, make_scatter(who, {scatter_job{}, loops, &write_scatter}, node_of(x), positions, updates));
}

/// 16-bit floats are combined in float. Only the elements that have updates are rounded back, so
/// the others keep their bits.
template <any_operand X>
X combined(const X& x, const node_ptr& positions, const X& updates, combine how) {
  const auto& routines =
      *look_up<std::array<routine_node, 4>, rules::working_numbers, combining_routines>(
          derive<working_dtype>(dtype_in(x)));
  const node_ptr wide =
      make_scatter("scatter", routines[static_cast<std::size_t>(how) - 1], to_working(x).untyped(),
                   positions, to_working(updates).untyped());
  if (!is_narrow_float(dtype_in(x))) return with_dtype_of(x, wide);
  const node_ptr touched = make_take(make_reshape(wide, {x.size()}), 0, positions);
  return replaced("scatter", x, positions, from_working(dtype_in(x), touched).untyped());
}

/// The row-major positions in `target` of indices along `axis`, which broadcast to `all`.
template <class Dtype, any_operand I>
node_ptr row_major_positions(const shape& target, std::size_t axis, const I& indices,
                             const shape& all, Dtype type) {
  const dims strides = layout::dense(target).strides;
  auto sum = checked_positions("scatter", indices, target[axis], type);
  if (strides[axis] > 1) sum = sum * strides[axis];
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i == axis || all[i] == 1) continue;
    const auto places = cast_if_needed(arange<std::int64_t>(all[i]), type);
    sum = sum + reshape(places, only_along(i, all[i], all.size())) * strides[i];
  }
  return broadcast_to(sum, all).untyped();
}

/// The row-major indices of the true elements of a flat mask.
template <class Bool>
expr<std::int64_t> places_of(const backend& on, const expr<Bool>& mask) {
  using index = deferred<std::int64_t, Bool>;
  if (mask.size() == 0) return constant<index>(0, {0});
  const tensor<index> so_far = on.eval(cumsum(cast<index>(mask), 0));
  expr<index> none = constant<index>(0, {on.item(so_far, {-1})});
  if (none.size() == 0) return none;
  return replaced("nonzero", none, where(mask, so_far - 1, -1).untyped(),
                  arange<index>(mask.size()).untyped());
}

/// What `backend::nonzero` gives for a mask of any shape.
template <class Bool>
tensor<std::int64_t> coordinates_of(const backend& on, const expr<Bool>& mask) {
  const auto places = places_of(on, reshape(mask, {mask.size()}));
  if (mask.rank() == 0 || places.size() == 0)
    return on.empty<std::int64_t>({mask.rank(), places.size()});
  const dims strides = layout::dense(mask.shape()).strides;
  std::vector<std::remove_const_t<decltype(places)>> coordinates;
  for (std::size_t axis = 0; axis < mask.rank(); ++axis) {
    const auto quotient = strides[axis] == 1 ? places : places / strides[axis];
    coordinates.push_back(axis == 0 ? quotient : quotient % mask.shape()[axis]);
  }
  return on.eval(stack(0, coordinates));
}

}  // namespace detail

/// A copy of `x`, to which each update is applied in row-major order: at its index along `axis`,
/// and in its own place along the others. Indices and updates broadcast to each other.
template <detail::any_operand X, detail::any_operand I, argument U>
detail::expr_like<X, I, U> scatter(const X& x, const I& indices, const U& updates,
                                   std::int64_t axis, combine how = combine::replace) {
  using namespace detail;
  constexpr std::string_view who = "scatter";
  require<rules::indices>(who, dtype_in(indices));
  const expr_like<X> given = expr_as(who, dtype_in(x), updates);
  const std::size_t along = checked_axis(who, axis, x.rank());
  require_combinable(how, dtype_in(x));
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

  const node_ptr positions =
      x.size() <= most_in_int32
          ? row_major_positions(x.shape(), along, indices, all,
                                derive<position_dtype>(dtype_in(indices)))
          : row_major_positions(x.shape(), along, indices, all, as_dtype<std::int64_t>);
  if (how == combine::replace)
    return replaced(who, x, positions, broadcast_to(given, all).untyped());
  return combined(expr_like<X>(x), positions, broadcast_to(given, all), how);
}

/// How often each of 0 to n - 1 occurs in `x`. Any other value is an error.
template <detail::any_operand X>
detail::expr_of<std::int64_t, X> bincount(const X& x, std::int64_t n) {
  using namespace detail;
  using counter = deferred<std::uint32_t, X>;
  require<rules::bincount>("bincount", dtype_in(x));
  if (n < (x.size() > 0 ? 1 : 0)) fail("bincount", "there are {} bins for {} values", n, x.size());
  const routine_node routine{histogram_job{{"bincount", n, false}},
                             *look_up<routine_loops, rules::bincount, histogram_loops>(dtype_in(x)),
                             &write_histogram};
  const auto values = reshape(expr_like<X>(x), {x.size()});
  auto counts = constant<deferred<std::int64_t, X>>(0, {n});
  for (std::int64_t first = 0; first < x.size(); first += most_counted) {
    const auto part =
        x.size() <= most_counted ? values : slice(values, 0, first, first + most_counted);
    const auto some =
        cast<std::int64_t>(expr<counter>(make_node(routine, dtype::u32, {n}, {part.untyped()})));
    counts = first == 0 ? some : counts + some;
  }
  return counts;
}

/// Zeros of shape `to`, but for the elements of `x` at their row-major `indices` in that. The last
/// of equal indices wins.
template <detail::any_operand X, detail::any_operand I>
detail::expr_like<X, I> max_unpool(const X& x, const I& indices, const shape& to) {
  using namespace detail;
  if (x.shape() != indices.shape())
    fail("max_unpool", "shapes {} and {} differ", x.shape().str(), indices.shape().str());
  const auto positions =
      checked_positions("max_unpool", indices, to.count(), as_dtype<std::int64_t>);
  const node_ptr values = node_of(x);
  return replaced("max_unpool", with_dtype_of(x, make_constant(values->type, 0, to)),
                  positions.untyped(), values);
}

template <detail::any_operand X>
auto backend::nonzero(const X& x) const {
  using result = std::conditional_t<operand<X>, tensor<std::int64_t>, any_tensor>;
  return result(detail::coordinates_of(*this, detail::cast_if_needed<bool>(x)));
}

}  // namespace samebits
