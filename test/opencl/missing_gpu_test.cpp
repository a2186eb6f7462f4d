// A GPU that the user has, and that OpenCL or a child process would not find.
#include <cstdlib>
#include <fstream>

#include "harness/harness.hpp"
#include "harness/pretend.hpp"
#include "harness/scratch_directory.hpp"
#include "samebits/opencl/device_choice.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// Gives a variable of the environment a value while it lives.
struct variable {
  variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  ~variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_ = sb::detail::os::variable(name_);
};

}  // namespace

TEST_CASE_METHOD(scratch_directory, "a card is a numbered file of NVIDIA's driver") {
  std::filesystem::create_directories(path);
  std::ofstream(path / "nvidiactl").put('\n');
  CHECK_FALSE(sb::detail::os::has_nvidia_card(path));
  std::ofstream(path / "nvidia5").put('\n');
  CHECK(sb::detail::os::has_nvidia_card(path));
}

TEST_CASE("a card that OpenCL does not list is reported, with the remedy") {
  const variable visible("CUDA_VISIBLE_DEVICES", "0");
  const std::vector devices = {device().device()};
  const auto advice = [&](bool has_card) {
    return std::string(sb::detail::missing_gpu_advice(devices, has_card));
  };
  pretence driver;
  driver.device[CL_DEVICE_VENDOR_ID] = pretence::bytes<cl_uint>(0x8086);
  CHECK_THAT(advice(true), mentions("/etc/OpenCL/vendors/nvidia.icd"));
  CHECK(advice(false).empty());
  for (const char* none : {"", "-1"}) {
    const variable hidden("CUDA_VISIBLE_DEVICES", none);
    CHECK(advice(true).empty());
  }
  driver.device[CL_DEVICE_VENDOR_ID] = pretence::bytes<cl_uint>(0x10de);
  CHECK(advice(true).empty());
}

TEST_CASE("a child process gets the whole list of drivers") {
  device();  // The real loader has read its list by now.
  const variable list("OCL_ICD_FILENAMES", "a.so:b.so:c.so");
  pretence driver;
  driver.cuts_list_of_drivers = true;
  sb::detail::all_devices();
  CHECK(sb::detail::os::variable("OCL_ICD_FILENAMES") == "a.so:b.so:c.so");
}
