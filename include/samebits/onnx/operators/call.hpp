#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/onnx/link/code.hpp"
#include "samebits/onnx/operators/tensor_sequence.hpp"
#include "samebits/onnx/run/kept_programs.hpp"

// All that an operator sees of a model and of a run.
//
// Most operators only build expressions, and are *traced*: they are called once for each set of
// shapes, and their inputs have no values. One that asks for more ends the trace. The interpreter
// then runs what it has, and calls the operator again with what it asked for.

namespace samebits::detail::importer {

using i64 = std::int64_t;
using list = std::vector<i64>;
using sequence = std::vector<any_expr>;

/// What a name in a graph stands for: a tensor, a sequence, or an optional that is empty.
struct value {
  std::optional<any_expr> tensor{};
  std::optional<tensor_sequence> items{};

  /// It may differ from one run of a trace to the next. Otherwise it is *fixed*: it follows from
  /// the weights, the shapes, and the values that operators have asked for.
  bool varies = false;

  static value varying(const any_expr& x) { return {x, {}, true}; }
  static value of(const tensor_sequence& xs) { return {{}, xs, true}; }
  static value of(const sequence& xs) { return of(tensor_sequence(xs)); }
};

/// Thrown by an operator that needs the elements of an input that varies.
struct needs_elements {
  slot input;
};

/// Thrown by an operator that cannot be traced at all.
struct needs_tensors {};

inline any_expr converted(const any_expr& x, any_dtype to) { return cast_if_needed(x, to); }

/// `x` in float if it is a 16-bit float, and else as it is.
inline any_expr widened(const any_expr& x) {
  return is_narrow_float(x.dtype()) ? cast<float>(x) : x;
}

/// One node, with its inputs.
class call {
 public:
  /// Does the work of `run`. There is none during a trace.
  using graph_runner =
      std::function<std::vector<value>(const procedure&, std::vector<value>, bool)>;

  /// `draw` gives the value of the graph's `procedure::draw`.
  call(const instruction& node, std::vector<value> inputs, std::function<any_expr()> draw,
       tensor_store& store, graph_runner runner = {}, kept_programs* programs = nullptr)
      : node_(node),
        inputs_(std::move(inputs)),
        draw_(std::move(draw)),
        store_(store),
        runner_(std::move(runner)),
        programs_(programs) {}

  /// Runs the operator, and returns a value for each of the node's outputs.
  std::vector<value> results() && {
    interruption::sparse_point();
    try {
      node_.op->compute(*this);
      for (std::size_t i = outputs_.size(); i < output_count(); ++i) {
        if (wants(i)) reject("it has {} outputs, but gives {}", output_count(), outputs_.size());
      }
      outputs_.resize(output_count());
      for (std::size_t i = 0; i < output_count(); ++i) {
        if (wants(i)) fold(outputs_[i]);
      }
    } catch (const error& fault) {
      reject("{}: {}", node_.label(), fault.what());
    }
    return std::move(outputs_);
  }

  const instruction& node() const { return node_; }
  const std::string& type() const { return node_.type; }
  i64 opset() const { return node_.opset; }

  // Inputs.

  std::size_t input_count() const { return inputs_.size(); }
  bool has(std::size_t i) const { return node_.has(i); }
  bool is_fixed(std::size_t i) const { return !any_input(i).varies; }

  const value& any_input(std::size_t i) const {
    if (!has(i)) reject("its input {} is missing", i);
    return inputs_[i];
  }

  const any_expr& in(std::size_t i = 0) const {
    if (!any_input(i).tensor) reject("its input {} is not a tensor", i);
    return *inputs_[i].tensor;
  }

  /// An input in the dtype in which a node works.
  any_expr wide(std::size_t i = 0) const { return widened(in(i)); }

  /// An input that must have this many axes, or at least so many.
  const any_expr& with_rank(std::size_t i, std::size_t least, std::size_t most = max_rank) const {
    if (in(i).rank() >= least && in(i).rank() <= most) return in(i);
    reject("its input {} has shape {}, but needs {} axes", i, in(i).shape().str(),
           least == most ? format("{}", least) : format("{} to {}", least, most));
  }

