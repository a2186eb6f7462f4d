#pragma once

#include <cstddef>
#include <utility>

#include "samebits/onnx/operators/layout.hpp"

// Sequences and optionals. They are never traced, so that a sequence may grow with no new plan.

namespace samebits::detail::importer {

/// The place that input i names in a sequence, among `places`.
inline i64 place_in_sequence(const call& c, std::size_t i, i64 places) {
  if (!c.has(i) && places > 0) return places - 1;
  const i64 given = c.has(i) ? c.scalar(i) : -1;
  const i64 place = given < 0 ? given + std::ssize(c.items()) : given;
  if (place < 0 || place >= places)
    reject("a sequence of {} tensors has no position {}", c.items().size(), given);
  return place;
}

inline void construct_sequence(call& c) {
  c.wait();
  sequence items;
  for (std::size_t i = 0; i < c.input_count(); ++i) items.push_back(c.in(i));
  c.give(value::of(items));
}

inline void insert_into_sequence(call& c) {
  const i64 place = place_in_sequence(c, 2, std::ssize(c.items()) + 1);
  c.give(value::of(c.items().inserted(place, c.in(1))));
}

inline void erase_from_sequence(call& c) {
  c.give(value::of(c.items().erased(place_in_sequence(c, 1, std::ssize(c.items())))));
}

inline void item_of_sequence(call& c) {
  c.give(c.items()[place_in_sequence(c, 1, std::ssize(c.items()))]);
}

/// One size is that of every piece but the last. `keepdims` counts only if that size is 1, which is
/// how PyTorch writes `unbind`.
inline void split_to_sequence(call& c) {
  constexpr i64 most_pieces = 1 << 24;
  const any_tensor x = c.store().eval_anywhere(c.in());
  const std::size_t axis = c.axis(0);
  const i64 extent = x.shape()[axis];
  list sizes = c.has(1) ? c.ints(1) : list{1};
  bool keeps_axis = true;
  if (!c.has(1) || c.in(1).rank() == 0) {
    const i64 each = sizes[0];
    keeps_axis = each != 1 || c.flag("keepdims", true);
    if (each < 1 || extent / each > most_pieces) reject("it cannot cut {} by {}", extent, each);
    sizes.assign(extent / each, each);
    if (extent % each > 0) sizes.push_back(extent % each);
  }
  sequence items;
  for (const any_tensor& piece : pieces_of(x, axis, sizes))
    items.emplace_back(keeps_axis ? piece : squeeze(piece, axis));
  c.give(value::of(items));
}

/// Joins any number of tensors along an axis, with a copy for each and one plan for each shape.
inline any_tensor joined(tensor_store& store, const sequence& pieces, i64 axis) {
  const any_expr whole = concatenate(axis, pieces);
  any_tensor result = store.on().empty(whole.dtype(), whole.shape());
  i64 start = 0;
  for (const any_expr& piece : store.resident(pieces)) {
    const i64 stop = start + extent_of(piece, axis);
    store.on().assign(slice(result, axis, std::exchange(start, stop), stop), piece);
  }
  return result;
}

/// The same along a new axis.
inline any_tensor stacked(tensor_store& store, sequence pieces, i64 axis) {
  for (any_expr& piece : pieces) piece = expand_dims(piece, axis);
  return joined(store, pieces, axis);
}

inline void concatenate_sequence(call& c) {
  const i64 axis = c.integer("axis");
  c.give(c.flag("new_axis") ? stacked(c.store(), c.items().all(), axis)
                            : joined(c.store(), c.items().all(), axis));
}

inline bool is_present(const call& c) {
  return c.has(0) && (c.any_input(0).tensor || c.any_input(0).items);
}

inline void make_optional(call& c) {
  if (!c.has(0)) c.wait();
  c.give(c.has(0) ? c.any_input(0) : value());
}

inline void element_of_optional(call& c) {
  if (!is_present(c)) reject("its optional is empty");
  c.give(c.any_input(0));
}

inline operator_table sequence_operators() {
  const auto is_there = [](call& c) { c.give_fixed(constant(is_present(c))); };
  const auto length = [](call& c) { c.give(constant<i64>(std::ssize(c.items()))); };
  return {
      {"ConcatFromSequence", {concatenate_sequence}},
      {"Optional", {make_optional}},
      {"OptionalGetElement", {element_of_optional}},
      {"OptionalHasElement", {.compute = is_there, .has_other_dtype = true}},
      {"SequenceAt", {item_of_sequence}},
      {"SequenceConstruct", {construct_sequence}},
      {"SequenceEmpty", {construct_sequence}},
      {"SequenceErase", {erase_from_sequence}},
      {"SequenceInsert", {.compute = insert_into_sequence, .dtype_input = 1}},
      {"SequenceLength", {.compute = length, .has_other_dtype = true}},
      {"SplitToSequence", {split_to_sequence}},
  };
}

}  // namespace samebits::detail::importer
