#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "samebits/graph/shortcut.hpp"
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

/// The operand's indices as positions. `at` tells which elements are real, and so may be refused.
struct check_step {
  const index_rule* rule;
};

/// The first operand. The second is a gather's positions, which must be checked even though, as in
/// a gather from a constant, the first does not depend on them. Other gathers leave only lookups.
struct gather_step {};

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

/// The dot product of the two operands, each in a scope of its own, over those scopes' taps. The
/// first operand is 0 where a guard of its scope fails.
struct product_step {
  const product_node* of;

  // These two are kept as variables so that they are rewritten when axes are merged or split. Their
  // ranges are never tested.
  variable_id segment = no_variable;  ///< Which segment of the terms this is.
  variable_id reach = no_variable;    ///< How many of the first terms count, as in a causal row.

  // Likewise, the coordinates of a result of a scaled product.
  variable_id row = no_variable;
  variable_id column = no_variable;

  /// What `segment` and `reach` become where each result is computed by itself: a term counts only
  /// while these are in range.
  vector<variable_id> guards{};
};

/// How an operand's values, which lie below `extent`, add to a load's position.
struct lookup {
  std::int64_t stride;
  std::int64_t extent;
  variable_id straight =
      no_variable;  ///< Of a border: a guard that equals the values while it holds.
};

/// One node's value at one index.
struct step {
  using action = std::variant<load_step, scalar_step, index_step, map_step, reduce_step,
                              window_step, concat_step, product_step, check_step, gather_step>;

  const node* source;
  scope_id scope;
  affine at;
  action does = load_step{true};
  vector<step_id> operands{};
  vector<scope_id> inner_scopes{};  ///< Of a window, a product or a concatenation, by operand.
  vector<lookup> lookups{};         ///< Of a load under gathers, by operand.

  dtype type() const { return source->type; }

  template <class Action>
  const Action* as() const {
    return std::get_if<Action>(&does);
  }

  bool loads_stored() const { return as<load_step>() != nullptr && as<load_step>()->stored; }
};

/// The steps under a window's taps, of one operand of a product, or of one piece of a
/// concatenation. Scope 0 is all the rest.
struct scope {
  vector<variable_id> guards;  ///< Its value counts where these are in range.
  vector<variable_id> taps;  ///< What is summed over: one for each guard, and a product's channel.
};

struct store {
  step_id value;
  affine at;
};

/// A body: what a stage, or one of its passes, computes.
struct fused {
  index_space space;
  vector<variable_id> axes;     ///< Those not reduced, slowest first. There is at least one.
  vector<variable_id> reduced;  ///< At most one, once the body is simplified.
  vector<scope> scopes;
  vector<step> steps;  ///< Operands first.
  vector<store> stores;

  std::int64_t extent(variable_id v) const { return space[v].extent; }

  /// The number of points of the index space, windows' taps aside.
  std::int64_t points() const { return space.count_over(axes) * space.count_over(reduced); }

  template <class F>
  void for_each_form(F f) {
    for (variable& v : space.variables) f(v.source);
    for (step& s : steps) f(s.at);
    for (store& s : stores) f(s.at);
  }

  /// A body has at most one product.
  std::optional<step_id> product() const {
    for (step_id id = 0; id < steps.size(); ++id) {
      if (steps[id].as<product_step>()) return id;
    }
    return std::nullopt;
  }
  product_step& product_action() { return std::get<product_step>(steps[product().value()].does); }

  /// By step: whether it is one of `open`, or one of those is computed from it.
  vector<bool> steps_under(vector<step_id> open) const {
    vector<bool> is_under(steps.size());
    while (!open.empty()) {
      const step_id id = open.back();
      open.pop_back();
      if (is_under[id]) continue;
      is_under[id] = true;
      open.append(steps[id].operands);
    }
    return is_under;
  }

  /// Whether `s` is a shortcut that a whole block may take or leave.
  static bool is_shortcut(const step& s) {
    return s.scope == 0 && s.as<map_step>() != nullptr && s.as<map_step>()->function->is_shortcut;
  }

  /// By step: whether only the general formula of such a shortcut needs it.
  vector<bool> rare_steps() const {
    vector<bool> is_rare(steps.size(), std::any_of(steps.begin(), steps.end(), is_shortcut));
    for (const store& s : stores) is_rare[s.value] = false;
    for (step_id id = steps.size(); id-- > 0;) {
      for (std::size_t k = 0; !is_rare[id] && k < steps[id].operands.size(); ++k) {
        if (k != shortcut_parts::general || !is_shortcut(steps[id]))
          is_rare[steps[id].operands[k]] = false;
      }
    }
    return is_rare;
  }

  /// Puts `value` wherever `v` is used. It may use `v` again, which now has this extent.
  void substitute(variable_id v, const affine& value, std::int64_t new_extent) {
    for_each_form([&](affine& form) {
      const std::int64_t factor = form[v];
      form.set(v, 0);
      form.add(value, factor);
    });
    space.variables[v].extent = new_extent;
  }

  /// Takes out of use the axes and taps that are always 0.
  void drop_single_values() {
    for (variable_id v = 0; v < space.variables.size(); ++v) {
      if (space[v].derived() || extent(v) > 1) continue;
      substitute(v, affine(), 1);
      axes.erase_value(v);
    }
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
