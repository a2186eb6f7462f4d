#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "samebits/graph/key.hpp"
#include "samebits/plan/output_index.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// All that a plan depends on, of one tensor. A stage adds a base to each pointer as it runs, so
/// one plan serves many offsets.
struct placement {
  detail::layout layout;       ///< From the base.
  std::int64_t alignment = 1;  ///< Aligned chunks of this many bytes lie within the buffer.

  sharing shared{};         ///< Of an input, with the outputs. Of an output, with earlier ones.
  std::size_t same_as = 0;  ///< Of an input: the first input that is the same tensor.
  bool readable = true;     ///< Of an output: later stages may read it.
};

inline key& operator<<(key& to, const placement& x) {
  return to << x.layout.strides << x.layout.offset << x.alignment << x.shared.how << x.shared.output
            << x.same_as << x.readable;
}

struct placements {
  vector<placement> inputs;
  vector<placement> outputs;
};

/// The tensors of one run of a graph. A tensor without memory stands for one that is newly made.
struct run_tensors {
  std::span<const array* const> inputs;
  std::span<const array> outputs;
  output_index nearby{outputs};

  /// Calls f(placement) for the inputs and then the outputs. The backend's place(tensor, whether it
  /// is an output) gives what does not depend on the other tensors.
  template <class Place, class F>
  void for_each_placement(Place place, F f) const {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      placement p = place(*inputs[i], false);
      p.same_as = first_same_as(i);
      p.shared = sharing_with(*inputs[i], outputs.size());
      f(p);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      placement p = place(outputs[i], true);
      p.shared = sharing_with(outputs[i], i);
      f(p);
    }
  }

  template <class Place>
  placements placed(Place place) const {
    placements all;
    for_each_placement(place, [&](const placement& p) {
      (all.inputs.size() < inputs.size() ? all.inputs : all.outputs).push_back(p);
    });
    return all;
  }

 private:
  /// How `x` lies against the first `count` outputs.
  sharing sharing_with(const array& x, std::size_t count) const {
    sharing found;
    nearby.for_each_near(x, 0, [&](std::size_t i) {
      const overlap how = i < count ? overlap_of(x, outputs[i]) : overlap::none;
      if (how == overlap::none) return;
      found = {found.how == overlap::none ? how : overlap::partial, std::max(found.output, i)};
    });
    return found;
  }

  /// A recent input that is the same tensor is loaded once for both.
  std::size_t first_same_as(std::size_t i) const {
    constexpr std::size_t recent = 64;
    const array& x = *inputs[i];
    for (std::size_t j = i - std::min(i, recent); x.memory && j < i; ++j) {
      const array& y = *inputs[j];
      if (y.memory == x.memory && y.type == x.type && y.layout == x.layout) return j;
    }
    return i;
  }
};

}  // namespace samebits::detail
