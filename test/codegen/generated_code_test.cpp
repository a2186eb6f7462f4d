// The files in golden/ show any change of the generated code to its reviewer. To renew them:
//   SAMEBITS_RENEW=1 ./dev test -R generated_code
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "harness/harness.hpp"
#include "samebits/codegen/device_machine.hpp"

using namespace test;

namespace {

/// A device that is the same wherever the test runs.
sb::detail::device_profile imagined(bool gpu) {
  return {
      .name = "an imagined device",
      .library = {.gpu = gpu, .double_functions = true, .native_divide = true, .native_fma = true},
      .is_cpu = !gpu,
      .has_double = true,
      .has_float = true,
      .usual_group = gpu ? 256 : 1,
      .small_group = gpu ? 128 : 1,
      .longest_row = 16384,
      .local_bytes = 32 << 10,
      .parameter_bytes = 1024,
      .largest_buffer = 1 << 30};
}

/// The kernel alone, without the library functions that come before it.
template <class T>
std::string kernel_for(const sb::expr<T>& x, const sb::detail::device_profile& device) {
  using namespace sb::detail;
  const flat_graph graph({node_of(x)});
  const array out = allocate_dense(dtype_for<T>, x.shape());
  const placements where = run_tensors{graph.tensors(), {&out, 1}}.placed(
      [](const array& t, bool) { return placement{.layout = t.layout, .alignment = 16}; });
  const device_plan plan = device_machine::plan_for(graph, where, device, kernel_libraries(device));
  REQUIRE(plan.kernels.size() == 1);
  const std::string& source = plan.kernels[0].source;
  return source.substr(source.find("__kernel"));
}

void check_golden(const std::string& name, const std::string& source) {
  const std::string path = SAMEBITS_SOURCE_DIR "/test/codegen/golden/" + name + ".cl";
  if (std::getenv("SAMEBITS_RENEW") != nullptr) std::ofstream(path) << source;
  INFO(path);
  CHECK((std::ostringstream() << std::ifstream(path).rdbuf()).str() == source);
}

}  // namespace

TEST_CASE("kernels are as their golden files show them") {
  const auto frame = cpu().empty<u8>({1080, 1920});
  const auto x = cpu().empty<float>({8192, 1024});
  const auto dark =
      sb::cast<float>(sb::subtract(frame, cpu().empty<u8>({1920}), sb::saturate)) * 0.5F;
  const auto pooled = sb::max_pool(x, {.axes = {0, 1}, .size = {2, 2}, .stride = {2, 2}});
  const auto layer = sb::relu(sb::matmul(x, cpu().empty<float>({1024, 1024})));
  for (const bool gpu : {true, false}) {
    const std::string prefix = gpu ? "gpu_" : "cpu_";
    check_golden(prefix + "map", kernel_for(dark, imagined(gpu)));
    check_golden(prefix + "softmax", kernel_for(sb::softmax(x, 1), imagined(gpu)));
    check_golden(prefix + "max_pool", kernel_for(pooled, imagined(gpu)));
    check_golden(prefix + "matmul", kernel_for(layer, imagined(gpu)));
  }

  // The weights have their channels last, so that no other kernel copies them.
  const auto filters = sb::transpose(cpu().empty<float>({64, 3, 3, 32}), {0, 3, 1, 2});
  const auto maps =
      sb::conv(cpu().empty<float>({8, 32, 56, 56}), filters, {.before = {1, 1}, .after = {1, 1}});
  check_golden("gpu_conv", kernel_for(sb::relu(maps), imagined(true)));
}
