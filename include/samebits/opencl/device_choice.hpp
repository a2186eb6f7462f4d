#pragma once

#include <algorithm>
#include <atomic>
#include <boost/algorithm/string/predicate.hpp>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "samebits/opencl/device.hpp"
#include "samebits/opencl/missing_gpu.hpp"
#include "samebits/support/float_environment.hpp"

// Finds the devices, and chooses one.

namespace samebits::detail {

/// The loader of Khronos and NVIDIA cuts this variable at its colons, in place. A child process
/// would then find only the first driver.
inline std::vector<compute::platform> all_platforms() {
  char* const drivers = std::getenv("OCL_ICD_FILENAMES");
  const std::string whole = drivers != nullptr ? drivers : "";
  std::vector<compute::platform> platforms = compute::system::platforms();
  if (drivers != nullptr && whole != drivers) whole.copy(drivers, whole.size());
  return platforms;
}

/// A driver's threads start here, and may keep the floating-point environment that they start in.
inline std::vector<compute::device> all_devices() {
  const default_float_environment environment;
  std::vector<compute::device> devices;
  for (const compute::platform& platform : all_platforms()) {
    try {
      for (const compute::device& device : platform.devices()) devices.push_back(device);
    } catch (const compute::opencl_error&) {
      continue;  // A driver that fails, as one does whose card is gone, must not hide the others.
    }
  }
  return devices;
}

/// Fails if there is none, and then suggests `remedy` unless a GPU lacks only its driver's entry.
inline std::vector<compute::device> some_devices(
    std::string_view remedy = "install a driver, such as PoCL for the CPU") {
  std::vector<compute::device> devices = all_devices();
  if (!devices.empty()) return devices;
  const std::string_view advice = missing_gpu_advice(devices);
  fail("opencl", "no OpenCL device was found; {}", advice.empty() ? remedy : advice);
}

/// The strongest of the devices that can do the most, among those with `wanted` in their name or
/// their platform's, unless that is null. "cpu" also matches every device that is one. `setting` is
/// how the user said so.
inline compute::device best_device_named(const char* wanted, std::string_view setting,
                                         const std::vector<compute::device>& all = some_devices()) {
  std::vector<compute::device> devices = all;
  if (wanted != nullptr) {
    std::vector<std::string> names;
    std::erase_if(devices, [&](const compute::device& device) {
      names.push_back(format("{} ({})", device.name(), device.platform().name()));
      const bool is_cpu = (device.type() & CL_DEVICE_TYPE_CPU) != 0;
      return !(is_cpu && wanted == std::string_view("cpu")) &&
             !boost::icontains(names.back(), wanted, std::locale::classic());
    });
    if (devices.empty()) {
      const std::string_view advice = missing_gpu_advice(all);
      fail("opencl", "{}={} matches none of: {}{}{}", setting, wanted, join(names, "; "),
           advice.empty() ? "" : ". Also, ", advice);
    }
  }
  const auto strength = [](const compute::device& device) {
    const bool gpu = (device.type() & CL_DEVICE_TYPE_GPU) != 0;
    const bool cpu = (device.type() & CL_DEVICE_TYPE_CPU) != 0;
    const bool own_memory = !device.get_info<bool>(CL_DEVICE_HOST_UNIFIED_MEMORY);
    const bool usable = why_unusable(device).empty();
    return std::tuple(usable, has_usable_floats(device), !cpu, gpu,
                      floats_have(device, CL_FP_DENORM), own_memory, device.compute_units());
  };
  return *std::max_element(devices.begin(), devices.end(),
                           [&](const auto& a, const auto& b) { return strength(a) < strength(b); });
}

/// If nothing is named and that leaves a GPU idle, it says so on the standard error, once.
inline compute::device best_device() {
  const char* const wanted = std::getenv("SAMEBITS_DEVICE");
  const std::vector<compute::device> all = some_devices();
  compute::device best = best_device_named(wanted, "SAMEBITS_DEVICE", all);
  static std::atomic<bool> has_looked = false;
  if (wanted != nullptr || has_looked.exchange(true)) return best;
  if (const std::string_view advice = missing_gpu_advice(all); !advice.empty())
    std::fputs(format("samebits: using {}, though {}\n", best.name(), advice).c_str(), stderr);
  return best;
}

}  // namespace samebits::detail
