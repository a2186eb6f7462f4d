#include <array>
#include <map>
#include <string>
#include <vector>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

namespace test {
namespace {

std::map<style, sb::opencl> open_devices;

sb::opencl::options options_for(style how) {
  if (how == style::gpu) return {.gpu_style = true};
  return {.native_divide = how != style::soft_divide};
}

}  // namespace

sb::opencl& device(style how) {
  return open_devices.try_emplace(how, options_for(how)).first->second;
}

std::string describe(style how) {
  constexpr std::array notes{"", " in GPU style", " with soft division"};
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
  for (const style how : devices) all.push_back(&device(how));
  return all;
}

}  // namespace test
