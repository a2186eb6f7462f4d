#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "samebits/onnx/operators/helpers.hpp"

// The operators that only move elements about, by rules that do not depend on them.

namespace samebits::detail::importer {

inline list required_ints(const call& c, const char* name, std::size_t i) {
  const auto found = c.ints_from(name, i);
  if (!found) reject("it has no {}", name);
  return *found;
}

/// An extent of 0 is the input's, unless it is allowed to be 0.
inline void reshape_input(call& c) {
  dims to = required_ints(c, "shape", 1);
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (to[i] == 0 && !c.flag("allowzero")) to[i] = extent_of(c.in(), i);
  }
  c.give(reshape(c.in(), to));
}

inline void flatten(call& c) {
  const any_expr& x = c.in();
  const bool is_last = c.integer("axis", 1) == static_cast<i64>(x.rank());
  const std::size_t axis = is_last ? x.rank() : c.axis(1);
  c.give(reshape(x, {extents_of(x, 0, axis).count(), extents_of(x, axis).count()}));
}

/// An empty attribute is none, and an empty input names no axis.
inline void squeeze_input(call& c) {
  const list axes = c.ints_from("axes", 1).value_or(list());
  c.give(axes.empty() && !c.has(1) ? squeeze(c.in())
                                   : squeeze(c.in(), distinct_axes(axes, c.in().rank())));
}

inline void unsqueeze(call& c) {
  const list given = required_ints(c, "axes", 1);
  const std::size_t rank = c.in().rank() + given.size();
  dims to = list(rank, 1);
  const i64* next = c.in().shape().begin();
  for (const i64 axis : other_axes(checked_axes("axes", given, rank), rank)) to[axis] = *next++;
  c.give(reshape(c.in(), to));
}

inline void expand(call& c) {
  c.give(broadcast_to(c.in(), broadcast("expand", c.in().shape(), c.ints(1))));
}

/// With a negative step, `start` is clamped to the elements, and `stop` to one before them.
inline any_expr sliced(const any_expr& x, i64 axis, i64 start, i64 stop, i64 step) {
  if (step == 0) reject("its step is 0");
  if (step > 0) return slice(x, axis, start, stop, step);
  const i64 last = extent_of(x, axis) - 1;
  const auto mirrored = [&](i64 i, i64 least) {
    return last - std::min(std::max(i < 0 ? i + (last + 1) : i, least), last);
  };
  return slice(flip(x, axis), axis, mirrored(start, 0), mirrored(stop, -1),
               -std::max(step, -max_elements));
}

inline void slice_input(call& c) {
  const list starts = required_ints(c, "starts", 1);
  const list stops = required_ints(c, "ends", 2);
  const auto given_axes = c.ints_from("axes", 3);
  const dims axes = given_axes ? dims(*given_axes) : axes_from(0, starts.size());
  const list steps = c.has(4) ? c.ints(4) : list(starts.size(), 1);
  if (stops.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size())
    reject("its starts, ends, axes and steps differ in length");
  any_expr x = c.in();
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = sliced(x, axes[i], starts[i], stops[i], steps[i]);
  c.give(x);
}

/// Views of `x` with these extents along an axis, which add up to its own.
template <class X>
std::vector<X> pieces_of(const X& x, std::size_t axis, const list& sizes) {
  std::vector<X> pieces;
  i64 start = 0;
  for (const i64 size : sizes) {
    if (size < 0 || size > x.shape()[axis] - start) break;
    pieces.push_back(slice(x, axis, start, start + size));
    start += size;
  }
  if (pieces.size() != sizes.size() || start != x.shape()[axis])
    reject("the sizes of its pieces do not add up to {}", x.shape()[axis]);
  return pieces;
}

/// Equal pieces round up, and leave less for the last.
inline void split_input(call& c) {
  const std::size_t axis = c.axis(0);
  const auto count = static_cast<i64>(c.output_count());
  if (const i64 named = c.integer("num_outputs", count); named != count)
    reject("it has {} outputs, but its attribute num_outputs is {}", count, named);
  list sizes = c.ints_from("split", 1).value_or(list());
  if (sizes.empty() && count > 0) {
    const i64 extent = c.in().shape()[axis];
    const i64 each = divide_up(extent, count);
    for (i64 i = 0; i < count; ++i) sizes.push_back(std::clamp<i64>(extent - i * each, 0, each));
  }
  if (std::ssize(sizes) != count) reject("it has {} outputs, and {} sizes", count, sizes.size());
  for (const any_expr& piece : pieces_of(c.in(), axis, sizes)) c.give(piece);
}

/// Beside others, an empty input may have any shape, as a list that is about to grow often has.
inline void concatenate_inputs(call& c) {
  sequence pieces;
  for (std::size_t i = 0; i < c.input_count(); ++i) pieces.push_back(c.in(i));
  const auto is_empty = [](const any_expr& x) { return x.size() == 0; };
  if (!std::all_of(pieces.begin(), pieces.end(), is_empty)) std::erase_if(pieces, is_empty);
  c.give(concatenate(c.integer("axis", c.opset() < 4 ? std::optional(1) : std::nullopt), pieces));
}

