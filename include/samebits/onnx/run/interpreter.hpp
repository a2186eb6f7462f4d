#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/onnx/file/tensor_reader.hpp"
#include "samebits/onnx/operators/helpers.hpp"
#include "samebits/onnx/options.hpp"
#include "samebits/onnx/run/outline_choice.hpp"
#include "samebits/onnx/run/trace_cache.hpp"
#include "samebits/support/fork_safe.hpp"
#include "samebits/support/interruption.hpp"

// A graph runs as a few traces, between which lie the nodes that cannot be traced. A model whose
// shapes follow from those of its inputs is one trace, and so one program. A trace is looked up by
// all that it depends on: where it starts, the shapes of the tensors that vary, and the fixed
// values.
//
// That is quickest to run, and slowest to make. So a graph runs whole only for its first shapes, or
// for shapes that keep coming. For others it runs as its outline, if it has one.

namespace samebits::detail::importer {

/// What lasts for one run of a model.
struct run_state {
  onnx::run_options options{};

  /// So many of the first nodes run one by one, and `watch` sees each of their outputs.
  i64 single_steps = 0;
  std::function<void(const instruction&, const any_expr&)> watch{};

  std::vector<kernel_timing>* timings = nullptr;
  std::unordered_map<const procedure*, std::uint64_t> calls{};

  std::size_t timed() const { return timings != nullptr ? timings->size() : 0; }
};

/// Runs the graphs of one model on one backend. Any thread may call it.
class interpreter {
 public:
  /// `weights` has an entry for each slot.
  interpreter(tensor_store& store, std::vector<value> weights)
      : store_(store), weights_(std::move(weights)), weight_tensors_(weights_.size()) {
    for (std::size_t x = 0; x < weights_.size(); ++x) {
      if (!weights_[x].tensor) continue;
      const flat_graph formula({weights_[x].tensor->untyped()});
      for (const array* tensor : formula.tensors()) {
        weight_memory_.insert(tensor->memory.get());
        weight_tensors_[x] = *tensor;
      }
    }
  }

