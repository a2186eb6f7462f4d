// Takes the place of devices.cpp in a build without OpenCL.
#include "subject.hpp"

namespace samebits::check {

std::vector<subject> devices(bool /*other_paths*/) { return {}; }

}  // namespace samebits::check
