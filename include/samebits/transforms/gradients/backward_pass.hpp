#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/transforms/gradients/contributions.hpp"
#include "samebits/transforms/gradients/rules.hpp"
#include "samebits/transforms/gradients/variables.hpp"
#include "samebits/transforms/gradients/walk.hpp"

namespace samebits::detail::gradients {

/// Composites that are differentiated as the formulas that they are.
inline bool follows_formula(const node& x) { return is_named(x, "rotary_embedding"); }

/// The operands to which the gradient of `x` may go.
inline std::span<const node_ptr> sources_of(const node& x) {
  const std::span all(x.operands);
  if (!is_floating(x.type) || is_named(x, marks::stop)) return {};
  if (follows_formula(x)) return all.first(1);
  return x.as<composite_node>() && x.as<composite_node>()->rule ? all : inputs_of(x);
}

/// Builds the gradients of one loss. It takes the nodes from the loss down, in an order that the
/// graph alone fixes, so each has all its contributions by its turn. `Single` is float.
template <class Single>
class backward_pass {
 public:
  backward_pass(const node_ptr& loss, const variables<>& by) : by_(by) {
    const std::vector<const node*> order = reached_from({&loss, 1}, sources_of);
    for (const node* x : order) {
      const auto sources = sources_of(*x);
      if (x->count() > 0 &&
          (by.contains(*x) || by.place_of(*x) != nullptr ||
           std::any_of(sources.begin(), sources.end(), [&](auto& y) { return varies(y); })))
        varying_.insert(x);
    }
    in_working_dtype(*loss, [&]<class W>(W) { give(loss, constant(W(1))); });
    for (auto next = order.rbegin(); next != order.rend(); ++next) {
      if (contributions_.contains(*next))
        in_working_dtype(**next, [&]<class W>(W) { pass_on<W>(**next); });
    }
  }

  /// In the argument's shape and dtype.
  node_ptr gradient_of(const node& argument) {
    if (const auto* view = argument.as<view_node>())
      return seen_through(*argument.operands[0], view->layout);
    if (const auto* place = by_.place_of(argument))
      return seen_through(*place->variable, place->seen);
    return in_working_dtype(argument, [&]<class W>(W) {
      return converted(total<W>(argument).untyped(), argument.type);
    });
  }

 private:
  using twice = deferred<double, Single>;

  template <class F>
  static auto in_working_dtype(const node& x, F f) {
    return x.type == dtype::f64 ? f(twice()) : f(Single());
  }

  static node_ptr converted(const node_ptr& x, dtype to) {
    using floats = rules::one_of<half, bfloat16, Single, twice>;
    if (x->type == to) return x;
    return with_type<floats>(any_dtype(x->type), [&]<class From>(From) {
      const auto wide = to_working(expr<From>(x));
      if (to == dtype::f64) return cast_if_needed<twice>(wide).untyped();
      return from_working(any_dtype(to), cast_if_needed<Single>(wide).untyped()).untyped();
    });
  }

  node_ptr seen_through(const node& whole, const layout& seen) {
    const node_ptr all = gradient_of(whole);
    if (seen == layout::dense(seen.shape) && seen.shape.count() == all->count())
      return make_reshape(all, seen.shape);
    return make_node(view_node{seen}, all->type, seen.shape, {all});
  }

  bool varies(const node_ptr& x) const { return varying_.contains(x.get()); }

  /// It is built once, since a variable is asked again at the end.
  template <class W>
  expr<W> total(const node& x) {
    std::vector<contribution>& all = contributions_[&x];
    expr<W> sum = running_total<W>::of(all, x.shape);
    all = {{sum.untyped()}};
    return sum;
  }

  /// The node that takes the contributions of `x`.
  const node& receiver_of(const node* x) const {
    while (!by_.contains(*x) && (is_named(*x, marks::alias) || follows_formula(*x)))
      x = sources_of(*x)[0].get();
    return *x;
  }

  /// Leaves that are a whole tensor pass their contributions straight to its variable, which so
  /// adds them in the order that a parameter would.
  void add(const node_ptr& to, contribution part) {
    const node* x = &receiver_of(to.get());
    if (const auto* place = by_.place_of(*x);
        place != nullptr && place->seen.is_dense() && place->variable->count() == x->count())
      x = place->variable;
    contributions_[x].push_back(std::move(part));
  }

  template <class W>
  void give(const node_ptr& to, const expr<W>& g) {
    if (!varies(to)) return;
    const dtype working = to->type == dtype::f64 ? dtype::f64 : dtype::f32;
    add(to, {converted(summed_to(g, to->shape).untyped(), working)});
  }

  template <class W>
  void pass_on(const node& x) {
    const expr<W> g = total<W>(x);
    if (const auto* place = by_.place_of(x)) {
      contributions_[place->variable].push_back(
          view_rule<W>(g, place->seen, place->variable->count()).result());
    }
    const auto sources = sources_of(x);
    std::vector<bool> varying;
    for (const node_ptr& source : sources) varying.push_back(varies(source));
    if (std::find(varying.begin(), varying.end(), true) == varying.end()) return;

    if (is_named(x, marks::alias) || follows_formula(x)) return give(sources[0], g);
    if (const auto* view = x.as<view_node>())
      return add(sources[0], view_rule<W>(g, view->layout, sources[0]->count()).result());
    if (const auto* named = x.as<composite_node>(); named != nullptr && named->rule)
      return follow_own_rule(x, *named, g.untyped());
    const shares<W> given = by_rule(site<W>{x, g, varying});
    for (std::size_t k = 0; k < given.size(); ++k) {
      if (const auto& share = given[k]) give(sources[k], *share);
    }
  }

  void follow_own_rule(const node& x, const composite_node& named, const node_ptr& g) {
    if (varies(x.operands[0])) {
      fail("grad",
           "a function with a rule of its own uses a value that needs a gradient, but is not among "
           "its arguments; pass it as one");
    }
    const auto inputs = std::span(x.operands).subspan(1);
    const std::vector<node_ptr> given = named.rule->call(x, converted(g, x.type));
    if (given.size() != inputs.size())
      fail("grad", "the rule of {} gives {} gradients for {} arguments", named.name, given.size(),
           inputs.size());
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (!given[k] || !varies(inputs[k])) continue;
      const node& wanted = *inputs[k];
      const shape& got = given[k]->shape;
      if (given[k]->type != wanted.type || !broadcasts_to(wanted.shape, got) ||
          (got != wanted.shape && got != x.shape)) {
        fail("grad", "the rule of {} gives {} of shape {} for argument {}, which is {} of shape {}",
             named.name, facts(given[k]->type).name, got.str(), k + 1, facts(wanted.type).name,
             wanted.shape.str());
      }
      in_working_dtype(
          wanted, [&]<class W>(W) { give(inputs[k], expr<W>(converted(given[k], dtype_for<W>))); });
    }
  }

  const variables<>& by_;
  std::unordered_set<const node*> varying_;
  std::unordered_map<const node*, std::vector<contribution>> contributions_;
};

}  // namespace samebits::detail::gradients
