#pragma once

#include <algorithm>

#include "samebits/plan/cone.hpp"

namespace samebits::detail {

/// What work costs on one kind of machine, in the time of one plain operation on one element.
/// These only decide what is stored, so being off by half costs little, and changes no bit.
struct machine_costs {
  double byte;         ///< Moving a byte from or to memory.
  double cached_byte;  ///< Reading a byte again, soon after.
  double stage;        ///< Starting one more stage.
  double lanes;        ///< How many neighbouring elements share what is the same for them.
  bool overlaps_work;  ///< Arithmetic goes on while memory is awaited.
  bool shares_taps;    ///< Neighbouring windows compute a tap once between them.

  /// An image can be computed as its padded patches are gathered, with no loss in the gathering.
  bool computes_patches = true;

  /// An index may be divided within a reduction's loop at little cost.
  bool divides_indices = true;
};

/// What the stage in the making asks of a node.
struct demand {
  double evaluations;  ///< How many elements it would compute, repeats included.
  int other_stages;    ///< How many more stages seem to need the node.
  bool is_output;      ///< It must be written anyway, to where later stages can read it.
  double stage_bytes;  ///< What the stage moves in any case.
};

/// To gain less than this share of the time is not worth the memory.
inline constexpr double least_gain = 0.1;

/// Whether storing `x` beats computing it within this stage many times over, as happens under a
/// broadcast or a window.
inline bool repeats_cost_more(const machine_costs& costs, const node& x, const cone& work,
                              const demand& asked) {
  const auto count = static_cast<double>(x.count());
  const auto bytes = static_cast<double>(x.bytes());
  const double once_more = work.operations + (work.bytes - bytes) * costs.cached_byte;
  const double repeats = (asked.evaluations / count - 1) * once_more;
  const double storing = asked.is_output ? 0 : 2 * bytes * costs.byte;
  return repeats > costs.stage + storing + least_gain * asked.stage_bytes * costs.byte;
}

/// Whether storing `x` beats computing it again in each of the other stages that need it.
inline bool sharing_costs_more(const machine_costs& costs, const node& x, const cone& work,
                               const demand& asked) {
  if (asked.other_stages == 0) return false;
  // A stage that needs only a small part computes just that. But a scaled product is computed
  // whole, and may as well take `x` along.
  const auto* product = work.last_fold != nullptr ? work.last_fold->as<product_node>() : nullptr;
  if (2 * asked.evaluations < static_cast<double>(x.count()))
    return product != nullptr && product->is_scaled();
  // The end of a layer. Storing it keeps each layer's stages like the last one's, and small.
  if (work.last_fold != nullptr || work.folds > 1 || work.is_huge) return true;

  const auto time = [&](double operations, double bytes) {
    const double memory = bytes * costs.byte;
    return costs.overlaps_work ? std::max(operations, memory) : operations + memory;
  };
  const auto bytes = static_cast<double>(x.bytes());
  const double computed = time(work.operations, work.bytes);
  const double written = time(work.operations, work.bytes + bytes);
  if (asked.is_output) return computed > bytes * costs.byte;
  const int uses = asked.other_stages + 1;
  return (1 - least_gain) * uses * computed > costs.stage + written + uses * bytes * costs.byte;
}

}  // namespace samebits::detail
