#pragma once

#include <cstdint>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "input_files.hpp"
#include "settings.hpp"

// The inputs that the command line leaves out.

namespace samebits::run {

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
  extent_chooser(const onnx::model_info& model, const onnx::named_values& given,
                 const settings& chosen)
      : by_name_(chosen.extents) {
    std::set<std::string> names{"?"};
    for (const onnx::value_info& input : model.inputs) {
      const auto found = given.find(input.name);
      const auto* x = found != given.end() ? std::get_if<any_tensor>(&found->second) : nullptr;
      for (std::size_t i = 0; input.shape && i < input.shape->size(); ++i) {
        const std::string& name = (*input.shape)[i].name;
        if (name.empty() || name == "?") continue;
        names.insert(name);
        if (x != nullptr && i < x->rank()) by_name_.emplace(name, x->shape()[i]);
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

/// The random stream of an input is 2^63 and its place, so that it is no random node's. A
/// sequence gets one item, and an optional stays empty.
inline onnx::named_values all_inputs(const onnx::model_info& model, onnx::named_values inputs,
                                     const settings& chosen) {
  extent_chooser chooser(model, inputs, chosen);
  std::uint64_t stream = std::uint64_t{1} << 63U;
  for (const onnx::value_info& input : model.inputs) {
    if (input.is_needed() && !inputs.contains(input.name)) {
      const shape extents = chooser.shape_of(input);
      const any_tensor x = seeded(input.dtype.value(), extents, chosen.seed, stream);
      inputs.emplace(input.name, input.is_sequence ? onnx::value(std::vector{x}) : x);
      std::cerr << format("input {} gets seeded values of shape {}\n", in_quotes(input.name),
                          extents.str());
    }
    ++stream;
  }
  return inputs;
}

}  // namespace samebits::run
