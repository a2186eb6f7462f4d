#pragma once

#include <cstddef>

#include "samebits/onnx/operators/helpers.hpp"

// The operators that pick elements by their values. Most have shapes that depend on those.

namespace samebits::detail::importer {

/// The indices of the true elements of a list.
inline any_expr places_where(const call& c, const any_expr& mask) {
  return squeeze(c.nonzero(flattened(mask)), 0);
}

/// The indices of the first k elements in order. Of equal ones, the earlier comes first.
inline void greatest_or_least_k(call& c) {
  const auto axis = static_cast<i64>(c.axis(-1));
  const i64 k = c.has(1) ? c.scalar(1) : c.integer("k");
  const any_expr keys = with_one_zero(c.in());
  const any_expr greatest = top_k(keys, k, axis).second;
  const any_expr indices =
      c.flag("largest", true) ? greatest : slice(argsort(keys, axis), axis, 0, k);
  c.give(take_along_axis(c.in(), indices, axis));
  c.give(indices);
}

inline void compress(call& c) {
  const bool has_axis = c.attribute("axis") != nullptr;
  c.give(take(has_axis ? c.in() : flattened(c.in()), places_where(c, c.in(1)),
              has_axis ? c.axis({}) : 0));
}

/// The order that sorts the rows of a matrix, by stable sorts from the last column to the first.
inline any_expr order_of_rows(const any_expr& rows) {
  constexpr i64 longest = 1 << 16;
  if (rows.shape()[1] > longest) reject("its slices have more than {} elements", longest);
  any_expr order = arange(rows.shape()[0], index_dtype);
  for (i64 column = rows.shape()[1]; column-- > 0;)
    order = take(order, argsort(take(entry_of(rows, 1, column), order, 0), 0), 0);
  return order;
}

inline void unique(call& c) {
  const bool has_axis = c.attribute("axis") != nullptr;
  const any_expr x = has_axis ? c.in() : flattened(c.in());
  const std::size_t axis = has_axis ? c.axis({}) : 0;
  const i64 n = x.shape()[axis];
  const any_expr rows =
      reshape(with_one_zero(with_axis_moved(x, axis, 0)), {n, x.shape().with(axis, 1).count()});
  const any_expr order = c.store().eval(order_of_rows(rows));
  const any_expr sorted = take(rows, order, 0);
  const any_expr differs = any(slice(sorted, 0, 1, end) != slice(sorted, 0, 0, -1), {1});
  const any_expr is_new = slice(padded(differs, 0, 1, 0, constant(true)), 0, 0, n);
  const any_expr starts = places_where(c, is_new);

  any_expr firsts = take(order, starts, 0);
  any_expr counts = slice(padded(starts, 0, 0, 1, constant(n)), 0, 1, end) - starts;
  any_expr groups = cumsum(cast(is_new, index_dtype), 0) - 1;
  if (!c.flag("sorted", true)) {
    const any_expr as_met = argsort(firsts, 0);
    firsts = take(firsts, as_met, 0);
    counts = take(counts, as_met, 0);
    groups = take(argsort(as_met, 0), groups, 0);
  }
  c.give(take(x, firsts, axis));
  c.give(firsts);
  c.give(scatter(groups, order, groups, 0));
  c.give(counts);
}

/// ONNX lists the batch, the class and the index of each chosen box.
inline void suppress_boxes(call& c) {
  const auto has = [&](std::size_t i) { return c.has(i) && c.in(i).size() > 0; };
  const any_expr lists = c.store().eval(non_max_suppression(
      c.in(), c.in(1),
      {.max_boxes = has(2) ? std::max<i64>(c.scalar(2), 0) : 0,
       .iou_threshold = has(3) ? c.scalar<float>(3) : 0,
       .score_threshold = has(4) ? std::optional(c.scalar<float>(4)) : std::nullopt,
       .centered = c.flag("center_point_box")}));
  const any_expr places = places_where(c, lists >= 0);
  const any_expr list_number = places / lists.shape()[2];
  c.give(stack(1, list_number / lists.shape()[1], list_number % lists.shape()[1],
               take(flattened(lists), places, 0)));
}

inline operator_table selection_operators() {
  return {
      {"Compress", {compress}},
      {"NonMaxSuppression", {.compute = suppress_boxes, .has_other_dtype = true}},
      {"NonZero", {.compute = [](call& c) { c.give(c.nonzero(c.in())); }, .has_other_dtype = true}},
      {"TopK", {greatest_or_least_k}},
      {"Unique", {unique}},
  };
}

}  // namespace samebits::detail::importer
