#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "samebits/graph/any_expr.hpp"

// A *mark* is a composite that computes nothing, and only tells `grad` what to do.
namespace samebits::detail {

namespace marks {
/// No gradient goes through it.
inline constexpr std::string_view stop = "stop_gradient";

/// Its input stands in its place, as if it were not there.
inline constexpr std::string_view alias = "alias";

/// Its contributions are added up and stored before they go on, as one.
inline constexpr std::string_view branch = "branch";
}  // namespace marks

inline node_ptr make_mark(std::string_view name, const node_ptr& x) {
  return make_composite({name}, x, {});
}

/// Whether `x` is a composite of the library's with this name.
inline bool is_named(const node& x, std::string_view name) {
  const auto* named = x.as<composite_node>();
  return named != nullptr && !named->rule && named->name == name;
}

/// The values of `x`. A plan does not merge the work on them with the same work on `x` itself, so
/// that is done again, and its results need not be kept meanwhile.
inline node_ptr make_barrier(const node_ptr& x) {
  const node_ptr same = make_node(view_node{layout::dense(x->shape)}, x->type, x->shape, {x});
  return make_composite({marks::alias}, same, {x});
}

/// The gradients of a composite's inputs, given the node and its own gradient, in its dtype. Any of
/// them may be null.
struct own_rule {
  std::function<std::vector<node_ptr>(const node& y, const node_ptr& gradient)> call;
};

/// `value` was computed from the inputs with their gradients stopped.
inline node_ptr make_with_rule(std::string_view name, const node_ptr& value,
                               std::vector<node_ptr> inputs, own_rule rule) {
  return make_composite({.name = name, .rule = std::make_shared<const own_rule>(std::move(rule))},
                        value, std::move(inputs));
}

/// The nodes of an operand, or of a tuple of operands and `std::nullopt`s.
template <class Result>
std::vector<node_ptr> nodes_or_nulls(const Result& result) {
  if constexpr (any_operand<Result>) {
    return {node_of(result)};
  } else if constexpr (std::same_as<Result, std::nullopt_t>) {
    return {nullptr};
  } else {
    return std::apply([](const auto&... xs) { return std::vector{nodes_or_nulls(xs)[0]...}; },
                      result);
  }
}

/// A function that makes a node into an expression of x's dtype.
template <any_operand X>
auto expression_maker(const X& x) {
  if constexpr (dynamic_operand<X>) {
    return [type = x.dtype()](const node_ptr& y) { return deferred<any_expr, X>(y, type); };
  } else {
    return [](const node_ptr& y) { return expr<dtype_of<X>>(y); };
  }
}

/// f(xs...), whose gradients are rule(the result's gradient, the result, xs...).
template <class F, class Rule, any_operand... Xs>
auto with_own_rule(std::string_view name, const F& f, const Rule& rule, const Xs&... xs) {
  const auto value = f(expression_maker(xs)(make_mark(marks::stop, node_of(xs)))...);
  static_assert(any_operand<std::remove_const_t<decltype(value)>>,
                "samebits: a function with a rule of its own returns one expression");
  const auto as_result = expression_maker(value);
  const auto call = [rule, as_result, as_inputs = std::tuple(expression_maker(xs)...)](
                        const node& y, const node_ptr& gradient) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return nodes_or_nulls(rule(as_result(gradient), as_result(y.shared_from_this()),
                                 std::get<I>(as_inputs)(y.operands[I + 1])...));
    }
    (std::index_sequence_for<Xs...>());
  };
  return as_result(make_with_rule(name, node_of(value), {node_of(xs)...}, {call}));
}

}  // namespace samebits::detail