/// A negative width crops, and then the rest is padded.
inline void pad_input(call& c) {
  any_expr x = c.in();
  const list widths = required_ints(c, "pads", 1);
  const dims axes = c.has(3) ? dims(c.ints(3)) : axes_from(0, x.rank());
  if (widths.size() != 2 * axes.size())
    reject("it has {} widths for {} axes", widths.size(), axes.size());
  const auto mode = c.choice<std::optional<border>>("mode", {{"constant", {}},
                                                             {"reflect", border::reflect},
                                                             {"edge", border::edge},
                                                             {"wrap", border::wrap}});
  const any_expr filler = c.has(2) && c.in(2).size() > 0
                              ? reshape(c.in(2), {})
                              : converted(constant(c.real("value", 0)), x.dtype());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const i64 before = widths[i];
    const i64 after = widths[i + axes.size()];
    if (!mode) {
      x = padded(x, axes[i], before, after, filler);
      continue;
    }
    x = padded(x, axes[i], std::min<i64>(before, 0), std::min<i64>(after, 0), filler);
    x = pad(x, axes[i], std::max<i64>(before, 0), std::max<i64>(after, 0), *mode);
  }
  c.give(x);
}

/// An odd element goes to the end, or is taken from there.
inline void center_crop_pad(call& c) {
  any_expr x = c.in();
  const shape wanted = c.ints(1);
  const dims axes =
      c.attribute("axes") != nullptr ? dims(c.ints("axes", {})) : axes_from(0, x.rank());
  if (wanted.size() != axes.size())
    reject("it has {} extents for {} axes", wanted.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const i64 more = wanted[i] - extent_of(x, axes[i]);
    x = padded(x, axes[i], more / 2, more - more / 2, zeros({}, x.dtype()));
  }
  c.give(x);
}

inline void tile_input(call& c) {
  const list times = c.ints(1);
  c.give(tile(c.with_rank(0, times.size(), times.size()), times));
}

inline void transpose_input(call& c) {
  c.give(c.attribute("perm") != nullptr ? transpose(c.in(), c.ints("perm", {}))
                                        : transpose(c.in()));
}

/// The side of a block, and whether a block's place varies more slowly than the channel.
inline std::pair<i64, bool> blocks_of(const call& c) {
  const i64 side = c.integer("blocksize");
  if (side < 1 || side > 1 << 20) reject("its blocksize is {}", side);
  return {side, c.choice<bool>("mode", {{"DCR", true}, {"CRD", false}})};
}

inline void depth_to_space(call& c) {
  const auto [b, blocks_first] = blocks_of(c);
  const shape& x = c.with_rank(0, 4, 4).shape();
  const i64 depth = x[1] / b / b;
  const any_expr y =
      blocks_first
          ? transpose(reshape(c.in(), {x[0], b, b, depth, x[2], x[3]}), {0, 3, 4, 1, 5, 2})
          : transpose(reshape(c.in(), {x[0], depth, b, b, x[2], x[3]}), {0, 1, 4, 2, 5, 3});
  c.give(reshape(y, {x[0], depth, x[2] * b, x[3] * b}));
}

inline void space_to_depth(call& c) {
  const auto [b, blocks_first] = blocks_of(c);
  const shape& x = c.with_rank(0, 4, 4).shape();
  const any_expr y = transpose(reshape(c.in(), {x[0], x[1], x[2] / b, b, x[3] / b, b}),
                               blocks_first ? dims{0, 3, 5, 1, 2, 4} : dims{0, 1, 3, 5, 2, 4});
  c.give(reshape(y, {x[0], x[1] * b * b, x[2] / b, x[3] / b}));
}

inline void triangle_of_input(call& c) {
  const i64 k = c.has(1) ? c.scalar(1) : 0;
  c.give(c.flag("upper", true) ? triu(c.in(), k) : tril(c.in(), k));
}

inline operator_table layout_operators() {
  return {
      {"CenterCropPad", {center_crop_pad}},
      {"Concat", {concatenate_inputs}},
      {"DepthToSpace", {depth_to_space}},
      {"Expand", {expand}},
      {"Flatten", {flatten}},
      {"Identity", {[](call& c) { c.give(c.any_input(0)); }}},
      {"Pad", {.compute = pad_input, .since = 2}},
      {"Reshape", {reshape_input}},
      {"Slice", {slice_input}},
      {"SpaceToDepth", {space_to_depth}},
      {"Split", {split_input}},
      {"Squeeze", {squeeze_input}},
      {"Tile", {.compute = tile_input, .since = 6}},
      {"Transpose", {transpose_input}},
      {"Trilu", {triangle_of_input}},
      {"Unsqueeze", {unsqueeze}},
  };
}

}  // namespace samebits::detail::importer
