#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "samebits/codegen/writers/indexer.hpp"
#include "samebits/plan/fused.hpp"

namespace samebits::detail {

/// How a block of windows goes through its taps. Each axis of the window takes one of three ways:
///
/// - It slides, if it is one of the block's own axes and the window is small. Each tap is then
///   computed once for all the windows that have it, and the folds are unrolled.
/// - It loops over the taps. Loops come before slides, unless the order of folding is free.
/// - It loops over the input, if that is far shorter than the window and the padding does not
/// count.
class window_walk {
 public:
  /// What is done with the taps.
  enum class use : std::uint8_t { fold_in_order, fold_in_any_order, product };

  window_walk(const fused& body, const tiling& tiles, use what, scope_id scope,
              const indexer& outer)
      : inner(outer.inner()), body_(body), tiles_(tiles), use_(what), scope_(scope) {
    for (std::size_t k = taps().taps.size(); k-- > 0;) {
      const std::string name = inner.source().name("k");
      counters.emplace_back(taps().taps[k], name);
      if (what == use::product && size(k) == 1) {
        counters.pop_back();
      } else if (can_slide(k, lane_counter)) {
        slide(k, lane_counter, name);
      } else if (!tiles.rows_follow_lanes() && can_slide(k, row_counter)) {
        slide(k, row_counter, name);
      } else if (what != use::product && size(k) > 2 * body.space[taps().guards[k]].extent) {
        loop_over_input(k, name);
      } else {
        loop_over(taps().taps[k], name);
      }
    }
  }

  indexer inner;                   ///< In which the taps are computed.
  vector<std::string> conditions;  ///< That an element of the input is one of the window's.
  vector<std::pair<variable_id, std::string>> counters;  ///< The name that counts each tap.

  /// A CPU's compiler does not vectorise a loop that reads every other element. So where windows
  /// have a stride along the lanes, each row of taps is sorted by its lanes' remainders.
  block_value in_phases(const block_value& all, std::string& code) const {
    if (phases_ == 1) return all;
    block_value sorted = inner.source().declare(code, all.type, all.shape, all.is_computed);
    const std::int64_t each = all.shape.lanes / phases_;
    const std::string move = assignment(sorted.at("r", format("(p * {} + l)", each)),
                                        all.at("r", format("(l * {} + p)", phases_)));
    code += repeat({all.shape.rows, each}, repeat("p", phases_, move, loop::taps));
    return sorted;
  }

  /// The element of `all`, which covers the inner block, that a fold takes next.
  std::string tap_of(const block_value& all) const {
    return all.at(place_[row_counter], place_[lane_counter]);
  }

