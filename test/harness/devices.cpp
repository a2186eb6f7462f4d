#include <array>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

namespace test {
namespace {

std::map<style, sb::opencl> open_devices;

sb::opencl::options options_for(style how) {
  switch (how) {
    case style::standard: break;
    case style::gpu: return {.gpu_style = true};
    case style::soft_divide: return {.native_divide = false};
    case style::flushing: return {.flush_subnormals = true};
    case style::flushing_gpu: return {.gpu_style = true, .flush_subnormals = true};
    case style::flushing_soft:
      return {.native_divide = false, .gpu_style = true, .flush_subnormals = true};
  }
  return {};
}

}  // namespace

bool is_quick() { return std::getenv("SAMEBITS_QUICK_TESTS") != nullptr; }

styles tried(const styles& listed) {
  return is_quick() && !listed.empty() ? styles{listed.back()} : listed;
}

sb::opencl& device(style how) {
  return open_devices.try_emplace(how, options_for(how)).first->second;
}

styles flushing_styles() {
  const auto floats = device().device().get_info<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG);
  if ((floats & CL_FP_DENORM) == 0) return {style::standard};
  return {style::flushing, style::flushing_gpu, style::flushing_soft};
}

std::string describe(style how) {
  constexpr std::array notes{"",          " in GPU style",          " with soft division",
                             " flushing", " flushing in GPU style", " flushing with soft division"};
  return device(how).device().name() + notes.at(static_cast<std::size_t>(how));
}

const sb::oracle& oracle() {
  static const sb::oracle backend;
  return backend;
}

const sb::cpu& cpu() {
  static const sb::cpu backend;
  return backend;
}

std::vector<const sb::backend*> backends(const styles& devices) {
  std::vector<const sb::backend*> all{&oracle(), &cpu()};
  for (const style how : tried(devices)) all.push_back(&device(how));
  return all;
}

}  // namespace test
