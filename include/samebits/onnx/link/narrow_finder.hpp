#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include "samebits/onnx/link/code.hpp"
#include "samebits/onnx/link/obstacles.hpp"

namespace samebits::detail::importer {

/// Follows the narrow types from weights and from QuantizeLinear to the nodes that read them. Their
/// values are held in wider dtypes, so any node that would have to know more is refused.
class narrow_finder {
 public:
  static void follow(linked_model& model, obstacle_list& obstacles) {
    narrow_finder finder(obstacles);
    for (const weight& w : model.weights) {
      if (w.narrow != nullptr) finder.types_[w.home] = w.narrow;
    }
    finder.follow(model.main);
  }

 private:
  static constexpr std::string_view movers =
      "Concat Expand Flatten Gather Identity Reshape Slice Split Squeeze Tile Transpose Unsqueeze";
  static constexpr std::string_view readers =
      "Cast DequantizeLinear Shape Size com.microsoft.DequantizeLinear "
      "com.microsoft.GatherBlockQuantized";

  explicit narrow_finder(obstacle_list& obstacles) : obstacles_(obstacles) {}

  const narrow_type* type_of(const instruction& x, std::size_t i) const {
    const auto found = i < x.inputs.size() ? types_.find(x.inputs[i]) : types_.end();
    return found != types_.end() ? found->second : nullptr;
  }

  void refuse(const narrow_type& type, std::string place) {
    obstacles_.add(format("{} is only for QuantizeLinear, DequantizeLinear and the nodes that move "
                          "elements between them",
                          type.name),
                   std::move(place));
  }

  void follow(procedure& graph) {
    for (instruction& x : graph.code) {
      for (procedure& body : x.bodies) follow(body);
      if (x.op) follow_through(x);
    }
    for (std::size_t k = 0; k < graph.outputs.size(); ++k) {
      if (const auto found = types_.find(graph.outputs[k]); found != types_.end())
        refuse(*found->second, "output " + in_quotes(graph.declared_outputs[k].name));
    }
  }

  void follow_through(instruction& x) {
    const bool quantizes = has_word("QuantizeLinear com.microsoft.QuantizeLinear", x.type);
    x.narrow = type_of(x, quantizes ? 2 : 0);
    if (quantizes && x.narrow == nullptr) x.narrow = find_narrow_type(x.integer("output_dtype", 0));
    if (has_word(readers, x.type)) return;
    const bool moves = has_word(movers, x.type);
    for (std::size_t i = 0; i < x.inputs.size(); ++i) {
      const narrow_type* const type = type_of(x, i);
      const bool may_be_narrow =
          quantizes ? i == 2 : moves && type == x.narrow && (i == 0 || x.type == "Concat");
      if (type != nullptr && !may_be_narrow) refuse(*type, x.label());
    }
    for (const slot y : x.outputs) {
      if (x.narrow != nullptr && y != no_slot && (quantizes || moves)) types_[y] = x.narrow;
    }
  }

  obstacle_list& obstacles_;
  std::unordered_map<slot, const narrow_type*> types_;
};

}  // namespace samebits::detail::importer
