#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/microsoft/block_weights.hpp"

namespace samebits::detail::importer {

/// Packs the levels, scales and zero points of each MatMulNBits that is `quantized_matmul` into one
/// new weight, which the node then reads in their place.
class block_weight_packer {
 public:
  /// A value for each slot, which is empty but for those. The model loses the weights that nothing
  /// reads any more.
  static std::vector<value> pack(linked_model& model, const model_files& files, const backend& on) {
    block_weight_packer packer(model, files, on);
    packer.pack_in(model.main);
    const auto is_dropped = [&](slot x) {
      return packer.packed_.contains(x) && !packer.read_.contains(x);
    };
    for (procedure* graph : packer.graphs_) std::erase_if(graph->captures, is_dropped);
    std::erase_if(model.weights, [&](const weight& w) { return is_dropped(w.home); });
    model.slots = packer.values_.size();
    return std::move(packer.values_);
  }

 private:
  block_weight_packer(const linked_model& model, const model_files& files, const backend& on)
      : files_(files), on_(on), values_(model.slots) {
    for (const weight& w : model.weights) {
      if (!w.sparse && w.narrow == nullptr) in_file_.emplace(w.home, as_tensor(w.data));
    }
    for (const slot x : model.main.inputs) in_file_.erase(x);  // A run may give others.
  }

  void pack_in(procedure& graph) {
    graphs_.push_back(&graph);
    for (instruction& node : graph.code) {
      if (node.type == "com.microsoft.MatMulNBits") try_to_pack(node);
      read_.insert(node.inputs.begin(), node.inputs.end());
      for (procedure& body : node.bodies) pack_in(body);
    }
    read_.insert(graph.outputs.begin(), graph.outputs.end());
  }

  std::optional<any_tensor> weight_of(const instruction& node, std::size_t i) const {
    const auto found = node.has(i) ? in_file_.find(node.inputs[i]) : in_file_.end();
    return found != in_file_.end() ? std::optional(found->second) : std::nullopt;
  }

  void try_to_pack(instruction& node) try {
    const auto levels = weight_of(node, 1);
    const auto scales = weight_of(node, 2);
    const auto zero_points = weight_of(node, 3);
    if (!levels || !scales || node.has(3) != zero_points.has_value() ||
        !microsoft::rounds_to_bytes(
            node, zero_points ? std::optional(zero_points->dtype()) : std::nullopt))
      return;
    node.inputs.resize(std::max<std::size_t>(node.inputs.size(), 4), no_slot);
    const std::array<i64, 7> identity{node.inputs[1],
                                      node.inputs[2],
                                      node.inputs[3],
                                      node.integer("N", 0),
                                      node.integer("K", 0),
                                      node.integer("bits", 4),
                                      node.integer("block_size", 0)};
    const auto [known, is_new] = made_.try_emplace(identity);
    if (is_new) {
      const quantized_weights w =
          microsoft::packed_blocks(on_, node, *levels, *scales, zero_points);
      known->second = {static_cast<slot>(values_.size()), w.format()};
      values_.push_back({as_expr(w.untyped())});
      files_.page_out();
    }
    for (const std::size_t i : {1, 2, 3}) packed_.insert(std::exchange(node.inputs[i], no_slot));
    std::tie(node.inputs[1], node.blocks) = known->second;
  } catch (const error& fault) {
    reject("{}: {}", node.label(), fault.what());
  }

  const model_files& files_;
  const backend& on_;
  std::vector<value> values_;
  std::unordered_map<slot, any_tensor> in_file_;
  std::map<std::array<i64, 7>, std::pair<slot, weight_format>> made_;  // so that nodes share them
  std::unordered_set<slot> packed_;
  std::unordered_set<slot> read_;
  std::vector<procedure*> graphs_;
};

}  // namespace samebits::detail::importer
