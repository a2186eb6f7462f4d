#pragma once

// The one place that includes Boost.Compute.
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif

#include <boost/compute/buffer.hpp>
#include <boost/compute/command_queue.hpp>
#include <boost/compute/context.hpp>
#include <boost/compute/device.hpp>
#include <boost/compute/event.hpp>
#include <boost/compute/kernel.hpp>
#include <boost/compute/platform.hpp>
#include <boost/compute/program.hpp>
#include <boost/compute/system.hpp>
#include <boost/compute/utility/wait_list.hpp>
#include <string_view>

#include "samebits/core/error.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

namespace compute = boost::compute;

inline void check(std::string_view who, cl_int status) {
  if (status == CL_SUCCESS) return;
  fail(who, "OpenCL reports error {}, {}", status, compute::opencl_error::to_string(status));
}

/// f(), with Boost.Compute's exceptions turned into ours.
template <class F>
auto translating_errors(std::string_view who, F f) {
  try {
    return f();
  } catch (const compute::opencl_error& fault) {
    fail(who, "OpenCL reports error {}, {}", fault.error_code(), fault.error_string());
  }
}

}  // namespace samebits::detail
