#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "npz.hpp"
#include "samebits/onnx.hpp"
#include "samebits/onnx/file/tensor_reader.hpp"
#include "samebits/support/paths.hpp"

// The inputs that the command line gives.

namespace samebits::run {

using detail::importer::in_quotes;

using named_arrays = std::map<std::string, detail::array>;

/// The TensorProto of a .pb file, as ONNX's test data has them.
inline named_arrays read_pb(const std::filesystem::path& file) try {
  using namespace detail::importer;
  model_files files(file);
  const proto::tensor x = tensor_reader::read(wire::over(files.model()), files);
  if (!x.data) reject("it is no tensor of numbers: its element type is {}", x.type.name());
  return {{x.name, owned_copy(*x.data)}};
} catch (const protozero::exception&) {
  throw error("it is cut short or garbled, or is no TensorProto");
}

/// The arrays in a file, with the names that it gives them.
inline named_arrays read_arrays(const std::filesystem::path& file) {
  if (file.extension() != ".npz" && file.extension() != ".pb")
    return {{"", detail::npy::load(file)}};
  try {
    if (file.extension() == ".pb") return read_pb(file);
    return npz_reader::read(detail::mapped_file(file).bytes());
  } catch (const error& fault) {
    detail::fail(detail::utf8_of(file), "{}", fault.what());
  }
}

class given_inputs {
 public:
  given_inputs(const onnx::model_info& model, const std::vector<std::string>& arguments)
      : model_(model) {
    for (const std::string& argument : arguments) read(argument);
    for (const auto& [file, values] : unnamed_) {
      const auto open = std::find_if(model.inputs.begin(), model.inputs.end(), [&](const auto& x) {
        return !x.has_default && !tensors.contains(x.name);
      });
      if (open == model.inputs.end()) throw error(format("no input is left for {}", file));
      give(*open, values);
    }
  }

  onnx::named_values tensors;
  std::vector<std::filesystem::path> files;

 private:
  /// A name may itself have an equals sign.
  void read(const std::string& argument) {
    const onnx::value_info* named = nullptr;
    for (const onnx::value_info& input : model_.inputs) {
      if (argument.starts_with(input.name + '=') && (!named || named->name < input.name))
        named = &input;
    }
    const std::size_t equals = argument.find('=');
    if (named == nullptr && equals != std::string::npos &&
        !std::filesystem::exists(detail::path_of(argument)))
      detail::importer::refuse_input_name(model_, argument.substr(0, equals));
    files.push_back(
        detail::path_of(argument.substr(named != nullptr ? named->name.size() + 1 : 0)));
    const named_arrays arrays = read_arrays(files.back());
    named != nullptr ? give(*named, array_for(*named, arrays)) : distribute(arrays);
  }

  const detail::array& array_for(const onnx::value_info& input, const named_arrays& arrays) const {
    const auto found = arrays.size() == 1 ? arrays.begin() : arrays.find(input.name);
    if (found == arrays.end())
      detail::fail(detail::utf8_of(files.back()), "none of its arrays is named {}",
                   in_quotes(input.name));
    return found->second;
  }

  /// An array goes to the input of its name. Those with no name, or that numpy.savez has numbered,
  /// go in order. Any other name is a mistake, unless there is only one input that it can mean.
  void distribute(named_arrays arrays) {
    const auto is_needed = [](const onnx::value_info& x) { return !x.has_default; };
    const bool is_alone =
        arrays.size() == 1 &&
        (arrays.contains("") ||
         std::count_if(model_.inputs.begin(), model_.inputs.end(), is_needed) == 1);
    for (const onnx::value_info& input : model_.inputs) {
      if (const auto found = arrays.extract(input.name)) give(input, found.mapped());
    }
    for (int i = 0; !arrays.empty(); ++i) {
      const auto next = is_alone ? arrays.begin() : arrays.find(format("arr_{}", i));
      if (next == arrays.end()) detail::importer::refuse_input_name(model_, arrays.begin()->first);
      unnamed_.emplace_back(detail::utf8_of(files.back()), arrays.extract(next).mapped());
    }
  }

  /// NumPy has no bfloat16, so such an input is read from floats. A sequence gets one more item.
  void give(const onnx::value_info& input, const detail::array& values) {
    any_tensor x(values, any_dtype(values.type));
    if (input.dtype == any_dtype::of<bfloat16>() && x.dtype().is_floating())
      x = cpu().eval(cast<bfloat16>(x));
    using items = std::vector<any_tensor>;
    if (input.is_sequence) {
      std::get<items>(tensors.try_emplace(input.name, items()).first->second).push_back(x);
    } else if (!tensors.emplace(input.name, x).second) {
      throw error(format("input {} is given twice", in_quotes(input.name)));
    }
  }

  const onnx::model_info& model_;
  std::vector<std::pair<std::string, detail::array>> unnamed_;
};

}  // namespace samebits::run
