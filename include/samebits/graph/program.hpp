#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "samebits/graph/traced_function.hpp"

namespace samebits::detail {

/// What a kernel computes, and how long it took.
struct kernel_timing {
  std::vector<std::uint32_t> origins;  ///< Of its nodes, ascending.
  shape result;
  double seconds = 0;
};

/// A traced function that one backend has planned and built. Any thread may run it.
class program {
 public:
  explicit program(traced_function traced) : function(std::move(traced)) {}
  program(const program&) = delete;
  program& operator=(const program&) = delete;
  virtual ~program() = default;

  /// Computes `part` of each output, as if every input were read first.
  virtual void run(std::span<const array> outs, std::span<const array* const> inputs,
                   const crop& part) const = 0;

  /// Computes all of each output, and waits. A backend without kernels times nothing.
  virtual std::vector<kernel_timing> timed_run(std::span<const array> outs,
                                               std::span<const array* const> inputs) const {
    run(outs, inputs, {});
    return {};
  }

  /// A new row-major tensor on that backend.
  virtual array allocate(dtype type, const shape& shape) const = 0;

  /// One for each output.
  std::vector<array> new_outputs() const {
    std::vector<array> outs;
    outs.reserve(function.graph().roots().size());
    for (const node_ptr& root : function.graph().roots())
      outs.push_back(allocate(root->type, root->shape));
    return outs;
  }

  const traced_function function;
};

}  // namespace samebits::detail
