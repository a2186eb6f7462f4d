#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "samebits/plan/draft.hpp"

// The index at which a concatenation, a window or a reduction needs an operand, and the variables
// that this adds to a draft.
namespace samebits::detail {

/// If `index` keeps to one coordinate along the axis of the concatenation `x`, as it does for one
/// channel of a stack, this makes the two stand for the piece that is there.
inline bool narrow_to_piece(draft& in, const node*& x, affine& index) {
  const std::size_t axis = x->as<concat_node>()->axis;
  const std::int64_t inner = layout::dense(x->shape).strides[axis];
  const std::int64_t whole = inner * x->shape[axis];
  std::int64_t low = index.offset % inner;
  std::int64_t high = low;
  for (const variable_id v : index.variables()) {
    if (index[v] % whole != 0) (index[v] < 0 ? low : high) += index[v] * (in.body.extent(v) - 1);
  }
  if (index.offset < 0 || low < 0 || high >= inner) return false;

  std::int64_t along = index.offset % whole / inner;
  auto piece = x->operands.begin();
  for (; along >= (*piece)->shape[axis]; ++piece) along -= (*piece)->shape[axis];
  x = piece->get();
  const std::int64_t part = inner * x->shape[axis];
  index.offset = index.offset / whole * part + along * inner + index.offset % inner;
  for (const variable_id v : index.variables()) {
    if (index[v] % whole == 0) index.set(v, index[v] / whole * part);
  }
  return true;
}

/// Also gives `inner` the window's taps and guards.
inline affine index_under_window(draft& in, const step& s, const window_node& window,
                                 scope& inner) {
  using role = variable::role;
  const node& operand = *s.source->operands[0];
  for (std::size_t k = 0; k < window.axes.size(); ++k) {
    const auto axis = static_cast<std::size_t>(window.axes[k]);
    inner.taps.push_back(in.body.space.add({role::tap, window.size[k]}));
    affine at = affine::of(inner.taps.back(), window.dilation[k]);
    at.add(in.coordinate(s.source->shape, axis, s.at), window.stride[k]).offset -= window.before[k];
    inner.guards.push_back(in.body.space.add({role::bounded, operand.shape[axis], at}));
  }
  return in.index_in(operand, s, window.axes, inner.guards);
}

/// A reduction's operand, seen along the axes that remain and along those that do not.
inline std::pair<layout, layout> kept_and_reduced(const step& s, const reduce_node& reduce) {
  const layout whole = layout::dense(s.source->operands[0]->shape);
  return {whole.only(other_axes(reduce.axes, whole.rank())), whole.only(reduce.axes)};
}

/// The body's first reduction also chooses its reduced axes.
inline affine index_under_reduction(draft& in, const step& s, const reduce_node& reduce) {
  fused& body = in.body;
  const auto [kept, row] = kept_and_reduced(s, reduce);
  if (body.reduced.empty()) {
    body.reduced = in.unused_axes(s.at);
    body.axes.erase_if([&](variable_id v) { return !body.space.depends(s.at, v); });
  }
  if (body.reduced.empty()) {
    for (const std::int64_t extent : row.shape) {
      if (extent > 1) body.reduced.push_back(body.space.add({variable::role::axis, extent}));
    }
  }
  affine index = body.space.through(kept, s.at);
  return index.add(body.space.through(row, body.space.index_over(body.reduced)));
}

/// Also sets `guard`, the place in the whole reduction.
inline affine index_under_segments(draft& in, const step& s, const reduce_node& reduce,
                                   variable_id& guard) {
  if (in.segments) {
    guard = in.segments->guard;
    return in.segments->index;
  }
  index_space& space = in.body.space;
  const auto [kept, row] = kept_and_reduced(s, reduce);
  const shape& parts = s.source->shape;
  in.body.reduced = {space.add({variable::role::axis, reduce.segment})};
  affine place = affine::of(in.body.reduced[0]);
  place.add(in.coordinate(parts, reduce.segment_axis, s.at), reduce.segment);
  guard = space.add({variable::role::bounded, row.shape.count(), place});
  affine index = space.through(kept, in.coordinate(parts, 1 - reduce.segment_axis, s.at));
  in.segments = {guard, index.add(space.through(row, affine::of(guard)))};
  return index;
}

}  // namespace samebits::detail
