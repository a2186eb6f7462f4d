#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/dynamic/backend.hpp"

namespace samebits {

/// Stands for a tensor of a run-time dtype. Without strides it is row-major.
struct any_info {
  any_dtype dtype;
  samebits::shape shape{};
  dims strides{};
};

namespace detail {

inline std::vector<node_ptr> nodes_of(const std::vector<any_expr>& xs) {
  std::vector<node_ptr> nodes;
  nodes.reserve(xs.size());
  for (const any_expr& x : xs) nodes.push_back(x.untyped());
  return nodes;
}

/// The parameters of a function, and then what it made of them.
struct any_trace {
  explicit any_trace(std::vector<any_info> infos) : inputs(std::move(infos)) {
    for (const any_info& x : inputs)
      parameters.emplace_back(make_parameter(x.dtype.untyped(), x.shape, x.strides), x.dtype);
  }

  template <class F>
  any_trace& through(F& f) {
    results = std::vector<any_expr>(f(std::as_const(parameters)));
    return *this;
  }

  traced_function untyped(std::string_view who) const {
    traced_function f(who, nodes_of(parameters), nodes_of(results));
    f.runs_at_once = runs_at_once;
    return f;
  }

  std::vector<any_info> inputs;
  std::vector<any_expr> parameters;
  std::vector<any_expr> results;
  bool runs_at_once = false;
};

}  // namespace detail

/// A function of any number of inputs and outputs, which is traced, planned and built once. It is
/// `configure` with run-time dtypes. Its copies share all that, and any thread may run it.
class any_program {
 public:
  /// `f` takes a `std::vector<any_expr>` like `inputs`, and returns the outputs in another.
  template <std::invocable<const std::vector<any_expr>&> F>
  any_program(const backend& on, std::vector<any_info> inputs, F&& f)
      : any_program(on, detail::any_trace(std::move(inputs)).through(f)) {}

  any_program(const backend& on, const detail::any_trace& traced) : inputs_(traced.inputs) {
    for (const any_expr& result : traced.results)
      outputs_.push_back({result.dtype(), result.shape()});
    program_ = detail::backend_access::configure(on, traced.untyped("configure"));
  }

  const std::vector<any_info>& inputs() const { return inputs_; }
  const std::vector<any_info>& outputs() const { return outputs_; }

  /// Computes into new row-major tensors.
  std::vector<any_tensor> run(const std::vector<any_tensor>& inputs) const {
    std::vector<any_tensor> outs;
    outs.reserve(outputs_.size());
    for (const any_info& out : outputs_)
      outs.emplace_back(live().allocate(out.dtype.untyped(), out.shape), out.dtype);
    run(outs, inputs);
    return outs;
  }

  /// Computes into `outs`, as if every input were read first.
  void run(const std::vector<any_tensor>& outs, const std::vector<any_tensor>& inputs,
           const backend::run_options& options = {}) const {
    const detail::program& planned = live();
    require_dtypes("output", outs, outputs_);
    require_dtypes("input", inputs, inputs_);
    std::vector<detail::array> written;
    std::vector<const detail::array*> read;
    written.reserve(outs.size());
    read.reserve(inputs.size());
    for (const any_tensor& out : outs) {
      detail::require_output("run", out);
      written.push_back(out.untyped());
    }
    for (const any_tensor& x : inputs) read.push_back(&x.untyped());
    planned.run(written, read, options.window);
  }

 private:
  const detail::program& live() const {
    if (!program_) detail::fail_moved_from("any_program");
    return *program_;
  }

  static void require_dtypes(std::string_view what, const std::vector<any_tensor>& given,
                             const std::vector<any_info>& wanted) {
    for (std::size_t i = 0; i < given.size() && i < wanted.size(); ++i) {
      if (given[i].dtype() == wanted[i].dtype) continue;
      detail::fail("run", "{} {} has dtype {}, but {} was configured", what, i,
                   given[i].dtype().name(), wanted[i].dtype.name());
    }
  }

  std::vector<any_info> inputs_;
  std::vector<any_info> outputs_;
  std::shared_ptr<const detail::program> program_;
};

}  // namespace samebits
