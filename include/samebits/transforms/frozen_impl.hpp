#pragma once

#include <cstdint>
#include <memory>

#include "samebits/support/fork_safe.hpp"
#include "samebits/transforms/constant_folding.hpp"
#include "samebits/transforms/folded_constants.hpp"
#include "samebits/transforms/frozen.hpp"

namespace samebits::detail {

class frozen_tensor final : public frozen_state {
 public:
  traced_function prepared(const backend& on, const traced_function& f) const override {
    const auto may_change = [](const array& x) { return !x.memory || !x.memory->frozen; };
    const auto evaluate = [&](const node_ptr& x) { return computed_once(on, x); };
    const constant_folding work{backend_access::preferences(on), may_change, evaluate,
                                max_elements};
    return f.with_results(work(f.graph().roots()));
  }

 private:
  /// Work on no tensor at all is left to each run, as it is in a function with no frozen tensors.
  /// So is a result far larger than its tensors, which a run may never need to store.
  static node_ptr computed_once(const backend& on, const node_ptr& x) {
    constexpr std::int64_t always_affordable_bytes = 1 << 20;
    constexpr std::int64_t most_growth = 8;
    const flat_graph formula({x});
    if (x->operands.empty() || formula.tensors().empty()) return x;
    std::int64_t read = 0;
    for (const array* tensor : formula.tensors()) read += tensor->bytes();
    if (x->bytes() > always_affordable_bytes && x->bytes() / most_growth > read) return x;

    // The first of its tensors remembers the result.
    auto& first = static_cast<frozen_tensor&>(*formula.tensors()[0]->memory->frozen);
    return make_leaf(first.results_.with([&](folded_constants& known) {
      return known.find_or_compute(folded_constants::name_of(formula), formula.tensors(),
                                   [&] { return on.eval_untyped({x})[0]; });
    }));
  }

  fork_safe<folded_constants> results_;
};

SAMEBITS_INLINE array frozen(array x) {
  x.memory->frozen = std::make_shared<frozen_tensor>();
  return x;
}

}  // namespace samebits::detail
