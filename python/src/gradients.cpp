// What samebits/_gradients.py builds `grad` and its kin from.

#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_set>

#include "module.hpp"

namespace samebits::python {
namespace {

using exprs = std::vector<any_expr>;
using detail::node;
using detail::node_ptr;

/// Whether `x` has a gradient by any of the variables.
bool depends_on(value x, const exprs& variables) {
  std::unordered_set<const node*> wanted;
  for (const any_expr& variable : variables) wanted.insert(variable.untyped().get());
  const auto reached =
      detail::gradients::reached_from({&x.untyped(), 1}, detail::gradients::sources_of);
  return std::any_of(reached.begin(), reached.end(), [&](auto* y) { return wanted.contains(y); });
}

exprs recomputed(exprs results, const exprs& barriers) {
  const auto marked =
      detail::gradients::recomputed(detail::nodes_of(results), detail::nodes_of(barriers));
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = with_untyped(results[i], marked[i]);
  return results;
}

/// It takes the result's gradient, the result and the inputs.
using rule = std::function<std::vector<std::optional<any_expr>>(const exprs&)>;

any_expr with_rule(value result, const exprs& inputs, const rule& given) {
  std::vector<any_dtype> types;
  for (const any_expr& x : inputs) types.push_back(x.dtype());
  const auto call = [given, types, out = result.dtype()](const node& y, const node_ptr& gradient) {
    exprs all{{gradient, out}, {y.shared_from_this(), out}};
    for (std::size_t k = 0; k < types.size(); ++k) all.emplace_back(y.operands[k + 1], types[k]);
    std::vector<node_ptr> gradients;
    for (const auto& x : given(all)) gradients.push_back(x ? x->untyped() : nullptr);
    return gradients;
  };
  return with_untyped(result, detail::make_with_rule("custom_gradient", result.untyped(),
                                                     detail::nodes_of(inputs), {call}));
}

}  // namespace

void bind_gradients(nb::module_& m) {
  m.def("variable", [](value x) {
    return with_untyped(x, detail::make_mark(detail::marks::alias, x.untyped()));
  });
  m.def("barrier", [](value x) { return with_untyped(x, detail::make_barrier(x.untyped())); });
  m.def("stop_gradient", stop_gradient<any_expr>);
  m.def("value_and_grad", [](value loss, const exprs& xs) { return value_and_grad(loss, xs); });
  m.def("depends_on", depends_on);
  m.def("recomputed", recomputed);
  m.def("with_rule", with_rule);
}

}  // namespace samebits::python
