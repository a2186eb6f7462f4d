#include <samebits/opencl/device.hpp>
#include <samebits/samebits.hpp>

#include "speed.hpp"
#include "subject.hpp"

namespace samebits::check {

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
                     [=] { report_speed(opencl(device, options)); }});
  }
  return found;
}

}  // namespace samebits::check
