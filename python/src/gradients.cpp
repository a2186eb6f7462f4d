// What samebits/_gradients.py builds `grad` and its kin from.

#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

#include <functional>
#include <optional>
#include <unordered_set>

#include "module.hpp"

namespace samebits::python {
namespace {

using exprs = std::vector<any_expr>;
using detail::node;
using detail::node_ptr;

/// The arguments of a function that is being differentiated, and some values that depend on them.
class variables {
 public:
  explicit variables(const exprs& arguments) {
    for (const any_expr& x : arguments) known_.insert(x.untyped());
  }

  /// It looks at the nearest nodes first and remembers `x`, so a loop may ask at every step.
  bool reach(value x) {
    std::vector<const node_ptr*> open{&x.untyped()};
    std::unordered_set<const node*> seen;
    for (std::size_t next = 0; next < open.size(); ++next) {
      if (known_.contains(*open[next])) {
        known_.insert(x.untyped());
        return true;
      }
      for (const node_ptr& source : detail::gradients::sources_of(**open[next])) {
        if (seen.insert(source.get()).second) open.push_back(&source);
      }
    }
    return false;
  }

 private:
  std::unordered_set<node_ptr> known_;
};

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
  nb::class_<variables>(m, "Variables")
      .def(nb::init<const exprs&>())
      .def("reach", &variables::reach);
  m.def("recomputed", recomputed);
  m.def("with_rule", with_rule);
}

}  // namespace samebits::python
