#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/sequences.hpp"

// The operators that run graphs of their own. Whatever changes from one turn of a loop to the next
// is made to vary, so that all turns share their plans.

namespace samebits::detail::importer {

inline const any_expr& tensor_of(const value& x) {
  if (!x.tensor) reject("its graph gives a sequence or an optional where it needs a tensor");
  return *x.tensor;
}

inline value carried(const call& c, const value& x) {
  return x.tensor && !x.varies ? value::varying(c.store().eval_anywhere(*x.tensor)) : x;
}

inline void branch(call& c) {
  c.wait();
  for (value& x : c.run(c.body(c.scalar<bool>(0) ? "then_branch" : "else_branch"), {}))
    c.give(std::move(x));
}

/// The state of a loop, and what its turns have given besides.
class loop_turns {
 public:
  /// The graph has `skipped` outputs before those of its state.
  loop_turns(const call& c, std::vector<value> first_state, std::size_t skipped)
      : c_(c), body_(c.body("body")), state_(std::move(first_state)), skipped_(skipped) {
    if (body_.outputs.size() < skipped + state_.size()) reject("its graph has too few outputs");
    collected_.resize(body_.outputs.size() - skipped - state_.size());
  }

  /// Runs the graph on the state between these inputs, and returns all its outputs.
  std::vector<value> run(const std::vector<value>& before, const std::vector<value>& after) {
    std::vector<value> outputs = c_.run(body_, around_state(before, after));
    auto next = outputs.begin() + static_cast<i64>(skipped_);
    for (value& x : state_) x = *next++;
    for (sequence& items : collected_) items.push_back(tensor_of(*next++));
    return outputs;
  }

  const std::vector<value>& state() const { return state_; }
  const std::vector<sequence>& collected() const { return collected_; }

  /// For a loop that has no turn: learns the shapes that one with such inputs would give.
  void rehearse(const std::vector<value>& before, const std::vector<value>& after) {
    if (!collected_.empty()) rehearsed_ = c_.run(body_, around_state(before, after), true);
  }

  /// Those of one output, along a new axis.
  any_expr stack_of(std::size_t k, i64 axis = 0, bool reversed = false) const {
    sequence items = collected_[k];
    if (reversed) std::reverse(items.begin(), items.end());
    if (!items.empty()) return stacked(c_.store(), items, axis);
    return slice(expand_dims(like_output(skipped_ + state_.size() + k), axis), axis, 0, 0);
  }

 private:
  std::vector<value> around_state(std::vector<value> inputs,
                                  const std::vector<value>& after) const {
    for (const value& x : state_) inputs.push_back(carried(c_, x));
    inputs.insert(inputs.end(), after.begin(), after.end());
    return inputs;
  }

  /// Where the rehearsal could not tell, the graph's declaration does.
  any_expr like_output(std::size_t i) const {
    if (!rehearsed_.empty())
      return zeros(tensor_of(rehearsed_[i]).shape(), tensor_of(rehearsed_[i]).dtype());
    const onnx::value_info& declared = body_.declared_outputs[i];
    dims extents;
    for (const onnx::dimension& along : declared.shape.value_or(std::vector<onnx::dimension>()))
      extents.push_back(along.extent.value_or(0));
    return zeros(extents, declared.dtype.value_or(float_dtype));
  }

