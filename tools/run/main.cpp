// samebits-run: runs an ONNX model, and prints a digest of each output.
#include <cstddef>
#include <exception>
#include <iostream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "backends.hpp"
#include "output_folder.hpp"
#include "reports.hpp"
#include "seeded_inputs.hpp"

namespace samebits::run {
namespace {

int run_model(const settings& chosen) {
  // Bad files are found before a driver takes its time and its memory.
  const onnx::model_info model = onnx::inspect(chosen.model);
  if (!model.obstacles.empty()) detail::fail(chosen.model.string(), "{}", why_it_cannot_run(model));
  given_inputs given(model, chosen.files);
  given.files.push_back(chosen.model);
  std::optional<output_folder> out;
  if (chosen.out) out.emplace(*chosen.out, model.outputs.size(), given.files);
  onnx::named_tensors inputs = all_inputs(model, std::move(given.tensors), chosen);
  const auto on = backend_named(chosen.device);
  const onnx::session_options how{.precision = chosen.precision};
  const onnx::session net(*on, chosen.model, how);
  for (auto& [name, x] : inputs) x = on->upload(x);
  const onnx::run_options options{.seed = chosen.seed};

  onnx::named_tensors results = net.run(inputs, options);
  std::vector<any_tensor> outputs;
  for (const onnx::value_info& output : net.info().outputs)
    outputs.push_back(on->download(results.at(output.name)));
  results.clear();
  if (out) out->write(outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::cout << format("{} {} {} {}\n", printable(net.info().outputs[i].name),
                        outputs[i].dtype().name(), outputs[i].shape().str(),
                        detail::hex(digest(outputs[i]), 8));
  }
  std::cout.flush();

  if (chosen.profile) print_profile(*on, net, inputs, options);
  if (!chosen.verify) return 0;
  const verification report =
      net.verify(onnx::session(oracle(), chosen.model, how), inputs, options);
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