  /// What takes the place of `matmul` where input i is the second operand. It is usually null.
  matmul_maker product_for(std::size_t i) const {
    const bool is_float = has(i) && (is_packed(i) || is_up_to_float(in(i).dtype()));
    return is_float && node_.takes_in_fixed16(i) ? &make_fixed16_matmul<> : nullptr;
  }

  /// Whether input i is the bytes of packed weights. A run may give others in their place.
  bool is_packed(std::size_t i) const {
    return node_.packed && i == node_.op->weights.index && is_packed_operand(*in(i).untyped());
  }

  /// Input i, or if that is packed, zeros of its shape and dtype in the file.
  any_expr as_in_file(std::size_t i) const {
    if (!node_.packed || !is_packed(i)) return in(i);
    return as_expr(make_constant(node_.packed->type, 0, node_.packed->shape));
  }

  // Inputs as parameters.

  list ints(std::size_t i) const { return elements<i64>(i); }
  std::vector<float> reals(std::size_t i) const { return elements<float>(i); }

  template <class T = i64>
  T scalar(std::size_t i) const {
    if (in(i).size() != 1)
      reject("its input {} has shape {}, but must be one number", i, in(i).shape().str());
    return elements<T>(i)[0];
  }

  /// The value of an integer that is computed from such parameters.
  i64 evaluated(const any_expr& x) const { return *store_.on_host(x).as<const i64>().data(); }

  /// A list that is an attribute in old opsets, and an input in new ones.
  std::optional<list> ints_from(std::string_view name, std::size_t i) const {
    if (const proto::attribute* found = attribute(name)) return found->integers;
    return has(i) ? std::optional(ints(i)) : std::nullopt;
  }

  // Attributes.

  const proto::attribute* attribute(std::string_view name) const {
    const auto found = node_.attributes.find(name);
    return found == node_.attributes.end() ? nullptr : found->second.get();
  }

  i64 integer(std::string_view name, std::optional<i64> otherwise = {}) const {
    return single(name, &proto::attribute::integers, otherwise, "an integer");
  }

  bool flag(std::string_view name, bool otherwise = false) const {
    return integer(name, otherwise) != 0;
  }

  float real(std::string_view name, std::optional<float> otherwise = {}) const {
    return single(name, &proto::attribute::reals, otherwise, "a float");
  }

  std::string text(std::string_view name, const std::optional<std::string>& otherwise = {}) const {
    return single(name, &proto::attribute::strings, otherwise, "a string");
  }

  list ints(std::string_view name, const list& otherwise) const {
    return attribute(name) != nullptr ? attribute(name)->integers : otherwise;
  }

  /// The choice that a string makes among `names`, of which the first is its default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<const char*, T>> names) const {
    const std::string given = text(name, names.begin()->first);
    for (const auto& [candidate, meaning] : names) {
      if (given == candidate) return meaning;
    }
    reject("its attribute {} is {}, which samebits does not know", name, in_quotes(given));
  }

  any_dtype dtype(std::string_view name, std::optional<any_dtype> otherwise = {}) const {
    const proto::element_type type{integer(name, 0)};
    if (type.number == 0 && otherwise) return *otherwise;
    if (!type.ours()) reject("its attribute {} is {}", name, type.name());
    return *type.ours();
  }

  /// The attribute `axis` of the first input, counted from the front.
  std::size_t axis(std::optional<i64> otherwise) const {
    return checked_axis("axis", integer("axis", otherwise), in().rank());
  }

  // Outputs.

  std::size_t output_count() const { return node_.outputs.size(); }
  bool wants(std::size_t i) const { return i < output_count() && node_.outputs[i] != no_slot; }

  /// Names the next output. Those that the node does not have are dropped.
  void give(const any_expr& x) { outputs_.push_back({x, {}, !is_traced() || varies()}); }
  void give(value x) { outputs_.push_back(std::move(x)); }

  /// The same, for one that follows from shapes alone.
  void give_fixed(const any_expr& x) { outputs_.push_back({x}); }

  /// The same, in the dtype of an input.
  void give_rounded(const any_expr& x, std::size_t like = 0) {
    give(converted(x, in(like).dtype()));
  }

