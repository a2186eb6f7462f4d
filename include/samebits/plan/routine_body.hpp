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

/// The load of an operand through any views that leave it a stride for each axis, and that keep its
/// rows side by side unless it `takes_any_rows`. It gets a new variable for each axis.
inline step strided_load(const node& operand, bool takes_any_rows, index_space& space) {
  vector<variable_id> axes;
  for (const std::int64_t extent : operand.shape)
    axes.push_back(space.add({variable::role::axis, extent}));
  index_space trial = space;
  step load{&operand, 0, space.index_over(axes)};
  const auto is_plain = [&](const affine& at) {
    return trial.variables.size() == space.variables.size() &&
           (takes_any_rows || at[axes.back()] == 1 || space[axes.back()].extent == 1);
  };
  affine at = load.at;
  for (const node* x = &operand;; x = x->operands[0].get()) {
    if (const auto* leaf = x->as<leaf_node>()) {
      at = trial.through(leaf->data.layout, at);
      return is_plain(at) ? step{x, 0, at, load_step{false}} : load;
    }
    // A small part of a computed value is better stored by itself.
    const auto* view = x->as<view_node>();
    if (view == nullptr ||
        (!x->operands[0]->operands.empty() && !x->operands[0]->as<view_node>() &&
         !x->operands[0]->as<routine_node>() && x->count() < x->operands[0]->count()))
      return load;
    at = trial.through(view->layout, at);
    if (is_plain(at)) load = {x->operands[0].get(), 0, at};
  }
}

/// The strides of each operand of a routine that takes any.
inline vector<dims> strides_of_operands(const node& x, const fused& body) {
  vector<dims> all;
  variable_id next = 0;
  for (std::size_t k = 0; k < x.operands.size() && x.as<routine_node>()->takes_strides(); ++k) {
    dims& strides = all.emplace_back();
    for (const std::int64_t extent : x.operands[k]->shape) {
      strides.push_back(extent > 1 ? body.steps[k].at[next] : 0);
      ++next;
    }
  }
  return all;
}

/// The body of a routine's stage, which only says what it reads: step k loads all of operand k.
inline fused body_of_routine(const node& x) {
  fused body;
  for (const node_ptr& operand : x.operands) {
    if (x.as<routine_node>()->takes_strides()) {
      body.steps.push_back(strided_load(*operand, x.as<routine_node>()->packs(), body.space));
      continue;
    }
    step& load = body.steps.emplace_back(dense_load(*operand));
    load.at.set(body.space.add({variable::role::axis, operand->count()}), 1);
  }
  return body;
}

}  // namespace samebits::detail
