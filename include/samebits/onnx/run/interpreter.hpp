#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/onnx/file/tensor_reader.hpp"
#include "samebits/onnx/operators/helpers.hpp"
#include "samebits/onnx/options.hpp"
#include "samebits/onnx/run/trace_cache.hpp"
#include "samebits/support/fork_safe.hpp"
#include "samebits/support/interruption.hpp"

// A graph runs as a few traces, between which lie the nodes that cannot be traced. A model whose
// shapes follow from those of its inputs is one trace, and so one program. A trace is looked up by
// all that it depends on: where it starts, the shapes of the tensors that vary, and the fixed
// values.

namespace samebits::detail::importer {

/// What lasts for one run of a model.
struct run_state {
  onnx::run_options options{};

  /// So many of the first nodes run one by one, and `watch` sees each of their outputs.
  i64 single_steps = 0;
  std::function<void(const instruction&, const any_expr&)> watch{};

  std::vector<kernel_timing>* timings = nullptr;
  std::unordered_map<const procedure*, std::uint64_t> calls{};
};

/// Runs the graphs of one model on one backend. Any thread may call it.
class interpreter {
 public:
  /// `weights` has an entry for each slot.
  interpreter(tensor_store& store, std::vector<value> weights)
      : store_(store), weights_(std::move(weights)) {
    for (const value& w : weights_) {
      if (const array* x = w.tensor ? tensor_in(*w.tensor) : nullptr)
        weight_memory_.insert(x->memory.get());
    }
  }

  /// `own` has the graph's inputs and its captures.
  std::vector<value> run(const procedure& graph, frame own, run_state& state) {
    interruption::point();
    if (graph.draw != no_slot) {
      own[graph.draw] = value::varying(
          tensor_of(std::vector{state.options.seed, state.calls[&graph]++, state.options.number}));
    }
    for (std::size_t at = 0; at < graph.code.size();) {
      std::erase_if(own, [&](const auto& entry) { return !graph.needs(entry.first, at); });
      const bool is_single = state.single_steps > 0;
      const std::shared_ptr<const trace> next = trace_from(graph, at, is_single, own);
      replay(*next, own, state);
      const std::size_t first = std::exchange(at, next->stop);
      if (next->needs_elements_of) make_fixed(own.at(*next->needs_elements_of));
      if (next->needs_tensors) run_untraced(graph, graph.code[at++], own, state);
      if (is_single && at > first) show(graph.code[first], own, state);
    }
    std::vector<value> outputs;
    outputs.reserve(graph.outputs.size());
    for (const slot x : graph.outputs) outputs.push_back(read(x, own));
    return outputs;
  }

  /// Throws what a run would throw before it first needs a value. The tensors need no memory.
  /// If it needs none, this returns stand-ins for the outputs.
  std::vector<value> rehearse(const procedure& graph, frame own) {
    if (graph.draw != no_slot)
      own[graph.draw] = value::varying(tensor_of(std::vector<std::uint64_t>(3)));
    tracer follower(graph, own, weights_, store_);
    follower.follow(0, graph.code.size());
    return follower.outputs();
  }

  /// How many traces have been planned.
  i64 traces_made() const { return traces_made_; }

 private:
  value read(slot x, const frame& own) const {
    if (x == no_slot) return {};
    const auto found = own.find(x);
    return found != own.end() ? found->second : weights_[x];
  }

  // Traces.

  std::shared_ptr<const trace> trace_from(const procedure& graph, std::size_t first, bool is_single,
                                          const frame& own) {
    const std::size_t stop = is_single ? first + 1 : graph.code.size();
    key start;
    start << &graph << first << stop;
    std::string identity = start.bytes();
    for (const auto& [x, held] : own) describe_value(identity, x, held);

    return traces_.with([&](trace_cache& traces) -> std::shared_ptr<const trace> {
      if (auto known = traces.find(start.bytes(), identity)) return known;
      tracer follower(graph, own, weights_, store_);
      follower.follow(first, stop);
      auto made = std::make_shared<trace>(std::move(follower).finish(traces.results));
      for (const auto& [x, held] : own) {
        if (held.tensor && !held.varies) made->named_by_key.push_back(held.tensor->untyped());
      }
      ++traces_made_;
      traces.insert(start.bytes(), identity, made, weight_memory_);
      return made;
    });
  }

