#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "samebits/graph/configured.hpp"
#include "samebits/transforms/gradients/backward_pass.hpp"
#include "samebits/transforms/gradients/sliced_loss.hpp"

// A gradient is an expression of the library's operators, so it has the same bits everywhere, fuses
// with what follows it, and has a gradient in turn. docs/gradients.md gives the rules.
namespace samebits {

SAMEBITS_RULE(grad, x.is_floating(), "only floats have gradients; cast<float>() first");

namespace detail {

/// A node with the values of the loss, and then its gradient by each argument.
template <class Single = float>
std::vector<node_ptr> differentiated(const node_ptr& loss, const std::vector<node_ptr>& arguments) {
  if (!loss->shape.empty()) {
    fail("grad",
         "the loss has shape {}, but must be a scalar, of shape (); sum() or mean() it first",
         loss->shape.str());
  }
  const gradients::variables<deferred<void, Single>> by(arguments, loss);
  std::vector<node_ptr> results{gradients::sliced_loss<Single>::of(loss, by)};
  gradients::backward_pass<Single> pass(results[0], by);
  for (const node_ptr& x : arguments) results.push_back(pass.gradient_of(*x));
  return results;
}

template <any_operand Loss>
std::vector<node_ptr> differentiated_loss(const Loss& loss,
                                          const std::vector<node_ptr>& arguments) {
  require<rules::grad>("grad", dtype_in(loss));
  return differentiated<deferred<float, Loss>>(node_of(loss), arguments);
}

}  // namespace detail

/// A tuple of the scalar `loss` and its gradient by each argument, which has that one's shape and
/// dtype. The first has the bits of `loss`, and shares all its work with the others.
///
/// An argument is a tensor, a parameter of a configured function, or any other expression that the
/// loss was built from. A view stands for the elements that it shows.
template <detail::any_operand Loss, detail::any_operand... Xs>
std::tuple<detail::expr_like<Loss>, detail::expr_like<Xs>...> value_and_grad(const Loss& loss,
                                                                             const Xs&... xs) {
  using namespace detail;
  (require<rules::grad>("grad", dtype_in(xs)), ...);
  const std::vector<node_ptr> all = differentiated_loss(loss, {node_of(xs)...});
  auto next = all.begin();
  return {with_dtype_of(loss, *next++), with_dtype_of(xs, *next++)...};
}

/// The same for any number of arguments of one type.
template <detail::any_operand Loss, detail::any_operand X>
std::pair<detail::expr_like<Loss>, std::vector<detail::expr_like<X>>> value_and_grad(
    const Loss& loss, const std::vector<X>& xs) {
  using namespace detail;
  std::vector<node_ptr> arguments;
  arguments.reserve(xs.size());
  for (const X& x : xs) {
    require<rules::grad>("grad", dtype_in(x));
    arguments.push_back(node_of(x));
  }
  const std::vector<node_ptr> all = differentiated_loss(loss, arguments);
  std::vector<expr_like<X>> results;
  results.reserve(xs.size());
  for (const X& x : xs) results.push_back(with_dtype_of(x, all[results.size() + 1]));
  return {with_dtype_of(loss, all[0]), std::move(results)};
}

/// The gradient alone: an expression for one argument, and a vector for a vector.
template <detail::any_operand Loss, class X>
auto grad(const Loss& loss, const X& x) {
  return std::get<1>(samebits::value_and_grad(loss, x));
}

/// A tuple for several.
template <detail::any_operand Loss, detail::any_operand X, detail::any_operand Y,
          detail::any_operand... More>
auto grad(const Loss& loss, const X& x, const Y& y, const More&... more) {
  return std::apply([](const auto& /*value*/, const auto&... all) { return std::tuple(all...); },
                    samebits::value_and_grad(loss, x, y, more...));
}

/// The values of `x`, which `grad` takes for constants.
template <detail::any_operand X>
detail::expr_like<X> stop_gradient(const X& x) {
  return detail::with_dtype_of(x, detail::make_mark(detail::marks::stop, detail::node_of(x)));
}

/// The function `f` of expressions, with a rule of its own. rule(g, y, xs...) is given the gradient
/// of the result, the result and the arguments. It returns the argument's gradient, or for several
/// a tuple, in which `std::nullopt` is none.
template <class F, class Rule>
auto custom_gradient(F f, Rule rule) {
  return [f = std::move(f), rule = std::move(rule)](const detail::any_operand auto&... xs) {
    return detail::with_own_rule("custom_gradient", f, rule, xs...);
  };
}

/// The function `f` of expressions, whose backward pass computes its values again from the
/// arguments and so does not keep them. It returns an expression or a tuple. No bit changes.
template <class F>
auto recompute(F f) {
  return [f = std::move(f)](const detail::any_operand auto&... xs) {
    using namespace detail;
    const std::vector<node_ptr> barriers{make_barrier(node_of(xs))...};
    auto barrier = barriers.begin();
    const auto results = std::apply(f, std::tuple{with_dtype_of(xs, *barrier++)...});
    const std::vector<node_ptr> marked =
        gradients::recomputed<deferred<void, F>>(nodes_of(results), barriers);
    auto next = marked.begin();
    if constexpr (tuple_like<std::remove_const_t<decltype(results)>>) {
      return std::apply(
          [&](const auto&... ys) { return std::tuple{with_dtype_of(ys, *next++)...}; }, results);
    } else {
      return with_dtype_of(results, *next);
    }
  };
}

}  // namespace samebits
