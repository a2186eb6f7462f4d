// What a user of Boost.Compute and xtensor pays before writing a line.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute.hpp>

#include "samebits/core/xtensor.hpp"

int main() {}
