#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/codegen/profile.hpp"
#include "samebits/core/dtype.hpp"
#include "samebits/opencl/compute.hpp"
#include "samebits/opencl/options.hpp"
#include "samebits/plan/memory_plan.hpp"

// What a device can do, and the faults of its driver.

namespace samebits::detail {

/// Why no kernel of ours can run on `device`. Empty if they can.
inline std::string_view why_unusable(const compute::device& device) {
  // As text, because Boost.Compute's check_version parses it in the caller's locale.
  if (device.version() < "OpenCL 1.2" ||
      device.get_info<std::string>(CL_DEVICE_OPENCL_C_VERSION) < "OpenCL C 1.2") {
    return "is older than OpenCL 1.2";
  }
  if (!device.get_info<bool>(CL_DEVICE_AVAILABLE)) return "is not available";
  if (!device.get_info<bool>(CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
  if (!device.get_info<bool>(CL_DEVICE_ENDIAN_LITTLE)) return "is not little-endian";
  if (device.profile() != "FULL_PROFILE" && !device.supports_extension("cles_khr_int64")) {
    return "has no 64-bit integers";
  }
  return {};
}

inline bool floats_have(const compute::device& device, cl_device_fp_config features) {
  return (device.get_info<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & features) == features;
}

/// Only the embedded profile may lack these.
inline bool has_usable_floats(const compute::device& device) {
  return floats_have(device, CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST);
}

inline bool is_asked_to_flush(const opencl_options& options) {
  const char* setting = std::getenv("SAMEBITS_FLUSH_SUBNORMALS");
  return options.flush_subnormals.value_or(setting != nullptr && setting == std::string_view("1"));
}

/// NVIDIA's compute capability, major and minor, or zeros.
inline std::pair<cl_uint, cl_uint> compute_capability(const compute::device& device) {
  if (!device.supports_extension("cl_nv_device_attribute_query")) return {};
  constexpr cl_device_info capability_major = 0x4000;
  constexpr cl_device_info capability_minor = 0x4001;
  return {device.get_info<cl_uint>(capability_major), device.get_info<cl_uint>(capability_minor)};
}

/// OpenCL has no query for this. CPUs, and NVIDIA's data-centre generations x.0, run `double` at
/// half the rate of `float`; most other devices at a sixteenth or less.
inline bool has_fast_double(const compute::device& device) {
  const auto [major, minor] = compute_capability(device);
  return (device.type() & CL_DEVICE_TYPE_CPU) != 0 || (major >= 6 && major <= 10 && minor == 0);
}

/// With `dot_products`, a kernel still asks its compiler whether it has them.
inline multipliers best_multipliers(const compute::device& device) {
  const auto capability = compute_capability(device);
  if (capability == decltype(capability){9, 0}) return multipliers::wgmma;
  if (capability.first >= 8) return multipliers::mma;
  const bool may_have_dot_products =
      capability.first > 0 ? capability >= decltype(capability){6, 1}
                           : device.supports_extension("cl_khr_integer_dot_product") ||
                                 device.supports_extension("cl_amd_device_attribute_query");
  return may_have_dot_products ? multipliers::dot_products : multipliers::plain;
}

/// Mesa's llvmpipe runs on a CPU, but as a GPU would: its vectors lie across work items.
inline bool is_llvmpipe(const compute::device& device) {
  return device.name().starts_with("llvmpipe");
}

inline bool is_intel_cpu_runtime(const compute::device& device) {
  return (device.type() & CL_DEVICE_TYPE_CPU) != 0 && device.platform().name() == "Intel(R) OpenCL";
}

/// Oclgrind crashes if two threads compile for one context. Intel's CPU runtime now and then
/// crashes or hangs, even if each thread has a context of its own.
inline bool builds_in_parallel(const compute::device& device) {
  return device.platform().name() != "Oclgrind" && !is_intel_cpu_runtime(device);
}

/// Once a negated float has crossed a barrier, Intel's optimizer for CPUs gives all work items the
/// same one.
inline bool miscompiles_barriers(const compute::device& device) {
  return is_intel_cpu_runtime(device);
}

inline device_profile profile_of(const compute::device& device, const opencl_options& options) {
  if (const std::string_view reason = why_unusable(device); !reason.empty()) {
    fail("opencl", "{} {}; use another driver, such as PoCL for the CPU", device.name(), reason);
  }
  const auto most_items =
      std::min(device.max_work_group_size(),
               device.get_info<std::vector<std::size_t>>(CL_DEVICE_MAX_WORK_ITEM_SIZES).front());
  const auto group = static_cast<std::size_t>(options.work_group_size);
  if (group != 0 && (!std::has_single_bit(group) || group > most_items)) {
    fail("opencl", "work_group_size {} is not a power of two up to {}, the limit of {}",
         options.work_group_size, most_items, device.name());
  }

  device_profile profile{device.name()};
  profile.is_cpu = (device.type() & CL_DEVICE_TYPE_CPU) != 0;
  profile.is_llvmpipe = is_llvmpipe(device);
  profile.has_double = options.use_double && device.supports_extension("cl_khr_fp64");
  const bool is_embedded = device.profile() != "FULL_PROFILE";
  profile.has_local_atomics =
      !is_embedded || device.supports_extension("cl_khr_local_int32_extended_atomics");
  profile.has_float = has_usable_floats(device);
  const bool flushes = is_asked_to_flush(options) || !floats_have(device, CL_FP_DENORM);
  profile.library = {.gpu = options.gpu_style.value_or((device.type() & CL_DEVICE_TYPE_GPU) != 0 ||
                                                       profile.is_llvmpipe || group != 0),
                     .double_functions = profile.has_double && !flushes &&
                                         options.double_functions.value_or(has_fast_double(device)),
                     .native_divide = options.native_divide &&
                                      floats_have(device, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
                     .native_fma = options.native_divide && floats_have(device, CL_FP_FMA),
                     .flushes = flushes,
                     .is_embedded = is_embedded};
  profile.library.ptx = profile.library.native_divide && compute_capability(device).first >= 8;
  profile.is_nvidia = compute_capability(device).first > 0;
  profile.multipliers = std::min(
      {best_multipliers(device), options.multipliers ? *options.multipliers : allowed_multipliers(),
       profile.library.ptx ? multipliers::wgmma : multipliers::dot_products});
  if (profile.gpu()) {
    // Devices that stop short of 1024 items have few registers for each of them, too.
    const std::size_t small = std::bit_floor(std::min<std::size_t>(most_items, 128));
    const std::size_t usual = most_items >= 1024 ? 256 : small;
    profile.small_group = static_cast<std::int64_t>(group != 0 ? group : small);
    profile.usual_group = static_cast<std::int64_t>(group != 0 ? group : usual);
  }
  profile.compute_units = device.compute_units();
  profile.vector_bytes =
      size_of(dtype::f32) * device.get_info<cl_uint>(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  profile.longest_row = profile.gpu() ? 16384 : 8192;
  profile.local_bytes = static_cast<std::int64_t>(device.local_memory_size());
  profile.parameter_bytes =
      static_cast<std::int64_t>(device.get_info<std::size_t>(CL_DEVICE_MAX_PARAMETER_SIZE));
  profile.constant_tables = device.get_info<cl_uint>(CL_DEVICE_MAX_CONSTANT_ARGS);
  profile.largest_buffer =
      static_cast<std::int64_t>(std::min<cl_ulong>(device.max_memory_alloc_size(), PTRDIFF_MAX)) &
      -memory_plan::alignment;
  return profile;
}

}  // namespace samebits::detail
