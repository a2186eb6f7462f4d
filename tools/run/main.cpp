// samebits-run: runs an ONNX model, and prints a digest of each output.
#include <cstddef>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <system_error>
#include <vector>

#include "backends.hpp"
#include "inputs.hpp"
#include "reports.hpp"

namespace samebits::run {
namespace {

namespace fs = std::filesystem;

/// Throws if `folder` cannot become one that we write to, so that no long run is lost to that.
void require_writable(const fs::path& folder) {
  fs::path nearest = fs::absolute(folder);
  for (std::error_code fault; !fs::exists(nearest, fault);) nearest = nearest.parent_path();
  if (!fs::is_directory(nearest)) detail::fail("--out", "{} is not a folder", nearest.string());
  if (access(nearest.c_str(), W_OK) != 0)
    detail::fail("--out", "{} cannot be written", nearest.string());
}

/// NumPy has no bfloat16, so such an output is written as floats.
void write_outputs(const fs::path& folder, const std::vector<any_tensor>& outputs) {
  fs::create_directories(folder);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const any_tensor& y = outputs[i];
    const any_tensor file = y.dtype() == any_dtype::of<bfloat16>() ? cpu().eval(cast<float>(y)) : y;
    detail::npy::save(folder / format("{}.npy", i), file.untyped());
  }
}

int run_model(const settings& chosen) {
  if (chosen.out) require_writable(*chosen.out);
  // Bad files are found before a driver takes its time and its memory.
  const onnx::model_info model = onnx::inspect(chosen.model);
  if (!model.obstacles.empty()) detail::fail(chosen.model.string(), "{}", why_it_cannot_run(model));
  onnx::named_tensors inputs = all_inputs(model, chosen);
  const auto on = backend_named(chosen.device);
  const onnx::session net(*on, chosen.model);
  for (auto& [name, x] : inputs) x = on->upload(x);
  const onnx::run_options options{.seed = chosen.seed};

  onnx::named_tensors results = net.run(inputs, options);
  std::vector<any_tensor> outputs;
  for (const onnx::value_info& output : net.info().outputs)
    outputs.push_back(on->download(results.at(output.name)));
  results.clear();
  if (chosen.out) write_outputs(*chosen.out, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::cout << format("{} {} {} {}\n", printable(net.info().outputs[i].name),
                        outputs[i].dtype().name(), outputs[i].shape().str(),
                        detail::hex(digest(outputs[i]), 8));
  }
  std::cout.flush();

  if (chosen.profile) print_profile(*on, net, inputs, options);
  if (!chosen.verify) return 0;
  const verification report = net.verify(onnx::session(oracle(), chosen.model), inputs, options);
  std::cout << report << '\n';
  return report ? 0 : 1;
}

}  // namespace
}  // namespace samebits::run

int main(int argc, char** argv) try {
  using namespace samebits;
  const run::settings chosen = run::read_settings({argv + 1, argv + argc});
  int status = 0;
  if (chosen.help) {
    std::cout << run::usage;
  } else if (chosen.info) {
    run::print_info(onnx::inspect(chosen.model));
  } else {
    status = run::run_model(chosen);
  }
  if (!std::cout.flush()) throw error("the output could not be written");
  return status;
} catch (const std::exception& fault) {
  std::cerr << "samebits-run: " << fault.what() << '\n';
  return 2;
}
