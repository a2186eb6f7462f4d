#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string_view>

#include "samebits/opencl/compute.hpp"
#include "samebits/support/system.hpp"

namespace samebits::detail {

/// What to tell a user whose NVIDIA card is not among `devices`, as in many containers. It is empty
/// if no card is missing, or if the user has hidden them all.
inline std::string_view missing_gpu_advice(std::span<const compute::device> devices,
                                           bool has_card = os::has_nvidia_card()) {
  constexpr cl_uint nvidia = 0x10de;
  const auto is_nvidias = [](const compute::device& device) {
    return device.get_info<cl_uint>(CL_DEVICE_VENDOR_ID) == nvidia;
  };
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool is_hidden = visible != nullptr && (*visible == '\0' || *visible == '-');
  if (!has_card || is_hidden || std::any_of(devices.begin(), devices.end(), is_nvidias)) return {};
  return "this machine has an NVIDIA GPU that OpenCL does not list. Most likely its driver is not "
         "registered, which root can do with\n"
         "  mkdir -p /etc/OpenCL/vendors && "
         "echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd\n"
         "Without root, put that file in a folder that OCL_ICD_VENDORS names. It takes OpenCL's "
         "loader (on Debian, ocl-icd-libopencl1), and that library, which a container gets with "
         "NVIDIA_DRIVER_CAPABILITIES=compute,utility. To choose the CPU, set SAMEBITS_DEVICE=cpu.";
}

}  // namespace samebits::detail
