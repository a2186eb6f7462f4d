// Writes the kernels that some GPUs would get for samebits-check's programs, each once, as files in
// the current folder. `./dev matrix amd nvidia` compiles them.
#include <exception>
#include <fstream>
#include <iostream>
#include <samebits/codegen/device_machine.hpp>
#include <set>
#include <string>

#include "program.hpp"

namespace samebits::check {
namespace {

/// As the drivers describe them. `name` is the processor's in LLVM.
detail::device_profile amd_gpu(const std::string& name, bool flushes) {
  return {.name = name,
          .library = {.gpu = true,
                      .double_functions = false,
                      .native_divide = true,
                      .native_fma = true,
                      .flushes = flushes},
          .multipliers = multipliers::dot_products,
          .has_double = true,
          .has_float = true,
          .compute_units = 36,
          .usual_group = 128,
          .small_group = 128,
          .longest_row = 16384,
          .local_bytes = 32 << 10,
          .parameter_bytes = 1024,
          .largest_buffer = 1 << 30};
}

detail::device_profile nvidia_gpu() {
  detail::device_profile device = amd_gpu("sm_80", false);
  device.library.ptx = device.library.double_functions = device.is_nvidia = true;
  device.multipliers = multipliers::mma;
  device.usual_group = 256;
  device.local_bytes = 48 << 10;
  return device;
}

detail::vector<detail::kernel> kernels_of(const program& given,
                                          const detail::device_profile& device) {
  using namespace detail;
  const cpu host;
  inputs in(host);
  std::vector<node_ptr> roots;
  std::vector<array> outs;
  for (const output& result : given.build(in)) {
    roots.push_back(result.node);
    outs.push_back(allocate_dense(result.node->type, result.node->shape));
  }
  const flat_graph graph(roots);
  const placements where = run_tensors{graph.tensors(), outs}.placed(
      [](const array& x, bool) { return placement{.layout = x.layout, .alignment = chunk_bytes}; });
  return device_machine::plan_for(graph, where, device, kernel_libraries(device)).kernels;
}

void write_kernels() {
  std::set<std::string> written;
  for (const auto& device : {amd_gpu("gfx803", true), amd_gpu("gfx1030", false), nvidia_gpu()}) {
    for (const program& given : all_programs()) {
      for (const detail::kernel& k : kernels_of(given, device)) {
        if (!written.insert(k.source).second) continue;
        const std::string name = format("{}-{}.cl", device.name, written.size());
        if (!(std::ofstream(name) << "// " << given.name << '\n' << k.source << std::flush))
          throw error("cannot write " + name);
      }
    }
  }
}

}  // namespace
}  // namespace samebits::check

int main() try { samebits::check::write_kernels(); } catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
