#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "samebits/onnx/link/code.hpp"
#include "samebits/onnx/link/obstacles.hpp"

// What a node asks for that samebits does not implement.

namespace samebits::detail::importer {

inline constexpr std::int64_t newest_opset = 29;

inline void refuse_type(obstacle_list& obstacles, proto::element_type type, std::string place) {
  obstacles.add(type.narrow() != nullptr ? format("only QuantizeLinear can make {}", type.name())
                                         : format("samebits has no tensors of {}", type.name()),
                std::move(place));
}

/// The value of an attribute that has just one.
inline std::string text_of(const proto::attribute& x) {
  if (x.integers.size() + x.reals.size() + x.strings.size() != 1) return "a list";
  if (!x.strings.empty()) return x.strings[0];
  return x.reals.empty() ? format("{}", x.integers[0]) : format("{}", x.reals[0]);
}

inline void check_attributes(const instruction& x, const operator_record& op,
                             obstacle_list& obstacles) {
  const std::string place = "node " + x.name;
  for (const auto& [name, attribute] : x.attributes) {
    const std::optional<proto::element_type> type = type_named_by(name, *attribute);
    if (type && !type->ours() && (x.type != "QuantizeLinear" || type->narrow() == nullptr))
      refuse_type(obstacles, *type, x.label());
    if (const auto values = rest_of_word(op.attributes, name + '=')) {
      if (!has_word(*values, text_of(*attribute), '|')) {
        obstacles.add(
            format("{}'s attribute {} is {}, and samebits has only {}", x.type, name,
                   in_quotes(text_of(*attribute)), replace_all(std::string(*values), "|", ", ")),
            place);
      }
      continue;
    }
    // Opset 1 had a hint about memory, and tools keep their own notes under two underscores.
    if (!has_word(op.attributes, name) && name != "consumed_inputs" && !name.starts_with("__"))
      obstacles.add(format("{} has no attribute {}", x.type, in_quotes(name)), place);
  }
}

inline void check_support(const instruction& x, obstacle_list& obstacles) {
  const std::string place = "node " + x.name;
  if (x.type.starts_with("com.microsoft.nchwc.")) {
    return obstacles.add(
        "com.microsoft.nchwc lays out weights for one processor, and the file does not say which; "
        "save the model at ORT_ENABLE_EXTENDED",
        place);
  }
  if (!x.op) return obstacles.add(format("the operator {} is missing", printable(x.type)), place);
  if (x.opset > newest_opset)
    return obstacles.add(format("opset {} is newer than {}", x.opset, newest_opset), x.label());
  if (x.opset < x.op->since) {
    return obstacles.add(format("the operator {} is missing in opset {}, and there from {} on",
                                x.type, x.opset, x.op->since),
                         place);
  }
  check_attributes(x, *x.op, obstacles);
  const auto refuse_from = [&](std::size_t first, const std::vector<slot>& all, const char* role) {
    for (std::size_t i = first; i < all.size(); ++i) {
      if (all[i] != no_slot)
        obstacles.add(format("samebits lacks the {} {} of {}", role, i, x.type), place);
    }
  };
  refuse_from(x.op->most_inputs, x.inputs, "optional input");
  refuse_from(x.op->most_outputs, x.outputs, "optional output");
}

}  // namespace samebits::detail::importer
