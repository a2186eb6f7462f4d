#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/oracle/backend.hpp"
#include "samebits/oracle/formulas.hpp"

namespace samebits {
namespace detail::oracle_parts {

/// The values of a graph's roots, dense and in memory of their own. Each other value is kept until
/// its last user has it.
inline std::vector<array> results_of(const flat_graph& graph) {
  std::unordered_map<const node*, int> uses;
  for (const node_ptr& root : graph.roots()) ++uses[root.get()];
  for (const node* x : graph.nodes()) {
    for (const node_ptr& operand : x->operands) ++uses[operand.get()];
  }
  std::unordered_map<const node*, array> values;
  const auto take = [&](const std::vector<node_ptr>& nodes) {
    std::vector<array> taken;
    for (const node_ptr& x : nodes) {
      taken.push_back(values.at(x.get()));
      if (--uses[x.get()] == 0) values.erase(x.get());
    }
    return taken;
  };
  for (const node* x : graph.nodes()) {
    interruption::point();
    const std::vector<array> operands = take(x->operands);
    values[x] = x->count() == 0 ? allocate_dense(x->type, x->shape) : value_of(*x, operands);
  }
  std::vector<array> results = take(graph.roots());
  for (array& result : results) {
    if (result.bytes() > 0) result = copy_of(result);
  }
  return results;
}

class unplanned_program final : public program {
 public:
  using program::program;

  void run(std::span<const array> outs, std::span<const array* const> inputs,
           const crop& part) const override {
    const std::vector<const array*> tensors = function.bind(outs, inputs);
    require_on_host(outs, inputs);
    oracle().assign_untyped(cropped(outs, part), function.cut(tensors, part));
  }

  array allocate(dtype type, const shape& shape) const override {
    return allocate_dense(type, shape);
  }
};

}  // namespace detail::oracle_parts

SAMEBITS_INLINE void oracle::execute(const detail::flat_graph& graph,
                                     std::span<const detail::array> outs) const {
  const detail::default_float_environment environment;
  try {
    const std::vector<detail::array> results = detail::oracle_parts::results_of(graph);
    for (std::size_t i = 0; i < outs.size(); ++i) {
      if (outs[i].bytes() > 0) detail::oracle_parts::scatter(outs[i], results[i]);
    }
  } catch (const std::bad_alloc&) {
    detail::fail("oracle",
                 "the host has no room for a whole intermediate result; sb::cpu needs none");
  }
}

SAMEBITS_INLINE std::unique_ptr<const detail::program> oracle::make_program(
    detail::traced_function f) const {
  return std::make_unique<detail::oracle_parts::unplanned_program>(std::move(f));
}

}  // namespace samebits
