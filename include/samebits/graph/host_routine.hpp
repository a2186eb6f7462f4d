#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "samebits/core/shape.hpp"
#include "samebits/support/function_ref.hpp"
#include "samebits/support/vector_units.hpp"

namespace samebits::detail {

struct node;

/// What `sb::cpu` gives to one run of a routine.
struct routine_call {
  /// Does the pieces from `first` up to `stop`.
  using work = function_ref<void(std::int64_t first, std::int64_t stop)>;

  std::span<std::byte* const> operands;
  std::span<const dims> strides;  ///< Of each operand, for a routine that takes any.
  std::byte* result;
  vectors unit;
  int threads;

  /// Shares out `count` pieces of work, each as long as so many additions, and waits for them.
  function_ref<void(std::int64_t count, double additions, work)> share;

  template <class T>
  const T* operand(std::size_t k) const {
    return reinterpret_cast<const T*>(operands[k]);
  }

  template <class T>
  T* result_as() const {
    return reinterpret_cast<T*>(result);
  }
};

/// Any number of threads may call it at once.
using host_routine = std::function<void(const routine_call&)>;

/// Makes `sb::cpu`'s loops for a routine's node.
using routine_loops = host_routine (*)(const node&);

}  // namespace samebits::detail
