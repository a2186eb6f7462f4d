#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "samebits/plan/fused.hpp"

// Puts a body's axes in the order in which they are best walked, and merges them.

namespace samebits::detail {

/// Whether a step along `outer` carries on from the end of `inner`.
inline bool runs_on(const fused& body, const affine& form, variable_id outer, variable_id inner) {
  return form[outer] == form[inner] * body.extent(inner);
}

/// Makes list[inner] span the axis before it too. A form that does not run on from the one into the
/// other gets the two old axes back, as digits of the new one.
inline void merge_axes(fused& body, vector<variable_id>& list, std::size_t inner) {
  const variable_id high = list[inner - 1];
  const variable_id low = list[inner];
  const std::int64_t low_extent = body.extent(low);
  const variable_id low_digit = body.space.variables.size();
  bool needs_digits = false;
  body.for_each_form([&](affine& form) {
    if (!runs_on(body, form, high, low)) {
      needs_digits = true;
      form.set(low_digit, form[low]);
      form.set(low_digit + 1, form[high]);
      form.set(low, 0);
    }
    form.set(high, 0);
  });
  if (needs_digits) {
    constexpr auto digit = variable::role::digit;
    body.space.variables.push_back({digit, low_extent, affine::of(low), 1});
    body.space.variables.push_back({digit, body.extent(high), affine::of(low), low_extent});
  }
  body.space.variables[low].extent *= body.extent(high);
  list.erase(list.begin() + static_cast<std::ptrdiff_t>(inner - 1));
}

/// Reverses and sorts the axes so that the first output is written in ascending order.
inline void follow_first_output(fused& body) {
  const affine& out = body.stores.front().at;
  for (const variable_id v : body.axes) {
    if (out[v] > 0) continue;
    const std::int64_t last = body.extent(v) - 1;
    body.for_each_form([&](affine& form) {
      form.offset += form[v] * last;
      form.set(v, -form[v]);
    });
  }
  const auto is_faster = [&](variable_id a, variable_id b) { return out[a] < out[b]; };
  for (auto next = body.axes.begin(); next != body.axes.end(); ++next) {
    std::iter_swap(next, std::max_element(next, body.axes.end(), is_faster));
  }
}

/// Leaves as few axes as all accesses allow, but at least one, and at most one that is reduced.
inline void simplify(fused& body) {
  follow_first_output(body);
  for (vector<variable_id>* list : {&body.axes, &body.reduced}) {
    for (std::size_t inner = list->size(); inner-- > 1;) {
      bool all_run_on = true;
      body.for_each_form([&](const affine& form) {
        all_run_on &= runs_on(body, form, (*list)[inner - 1], (*list)[inner]);
      });
      if (all_run_on) merge_axes(body, *list, inner);
    }
  }
  while (body.reduced.size() > 1) merge_axes(body, body.reduced, body.reduced.size() - 1);
  if (body.axes.empty()) body.axes.push_back(body.space.add({variable::role::axis, 1}));
}

}  // namespace samebits::detail