  /// `fold`, for each tap of the axes that slide.
  std::string unrolled(std::string fold) const {
    for (const auto& [name, size] : slides_) fold = repeat(name, size, fold, loop::taps);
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

  const detail::scope& taps() const { return body_.scopes[scope_]; }
  std::int64_t size(std::size_t k) const { return body_.extent(taps().taps[k]); }
  std::int64_t dilation(std::size_t k) const {
    return body_.space[taps().guards[k]].source[taps().taps[k]];
  }
  std::int64_t reach(std::size_t k) const { return (size(k) - 1) * dilation(k); }
  variable_id axis_of(variable_id way) const {
    return way == lane_counter ? tiles_.lane_axis : tiles_.row_axis;
  }

  /// How far the window's axis k moves with each of the block's lanes, or each of its rows.
  std::int64_t stride(std::size_t k, variable_id way) const {
    return body_.space[taps().guards[k]].source[axis_of(way)];
  }

  /// The inner block, once axis k slides along the lanes or the rows.
  block_shape widened(std::size_t k, variable_id way) const {
    block_shape block = inner.block;
    std::int64_t& count = way == lane_counter ? block.lanes : block.rows;
    count = round_up((count - 1) * stride(k, way) + reach(k) + 1, phases_for(k, way));
    return block;
  }

  std::int64_t phases_for(std::size_t k, variable_id way) const {
    const bool has_vectors =
        way == lane_counter && inner.block.lanes > 1 && !inner.source().is_for_gpu;
    return has_vectors ? stride(k, way) : 1;
  }

  /// The window must move with the block's axis in short steps, and nothing else in its scope may.
  bool can_slide(std::size_t k, variable_id way) const {
    const variable_id axis = axis_of(way);
    if (axis == no_variable || (!loops_.empty() && use_ != use::fold_in_any_order)) return false;
    if (k >= taps().guards.size() || dilation(k) <= 0) return false;
    if (stride(k, way) <= 0 || stride(k, way) > run_stride || reach(k) >= longest_slide)
      return false;
    if (unrolled_taps_ * size(k) > most_unrolled_taps) return false;
    if (widened(k, way).count() > tiles_.most_taps_held) return false;
    affine rest = body_.space[taps().guards[k]].source;
    rest.set(axis, 0);
    return !body_.space.depends(rest, axis) && !uses_axis(scope_, axis, taps().guards[k]);
  }

  bool uses_axis(scope_id scope, variable_id axis, variable_id except) const {
    const auto moves = [&](const affine& form) { return body_.space.depends(form, axis, except); };
    bool uses = false;
    for (const variable_id guard : body_.scopes[scope].guards) uses |= moves(affine::of(guard));
    for (const step& s : body_.steps) {
      if (s.scope != scope) continue;
      uses |= moves(s.at);
      for (const scope_id nested : s.inner_scopes) uses |= uses_axis(nested, axis, except);
    }
    return uses;
  }

  /// Where the windows start along axis k.
  affine start(std::size_t k) {
    inner.bind(taps().taps[k], affine());
    return inner.resolve(body_.space[taps().guards[k]].source);
  }

  void slide(std::size_t k, variable_id way, const std::string& name) {
    affine position = start(k);
    position.set(way, 1);
    inner.bind(taps().guards[k], position);
    const std::string tap = format("{} * {}", name, dilation(k));
    place_[way] = (way == lane_counter ? inner.block.lanes : inner.block.rows) == 1
                      ? format("({})", tap)
                      : format("({} * {} + {})", place_[way], stride(k, way), tap);
    if (phases_for(k, way) > 1) {
      phases_ = phases_for(k, way);
      place_[way] = format("({0} % {1} * {2} + {0} / {1} + l)", tap, phases_,
                           widened(k, way).lanes / phases_);
    }
    inner.block = widened(k, way);
    inner.covers_taps = true;
    slides_.emplace_back(name, size(k));
    unrolled_taps_ *= size(k);
  }

  /// Makes `v` count through its extent.
  void loop_over(variable_id v, const std::string& name) {
    const std::int64_t count = body_.space[v].extent;
    inner.bind(v, inner.add({{name}, count}));
    const bool is_long_sum = use_ == use::product && loops_.empty() && inner.source().is_for_gpu;
    loops_.insert(
        0, format(is_long_sum ? "sb_terms({0}, {1}) " : "for (sb_index {0} = 0; {0} < {1}; ++{0}) ",
                  name, inner.source().number("size", count)));
  }

  void loop_over_input(std::size_t k, const std::string& name) {
    const variable_id guard = taps().guards[k];
    loop_over(guard, name);
    const affine first = start(k);
    const std::string distance =
        format("(sb_unsigned)({})", inner.text(inner.resolve(guard).add(first, -1)));
    kernel_source& source = inner.source();
    conditions.push_back(format("({} <= {})", distance, source.number("reach", reach(k))));
    if (dilation(k) == 1) return;
    conditions.push_back(
        format("(sb_remainder({}, {}) == 0)", distance, source.divisor("dilation", dilation(k))));
  }

  const fused& body_;
  const tiling& tiles_;
  use use_;
  scope_id scope_;
  std::string loops_;                                    // the outermost first
  vector<std::pair<std::string, std::int64_t>> slides_;  // a loop's counter, and its taps
  std::int64_t unrolled_taps_ = 1;
  std::int64_t phases_ = 1;
  std::string place_[2] = {"l", "r"};  // of a tap in the inner block, by lane and row
};

}  // namespace samebits::detail
