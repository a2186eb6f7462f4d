#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "samebits/graph/index_space.hpp"
#include "samebits/graph/node.hpp"

namespace samebits::detail {

/// One node's value at one index. No view is left: each has become a change of index.
struct step {
  enum class action : std::uint8_t {
    load,    ///< From a leaf's tensor, at position `at`.
    reload,  ///< From the dense result of an earlier stage, at position `at`.
    scalar,
    index,  ///< `at` itself.
    map,
    reduce,  ///< Over the reduced axes.
    window,
    concat,
  };

  const node* source;
  std::size_t scope;
  affine at;
  action does = action::reload;
  std::vector<std::size_t> operands{};
  std::vector<std::size_t> inner_scopes{};  ///< Of a window or a concatenation, by operand.
  variable_id guard = no_variable;  ///< Of a segmented reduction: the place in the whole row.

  bool reads_memory() const { return does == action::load || does == action::reload; }
};

/// The steps under a window's taps, or of one piece of a concatenation. Scope 0 is the rest.
struct scope {
  std::vector<variable_id> guards;  ///< Its value counts where these are in range.
  std::vector<variable_id> taps;    ///< For a window, one for each guard.
};

struct store {
  std::size_t value;
  affine at;
};

/// What one kernel, or one pass of the reference, computes.
struct fused {
  index_space space;
  std::vector<variable_id> axes;     ///< Those not reduced, slowest first.
  std::vector<variable_id> reduced;  ///< In the order that numbers the reduced elements.
  std::vector<scope> scopes;
  std::vector<step> steps;  ///< Operands first.
  std::vector<store> stores;

  template <class F>
  void for_each_form(F f) {
    for (variable& v : space.variables) f(v.source);
    for (step& s : steps) f(s.at);
    for (store& s : stores) f(s.at);
  }

  /// Walks the first output in memory order, on as few axes as all accesses allow.
  void simplify() {
    const affine& out = stores.front().at;
    for (const variable_id v : axes) {
      if (out[v] > 0) continue;
      const std::int64_t last = space[v].extent - 1;
      for_each_form([&](affine& form) {
        form.offset += form[v] * last;
        form.set(v, -form[v]);
      });
    }
    for (std::size_t sorted = 0; sorted < axes.size(); ++sorted) {
      const auto first = axes.begin() + static_cast<std::ptrdiff_t>(sorted);
      std::iter_swap(first, std::max_element(first, axes.end(), [&](variable_id a, variable_id b) {
                       return out[a] < out[b];
                     }));
    }
    for (std::vector<variable_id>* list : {&axes, &reduced}) {
      for (std::size_t inner = list->size(); inner-- > 1;) {
        bool all = true;
        for_each_form(
            [&](affine& form) { all &= runs_on(form, (*list)[inner - 1], (*list)[inner]); });
        if (all) merge(*list, inner);
      }
    }
  }

  /// Whether a step along `outer` carries on from the end of `inner`.
  bool runs_on(const affine& form, variable_id outer, variable_id inner) const {
    return form[outer] == form[inner] * space[inner].extent;
  }

  /// Makes list[inner] span the axis before it too. Forms that do not run on get digits.
  void merge(std::vector<variable_id>& list, std::size_t inner) {
    const variable_id high = list[inner - 1];
    const variable_id low = list[inner];
    const std::int64_t low_extent = space[low].extent;
    const variable_id low_digit = space.variables.size();
    bool digits = false;
    for_each_form([&](affine& form) {
      if (!runs_on(form, high, low)) {
        digits = true;
        form.set(low_digit, form[low]);
        form.set(low_digit + 1, form[high]);
        form.set(low, 0);
      }
      form.set(high, 0);
    });
    if (digits) {
      constexpr auto digit = variable::role::digit;
      space.variables.push_back({digit, low_extent, affine::of(low), 1});
      space.variables.push_back({digit, space[high].extent, affine::of(low), low_extent});
    }
    space.variables[low].extent *= space[high].extent;
    list.erase(list.begin() + static_cast<std::ptrdiff_t>(inner - 1));
  }
};

}  // namespace samebits::detail
