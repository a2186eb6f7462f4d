#include "harness/pretend.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>

// With --wrap=f, the linker sends calls of f to __wrap_f, and those of __real_f to f.
extern "C" {
decltype(clCreateKernel) __real_clCreateKernel, __wrap_clCreateKernel;
decltype(clCreateProgramWithBinary) __real_clCreateProgramWithBinary,
    __wrap_clCreateProgramWithBinary;
decltype(clEnqueueNDRangeKernel) __real_clEnqueueNDRangeKernel, __wrap_clEnqueueNDRangeKernel;
decltype(clEnqueueWriteBuffer) __real_clEnqueueWriteBuffer, __wrap_clEnqueueWriteBuffer;
decltype(clGetDeviceIDs) __real_clGetDeviceIDs, __wrap_clGetDeviceIDs;
decltype(clGetDeviceInfo) __real_clGetDeviceInfo, __wrap_clGetDeviceInfo;
decltype(clGetKernelWorkGroupInfo) __real_clGetKernelWorkGroupInfo, __wrap_clGetKernelWorkGroupInfo;
decltype(clGetPlatformIDs) __real_clGetPlatformIDs, __wrap_clGetPlatformIDs;
}

namespace {

test::pretence* current = nullptr;

/// The extra device's handle is this variable's address. It answers other questions as the device
/// in the variable does.
cl_device_id model_of_extra_device = nullptr;
cl_device_id extra_device() { return reinterpret_cast<cl_device_id>(&model_of_extra_device); }

}  // namespace

test::pretence::pretence() { current = this; }
test::pretence::~pretence() { current = nullptr; }

cl_int __wrap_clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  if (char* const list = std::getenv("OCL_ICD_FILENAMES");
      current != nullptr && current->cuts_list_of_drivers && list != nullptr)
    std::replace(list, list + std::strlen(list), ':', '\0');
  return __real_clGetPlatformIDs(room, platforms, count);
}

cl_int __wrap_clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id* devices, cl_uint* count) {
  const cl_int status = __real_clGetDeviceIDs(platform, type, room, devices, count);
  if (status != CL_SUCCESS || current == nullptr || current->extra_device.empty()) return status;
  if (count != nullptr) ++*count;
  if (room > 1) {
    model_of_extra_device = devices[0];
    devices[room - 1] = extra_device();
  }
  return status;
}

cl_int __wrap_clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value,
                              size_t* size) {
  const bool extra = device == extra_device();
  if (current != nullptr) {
    const test::pretence::answers& answers = extra ? current->extra_device : current->device;
    if (const auto found = answers.find(what); found != answers.end()) {
      if (value != nullptr) found->second.copy(static_cast<char*>(value), room);
      if (size != nullptr) *size = found->second.size();
      return CL_SUCCESS;
    }
  }
  return __real_clGetDeviceInfo(extra ? model_of_extra_device : device, what, room, value, size);
}

cl_kernel __wrap_clCreateKernel(cl_program program, const char* name, cl_int* status) {
  if (current != nullptr) ++current->kernels_made;
  return __real_clCreateKernel(program, name, status);
}

cl_program __wrap_clCreateProgramWithBinary(cl_context context, cl_uint count,
                                            const cl_device_id* devices, const size_t* sizes,
                                            const unsigned char** binaries, cl_int* statuses,
                                            cl_int* status) {
  const std::string_view binary(reinterpret_cast<const char*>(binaries[0]), sizes[0]);
  if (current != nullptr && !current->refused_in_binaries.empty() &&
      binary.find(current->refused_in_binaries) != binary.npos) {
    if (status != nullptr) *status = CL_INVALID_BINARY;
    return nullptr;
  }
  return __real_clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses,
                                          status);
}

cl_int __wrap_clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                       cl_kernel_work_group_info what, size_t room, void* value,
                                       size_t* size) {
  const cl_int status = __real_clGetKernelWorkGroupInfo(kernel, device, what, room, value, size);
  if (current != nullptr && current->kernel_group_limit != 0 && what == CL_KERNEL_WORK_GROUP_SIZE) {
    *static_cast<size_t*>(value) = current->kernel_group_limit;
  }
  return status;
}

cl_int __wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                     const size_t* offset, const size_t* items, const size_t* group,
                                     cl_uint count, const cl_event* after, cl_event* done) {
  if (current != nullptr) {
    if (++current->launches >= current->failing_launch && current->failing_launch != 0) {
      return CL_INVALID_OPERATION;
    }
    if (current->kernel_group_limit != 0 && *group > current->kernel_group_limit) {
      return CL_INVALID_WORK_GROUP_SIZE;
    }
    current->largest_group_launched = std::max(current->largest_group_launched, *group);
  }
  return __real_clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, count, after,
                                       done);
}

cl_int __wrap_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                   size_t offset, size_t bytes, const void* host, cl_uint count,
                                   const cl_event* after, cl_event* done) {
  if (current == nullptr || !current->late_writes || blocking == CL_FALSE) {
    return __real_clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, host, count, after,
                                       done);
  }
  std::vector<char> copy(static_cast<const char*>(host), static_cast<const char*>(host) + bytes);
  std::vector<cl_event> events(after, after + count);
  const boost::compute::command_queue on(queue);
  const boost::compute::event gate(clCreateUserEvent(on.get_context(), nullptr), false);
  events.push_back(gate);
  boost::compute::event written;
  const cl_int status =
      __real_clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, bytes, copy.data(), count + 1,
                                  events.data(), &written.get());
  clFlush(queue);
  if (done != nullptr) clRetainEvent(*done = written);
  current->writes_under_way.push_back(std::async(std::launch::async, [=, kept = std::move(copy)] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    clSetUserEventStatus(gate, CL_COMPLETE);
    written.wait();
  }));
  return status;
}
