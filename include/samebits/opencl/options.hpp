#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "samebits/core/multipliers.hpp"
#include "samebits/opencl/compute.hpp"

// The plain records that `sb::opencl` takes and gives.

namespace samebits {

/// None of these changes a result. They choose among paths that give the same bits.
struct opencl_options {
  bool use_double = true;                  ///< False treats the device as having no `double`.
  std::optional<bool> double_functions{};  ///< By default, where `double` is fast.
  bool native_divide = true;               ///< False uses our own divide, square root and fma.
  std::optional<bool> gpu_style{};         ///< Kernels shaped for a GPU; by default, on a GPU.
  int work_group_size = 0;                 ///< For that style: a power of two, or 0 to choose.

  /// Where built programs are kept between runs: by default SAMEBITS_CACHE_DIR. Empty is nowhere.
  std::optional<std::filesystem::path> cache_dir{};
  std::uintmax_t cache_bytes = 256U << 20U;

  /// Told of the backend's progress whenever it changes. Compiling a program is one step, and
  /// saving it another. Calls come from any thread, one at a time, and must not use the backend.
  std::function<void(std::size_t steps_done, std::size_t steps_so_far)> on_build{};

  /// Makes the device one that flushes subnormal floats, to test the kernels that such devices get.
  /// By default, if SAMEBITS_FLUSH_SUBNORMALS is 1.
  std::optional<bool> flush_subnormals{};

  /// The best that products of bytes and in fixed16 may use, if the device has them. By default
  /// SAMEBITS_MULTIPLIERS, or else any.
  std::optional<samebits::multipliers> multipliers{};
};

/// Where and when a command runs.
struct queue_options {
  /// By default the backend's. Work on another starts after all that the backend's has been given.
  boost::compute::command_queue queue{};
  boost::compute::wait_list after{};
};

/// Where a backend's programs came from.
struct program_counts {
  std::int64_t compiled = 0;
  std::int64_t loaded = 0;  ///< From the disk cache.
};

}  // namespace samebits
