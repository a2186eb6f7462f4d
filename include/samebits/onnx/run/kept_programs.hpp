#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/onnx/run/tensor_store.hpp"
#include "samebits/transforms/constant_folding.hpp"

namespace samebits::detail::importer {

/// A value that never changes, as a scalar or as a tensor on the backend.
inline node_ptr computed_once(const flat_graph& formula, tensor_store& store,
                              folded_constants& known) {
  const node_ptr& x = formula.roots()[0];
  if (x->count() == 1) return as_constant(store.on_host(as_expr(x)).untyped(), x->shape);
  if (const auto* leaf = x->as<leaf_node>()) return make_leaf(store.resident(leaf->data));
  return make_leaf(known.find_or_compute(folded_constants::name_of(formula), formula.tensors(),
                                         [&] { return store.computed(x); }));
}

/// `roots`, in which all but the parameters is frozen, with the work on that done by `evaluate`.
/// Large weights were laid out as they were loaded.
inline std::vector<node_ptr> with_constants_folded(
    const std::vector<node_ptr>& roots, const tensor_store& store,
    function_ref<node_ptr(const node_ptr&)> evaluate) {
  constexpr std::int64_t largest_copy = 4 << 20;
  const auto is_parameter = [](const array& x) { return !x.memory; };
  return constant_folding{store.preferences(), is_parameter, evaluate, largest_copy}(roots);
}

inline std::unique_ptr<const program> program_of(std::vector<node_ptr> parameters,
                                                 std::vector<node_ptr> roots,
                                                 const tensor_store& store) {
  traced_function function("run", std::move(parameters), std::move(roots));
  function.runs_at_once = true;
  return backend_access::configure(store.on(), std::move(function));
}

/// The programs that a node which cannot be traced runs over and over. Any thread may call it.
class kept_programs {
 public:
  struct input {
    std::optional<any_expr> value;
    bool is_fixed;
  };

  using function = function_ref<std::vector<any_expr>(const std::vector<std::optional<any_expr>>&)>;

  /// The results of `f`, which is traced once for each `name`, shapes and fixed inputs.
  std::vector<any_tensor> run(const key& name, const std::vector<input>& inputs, function f,
                              tensor_store& store) {
    std::string identity = name.bytes();
    std::vector<array> tensors;
    for (const input& x : inputs) {
      identity += !x.value ? 'n' : x.is_fixed ? 'f' : 'v';
      if (!x.value) continue;
      if (x.is_fixed) {
        const flat_graph formula({x.value->untyped()});
        identity += folded_constants::name_of(formula);
        for (const array* tensor : formula.tensors())
          describe(identity, *tensor, folded_constants::most_by_value);
      } else {
        const array& tensor = tensors.emplace_back(store.computed(x.value->untyped()));
        identity += (key() << tensor.type << tensor.shape()).bytes();
      }
    }
    const std::shared_ptr<const program> planned = memory_.with([&](memory& known) {
      if (const entry* found = known.programs.find(identity)) return found->planned;
      const entry made{plan(inputs, f, store, known.results), inputs_kept(inputs)};
      const std::size_t bytes = bytes_of(made.planned->function, known.weights[name.bytes()]);
      return known.programs.insert(identity, made, bytes).planned;
    });
    std::vector<const array*> addresses;
    addresses.reserve(tensors.size());
    for (const array& x : tensors) addresses.push_back(&x);
    const std::vector<array> outs = planned->new_outputs();
    planned->run(outs, addresses, {});
    std::vector<any_tensor> results(outs.size());
    std::transform(outs.begin(), outs.end(), results.begin(), as_tensor);
    return results;
  }

 private:
  using storage_set = std::unordered_set<const storage*>;

  struct entry {
    std::shared_ptr<const program> planned;
    std::vector<any_expr> named_by_key;  // kept alive, since the key holds their addresses
  };

  struct memory {
    bounded_cache<entry> programs;
    folded_constants results;
    std::unordered_map<std::string, storage_set> weights;  // by name
  };

  /// The tensors of the first program of a name are its `weights`, which no program is charged for.
  static std::size_t bytes_of(const traced_function& function, storage_set& weights) {
    const bool is_first = weights.empty();
    std::size_t bytes = function.plan_bytes();
    for (const array* tensor : function.graph().tensors()) {
      if (is_first) weights.insert(tensor->memory.get());
      if (tensor->memory && !weights.contains(tensor->memory.get())) bytes += tensor->bytes();
    }
    return bytes;
  }

  static std::vector<any_expr> inputs_kept(const std::vector<input>& inputs) {
    std::vector<any_expr> fixed;
    for (const input& x : inputs) {
      if (x.value && x.is_fixed) fixed.push_back(*x.value);
    }
    return fixed;
  }

  static std::unique_ptr<const program> plan(const std::vector<input>& inputs, function f,
                                             tensor_store& store, folded_constants& known) {
    std::vector<node_ptr> parameters;
    std::vector<std::optional<any_expr>> stand_ins;
    for (const input& x : inputs) {
      stand_ins.push_back(x.value);
      if (x.value && !x.is_fixed)
        stand_ins.back() = as_expr(parameters.emplace_back(
            make_parameter(x.value->dtype().untyped(), x.value->shape(), {})));
    }
    const auto evaluate = [&](const node_ptr& x) {
      return computed_once(flat_graph({x}), store, known);
    };
    return program_of(std::move(parameters),
                      with_constants_folded(nodes_of(f(stand_ins)), store, evaluate), store);
  }

  fork_safe<memory> memory_;
};

}  // namespace samebits::detail::importer
