#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "samebits/plan/costs.hpp"
#include "samebits/plan/draft.hpp"
#include "samebits/plan/usage.hpp"

// Whether a node that the fuser could compute is better left to an earlier stage.

namespace samebits::detail {

/// What the fuser knows of the rest of the plan.
struct fusion_context {
  const graph_usage& usage;
  const machine_costs& costs;
  std::int64_t largest_buffer;  ///< In bytes.
};

/// How often each point of a body computes a window's operand.
inline double visits_under(const window_node& window, bool shares_taps) {
  constexpr double most_shared_taps = 81;
  constexpr double windows_in_a_block = 4;
  double taps = 1;
  double shared = 1;
  for (std::size_t k = 0; k < window.axes.size(); ++k) {
    const auto size = static_cast<double>(window.size[k]);
    const auto stride = static_cast<double>(window.stride[k]);
    taps *= size;
    shared *= std::min(size, stride + (size - stride) / windows_in_a_block);
  }
  return shares_taps && taps <= most_shared_taps ? shared : taps;
}

/// About how many times a backend would compute `s`.
inline double evaluations_of(const draft& in, const step& s, const machine_costs& costs) {
  const fused& body = in.body;
  const double all = in.points() * in.facts[s.scope].visits;
  const vector<variable_id>& inner = body.reduced.empty() ? body.axes : body.reduced;
  if (in.facts[s.scope].under_product || inner.empty() || body.space.depends(s.at, inner.back()))
    return all;
  return all / std::min(in.count_over({inner.back()}), costs.lanes);
}

/// A product's operand is computed in its innermost loops but one, which have time and registers
/// for a conversion and little more.
inline bool fits_in_a_load(const node& x, const cone& work) {
  constexpr double most_operations = 4;
  return work.folds == 0 && !work.is_huge &&
         work.operations <= most_operations * static_cast<double>(x.count());
}

/// Whether `x` costs next to nothing, and is no smaller than its first operand: a border, or a
/// conversion to a wider dtype. If either is to be stored, the operand is.
inline bool only_enlarges(const node& x) {
  if (const auto* gather = x.as<gather_node>()) return gather->is_border;
  return is_cheap_widening(x);
}

/// `steps` are those of `x` in the draft. `asked` has all but their evaluations.
inline bool is_better_stored(const fusion_context& context, const draft& in, const node& x,
                             const vector<const step*>& steps, demand asked) {
  if (!context.usage.may_store(x) || x.bytes() > context.largest_buffer) return false;
  for (const step* s : steps) asked.evaluations += evaluations_of(in, *s, context.costs);
  const bool repeats = asked.evaluations > static_cast<double>(x.count());
  const bool is_operand = std::any_of(
      steps.begin(), steps.end(), [&](const step* s) { return in.facts[s->scope].under_product; });
  if (!is_operand && asked.other_stages == 0 &&
      (!repeats || (only_enlarges(x) && !asked.is_output)))
    return false;

  const cone work(x, context.usage.stored);
  if (is_operand && !fits_in_a_load(x, work)) return true;
  // Several products would each slow down to compute it, and read no less for that.
  if (is_operand && repeats && asked.other_stages > 0 &&
      work.bytes >= static_cast<double>(x.bytes()) &&
      work.operations >= 2 * static_cast<double>(x.count()))
    return true;
  const auto is_patch = [&](const step* s) {
    return in.facts[s->scope].under_product && !in.body.scopes[s->scope].guards.empty();
  };
  if (repeats && !context.costs.computes_patches &&
      std::any_of(steps.begin(), steps.end(), is_patch))
    return true;
  if (work.last_fold != nullptr && repeats) {
    // If the fold has to be stored, then what follows it goes into the same stage for nothing.
    // If it can join this body, what follows it is computed once for each of its results.
    asked.evaluations = 0;
    for (const step* s : steps) {
      if (!in.can_fold_here(*work.last_fold, *s)) return true;
      asked.evaluations += in.points() / in.count_over(in.unused_axes(s->at));
    }
  }
  return repeats_cost_more(context.costs, x, work, asked) ||
         sharing_costs_more(context.costs, x, work, asked);
}

}  // namespace samebits::detail
