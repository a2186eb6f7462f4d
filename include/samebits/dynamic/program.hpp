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

/// A function of any number of inputs and outputs, which is traced, planned and built once. It is
/// `configure` with run-time dtypes. Its copies share all that, and any thread may run it.
class any_program {
 public:
  /// `f` takes a `std::vector<any_expr>` like `inputs`, and returns the outputs in another.
  template <std::invocable<const std::vector<any_expr>&> F>
  any_program(const backend& on, std::vector<any_info> inputs, F&& f) : inputs_(std::move(inputs)) {
    std::vector<detail::node_ptr> parameters;
    std::vector<any_expr> arguments;
    for (const any_info& x : inputs_) {
      parameters.push_back(detail::make_parameter(x.dtype.untyped(), x.shape, x.strides));
      arguments.emplace_back(parameters.back(), x.dtype);
    }
    std::vector<detail::node_ptr> roots;
    for (const any_expr& result : std::vector<any_expr>(f(std::as_const(arguments)))) {
      roots.push_back(result.untyped());
      outputs_.push_back({result.dtype(), result.shape()});
    }
    program_ = on.configure_untyped({"configure", std::move(parameters), std::move(roots)});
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
