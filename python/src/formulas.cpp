// What samebits/torch runs PyTorch's operators with.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "constants.hpp"
#include "gil.hpp"
#include "module.hpp"

namespace samebits::python {
namespace {

using exprs = std::vector<any_expr>;
using detail::array;
using detail::node;
using detail::node_ptr;

/// `like` at a place, which is an address on the host, or a device's buffer and an offset in bytes.
array placed(array like, nb::handle place) {
  if (nb::isinstance<nb::tuple>(place)) {
    like.memory = nb::cast<const any_tensor&>(place[0]).untyped().memory;
    like.layout.offset = nb::cast<std::int64_t>(place[1]) / size_of(like.type);
  } else {
    like.memory = detail::borrow_host(PyLong_AsVoidPtr(place.ptr()));
  }
  return like;
}

/// The value of a host array of one element, which a kernel then takes as an argument.
node_ptr as_constant(const array& x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, x.data(), static_cast<std::size_t>(size_of(x.type)));
  return detail::make_constant(x.type, x.type == detail::dtype::b8 ? bits != 0 : bits, x.shape());
}

/// A traced function that belongs to no backend. Formulas that differ in their scalars alone share
/// a backend's plan, so a learning rate may change at every step.
class formula {
 public:
  formula(const exprs& parameters, exprs results, const std::vector<numbers>& strides)
      : results_(std::move(results)), graph_(detail::nodes_of(results_)) {
    std::unordered_map<const node*, std::size_t> numbers_of;
    for (std::size_t i = 0; i < parameters.size(); ++i)
      numbers_of.emplace(parameters[i].untyped().get(), i);
    for (const node* x : graph_.nodes()) {
      const auto found = numbers_of.find(x);
      if (found == numbers_of.end()) continue;
      reads.push_back(found->second);
      parameters_.push_back(parameters[found->second]);
    }
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const auto layout = detail::layout::checked("formula", results_[i].shape(), strides.at(i), 0);
      outputs_.push_back({nullptr, layout, results_[i].dtype().untyped()});
    }
  }

  /// The numbers of the parameters that it reads. Its inputs are those alone, in this order.
  std::vector<std::size_t> reads;

  /// Its results as expressions of others.
  exprs applied(const exprs& inputs) const {
    if (inputs.size() != reads.size()) detail::fail("formula", "it takes {} inputs", reads.size());
    const std::vector<node_ptr> roots = over(detail::nodes_of(inputs));
    exprs results = results_;
    for (std::size_t i = 0; i < roots.size(); ++i) results[i] = with_untyped(results[i], roots[i]);
    return results;
  }

  /// Gives it a plan of its own, after which it runs on that backend alone.
  void plan(const backend& on, bool is_device) {
    detail::any_trace traced({});
    traced.runs_at_once = true;
    exprs all = parameters_;
    all.insert(all.end(), results_.begin(), results_.end());
    program_ = make_for_python([&] {
      if (is_device) all = with_constants_on(on, all);
      traced.parameters.assign(all.begin(), all.begin() + std::ssize(parameters_));
      traced.results.assign(all.begin() + std::ssize(parameters_), all.end());
      detail::traced_function f = traced.untyped("compile");
      f.plans_at_first_run = true;  // Only then are the outputs' strides known.
      return detail::backend_access::configure(on, std::move(f));
    });
  }

  /// On a device, an input of one element may lie on the host.
  void run(const backend& on, const nb::list& out_places, const nb::list& in_places) const {
    std::vector<array> outs;
    std::vector<array> inputs;
    for (const array& like : outputs_) outs.push_back(placed(like, out_places[outs.size()]));
    for (const array& y : outs) {
      if (!y.on_device())
        detail::os::prefer_huge_pages(y.data(), static_cast<std::size_t>(y.bytes()));
    }
    for (const any_expr& x : parameters_)
      inputs.push_back(
          placed(x.untyped()->as<detail::leaf_node>()->data, in_places[inputs.size()]));
    const auto is_afar = [&](const array& x) { return x.on_device() != outs.at(0).on_device(); };
    without_gil([&] {
      if (program_) {
        std::vector<const array*> given;
        for (array& x : inputs) {
          if (is_afar(x)) x.memory = on.eval_untyped({as_constant(x)})[0].memory;
          given.push_back(&x);
        }
        return (*program_)->run(outs, given, {});
      }
      std::vector<node_ptr> leaves;
      leaves.reserve(inputs.size());
      for (const array& x : inputs) leaves.push_back(is_afar(x) ? as_constant(x) : make_leaf(x));
      on.assign_untyped(outs, over(leaves));
    });
  }

 private:
  std::vector<node_ptr> over(const std::vector<node_ptr>& inputs) const {
    std::size_t next = 0;
    return graph_.rebuild([&](const node& x, std::vector<node_ptr> operands) {
      const bool is_parameter = next < inputs.size() && &x == parameters_[next].untyped().get();
      return is_parameter ? inputs[next++] : x.with(std::move(operands));
    });
  }

  exprs results_;
  detail::flat_graph graph_;
  exprs parameters_;            // in the graph's order
  std::vector<array> outputs_;  // without memory
  std::shared_ptr<std::unique_ptr<const detail::program>> program_;
};

/// The composite `y` with values that were computed before, which a gradient's rule then reads.
any_expr known_as(value y, value saved) {
  const auto* named = y.untyped()->as<detail::composite_node>();
  if (named == nullptr) return y;
  std::vector<node_ptr> operands = y.untyped()->operands;
  operands.front() = saved.untyped();
  if (named->has_routine) operands.back() = saved.untyped();
  return with_untyped(y, y.untyped()->with(std::move(operands)));
}

}  // namespace

void bind_formulas(nb::module_& m) {
  nb::class_<formula>(m, "Formula")
      .def(nb::init<const exprs&, exprs, const std::vector<numbers>&>())
      .def_ro("reads", &formula::reads)
      .def("applied", &formula::applied)
      .def("plan", &formula::plan)
      .def("run", &formula::run);
  m.def("parameter", [](any_dtype type, list extents, list strides) {
    return any_expr(detail::make_parameter(type.untyped(), extents, strides), type);
  });
  m.def("strided", [](value x, list extents, list strides, i64 offset) {
    const auto seen = detail::layout::checked("as_strided", extents, strides, offset);
    if (seen.shape.count() > 0 && (seen.span().first < 0 || seen.span().second > x.size()))
      detail::fail("as_strided", "the view reaches outside the {} elements", x.size());
    return with_untyped(
        x, make_node(detail::view_node{seen}, x.dtype().untyped(), seen.shape, {x.untyped()}));
  });
  m.def("known_as", known_as);
  m.def("bytes_at", [](nb::handle place, i64 count) {
    const array like{nullptr, detail::layout::dense({count}), detail::dtype::u8};
    return any_tensor(placed(like, place), any_dtype(like.type));
  });
}

}  // namespace samebits::python
