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
  return "this machine has an NVIDIA GPU that OpenCL does not list.\n"
         "Most likely its driver is not registered. To register it, run as root\n"
         "  mkdir -p /etc/OpenCL/vendors\n"
         "  echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd\n"
         "or write that file to a folder of your own, and set OCL_ICD_VENDORS=/that/folder/\n"
         "with the last slash. A container gets that library if it is started with\n"
         "NVIDIA_DRIVER_CAPABILITIES=compute,utility. OpenCL's loader is needed too, which on\n"
         "Debian is ocl-icd-libopencl1. To choose the CPU instead, set SAMEBITS_DEVICE=cpu.";
}

}  // namespace samebits::detail
