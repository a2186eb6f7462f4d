#pragma once

#include "samebits/plan/fused.hpp"

namespace samebits::detail {

/// The load of an operand of a routine, from its first element on. An input that is dense is read
/// where it lies, unless it is of bools, whose bytes may be anything. The rest are stored.
inline step dense_load(const node& operand) {
  const node* x = &operand;
  affine first;
  while (const auto* view = x->as<view_node>()) {
    const node& whole = *x->operands[0];
    const bool is_in_memory = whole.as<leaf_node>() || whole.as<routine_node>();
    if (!view->layout.is_dense() || (x->count() < whole.count() && !is_in_memory)) break;
    first.offset += view->layout.offset;
    x = &whole;
  }
  const auto* leaf = x->as<leaf_node>();
  if (leaf == nullptr) return {x, 0, first};
  if (!leaf->data.layout.is_dense() || x->type == dtype::b8) return {&operand, 0, affine()};
  first.offset += leaf->data.layout.offset;
  return {x, 0, first, load_step{false}};
}

/// The body of a routine's stage, which only says what it reads: step k loads all of operand k.
inline fused body_of_routine(const node& x) {
  fused body;
  for (const node_ptr& operand : x.operands) {
    step& load = body.steps.emplace_back(dense_load(*operand));
    load.at.set(body.space.add({variable::role::axis, operand->count()}), 1);
  }
  return body;
}

}  // namespace samebits::detail
