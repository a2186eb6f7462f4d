#include <samebits/opencl/device_choice.hpp>
#include <samebits/samebits.hpp>

#include "speed.hpp"
#include "subject.hpp"

namespace samebits::check {
namespace {

/// What decides which kernels a device gets.
std::string facts_of(const boost::compute::device& device) {
  std::vector<std::string> facts = {
      device.version(), format("{} compute units", device.compute_units()),
      format("{} MiB", device.global_memory_size() >> 20),
      format("{} KiB of local memory", device.local_memory_size() >> 10),
      format("groups of {}", device.max_work_group_size())};
  const auto add = [&](bool has, const char* name) {
    facts.push_back(format("{}{}", has ? "" : "no ", name));
  };
  add(device.supports_extension("cl_khr_fp64"), "double");
  add(detail::floats_have(device, CL_FP_DENORM), "subnormals");
  add(detail::floats_have(device, CL_FP_FMA), "fma");
  add(detail::floats_have(device, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT), "exact divide");
  return detail::join(facts, ", ");
}

}  // namespace

std::vector<subject> devices(const paths& chosen) {
  std::vector<subject> found;
  for (const boost::compute::device& device : detail::all_devices()) {
    opencl::options options;
    if (chosen.other) {
      options = {.double_functions = false,
                 .native_divide = false,
                 .gpu_style = (device.type() & CL_DEVICE_TYPE_GPU) == 0};
    }
    if (chosen.flushing) options.flush_subnormals = true;
    options.multipliers = chosen.multipliers;
    found.push_back({format("{} ({}, driver {})", device.name(), device.platform().name(),
                            device.driver_version()),
                     [=] { return std::make_unique<opencl>(device, options); },
                     [=] { return facts_of(device); },
                     [=] { report_speed(opencl(device, options)); }});
  }
  return found;
}

std::string_view missing_gpu_advice() { return detail::missing_gpu_advice(detail::all_devices()); }

}  // namespace samebits::check
