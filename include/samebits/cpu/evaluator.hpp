#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "samebits/core/float_environment.hpp"
#include "samebits/cpu/folds.hpp"
#include "samebits/graph/schedule.hpp"

namespace samebits::detail {

/// Evaluates a graph on the host: element-wise runs in tiles, and other nodes one by one.
class reference_evaluator {
 public:
  static void run(const std::vector<node_ptr>& roots, std::span<const array> outs) {
    std::vector<layout> layouts;
    for (const array& out : outs) layouts.push_back(out.layout);
    const default_float_environment environment;
    reference_evaluator(roots, layouts, outs).execute();
  }

 private:
  reference_evaluator(const std::vector<node_ptr>& roots, std::span<const layout> layouts,
                      std::span<const array> outs)
      : schedule_(roots, layouts), outs_(outs), buffers_(outs.begin(), outs.end()) {
    while (const stage* current = schedule_.next()) {
      bodies_.push_back(lower(*current, current->writes[0] < outs.size()));
    }
    buffers_.resize(schedule_.buffer_count());
  }

  /// The steps of an element-wise stage, or none for a node that is evaluated whole.
  std::optional<fused> lower(const stage& current, bool is_output) {
    const node& x = *current.targets[0].value;
    const bool whole = x.as<reduce_node>() || x.as<window_node>() || x.as<concat_node>();
    if (whole && (!is_output || can_write_directly(current))) {
      for (const node_ptr& operand : x.operands) {
        if (!operand->as<leaf_node>()) schedule_.buffer_for(operand.get());
      }
      return std::nullopt;
    }
    constexpr fusion_limits limits{.arguments = 512, .steps = 256, .only_maps = true};
    fused body = fuser::run(current.targets, schedule_.stored(), limits);
    const auto against_outputs = [&](const leaf_node& leaf) {
      return sharing_of(leaf.data, outs_);
    };
    if (is_output && clobbers_input(current, body, against_outputs)) {
      schedule_.go_through_temporaries();
      body = fuser::run(current.targets, schedule_.stored(), limits);
    }
    for (const step& s : body.steps) {
      if (s.does == step::action::reload) schedule_.buffer_for(s.source);
    }
    return body;
  }

  bool can_write_directly(const stage& current) const {
    const array& out = buffers_[current.writes[0]];
    bool direct = current.targets.size() == 1 && out.layout.is_dense();
    for (const node_ptr& operand : current.targets[0].value->operands) {
      const auto* leaf = operand->as<leaf_node>();
      direct = direct && (leaf == nullptr || sharing_of(leaf->data, outs_).how == overlap::none);
    }
    return direct;
  }

  void execute() {
    for (std::size_t i = bodies_.size(); i-- > 0;) {
      const stage& current = schedule_.stages()[i];
      array& out = buffers_[current.writes[0]];
      const node& x = *current.targets[0].value;
      if (!out.memory) out = allocate_dense(x.type, x.shape);
      if (bodies_[i]) {
        evaluate_tiles(current, *bodies_[i]);
      } else {
        evaluate_whole(out, x);
      }
      for (const std::size_t spent : current.frees) buffers_[spent] = {};
    }
  }

  const array& values_of(const node& x, bool from_leaf) {
    return from_leaf ? x.as<leaf_node>()->data : buffers_[schedule_.buffer_for(&x)];
  }

  void evaluate_tiles(const stage& current, const fused& body) {
    std::vector<const std::byte*> memory;
    for (const step& s : body.steps) {
      const bool from_leaf = s.does == step::action::load;
      memory.push_back(s.reads_memory() ? values_of(*s.source, from_leaf).memory->host : nullptr);
    }
    std::vector<std::byte*> outs;
    for (const std::size_t out : current.writes) outs.push_back(buffers_[out].memory->host);
    tile_evaluator(body, memory, outs).run();
  }

  void evaluate_whole(const array& out, const node& x) {
    std::vector<array> operands;
    for (const node_ptr& operand : x.operands) {
      operands.push_back(values_of(*operand, operand->as<leaf_node>() != nullptr));
    }
    if (const auto* reduce = x.as<reduce_node>()) reduce_into(out, *reduce, operands[0]);
    if (const auto* window = x.as<window_node>()) window_into(out, *window, operands[0]);
    if (const auto* concat = x.as<concat_node>()) concat_into(out, concat->axis, operands);
  }

  scheduler schedule_;
  std::span<const array> outs_;
  std::vector<array> buffers_;
  std::vector<std::optional<fused>> bodies_;  // by stage
};

}  // namespace samebits::detail
