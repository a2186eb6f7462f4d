// Takes the place of devices.cpp in a build without OpenCL.
#include "subject.hpp"

namespace samebits::check {

std::vector<subject> devices(const paths& /*chosen*/) { return {}; }

std::string_view missing_gpu_advice() { return {}; }

}  // namespace samebits::check
