#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "samebits/graph/gradient_marks.hpp"
#include "samebits/ops/reduce/reductions.hpp"

// What all rules share. Gradients are in a working dtype `W`, which is float or double. Everything
// in this folder is a template, so that a program compiles it only if it calls `grad`.
namespace samebits::detail::gradients {

/// The operands that a node's rule knows. Those of a composite are its inputs.
inline std::span<const node_ptr> inputs_of(const node& x) {
  const auto* named = x.as<composite_node>();
  const std::span all(x.operands);
  if (named == nullptr || all.size() == 1) return all;
  return all.subspan(1, all.size() - (named->has_routine ? 2 : 1));
}

/// A node, as its rule sees it.
template <class W>
struct site {
  const node& of;
  expr<W> g;  ///< The gradient of its result, in the result's shape.

  /// Whether each input depends on a variable.
  const std::vector<bool>& varies;

  const node_ptr& input(std::size_t k) const { return inputs_of(of)[k]; }
  const composite_node& named() const { return *of.as<composite_node>(); }

  // The values of its inputs and of its result, if those are of W.
  expr<W> x(std::size_t k = 0) const { return expr<W>(input(k)); }
  expr<W> y() const { return expr<W>(of.shared_from_this()); }
};

/// What a rule gives each input, if anything. It is summed over the axes along which the input was
/// broadcast.
template <class W>
using shares = std::vector<std::optional<expr<W>>>;

template <class W>
expr<W> summed_to(const expr<W>& g, const shape& to) {
  const std::size_t added = g.rank() - to.size();
  dims axes;
  for (std::size_t axis = 0; axis < g.rank(); ++axis) {
    if (g.shape()[axis] != (axis < added ? 1 : to[axis - added])) axes.push_back(axis);
  }
  return reshape(axes.empty() ? g : sum(g, axes), to);
}

/// Whether `x` only repeats fewer values, as the gradient of a sum does.
inline bool only_repeats(const node& x, int depth = 6) {
  const auto* view = x.as<view_node>();
  if (x.as<constant_node>() || (view && x.operands[0]->count() < x.count())) return true;
  return depth > 0 && (view || x.as<map_node>()) &&
         std::all_of(x.operands.begin(), x.operands.end(), [&](const node_ptr& y) {
           return y->count() < x.count() || only_repeats(*y, depth - 1);
         });
}

/// `g` as an operand of products, which are slow on one that repeats its elements.
inline node_ptr as_factor(const node_ptr& g) {
  return only_repeats(*g) ? make_mark(marks::alias, make_stored(g)) : g;
}

/// The terms, joined by the tree of `sum`.
template <class X, class Join>
X pairwise(std::span<const X> terms, Join join) {
  if (terms.size() == 1) return terms[0];
  const std::size_t half = std::bit_floor(terms.size() - 1);
  return join(pairwise(terms.first(half), join), pairwise(terms.subspan(half), join));
}

[[noreturn]] inline void refuse_operator(std::string_view name) {
  fail("grad",
       "{} has no rule for its gradient; give it one with custom_gradient(), or apply "
       "stop_gradient() to its operands",
       name);
}

}  // namespace samebits::detail::gradients