  static void describe_value(std::string& to, slot x, const value& held) {
    const array* fixed_tensor = held.tensor && !held.varies ? tensor_in(*held.tensor) : nullptr;
    key facts;
    facts << x << held.tensor.has_value() << held.varies << (fixed_tensor != nullptr);
    if (held.tensor && held.varies) facts << held.tensor->dtype().untyped() << held.tensor->shape();
    if (held.tensor && !held.varies && fixed_tensor == nullptr)
      facts << held.tensor->untyped().get();
    to += facts.bytes();
    if (fixed_tensor != nullptr) describe(to, *fixed_tensor);
  }

  void replay(const trace& path, frame& own, run_state& state) {
    own.insert(path.fixed.begin(), path.fixed.end());
    if (!path.program) return;
    std::vector<array> inputs;
    std::vector<const array*> addresses;
    inputs.reserve(path.parameters.size());
    addresses.reserve(path.parameters.size());
    for (const slot x : path.parameters)
      addresses.push_back(&inputs.emplace_back(store_.resident(*tensor_in(*own.at(x).tensor))));
    std::vector<array> outs;
    outs.reserve(path.results.size());
    for (const node_ptr& root : path.program->function.graph().roots())
      outs.push_back(path.program->allocate(root->type, root->shape));
    if (state.timings != nullptr) {
      std::ranges::move(path.program->timed_run(outs, addresses),
                        std::back_inserter(*state.timings));
    } else {
      path.program->run(outs, addresses, {});
    }
    for (std::size_t i = 0; i < outs.size(); ++i)
      own[path.results[i]] = value::varying(as_tensor(outs[i]));
  }

  /// It is copied, since traces will keep it and it may be the caller's.
  void make_fixed(value& x) {
    x = {as_tensor(owned_copy(store_.on_host(x.tensor.value()).untyped()))};
  }

  // Nodes that are not traced.

  void run_untraced(const procedure& graph, const instruction& next, frame& own, run_state& state) {
    using clock = std::chrono::steady_clock;
    const clock::time_point start = clock::now();
    std::vector<value> inputs;
    inputs.reserve(next.inputs.size());
    for (const slot x : next.inputs) inputs.push_back(read(x, own));
    const auto draw = [&] { return own.at(graph.draw).tensor.value(); };
    const auto run_body = [&](const procedure& body, const std::vector<value>& arguments,
                              bool shapes_only) {
      frame inner;
      for (const slot x : body.captures) {
        if (const auto found = own.find(x); found != own.end()) inner.insert(*found);
      }
      for (std::size_t i = 0; i < arguments.size(); ++i) inner[body.inputs[i]] = arguments[i];
      if (!shapes_only) return run(body, std::move(inner), state);
      try {
        return rehearse(body, std::move(inner));
      } catch (const error&) {
        return std::vector<value>();  // A graph that does not run need not be able to.
      }
    };
    std::vector<value> outputs = call(next, std::move(inputs), draw, store_, run_body).results();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (next.outputs[i] == no_slot) continue;
      value& x = own[next.outputs[i]] = std::move(outputs[i]);
      if (x.tensor && x.varies && tensor_in(*x.tensor) == nullptr)
        x.tensor = store_.eval_anywhere(*x.tensor);
    }
    if (state.timings == nullptr || !next.bodies.empty()) return;
    store_.on().finish();
    const std::chrono::duration<double> taken = clock::now() - start;
    const value first = next.outputs.empty() ? value() : read(next.outputs[0], own);
    state.timings->push_back(
        {{next.number}, first.tensor ? first.tensor->shape() : shape(), taken.count()});
  }

  void show(const instruction& done, const frame& own, run_state& state) const {
    --state.single_steps;
    for (const slot x : done.outputs) {
      if (const value output = read(x, own); output.tensor && state.watch)
        state.watch(done, *output.tensor);
    }
  }

  tensor_store& store_;
  const std::vector<value> weights_;
  trace_cache::storage_set weight_memory_;
  fork_safe<trace_cache> traces_;
  std::atomic<i64> traces_made_ = 0;
};

}  // namespace samebits::detail::importer
