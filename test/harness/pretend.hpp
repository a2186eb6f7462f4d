#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "samebits/opencl/compute.hpp"

namespace test {

/// While one of these lives, the real driver seems to be another that OpenCL allows. The linker
/// sends the calls concerned through pretend.cpp. It is for one thread.
struct pretence {
  using answers = std::map<cl_device_info, std::string>;

  pretence();
  ~pretence();
  pretence(const pretence&) = delete;
  pretence& operator=(const pretence&) = delete;

  /// The bytes of an answer that is not text.
  template <class T>
  static std::string bytes(T value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  }
  static std::string text(const std::string& value) { return value + '\0'; }

  /// What real devices say of themselves.
  answers device;

  /// If there are any, one more device is listed, which says these things. It cannot compute.
  answers extra_device;

  /// The loader cuts OCL_ICD_FILENAMES at its colons, in place.
  bool cuts_list_of_drivers = false;

  /// If it is not 0, no kernel takes a larger work group, whatever the device does.
  std::size_t kernel_group_limit = 0;

  /// A blocking write returns once the host's side is read, and reaches the buffer a while later.
  bool late_writes = false;

  /// The launch of this number, counting from 1, and all after it fail.
  int failing_launch = 0;

  /// If it is not empty, a program's binary is refused if it has this text.
  std::string refused_in_binaries;

  int kernels_made = 0;
  int launches = 0;
  std::size_t largest_group_launched = 0;
  std::vector<std::future<void>> writes_under_way;
};

}  // namespace test
