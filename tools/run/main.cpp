// samebits-run: runs an ONNX model, and prints a digest of each output.
#include <cstddef>
#include <exception>
#include <iostream>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "backends.hpp"
#include "output_folder.hpp"
#include "reports.hpp"
#include "samebits/support/paths.hpp"
#include "seeded_inputs.hpp"

namespace samebits::run {
namespace {

int run_model(const settings& chosen) {
  // Bad files are found before a driver takes its time and its memory.
  const onnx::model_info model = onnx::inspect(chosen.model);
  if (!model.obstacles.empty())
    detail::fail(detail::utf8_of(chosen.model), "{}", why_it_cannot_run(model));
  given_inputs given(model, chosen.files);
  given.files.push_back(chosen.model);
  std::optional<output_folder> out;
  if (chosen.out) out.emplace(*chosen.out, model.outputs, given.files);
  onnx::named_values inputs = all_inputs(model, std::move(given.tensors), chosen);
  const auto on = backend_named(chosen.device);
  const onnx::session_options how{.precision = chosen.precision};
  const onnx::session net(*on, chosen.model, how);
  for (auto& [name, given_value] : inputs) {
    if (auto* x = std::get_if<any_tensor>(&given_value)) *x = on->upload(*x);
  }
  const onnx::run_options options{.seed = chosen.seed};

  output_files outputs;
  std::string lines;
  onnx::named_values results = net.run_values(inputs, options);
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const onnx::value& result = results.at(model.outputs[i].name);
    const std::string name = printable(model.outputs[i].name);
    const std::span<const any_tensor> tensors = onnx::tensors_in(result);
    const bool is_tensor = std::holds_alternative<any_tensor>(result);
    if (tensors.empty()) lines += name + " is empty\n";
    for (std::size_t k = 0; k < tensors.size(); ++k) {
      const any_tensor y = on->download(tensors[k]);
      outputs.emplace(is_tensor ? format("{}.npy", i) : format("{}_{}.npy", i, k), y);
      lines += format("{} {} {} {}\n", is_tensor ? name : format("{}[{}]", name, k),
                      y.dtype().name(), y.shape().str(), detail::hex(digest(y), 8));
    }
  }
  results.clear();
  if (out) out->write(outputs);
  std::cout << lines;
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
  const run::settings chosen = run::read_settings(tools::arguments_of(argc, argv));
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
