#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "samebits/opencl/frame.hpp"

namespace samebits::detail {

/// How a block of windows goes through its taps. Each axis of the window takes one of three ways:
///
/// - It slides, if it is one of the block's own axes and the window is small. Each tap is then
///   computed once for all the windows that have it, and the folds are unrolled.
/// - It loops over the taps. Loops come before slides, unless the order of folding is free.
/// - It loops over the input, if that is far shorter than the window.
class window_walk {
 public:
  window_walk(const fused& body, const tiling& tiles, const step& s, const frame& outer)
      : inner(outer.inner()),
        body_(body),
        tiles_(tiles),
        window_(*s.source->as<window_node>()),
        scope_(s.inner_scopes[0]) {
    for (std::size_t k = taps().taps.size(); k-- > 0;) {
      const std::string counter = inner.source().name("k");
      if (can_slide(k, lane_atom)) {
        slide(k, lane_atom, counter);
      } else if (tiles.row_axis != tiles.lane_axis && can_slide(k, row_atom)) {
        slide(k, row_atom, counter);
      } else if (window_.size[k] > 2 * body.space[taps().guards[k]].extent) {
        loop_over_input(k, counter);
      } else {
        loop(taps().taps[k], counter);
      }
    }
  }

  frame inner;                          ///< In which the taps are computed.
  std::vector<std::string> conditions;  ///< That an element of the input is one of the window's.

  /// The element of `all`, which covers the inner frame's block, that a fold takes next.
  std::string tap_of(const value& all) const { return all.at(place_[row_atom], place_[lane_atom]); }

  /// `fold`, for each tap of the axes that slide.
  std::string unrolled(std::string fold) const {
    for (const auto& [counter, size] : slides_) fold = repeat(counter, size, fold, "sb_taps");
    return fold;
  }

  /// `statements`, for each tap of the other axes.
  std::string looped(const std::string& statements) const {
    return format("{}{\n{}{}}\n", loops_, inner.preamble, statements);
  }

 private:
  // Unrolled code takes a compiler more than linear time, so these keep a build to seconds.
  static constexpr std::int64_t longest_slide = 32;
  static constexpr std::int64_t most_unrolled_taps = 81;

  const scope& taps() const { return body_.scopes[scope_]; }
  std::int64_t reach(std::size_t k) const { return (window_.size[k] - 1) * window_.dilation[k]; }
  variable_id axis_of(variable_id a) const {
    return a == lane_atom ? tiles_.lane_axis : tiles_.row_axis;
  }

  /// How far the window's axis k moves with each of the block's lanes, or each of its rows.
  std::int64_t stride(std::size_t k, variable_id a) const {
    return body_.space[taps().guards[k]].source[axis_of(a)];
  }

  /// The inner block, once axis k slides along the lanes or the rows.
  spread slid(std::size_t k, variable_id a) const {
    spread block = inner.block;
    std::int64_t& count = a == lane_atom ? block.lanes : block.rows;
    count = (count - 1) * stride(k, a) + reach(k) + 1;
    return block;
  }

  /// The window must move with the block's axis in short steps, and nothing else in its scope may.
  bool can_slide(std::size_t k, variable_id a) const {
    const variable_id axis = axis_of(a);
    if (axis == no_variable || (!loops_.empty() && !window_.by.any_order)) return false;
    if (stride(k, a) <= 0 || stride(k, a) > run_stride || reach(k) >= longest_slide) return false;
    if (unrolled_taps_ * window_.size[k] > most_unrolled_taps) return false;
    if (slid(k, a).count() > tiles_.most_taps_held) return false;
    affine rest = body_.space[taps().guards[k]].source;
    rest.set(axis, 0);
    return !body_.space.depends(rest, axis) && !uses_axis(scope_, axis, taps().guards[k]);
  }

  bool uses_axis(std::size_t scope, variable_id axis, variable_id except) const {
    const auto moves = [&](const affine& form) { return body_.space.depends(form, axis, except); };
    bool uses = false;
    for (const variable_id guard : body_.scopes[scope].guards) uses |= moves(affine::of(guard));
    for (const step& s : body_.steps) {
      if (s.scope != scope) continue;
      uses |= moves(s.at);
      for (const std::size_t nested : s.inner_scopes) uses |= uses_axis(nested, axis, except);
    }
    return uses;
  }

  /// Where the windows start along axis k.
  affine start(std::size_t k) {
    inner.bind(taps().taps[k], affine());
    return inner.resolve(body_.space[taps().guards[k]].source);
  }

  void slide(std::size_t k, variable_id a, const std::string& counter) {
    affine position = start(k);
    position.set(a, 1);
    inner.bind(taps().guards[k], position);
    const std::string tap = format("{} * {}", counter, window_.dilation[k]);
    place_[a] = (a == lane_atom ? inner.block.lanes : inner.block.rows) == 1
                    ? format("({})", tap)
                    : format("({} * {} + {})", place_[a], stride(k, a), tap);
    inner.block = slid(k, a);
    inner.slid = true;
    slides_.emplace_back(counter, window_.size[k]);
    unrolled_taps_ *= window_.size[k];
  }

  /// Makes `v` count through its extent.
  void loop(variable_id v, const std::string& counter) {
    const std::int64_t count = body_.space[v].extent;
    inner.bind(v, inner.add({{counter}, count}));
    loops_.insert(0, format("for (sb_index {0} = 0; {0} < {1}; ++{0}) ", counter,
                            inner.source().number("size", count)));
  }

  void loop_over_input(std::size_t k, const std::string& counter) {
    const variable_id guard = taps().guards[k];
    loop(guard, counter);
    const affine first = start(k);
    const std::string distance =
        format("(sb_unsigned)({})", inner.text(inner.resolve(guard).add(first, -1)));
    kernel_source& source = inner.source();
    conditions.push_back(format("({} <= {})", distance, source.number("reach", reach(k))));
    if (window_.dilation[k] == 1) return;
    conditions.push_back(format("(sb_remainder({}, {}) == 0)", distance,
                                source.number("dilation", window_.dilation[k], true)));
  }

  const fused& body_;
  const tiling& tiles_;
  const window_node& window_;
  std::size_t scope_;
  std::string loops_;                                         // the outermost first
  std::vector<std::pair<std::string, std::int64_t>> slides_;  // a counter, and its taps
  std::int64_t unrolled_taps_ = 1;
  std::string place_[2] = {"l", "r"};  // of a tap in the inner block, by atom
};

}  // namespace samebits::detail
