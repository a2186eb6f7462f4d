#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/core/any_dtype.hpp"

// What a model says about itself.

namespace samebits {
namespace detail::importer {

/// Text from a model, with its control characters spelled out so that a terminal shows them.
inline std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    shown += code < 0x20 || code == 0x7f ? "\\" + hex(code, 1).substr(1) : std::string(1, c);
  }
  return shown;
}

/// A name from a model, for a message.
inline std::string in_quotes(std::string_view name) {
  constexpr std::size_t longest = 300;
  return format("\"{}{}\"", printable(name.substr(0, longest)), name.size() > longest ? "..." : "");
}

}  // namespace detail::importer

namespace onnx {

/// An axis of an input or an output. It has a fixed extent, or a name, or neither.
struct dimension {
  std::optional<std::int64_t> extent{};
  std::string name{};
};

/// An input or an output, as the model declares it.
struct value_info {
  std::string name{};
  std::optional<any_dtype> dtype{};  ///< Of its tensors. None unless that is one of ours.
  std::string type{};  ///< That dtype's name, or else one such as "sequence of float" or "map".
  std::optional<std::vector<dimension>>
      shape{};               ///< Of its tensors. None if even the rank is open.
  bool has_default = false;  ///< An input that an initializer can stand for.
  bool is_sequence = false;
  bool is_optional = false;  ///< It may be empty, and an input may then be left out.

  bool is_tensor() const { return !is_sequence && !is_optional; }
  bool is_needed() const { return !has_default && !is_optional; }

  /// As in "(batch, 3, ?)".
  std::string shape_text() const {
    if (!shape) return "(...)";
    std::vector<std::string> axes;
    for (const dimension& axis : *shape) {
      axes.push_back(axis.extent         ? format("{}", *axis.extent)
                     : axis.name.empty() ? "?"
                                         : detail::importer::printable(axis.name));
    }
    return format("({})", detail::join(axes, ", "));
  }
};

struct model_info {
  std::vector<value_info> inputs;
  std::vector<value_info> outputs;

  /// How many nodes each operator has, with functions expanded. One of another domain is named as
  /// in "com.microsoft.Attention".
  std::map<std::string, std::int64_t> operators;

  /// Why samebits cannot run the model, a sentence for each cause. It is empty if it can.
  std::vector<std::string> obstacles;

  std::int64_t opset = 0;
  std::int64_t version = 0;
  std::string producer;
  std::string domain;
  std::string graph_name;
  std::string graph_description;
  std::string description;
  std::map<std::string, std::string> metadata;
  std::vector<std::string> initializers;  ///< The names of the main graph's.
};

}  // namespace onnx

namespace detail::importer {

inline std::string why_it_cannot_run(const onnx::model_info& model) {
  return "it cannot run, because\n  " + join(model.obstacles, "\n  ");
}

[[noreturn]] inline void refuse_input_name(const onnx::model_info& model, std::string_view name) {
  std::vector<std::string> names;
  for (const onnx::value_info& input : model.inputs) {
    if (!input.has_default) names.push_back(in_quotes(input.name));
  }
  throw error(format("the model has no input {}; it takes {}", in_quotes(name),
                     names.empty() ? "none" : join(names, ", ")));
}

}  // namespace detail::importer
}  // namespace samebits
