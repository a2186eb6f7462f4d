// The module's own definitions of the OpenCL functions that the library calls. Each passes its
// arguments to the loader, which is opened only when a device is asked for. So the module can be
// imported where there is none, and a wheel depends on none.

#include "opencl_loader.hpp"

#include <dlfcn.h>

#include <boost/callable_traits.hpp>
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <tuple>

#include "samebits/core/error.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace {

void* loader() {
#if defined(__APPLE__)
  constexpr const char* name = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#else
  constexpr const char* name = "libOpenCL.so.1";
#endif
  static void* const handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  return handle;
}

template <class Function>
Function* find_in_loader(const char* name) {
  void* const found = dlsym(loader(), name);
  if (found == nullptr) samebits::detail::fail("opencl", "OpenCL's loader has no {}", name);
  return reinterpret_cast<Function*>(found);
}

}  // namespace

bool samebits::python::has_opencl_loader() { return loader() != nullptr; }

// With no loader there are no platforms, so no other function is reached.
extern "C" cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  if (loader() != nullptr)
    return find_in_loader<decltype(clGetPlatformIDs)>("clGetPlatformIDs")(room, platforms, count);
  if (count != nullptr) *count = 0;
  return CL_SUCCESS;
}

#define PARAMETER(z, i, name) \
  std::tuple_element_t<i, boost::callable_traits::args_t<decltype(name)>> x##i

// The types come from OpenCL's header, so a wrong count does not compile.
#define FORWARD(name, count)                                             \
  extern "C" boost::callable_traits::return_type_t<decltype(name)> name( \
      BOOST_PP_ENUM(count, PARAMETER, name)) {                           \
    static const auto function = find_in_loader<decltype(name)>(#name);  \
    return function(BOOST_PP_ENUM_PARAMS(count, x));                     \
  }

FORWARD(clBuildProgram, 6)
FORWARD(clCreateBuffer, 5)
FORWARD(clCreateCommandQueue, 4)
FORWARD(clCreateContext, 6)
FORWARD(clCreateKernel, 3)
FORWARD(clCreateProgramWithBinary, 7)
FORWARD(clCreateProgramWithSource, 5)
FORWARD(clEnqueueCopyBuffer, 9)
FORWARD(clEnqueueMapBuffer, 10)
FORWARD(clEnqueueMarkerWithWaitList, 4)
FORWARD(clEnqueueNDRangeKernel, 9)
FORWARD(clEnqueueReadBuffer, 9)
FORWARD(clEnqueueUnmapMemObject, 6)
FORWARD(clEnqueueWriteBuffer, 9)
FORWARD(clFinish, 1)
FORWARD(clFlush, 1)
FORWARD(clGetCommandQueueInfo, 5)
FORWARD(clGetDeviceIDs, 5)
FORWARD(clGetDeviceInfo, 5)
FORWARD(clGetEventInfo, 5)
FORWARD(clGetEventProfilingInfo, 5)
FORWARD(clGetKernelWorkGroupInfo, 6)
FORWARD(clGetMemObjectInfo, 5)
FORWARD(clGetPlatformInfo, 5)
FORWARD(clGetProgramBuildInfo, 6)
FORWARD(clGetProgramInfo, 5)
FORWARD(clReleaseCommandQueue, 1)
FORWARD(clReleaseContext, 1)
FORWARD(clReleaseDevice, 1)
FORWARD(clReleaseEvent, 1)
FORWARD(clReleaseKernel, 1)
FORWARD(clReleaseMemObject, 1)
FORWARD(clReleaseProgram, 1)
FORWARD(clRetainCommandQueue, 1)
FORWARD(clRetainContext, 1)
FORWARD(clRetainDevice, 1)
FORWARD(clRetainEvent, 1)
FORWARD(clRetainKernel, 1)
FORWARD(clRetainMemObject, 1)
FORWARD(clRetainProgram, 1)
FORWARD(clSetKernelArg, 4)
FORWARD(clWaitForEvents, 2)
