#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/plan/index_space.hpp"

// The body of a stage: a list of steps over one index space. No view is left in it, since each has
// become a change of index. Backends know these kinds of step, and no kind of node.

namespace samebits::detail {

using step_id = std::size_t;
using scope_id = std::size_t;

/// The element at position `at` of a tensor.
struct load_step {
  bool stored;  ///< The tensor is the dense result of an earlier stage, and not an input.
};

/// One of the graph's scalars.
struct scalar_step {
  std::size_t slot;
};

/// The value of `at` itself.
struct index_step {};

struct map_step {
  const op* function;
};

/// The pairwise tree of the operand over the body's reduced axes.
struct reduce_step {
  fold by;
  /// Of a segment of a longer reduction: the place in the whole. Past its end the identity stands
  /// in for the operand.
  variable_id guard = no_variable;
};

/// The fold of the operand over the taps of its scope.
struct window_step {
  const window_node* geometry;
};

/// The one operand whose scope's guard is in range.
struct concat_step {};

/// One node's value at one index.
struct step {
  using action = std::variant<load_step, scalar_step, index_step, map_step, reduce_step,
                              window_step, concat_step>;

  const node* source;
  scope_id scope;
  affine at;
  action does = load_step{true};
  std::vector<step_id> operands{};
  std::vector<scope_id> inner_scopes{};  ///< Of a window or a concatenation, by operand.

  dtype type() const { return source->type; }

  template <class Action>
  const Action* as() const {
    return std::get_if<Action>(&does);
  }

  bool loads_stored() const { return as<load_step>() != nullptr && as<load_step>()->stored; }
};

/// The steps under a window's taps, or of one piece of a concatenation. Scope 0 is all the rest.
struct scope {
  std::vector<variable_id> guards;  ///< Its value counts where these are in range.
  std::vector<variable_id> taps;    ///< For a window, one for each guard.
};

struct store {
  step_id value;
  affine at;
};

/// What one pass over memory computes.
struct fused {
  index_space space;
  std::vector<variable_id> axes;     ///< Those not reduced, slowest first. There is at least one.
  std::vector<variable_id> reduced;  ///< At most one, once the body is simplified.
  std::vector<scope> scopes;
  std::vector<step> steps;  ///< Operands first.
  std::vector<store> stores;

  std::int64_t extent(variable_id v) const { return space[v].extent; }

  /// The number of points of the index space, windows' taps aside.
  std::int64_t points() const { return space.count_over(axes) * space.count_over(reduced); }

  template <class F>
  void for_each_form(F f) {
    for (variable& v : space.variables) f(v.source);
    for (step& s : steps) f(s.at);
    for (store& s : stores) f(s.at);
  }

  /// `form` as a step along each axis changes it, where no digit wraps and no guard fails.
  affine over_axes(affine form) const {
    for (variable_id v = space.variables.size(); v-- > 0;) {
      const variable& x = space[v];
      if (!x.derived() || form[v] == 0) continue;
      const std::int64_t factor = form[v];
      form.set(v, 0);
      if (x.divisor == 1) form.add(x.source, factor);
    }
    return form;
  }
};

}  // namespace samebits::detail
