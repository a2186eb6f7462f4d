#pragma once

#include <utility>

#include "samebits/plan/draft.hpp"
#include "samebits/plan/simplify.hpp"

// From a draft to the body that backends get.
namespace samebits::detail {

/// Takes the gathered variables out of every index. A load that used one gets the step that has its
/// values as an operand instead.
inline void look_up_positions(draft& in) {
  for (const auto& [v, positions, straight] : in.gathered) {
    for (step& s : in.body.steps) {
      if (s.as<load_step>() && s.at[v] != 0) {
        s.operands.push_back(positions);
        s.lookups.push_back({s.at[v], in.body.extent(v), straight});
      }
      s.at.set(v, 0);
    }
    in.body.space.variables[v] = {variable::role::axis, 1};
  }
}

/// Puts operands before their users, each as late as possible, and drops the gathers whose values
/// need their positions anyway.
inline void order_steps(fused& body) {
  constexpr step_id not_yet = ~step_id{0};
  vector<step> ordered;
  vector<step_id> moved_to(body.steps.size(), not_yet);
  const auto place = [&](const auto& self, step_id id) -> step_id {
    if (moved_to[id] != not_yet) return moved_to[id];
    step s = body.steps[id];
    if (s.as<gather_step>() && body.steps_under({s.operands[0]})[s.operands[1]])
      return moved_to[id] = self(self, s.operands[0]);
    for (step_id& operand : s.operands) operand = self(self, operand);
    if (!s.as<load_step>() && !s.as<index_step>() && !s.as<check_step>()) s.at = affine();
    ordered.push_back(std::move(s));
    return moved_to[id] = ordered.size() - 1;
  };
  for (store& s : body.stores) s.value = place(place, s.value);
  body.steps = std::move(ordered);
}

/// passes.hpp arranges the axes of a body with a product.
inline fused finished(draft in) {
  look_up_positions(in);
  order_steps(in.body);
  if (!in.has_product()) simplify(in.body);
  return std::move(in.body);
}

}  // namespace samebits::detail
