// Runs a folder of ONNX's backend tests on the oracle, sb::cpu and the best device:
//
//   samebits-onnx FOLDER [PASSES] [--host] [--only TEXT]
//
// A case passes if all give the same bits, and those are within ONNX's tolerance of its values.
// Each other case is listed with its reason. If PASSES is given, exactly so many must pass.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <regex>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "samebits/onnx.hpp"
#include "samebits/onnx/file/tensor_reader.hpp"
#include "samebits/samebits.hpp"

namespace samebits::onnx_test {
namespace {

namespace fs = std::filesystem;
namespace importer = detail::importer;

/// The cases that load, but whose files are at odds with what we give.
const std::pair<const char*, const char*> other_values[] = {
    {"bernoulli|training_dropout(?!_zero_ratio)", "the values are those of NumPy's generator"},
    {"castlike_.*BFLOAT16", "an input does not have the shape that the model declares"},
    {"maxunpool_export_with_output_shape", "ONNX 1.12 counts the indices in too small a shape"},
    {"downsample_scales_(linear|cubic)_align_corners",
     "ONNX's script aligns the corners of a fractional size, and its specification does not"},
};

struct tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

tolerance tolerance_for(const std::string& name, any_dtype type) {
  // At ONNX's own tolerance, these pass even without the window's sum.
  if (name.starts_with("test_lrn")) return {.relative = 2e-6};
  // These were computed in double, so their zeros are far smaller than the rounding of floats.
  if (std::regex_search(name, std::regex("dft|stft|window"))) return {.absolute = 1e-4};
  // These are ONNX Runtime's, whose sums and functions round in other places.
  if (name.starts_with("random_")) return {.relative = 1e-4, .absolute = 1e-4};
  return {.relative = type == any_dtype::of<bfloat16>() ? 1e-2 : 1e-3};
}

/// Old files hold bfloat16 as uint16.
any_tensor read_tensor(const fs::path& file, std::optional<any_dtype> declared) {
  importer::model_files bytes(file);
  const auto read = importer::tensor_reader::read(importer::wire::over(bytes.model()), bytes);
  detail::array values = importer::owned_copy(read.data.value());
  if (declared == any_dtype::of<bfloat16>()) values.type = detail::dtype::bf16;
  return {values, any_dtype(values.type)};
}

void require_close(const any_tensor& got, const any_tensor& wanted, const tolerance& within) {
  if (got.dtype() != wanted.dtype() || got.shape() != wanted.shape()) {
    throw error(format("an output is {} {}, not {} {}", got.dtype().name(), got.shape().str(),
                       wanted.dtype().name(), wanted.shape().str()));
  }
  if (digest(got) == digest(wanted)) return;
  const auto a = oracle().download(cast<double>(got).as<double>());
  const auto b = oracle().download(cast<double>(wanted).as<double>());
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double x = a.flat(i);
    const double y = b.flat(i);
    const bool is_close = std::isfinite(y) && got.dtype().is_floating() &&
                          std::abs(x - y) <= within.absolute + within.relative * std::abs(y);
    if (x != y && !is_close && !(std::isnan(x) && std::isnan(y)))
      throw error(format("element {} is {}, not {}", i, x, y));
  }
  if (!got.dtype().is_floating()) throw error("large integers differ");
}

using backends = std::vector<std::unique_ptr<const backend>>;

/// The outputs on the first backend, if the others give the same bits.
std::vector<any_tensor> agreed_outputs(const backends& all, const fs::path& folder) {
  std::vector<any_tensor> first;
  for (const auto& on : all) {
    const onnx::session net(*on, folder / "model.onnx");
    onnx::named_tensors inputs;
    for (const onnx::value_info& input : net.info().inputs) {
      const fs::path file = folder / "test_data_set_0" / format("input_{}.pb", inputs.size());
      if (!input.has_default) inputs[input.name] = on->upload(read_tensor(file, input.dtype));
    }
    const onnx::named_tensors outputs = net.run(inputs);
    for (std::size_t i = 0; i < net.info().outputs.size(); ++i) {
      const any_tensor y = on->download(outputs.at(net.info().outputs[i].name));
      if (i == first.size()) first.push_back(y);
      if (y.shape() != first[i].shape() || digest(y) != digest(first[i]))
        throw std::logic_error("the backends differ");
    }
  }
  return first;
}

/// Why a case does not pass, or nothing if it does. It throws if that is a fault.
std::optional<std::string> reason_against(const backends& all, const fs::path& folder) {
  const std::string name = folder.filename().string();
  const onnx::model_info model = onnx::inspect(folder / "model.onnx");
  if (!model.obstacles.empty()) return model.obstacles[0].substr(0, model.obstacles[0].find(':'));
  try {
    const std::vector<any_tensor> outputs = agreed_outputs(all, folder);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const fs::path file = folder / "test_data_set_0" / format("output_{}.pb", i);
      require_close(outputs[i], read_tensor(file, model.outputs[i].dtype),
                    tolerance_for(name, outputs[i].dtype()));
    }
  } catch (const error&) {
    for (const auto& [names, reason] : other_values) {
      if (std::regex_search(name, std::regex(names))) return reason;
    }
    throw;
  }
  return std::nullopt;
}

bool run_all(std::vector<std::string> arguments) {
  backends all;
  all.push_back(std::make_unique<oracle>());
  all.push_back(std::make_unique<cpu>(cpu::options{.threads = 2}));
  if (std::erase(arguments, "--host") == 0) all.push_back(std::make_unique<opencl>());
  std::string only;
  if (const auto option = std::find(arguments.begin(), arguments.end() - 1, "--only");
      option != arguments.end() - 1) {
    only = option[1];
    arguments.erase(option, option + 2);
  }

  int passed = 0;
  int failed = 0;
  std::map<std::string, std::vector<std::string>> left_out;
  const std::set<fs::path> folders(fs::directory_iterator(arguments.at(0)), {});
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename().string();
    if (name.find(only) == std::string::npos) continue;
    try {
      const auto reason = reason_against(all, folder);
      if (reason) left_out[*reason].push_back(name);
      passed += reason ? 0 : 1;
    } catch (const std::exception& fault) {
      std::cout << "FAILED " << name << ": " << fault.what() << std::endl;
      ++failed;
    }
  }
  for (const auto& [reason, names] : left_out)
    std::cout << format("{} left out, as {}: {}\n", names.size(), reason, detail::join(names, " "));
  std::cout << format("{} of {} passed on {} backends, and {} failed\n", passed, folders.size(),
                      all.size(), failed);
  if (arguments.size() > 1 && passed != std::stoi(arguments[1])) {
    std::cout << format("FAILED: {} should pass\n", arguments[1]);
    return false;
  }
  return failed == 0 && passed > 0;
}

}  // namespace
}  // namespace samebits::onnx_test

int main(int argc, char** argv) try {
  if (argc < 2) throw samebits::error("name a folder of ONNX's tests");
  return samebits::onnx_test::run_all({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& fault) {
  std::cerr << "samebits-onnx: " << fault.what() << '\n';
  return 2;
}
