#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <span>
#include <utility>

#include "samebits/cpu/tiles/step.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// Lets the steps of a tile take turns with a few buffers, so that a long expression still has long
/// rows within the cache. It follows the order in which a worker asks for values, and hands a
/// buffer on once all the users of its step have had their turn.
class buffer_sharing {
 public:
  /// Only steps that are `is_fresh` share. `wanted` are those that the stores ask for.
  buffer_sharing(std::span<const tile_step> steps, std::span<const std::size_t> wanted)
      : owner(steps.size(), no_step),
        steps_(steps),
        uses_(steps.size()),
        is_computed_(steps.size()) {
    for (const tile_step& s : steps) {
      for (const std::size_t operand : s.operands) ++uses_[operand];
    }
    for (const std::size_t id : wanted) ++uses_[id];
    for (const std::size_t id : wanted) compute(id);
  }

  /// By step: the one whose buffer it takes over, or `no_step`.
  vector<std::size_t> owner;

 private:
  void compute(std::size_t id) {
    if (std::exchange(is_computed_[id], 1) != 0) return;
    const tile_step& s = steps_[id];
    for (const std::size_t operand : s.operands) compute(operand);

    // A map may overwrite an operand that is laid out as it is.
    const bool works_in_place = !s.is_broadcast && s.source->as<map_step>();
    if (!works_in_place) take(id);
    for (const std::size_t operand : s.operands) {
      if (--uses_[operand] == 0 && steps_[operand].is_fresh)
        free_.push_back(owner[operand] == no_step ? operand : owner[operand]);
    }
    if (works_in_place) take(id);
  }

  /// The buffer that was freed last is the likeliest to be in the cache.
  void take(std::size_t id) {
    const tile_step& s = steps_[id];
    const auto fits = [&](std::size_t other) {
      return steps_[other].size() == s.size() && steps_[other].changes == s.changes;
    };
    const auto found = std::find_if(free_.rbegin(), free_.rend(), fits);
    if (!s.is_fresh || found == free_.rend()) return;
    owner[id] = *found;
    free_.erase(std::prev(found.base()));
  }

  std::span<const tile_step> steps_;
  vector<int> uses_;
  vector<char> is_computed_;
  vector<std::size_t> free_;  // steps whose buffers are
};

}  // namespace samebits::detail
