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
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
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
  double steps = 0;  ///< Of integers.
};

tolerance tolerance_for(const std::string& name, any_dtype type) {
  // At ONNX's own tolerance, these pass even without the window's sum.
  if (name.starts_with("test_lrn")) return {.relative = 2e-6};
  // These were computed in double, so their zeros are far smaller than the rounding of floats.
  if (std::regex_search(name, std::regex("dft|stft|window"))) return {.absolute = 1e-4};
  // These are ONNX Runtime's, whose sums and functions round in other places.
  if (name.starts_with("random_requantized")) return {.absolute = 1e-4, .steps = 1};
  if (name.starts_with("random_rounded")) return {.absolute = 0.02};
  if (std::regex_search(name, std::regex("random_(narrow|gguf)"))) return {0, 0};
  if (name.starts_with("random_")) return {.relative = 1e-4, .absolute = 1e-4};
  return {.relative = type == any_dtype::of<bfloat16>() ? 1e-2 : 1e-3};
}

/// A TensorProto, a SequenceProto or an OptionalProto. Old files hold bfloat16 as uint16.
onnx::value read_value(importer::wire::message in, importer::model_files& file,
                       onnx::value_info declared) {
  if (declared.is_tensor()) {
    detail::array values =
        importer::owned_copy(importer::tensor_reader::read(in, file).data.value());
    if (declared.dtype == any_dtype::of<bfloat16>()) values.type = detail::dtype::bf16;
    return any_tensor(values, any_dtype(values.type));
  }
  constexpr int of_tensors = 3;
  constexpr int of_sequences = 5;
  if (std::exchange(declared.is_optional, false)) {
    if (!in.next(declared.is_sequence ? of_sequences : of_tensors)) return {};
    return read_value(in.get_message(), file, declared);
  }
  std::vector<any_tensor> items;
  while (in.next(of_tensors))
    items.push_back(std::get<any_tensor>(read_value(in.get_message(), file, {})));
  return items;
}

onnx::value read_value(const fs::path& path, const onnx::value_info& declared) {
  importer::model_files file(path);
  return read_value(importer::wire::over(file.model()), file, declared);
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
    const double most =
        got.dtype().is_floating() ? within.absolute + within.relative * std::abs(y) : within.steps;
    const bool is_close = std::isfinite(y) && std::abs(x - y) <= most;
    if (x != y && !is_close && !(std::isnan(x) && std::isnan(y)))
      throw error(format("element {} is {}, not {}", i, x, y));
  }
  if (!got.dtype().is_floating() && within.steps == 0) throw error("large integers differ");
}

using backends = std::vector<std::unique_ptr<const backend>>;

/// The tensors of each output on the first backend, if the others give the same bits.
std::vector<std::vector<any_tensor>> agreed_outputs(const backends& all, const fs::path& folder) {
  std::vector<std::vector<any_tensor>> first;
  for (const auto& on : all) {
    const onnx::session net(*on, folder / "model.onnx");
    onnx::named_values inputs;
    for (const onnx::value_info& input : net.info().inputs) {
      const fs::path file = folder / "test_data_set_0" / format("input_{}.pb", inputs.size());
      if (input.has_default) continue;
      onnx::value& given = inputs[input.name] = read_value(file, input);
      if (auto* x = std::get_if<any_tensor>(&given)) *x = on->upload(*x);
    }
    const onnx::named_values outputs = net.run_values(inputs);
    for (std::size_t i = 0; i < net.info().outputs.size(); ++i) {
      std::vector<any_tensor> ys;
      for (const any_tensor& y : onnx::tensors_in(outputs.at(net.info().outputs[i].name)))
        ys.push_back(on->download(y));
      if (i == first.size()) first.push_back(ys);
      const auto are_equal = [](const any_tensor& a, const any_tensor& b) {
        return a.shape() == b.shape() && digest(a) == digest(b);
      };
      if (!std::ranges::equal(ys, first[i], are_equal))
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
    const auto outputs = agreed_outputs(all, folder);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const onnx::value value =
          read_value(folder / "test_data_set_0" / format("output_{}.pb", i), model.outputs[i]);
      const std::span<const any_tensor> wanted = onnx::tensors_in(value);
      if (wanted.size() != outputs[i].size())
        throw error(format("an output has {} tensors, not {}", outputs[i].size(), wanted.size()));
      for (std::size_t k = 0; k < wanted.size(); ++k)
        require_close(outputs[i][k], wanted[k], tolerance_for(name, wanted[k].dtype()));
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