  /// The first output that another operator would give, with these attributes and inputs, and with
  /// `first` as its first input.
  any_expr result_of(void (*other)(call&), const any_expr& first) const {
    call inner = *this;
    inner.inputs_.at(0).tensor = first;
    inner.outputs_.clear();
    other(inner);
    return inner.outputs_.at(0).tensor.value();
  }

  // What a trace cannot do.

  void wait() const {
    if (is_traced()) throw needs_tensors();
  }

  tensor_store& store() const {
    wait();
    return store_;
  }

  /// The results of `f`, by a program that is kept for this node and this `part` of its work.
  std::vector<any_tensor> run_kept(i64 part, const std::vector<kept_programs::input>& inputs,
                                   kept_programs::function f) const {
    wait();
    return programs_->run(key() << &node_ << part, inputs, f, store_);
  }

  const tensor_sequence& items(std::size_t i = 0) const {
    if (!any_input(i).items) reject("its input {} is not a sequence", i);
    return *inputs_[i].items;
  }

  const procedure& body(std::string_view name) const {
    for (const procedure& found : node_.bodies) {
      if (found.attribute == name) return found;
    }
    reject("its graph {} is missing", name);
  }

  /// A graph's outputs. With `shapes_only` nothing runs, and there are none if it takes values to
  /// tell their shapes.
  std::vector<value> run(const procedure& graph, std::vector<value> inputs,
                         bool shapes_only = false) const {
    wait();
    if (inputs.size() != graph.inputs.size()) {
      reject("its graph {} takes {} inputs, but gets {}", graph.attribute, graph.inputs.size(),
             inputs.size());
    }
    return runner_(graph, std::move(inputs), shapes_only);
  }

  /// `backend::nonzero` of something that follows from the inputs.
  any_expr nonzero(const any_expr& x) const {
    if (!varies()) return store_.host().nonzero(store_.on_host(x));
    return store().on().nonzero(store_.resident(std::vector{x})[0]);
  }

  /// The seed and the stream of a random node. `own_seed` is its attribute's bits.
  std::pair<expr<std::uint64_t>, expr<std::uint64_t>> seed_and_stream(
      std::optional<std::uint64_t> own_seed) {
    draws_ = true;
    const expr<std::uint64_t> draw = draw_().as<std::uint64_t>();
    const auto entry = [&](i64 k) { return reshape(slice(draw, 0, k, k + 1), {}); };
    return {own_seed ? (entry(2) << 32U) ^ *own_seed : entry(0),
            entry(1) << 32U | node_.random_ordinal};
  }

 private:
  bool is_traced() const { return !runner_; }

  /// The arithmetic of shapes is done at once, on the host.
  void fold(value& x) const {
    constexpr i64 most_folded = 64;
    if (x.tensor && !x.varies && x.tensor->size() <= most_folded)
      x.tensor = store_.on_host(*x.tensor);
  }

  bool varies() const {
    return draws_ || std::any_of(inputs_.begin(), inputs_.end(), std::mem_fn(&value::varies));
  }

  template <class T>
  std::vector<T> elements(std::size_t i) const {
    const any_expr& x = in(i);
    if (x.size() == 0) return {};
    if (is_traced() && x.size() > most_kept_on_host)
      reject("its input {} has shape {}, which is too large for a parameter", i, x.shape().str());
    if (is_traced() && !is_fixed(i)) throw needs_elements{node_.inputs[i]};
    const any_expr there = store_.on_host(x);
    const auto values = store_.on_host(converted(there, any_dtype::of<T>())).template as<const T>();
    return std::vector<T>(values.data(), values.data() + values.size());
  }

  template <class T>
  T single(std::string_view name, std::vector<T> proto::attribute::*field,
           const std::optional<T>& otherwise, std::string_view kind) const {
    const proto::attribute* found = attribute(name);
    if (found == nullptr && otherwise) return *otherwise;
    if (found == nullptr) reject("its attribute {} is missing", name);
    if ((found->*field).size() != 1) reject("its attribute {} must be {}", name, kind);
    return (found->*field)[0];
  }

  const instruction& node_;
  std::vector<value> inputs_;
  std::function<any_expr()> draw_;
  tensor_store& store_;
  graph_runner runner_;
  kept_programs* programs_;
  std::vector<value> outputs_;
  bool draws_ = false;
};

}  // namespace samebits::detail::importer
