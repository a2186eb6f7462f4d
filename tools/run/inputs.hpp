#pragma once

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "samebits/npy.hpp"
#include "samebits/onnx.hpp"
#include "settings.hpp"

namespace samebits::run {

using detail::importer::in_quotes;

/// NumPy has no bfloat16, so such an input is read from floats.
inline any_tensor read_input(const onnx::value_info& input, const std::string& file) {
  const detail::array values = detail::npy::load(file);
  const any_tensor x(values, any_dtype(values.type));
  const bool narrows = input.dtype == any_dtype::of<bfloat16>() && x.dtype().is_floating();
  return narrows ? cpu().eval(cast<bfloat16>(x)) : x;
}

/// The inputs that the command line gives. A name may itself have an equals sign.
inline onnx::named_tensors given_inputs(const onnx::model_info& model, const settings& chosen) {
  onnx::named_tensors given;
  std::vector<std::string> unnamed;
  for (const std::string& argument : chosen.files) {
    const onnx::value_info* named = nullptr;
    for (const onnx::value_info& input : model.inputs) {
      if (argument.starts_with(input.name + '=') && (!named || named->name < input.name))
        named = &input;
    }
    if (named == nullptr) {
      unnamed.push_back(argument);
    } else if (const std::string file = argument.substr(named->name.size() + 1);
               !given.emplace(named->name, read_input(*named, file)).second) {
      throw error(format("input {} is given twice", in_quotes(named->name)));
    }
  }
  for (const std::string& file : unnamed) {
    const auto is_open = [&](const auto& x) { return !x.has_default && !given.contains(x.name); };
    const auto open = std::find_if(model.inputs.begin(), model.inputs.end(), is_open);
    const std::size_t equals = file.find('=');
    if (equals != std::string::npos && !std::filesystem::exists(file))
      detail::importer::refuse_input_name(model, file.substr(0, equals));
    if (open == model.inputs.end()) throw error(format("no input is left for {}", file));
    given.emplace(open->name, read_input(*open, file));
  }
  return given;
}

/// Floats lie from 0 up to 1, and bytes take every value. Wider integers are often indices or
/// masks, and so are 0 or 1.
inline any_tensor seeded(any_dtype type, const shape& extents, std::uint64_t seed,
                         std::uint64_t stream) {
  if (type.is_floating()) return cpu().eval(cast(random_uniform(extents, seed, stream), type));
  const bool is_byte = type.is_integer() && type.size() == 1;
  return cpu().eval(cast(random_bits(extents, seed, stream) >> (is_byte ? 24U : 31U), type));
}

/// An open axis has the extent that --dim or a given input has for its name. Otherwise a first
/// axis, which is usually the batch, has 1, and others have 32.
class extent_chooser {
 public:
  extent_chooser(const onnx::model_info& model, const onnx::named_tensors& given,
                 const settings& chosen)
      : by_name_(chosen.extents) {
    std::set<std::string> names{"?"};
    for (const onnx::value_info& input : model.inputs) {
      const auto found = given.find(input.name);
      for (std::size_t i = 0; input.shape && i < input.shape->size(); ++i) {
        const std::string& name = (*input.shape)[i].name;
        if (name.empty() || name == "?") continue;
        names.insert(name);
        if (found != given.end() && i < found->second.rank())
          by_name_.emplace(name, found->second.shape()[i]);
      }
    }
    for (const auto& [name, extent] : chosen.extents) {
      if (!names.contains(name)) detail::fail("--dim", "no input has an axis {}", in_quotes(name));
    }
  }

  shape shape_of(const onnx::value_info& input) {
    if (!input.shape) {
      throw error(format("the model gives no shape for input {}, so it needs a file",
                         in_quotes(input.name)));
    }
    dims extents;
    for (const onnx::dimension& axis : *input.shape) {
      const std::int64_t usual = by_name_.contains("?") ? by_name_["?"] : extents.empty() ? 1 : 32;
      extents.push_back(axis.extent ? *axis.extent
                        : axis.name.empty() || axis.name == "?"
                            ? usual
                            : by_name_.emplace(axis.name, usual).first->second);
    }
    return extents;
  }

 private:
  std::map<std::string, std::int64_t> by_name_;
};

/// The random stream of an input is 2^63 and its place, so that it is no random node's.
inline onnx::named_tensors all_inputs(const onnx::model_info& model, const settings& chosen) {
  onnx::named_tensors inputs = given_inputs(model, chosen);
  extent_chooser chooser(model, inputs, chosen);
  std::uint64_t stream = std::uint64_t{1} << 63U;
  for (const onnx::value_info& input : model.inputs) {
    if (!input.has_default && !inputs.contains(input.name)) {
      const shape extents = chooser.shape_of(input);
      inputs.emplace(input.name, seeded(input.dtype.value(), extents, chosen.seed, stream));
      std::cerr << format("input {} gets seeded values of shape {}\n", in_quotes(input.name),
                          extents.str());
    }
    ++stream;
  }
  return inputs;
}

}  // namespace samebits::run