  /// `own` has the graph's inputs and its captures.
  std::vector<value> run(const procedure& graph, frame own, run_state& state) {
    interruption::point();
    if (graph.draw != no_slot) {
      own[graph.draw] = value::varying(
          tensor_of(std::vector{state.options.seed, state.calls[&graph]++, state.options.number}));
    }
    const auto parts = state.single_steps > 0 ? nullptr : outline_for(graph, own);
    if (parts) {
      const auto calls_before = state.calls;
      const std::size_t timed = state.timed();
      try {
        return run_outline(graph, *parts, own, state);
      } catch (const error&) {
        // The message would name a node of the first layer, so the whole graph finds the fault.
        state.calls = calls_before;
        if (state.timings != nullptr) state.timings->resize(timed);
      }
    }
    run_whole(graph, own, {}, state);
    // The outline alone failed, as when an operator needs a fixed value that differs by layer.
    if (parts) memory_.with([&](memory& known) { known.graphs[&graph].give_up_outline(); });
    return outputs_of(graph, own);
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
  /// The state of the interpreter that changes.
  struct memory {
    /// The tensors that one layer has for the weights of a trace.
    struct binding {
      std::weak_ptr<const trace> of;
      std::shared_ptr<const std::vector<array>> tensors;
    };

    trace_cache traces;
    std::unordered_map<const procedure*, outline_choice> graphs;
    std::map<std::pair<const call_site*, std::size_t>, binding> bindings;  // by the trace's start
  };

  /// A trace, and the tensors for its weights if it is shared.
  struct bound_trace {
    std::shared_ptr<const trace> path;
    std::shared_ptr<const std::vector<array>> weights{};
  };

  /// `site` is the layer that calls the graph of `own`, or null.
  value read(slot x, const frame& own, const call_site* site = nullptr) const {
    if (x == no_slot) return {};
    if (const auto found = own.find(x); found != own.end()) return found->second;
    for (std::size_t k = 0; site != nullptr && k < site->weights.size(); ++k) {
      if (site->callee->own_weights[k] == x) return weights_[site->weights[k]];
    }
    return weights_[x];
  }

  std::vector<value> outputs_of(const procedure& graph, const frame& own) const {
    std::vector<value> outputs;
    outputs.reserve(graph.outputs.size());
    for (const slot x : graph.outputs) outputs.push_back(read(x, own));
    return outputs;
  }

  void run_whole(const procedure& graph, frame& own, const call_site* site, run_state& state) {
    for (std::size_t at = 0; at < graph.code.size();) {
      if (site == nullptr || at > 0)
        std::erase_if(own, [&](const auto& entry) { return !graph.needs(entry.first, at); });
      const bool is_single = state.single_steps > 0;
      const bound_trace bound = trace_from(graph, at, is_single, own, site);
      const trace& next = *bound.path;
      replay(bound, own, state);
      const std::size_t first = std::exchange(at, next.stop);
      if (const auto x = next.needs_elements_of) own[*x] = fixed_copy(read(*x, own, site));
      if (next.needs_tensors) run_untraced(graph, graph.code[at++], own, site, state);
      if (is_single && at > first) show(graph.code[first], own, state);
    }
  }

  // Outlines.

  /// Null if the graph must run whole, as when an input overrides a weight.
  std::shared_ptr<const outline> outline_for(const procedure& graph, const frame& own) {
    constexpr std::size_t fewest_nodes = 16;
    if (graph.code.size() < fewest_nodes) return nullptr;
    key shapes;
    for (const auto& [x, held] : own) {
      if (weights_[x].tensor) return nullptr;
      if (held.tensor) shapes << x << held.tensor->shape();
    }
    return memory_.with([&](memory& known) {
      return known.graphs[&graph].for_run(shapes.bytes(), graph, weights_);
    });
  }

  std::vector<value> run_outline(const procedure& graph, const outline& parts, frame own,
                                 run_state& state) {
    frame inner;
    for (const call_site& site : parts.calls) {
      interruption::point();
      const procedure& callee = *site.callee;
      inner.clear();
      for (std::size_t k = 0; k < site.arguments.size(); ++k)
        inner.emplace(callee.inputs[k], read(site.arguments[k], own));
      if (callee.draw != no_slot) inner.emplace(callee.draw, own.at(callee.draw));
      for (const slot x : site.last_uses) own.erase(x);
      const std::size_t timed = state.timed();
      run_whole(callee, inner, &site, state);
      // What one layer has waited for, the next need not.
      for (std::size_t k = 0; k < site.arguments.size(); ++k) {
        const auto seen = inner.find(callee.inputs[k]);
        if (seen == inner.end() || seen->second.varies) continue;
        if (const auto outer = own.find(site.arguments[k]); outer != own.end())
          outer->second = seen->second;
      }
      if (state.timings != nullptr) site.renumber(std::span(*state.timings).subspan(timed));
      for (std::size_t k = 0; k < site.results.size(); ++k) {
        auto result = inner.extract(callee.outputs[k]);
        result.key() = site.results[k];
        own.insert(std::move(result));
      }
    }
    return outputs_of(graph, own);
  }

  // Traces.

  bound_trace trace_from(const procedure& graph, std::size_t first, bool is_single,
                         const frame& own, const call_site* site) {
    const std::size_t stop = is_single ? first + 1 : graph.code.size();
    key start;
    start << &graph << first << stop;
    std::string identity = start.bytes();
    for (const auto& [x, held] : own) describe_value(identity, x, held);

    return memory_.with([&](memory& known) -> bound_trace {
      std::shared_ptr<const trace> found = known.traces.find(start.bytes(), identity);
      if (!found) {
        found = make_trace(graph, first, stop, own, known.traces.results);
        known.traces.insert(start.bytes(), identity, found, weight_memory_);
      }
      if (found->weights.empty()) return {found};

      // The old binding lives until the new one is made, so that folded weights are reused.
      memory::binding& bound = known.bindings[{site, first}];
      if (bound.of.lock() != found) {
        std::vector<array> weights;
        weights.reserve(site->weights.size());
        for (const slot x : site->weights) weights.push_back(weight_tensors_[x]);
        bound = {found, std::make_shared<std::vector<array>>(
                            found->weights.tensors_for(weights, store_, known.traces.results))};
      }
      return {found, bound.tensors};
    });
  }

  std::shared_ptr<const trace> make_trace(const procedure& graph, std::size_t first,
                                          std::size_t stop, const frame& own,
                                          folded_constants& results) {
    tracer follower(graph, own, weights_, store_);
    follower.follow(first, stop);
    auto made = std::make_shared<trace>(std::move(follower).finish(results));
    for (const auto& [x, held] : own) {
      if (held.tensor && !held.varies) made->named_by_key.push_back(held.tensor->untyped());
    }
    ++traces_made_;
    return made;
  }

  /// Strides are left out, since a program takes an input in any layout.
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

  void replay(const bound_trace& bound, frame& own, run_state& state) {
    const trace& path = *bound.path;
    own.insert(path.fixed.begin(), path.fixed.end());
    if (!path.program) return;
    std::vector<array> inputs;
    std::vector<const array*> addresses;
    inputs.reserve(path.parameters.size());
    addresses.reserve(path.parameters.size());
    for (const slot x : path.parameters)
      addresses.push_back(&inputs.emplace_back(store_.resident(*tensor_in(*own.at(x).tensor))));
    for (std::size_t k = 0; bound.weights && k < bound.weights->size(); ++k)
      addresses.push_back(&(*bound.weights)[k]);
    const std::vector<array> outs = path.program->new_outputs();
    if (state.timings != nullptr) {
      for (auto& timing : path.program->timed_run(outs, addresses))
        state.timings->push_back(std::move(timing));
    } else {
      path.program->run(outs, addresses, {});
    }
    for (std::size_t i = 0; i < outs.size(); ++i)
      own[path.results[i]] = value::varying(as_tensor(outs[i].with(path.views[i])));
  }

  /// It is copied, since traces will keep it and it may be the caller's.
  value fixed_copy(const value& x) {
    return {as_tensor(owned_copy(store_.on_host(x.tensor.value()).untyped()))};
  }

  // Nodes that are not traced.

  void run_untraced(const procedure& graph, const instruction& next, frame& own,
                    const call_site* site, run_state& state) {
    using clock = std::chrono::steady_clock;
    const clock::time_point start = clock::now();
    std::vector<value> inputs;
    inputs.reserve(next.inputs.size());
    for (const slot x : next.inputs) inputs.push_back(read(x, own, site));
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
    std::vector<value> outputs =
        call(next, std::move(inputs), draw, store_, run_body, &programs_).results();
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
  std::vector<array> weight_tensors_;  // the one under each weight
  trace_cache::storage_set weight_memory_;
  fork_safe<memory> memory_;
  kept_programs programs_;
  std::atomic<i64> traces_made_ = 0;
};

}  // namespace samebits::detail::importer
