#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "samebits/onnx/operators/helpers.hpp"

// Gathers and scatters.

namespace samebits::detail::importer {

/// One fixed index gives a view, which fuses into anything.
inline void gather(call& c) {
  const auto axis = static_cast<i64>(c.axis(0));
  if (!c.is_fixed(1) || c.in(1).size() != 1) return c.give(take(c.in(), c.in(1), axis));
  require<rules::indices>("take", c.in(1).dtype());
  const index_rule rule{"take", extent_of(c.in(), axis)};
  const i64 index = c.scalar(1);
  if (!rule.allows(index)) rule.refuse(index);
  const shape to = followed_by(followed_by(extents_of(c.in(), 0, axis), c.in(1).shape()),
                               extents_of(c.in(), axis + 1));
  c.give(reshape(entry_of(c.in(), axis, index < 0 ? index + rule.extent : index), to));
}

/// Along the other axes, the indices may be shorter than the input.
inline void gather_elements(call& c) {
  any_expr x = c.in();
  const any_expr& indices = c.with_rank(1, x.rank(), x.rank());
  for (const i64 other : other_axes({c.axis(0)}, x.rank()))
    x = slice(x, other, 0, extent_of(indices, other));
  c.give(take_along_axis(x, indices, c.axis(0)));
}

/// The row-major positions in `extents` of the coordinates along the last axis of `indices`. Each
/// coordinate is checked by itself.
inline any_expr row_major_position(const any_expr& indices, const shape& extents) {
  if (extent_of(indices, -1) != std::ssize(extents)) {
    reject("indices of shape {} do not name places in {}", indices.shape().str(), extents.str());
  }
  const expr<i64> all = converted(indices, index_dtype).as<i64>();
  any_expr position = zeros(extents_of(indices, 0, indices.rank() - 1), index_dtype);
  for (std::size_t k = 0; k < extents.size(); ++k) {
    const auto coordinate = entry_of(all, -1, k).as<i64>();
    position =
        position * extents[k] + checked_positions("indices", coordinate, extents[k], as_dtype<i64>);
  }
  return position;
}

/// The first input as (batches, places, slices), the positions of the second's indices among those
/// places as (batches, count, 1), and the shape of the slices that they name.
inline std::tuple<any_expr, any_expr, shape> slices_named(const call& c, i64 batch_axes) {
  const any_expr& x = c.in();
  const any_expr& indices = c.with_rank(1, 1);
  const i64 depth = extent_of(indices, -1);
  if (batch_axes < 0 || batch_axes >= std::ssize(indices.shape()) ||
      batch_axes + depth > std::ssize(x.shape())) {
    reject("indices of shape {} do not fit {}", indices.shape().str(), x.shape().str());
  }
  const shape places = extents_of(x, batch_axes, batch_axes + depth);
  const shape slices = extents_of(x, batch_axes + depth);
  const any_expr position = row_major_position(indices, places);
  return {reshape(x, {extents_of(x, 0, batch_axes).count(), places.count(), slices.count()}),
          reshape(position, {extents_of(position, 0, batch_axes).count(),
                             extents_of(position, batch_axes).count(), 1}),
          followed_by(position.shape(), slices)};
}

inline void gather_slices(call& c) {
  const auto [x, position, extents] = slices_named(c, c.integer("batch_dims", 0));
  c.give(reshape(take_along_axis(x, position, 1), extents));
}

inline combine combination(const call& c) {
  return c.choice<combine>("reduction", {{"none", combine::replace},
                                         {"add", combine::add},
                                         {"mul", combine::multiply},
                                         {"min", combine::minimum},
                                         {"max", combine::maximum}});
}

/// The mean of each element and its updates. That of integers is exact, and rounded down: their
/// quotients and remainders are added apart, so that no sum overflows.
inline any_expr averaged(const any_expr& x, const any_expr& indices, const any_expr& updates,
                         i64 axis) {
  const auto total = [&](const any_expr& own, const any_expr& more) {
    return scatter(own, indices, more, axis, combine::add);
  };
  if (x.dtype().is_floating()) {
    const any_dtype real = widened(x).dtype();
    const any_expr counts = total(ones(x.shape(), index_dtype), ones(updates.shape(), index_dtype));
    return converted(total(widened(x), widened(updates)) / cast(counts, real), x.dtype());
  }
  if (x.dtype().is_bool()) reject("it cannot take a mean of bool");
  const any_dtype wide = x.dtype().size() == 8 ? x.dtype() : index_dtype;
  const any_expr counts = total(ones(x.shape(), wide), ones(updates.shape(), wide));
  any_expr reached = counts;
  for (const i64 other : other_axes({axis}, x.rank()))
    reached = slice(reached, other, 0, extent_of(updates, other));
  const any_expr of_updates = take_along_axis(reached, indices, axis);
  const any_expr own = converted(x, wide);
  const any_expr more = converted(updates, wide);
  return converted(total(divide(own, counts, downward), divide(more, of_updates, downward)) +
                       total(remainder(own, counts), remainder(more, of_updates)) / counts,
                   x.dtype());
}

/// Truth values combine as counts do.
inline any_expr updated(const call& c, const any_expr& x, const any_expr& indices,
                        const any_expr& updates, i64 axis) {
  if (c.text("reduction", "none") == "mean") return averaged(x, indices, updates, axis);
  const combine how = combination(c);
  if (!x.dtype().is_bool() || how == combine::replace)
    return scatter(x, indices, updates, axis, how);
  const auto counts =
      scatter(cast<std::uint32_t>(x), indices, cast<std::uint32_t>(updates), axis, how);
  return cast<bool>(counts);
}

inline void scatter_elements(call& c) { c.give(updated(c, c.in(), c.in(1), c.in(2), c.axis(0))); }

inline void scatter_slices(call& c) {
  const auto [x, position, extents] = slices_named(c, 0);
  const any_expr updates = reshape(c.in(2), position.shape().with(2, x.shape()[2]));
  c.give(reshape(updated(c, x, position, updates, 1), c.in().shape()));
}

/// From opset 11 on, negative indices count from the end. Others outside give no `on` value.
inline void one_hot(call& c) {
  const i64 depth = c.scalar(1);
  const std::size_t axis = checked_axis("axis", c.integer("axis", -1), c.in().rank() + 1);
  any_expr index = expand_dims(converted(c.in(), index_dtype), axis);
  if (c.opset() >= 11) index = where(index < 0, index + depth, index);
  const any_expr values = reshape(c.in(2), {2});
  c.give(where(index == places_along(index.shape().with(axis, depth), axis), entry_of(values, 0, 1),
               entry_of(values, 0, 0)));
}

inline void reverse_sequence(call& c) {
  const any_expr& x = c.with_rank(0, 2);
  const std::size_t time = checked_axis("time_axis", c.integer("time_axis", 0), 2);
  const std::size_t batch = checked_axis("batch_axis", c.integer("batch_axis", 1), 2);
  const any_expr lengths = along_axis(c.in(1), batch, x.rank());
  const any_expr step = places_along(x.shape(), time);
  c.give(take_along_axis(x, where(step < lengths, lengths - 1 - step, step), time));
}

inline operator_table indexing_operators() {
  return {
      {"Gather", {gather}},
      {"GatherElements", {gather_elements}},
      {"GatherND", {gather_slices}},
      {"OneHot", {.compute = one_hot, .dtype_input = 2}},
      {"ReverseSequence", {reverse_sequence}},
      {"Scatter", {scatter_elements}},
      {"ScatterElements", {scatter_elements}},
      {"ScatterND", {scatter_slices}},
  };
}

}  // namespace samebits::detail::importer
