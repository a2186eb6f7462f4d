#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "samebits/ops/indexing/scatters.hpp"
#include "samebits/transforms/gradients/fold_rules.hpp"

// The rules of gathers, scatters and concatenations.
namespace samebits::detail::gradients {

/// Zeros of shape `to`, to which `g` is added at these row-major positions. If those are fewer than
/// the elements of `g`, each counts whole rows.
template <class W>
expr<W> added_at(const shape& to, const node_ptr& positions, const expr<W>& g) {
  return combined(constant(W(), to), positions, g, combine::add);
}

/// The positions of a gather, of whichever dtype, as `Index`.
template <class Index>
expr<Index> positions_in(const node_ptr& x) {
  using kinds = rules::one_of<std::uint8_t, std::uint16_t, std::int32_t, std::int64_t>;
  return expr<Index>(with_type<kinds>(
      any_dtype(x->type), [&]<class T>(T) { return cast_if_needed<Index>(expr<T>(x)).untyped(); }));
}

template <class W, class Index>
expr<W> of_gather(const site<W>& s, std::size_t axis) {
  const shape& from = s.input(0)->shape;
  const expr<Index> positions = positions_in<Index>(s.input(1));
  if (s.g.shape()[axis] == 1) {
    const auto places =
        reshape(arange<Index>(from[axis]), only_along(axis, from[axis], from.size()));
    return where(places == positions, s.g + 0, 0);
  }
  // Along some axes the positions do not change. Those go last, and are scattered as whole rows.
  dims moving;
  dims in_rows;
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (i != axis) (positions.shape()[i] > 1 ? moving : in_rows).push_back(i);
  }
  const dims order = followed_by(followed_by(moving, {axis}), in_rows);
  const std::int64_t lists = positions.size() / positions.shape()[axis];
  expr<Index> rows = reshape(transpose(positions, order), {lists, -1});
  if (lists > 1) rows = rows + expand_dims(arange<Index>(lists) * from[axis], 1);
  const shape moved = layout::dense(from).only(order).shape;
  return transpose(added_at(moved, rows.untyped(), transpose(s.g, order)), inverse_of(order));
}

template <class W>
expr<W> of_gather(const site<W>& s, const gather_node& gather) {
  return s.input(0)->count() <= most_in_int32
             ? of_gather<W, deferred<std::int32_t, W>>(s, gather.axis)
             : of_gather<W, deferred<std::int64_t, W>>(s, gather.axis);
}

template <class W>
shares<W> of_scatter(const site<W>& s, const scatter_job& job) {
  using X = expr<W>;
  const node_ptr& positions = s.input(1);
  const shape& of_updates = s.input(2)->shape;
  const auto taken = [&]<class T>(const expr<T>& x) {
    const expr<T> rows = reshape(x, {-1, row_of_scatter(s.of)});
    return reshape(
        expr<T>(make_take(rows.untyped(), 0, make_reshape(positions, {positions->count()}))),
        of_updates);
  };
  if (job.combine == nullptr) {
    // Of the updates to one element, only the last counts.
    using index = deferred<std::int64_t, W>;
    const auto turns = reshape(arange<index>(positions->count()), of_updates);
    const auto last = replaced("grad", constant<index>(-1, s.of.shape), positions, turns.untyped());
    return {where(last < 0, s.g, 0), std::nullopt, where(taken(last) == turns, taken(s.g), 0)};
  }
  if (job.combine->name == "add") return {s.g, std::nullopt, taken(s.g)};

  const X x = s.x(0);
  const X u = s.x(2);
  const auto count_of = [&](const expr<bool>& holds) {
    return added_at(s.of.shape, positions, cast<W>(holds));
  };
  if (job.combine->name == "multiply") {
    const X factors = where(u == 0, 1, u);
    const X product = combined(constant(W(1), s.of.shape), positions, factors, combine::multiply);
    const X zeros = count_of(u == 0);
    return {where(zeros == 0, s.g * product, 0), std::nullopt,
            where(taken(zeros) == cast<W>(u == 0), taken(s.g * (x * product)) / factors, 0)};
  }
  const expr<bool> keeps = attains(x, s.y());
  const expr<bool> wins = attains(u, taken(s.y()));
  const X share = s.g / (cast<W>(keeps) + count_of(wins));
  return {where(keeps, share, 0), std::nullopt, where(wins, taken(share), 0)};
}

template <class W>
shares<W> of_concatenation(const site<W>& s, const concat_node& concat) {
  shares<W> pieces;
  std::int64_t stop = 0;
  for (const node_ptr& piece : s.of.operands) {
    const std::int64_t start = std::exchange(stop, stop + piece->shape[concat.axis]);
    pieces.push_back(slice(s.g, static_cast<std::int64_t>(concat.axis), start, stop));
  }
  return pieces;
}

}  // namespace samebits::detail::gradients