  const call& c_;
  const procedure& body_;
  std::vector<value> state_;
  std::size_t skipped_;
  std::vector<sequence> collected_;
  std::vector<value> rehearsed_;
};

inline std::vector<value> inputs_between(const call& c, std::size_t first, std::size_t stop) {
  std::vector<value> some;
  for (std::size_t i = first; i < stop; ++i) some.push_back(c.any_input(i));
  return some;
}

/// A loop with a count and no condition ignores the one that its graph gives.
inline void loop(call& c) {
  tensor_store& store = c.store();
  const i64 count = c.has(0) ? c.scalar(0) : std::numeric_limits<i64>::max();
  bool goes_on = !c.has(1) || c.scalar<bool>(1);
  loop_turns turns(c, inputs_between(c, 2, c.input_count()), 1);
  // The graph may take the turn's number and the condition as lists of one.
  const std::vector<onnx::value_info>& declared = c.body("body").declared_inputs;
  const auto as_input = [&](std::size_t i, const any_expr& x) {
    const bool is_list = i < declared.size() && declared[i].shape && !declared[i].shape->empty();
    return store.on_host(is_list ? expand_dims(x, 0) : x);
  };
  const value condition{as_input(1, constant(true))};
  const auto number = [&](i64 turn) { return value::varying(as_input(0, constant(turn))); };
  if (count <= 0 || !goes_on) turns.rehearse({number(0), condition}, {});
  for (i64 turn = 0; turn < count && goes_on; ++turn) {
    const value given = turns.run({number(turn), condition}, {})[0];
    if (c.has(1) || !c.has(0))
      goes_on = reshape(store.on_host(tensor_of(given)), {}).as<const bool>()();
  }
  for (const value& x : turns.state()) c.give(carried(c, x));
  for (std::size_t k = 0; k < turns.collected().size(); ++k) c.give(turns.stack_of(k));
}

/// Entry k of a list of axes or of directions, which is 0 by default.
inline i64 scan_option(const call& c, const char* name, std::size_t k) {
  const list given = c.ints(name, {});
  return k < given.size() ? given[k] : 0;
}

/// A Scan from opset 9 on. It returns the last state, and then the stacked outputs.
inline std::vector<value> scanned(const call& c, std::vector<value> state,
                                  const std::vector<any_tensor>& inputs, const char* directions) {
  const auto axis_of = [&](std::size_t k) { return scan_option(c, "scan_input_axes", k); };
  const i64 length = extent_of(inputs[0], axis_of(0));
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (extent_of(inputs[k], axis_of(k)) != length) reject("its inputs differ in length");
  }
  loop_turns turns(c, std::move(state), 0);
  if (length == 0) {
    std::vector<value> slices;
    for (std::size_t k = 0; k < inputs.size(); ++k)
      slices.push_back(
          value::varying(entry_of(with_length(inputs[k], axis_of(k), 1), axis_of(k), 0)));
    turns.rehearse({}, slices);
  }
  for (i64 turn = 0; turn < length; ++turn) {
    std::vector<value> slices;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const i64 i = scan_option(c, directions, k) != 0 ? length - 1 - turn : turn;
      slices.push_back(value::varying(squeeze(slice(inputs[k], axis_of(k), i, i + 1), axis_of(k))));
    }
    turns.run({}, slices);
  }
  std::vector<value> results = turns.state();
  for (std::size_t k = 0; k < turns.collected().size(); ++k) {
    results.push_back(
        value::varying(turns.stack_of(k, scan_option(c, "scan_output_axes", k),
                                      scan_option(c, "scan_output_directions", k) != 0)));
  }
  return results;
}

/// Opset 8 scans each entry of a batch by itself, up to its own length, and pads with zeros.
inline void scan_batches(call& c, std::size_t first_scanned) {
  const any_expr& first = c.with_rank(first_scanned, 2);
  const list lengths = c.has(0) ? c.ints(0) : list();
  std::vector<sequence> outputs(c.output_count());
  for (i64 b = 0; b < first.shape()[0]; ++b) {
    const i64 length = b < std::ssize(lengths) ? lengths[b] : end;
    std::vector<value> state;
    std::vector<any_tensor> inputs;
    for (std::size_t i = 1; i < c.input_count(); ++i) {
      const any_tensor entry = c.store().eval(entry_of(c.in(i), 0, b));
      if (i < first_scanned) state.push_back(value::varying(entry));
      if (i >= first_scanned) inputs.push_back(slice(entry, 0, 0, length));
    }
    const std::vector<value> results = scanned(c, state, inputs, "directions");
    for (std::size_t k = 0; k < std::min(results.size(), outputs.size()); ++k) {
      const any_expr& y = tensor_of(results[k]);
      outputs[k].push_back(k < state.size() ? y : with_length(y, 0, first.shape()[1]));
    }
  }
  for (const sequence& entries : outputs) c.give(stacked(c.store(), entries, 0));
}

inline void scan(call& c) {
  c.wait();
  const i64 count = c.integer("num_scan_inputs");
  const i64 first = static_cast<i64>(c.input_count()) - std::max<i64>(count, 0);
  if (count < 1 || first < (c.opset() < 9 ? 1 : 0)) reject("it cannot scan {} inputs", count);
  if (c.opset() < 9) return scan_batches(c, first);
  std::vector<any_tensor> inputs;
  for (auto i = static_cast<std::size_t>(first); i < c.input_count(); ++i)
    inputs.push_back(c.store().eval_anywhere(c.in(i)));
  for (const value& x : scanned(c, inputs_between(c, 0, first), inputs, "scan_input_directions"))
    c.give(x);
}

/// The graph gets each item of the sequences, and all of the tensors.
inline void map_sequence(call& c) {
  loop_turns turns(c, {}, 0);
  for (std::size_t k = 0; k < c.items().size(); ++k) {
    std::vector<value> inputs = inputs_between(c, 0, c.input_count());
    for (value& x : inputs) {
      if (!x.items) continue;
      if (x.items->size() != c.items().size()) reject("its sequences differ in length");
      x = value::varying(c.store().eval_anywhere((*x.items)[k]));
    }
    turns.run({}, inputs);
  }
  for (const sequence& items : turns.collected()) c.give(value::of(items));
}

inline operator_table control_operators() {
  return {
      {"If", {branch}},
      {"Loop", {loop}},
      {"Scan", {scan}},
      {"SequenceMap", {map_sequence}},
  };
}

}  // namespace samebits::detail::importer
