#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "samebits/onnx/file/proto.hpp"

namespace samebits::detail::importer {

/// A node's name in quotes, or else that of its first output.
inline std::string name_of(const proto::node& n) {
  if (!n.name.empty() || n.outputs.empty()) return in_quotes(n.name);
  return "that gives " + in_quotes(n.outputs[0]);
}

/// The names that a node reads, with those that its graphs take from around it.
inline std::vector<std::string_view> names_read_by(const proto::node& n, part_budget& budget) {
  budget.spend(n.inputs.size() + n.attributes.size());
  std::vector<std::string_view> names(n.inputs.begin(), n.inputs.end());
  for (const proto::attribute_ptr& attribute : n.attributes) {
    if (!attribute->graph) continue;
    const proto::graph& body = *attribute->graph;
    std::unordered_set<std::string_view> own;
    for (const auto& input : body.inputs) own.insert(input.name);
    for (const auto& x : body.initializers) own.insert(x.name);
    for (const auto& inner : body.nodes) own.insert(inner.outputs.begin(), inner.outputs.end());
    budget.spend(own.size() + body.nodes.size() + body.outputs.size());
    for (const auto& inner : body.nodes) {
      for (const std::string_view name : names_read_by(inner, budget)) {
        if (!own.contains(name)) names.push_back(name);
      }
    }
    for (const auto& output : body.outputs) {
      if (!own.contains(output.name)) names.emplace_back(output.name);
    }
  }
  return names;
}

/// The nodes, each after those that it reads from, and otherwise as they are. ONNX asks files to
/// have them so, but tools that edit a graph often do not.
inline std::vector<const proto::node*> in_order_of_use(const std::vector<proto::node>& nodes,
                                                       part_budget& budget) {
  std::unordered_map<std::string_view, std::size_t> writer_of;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].outputs) writer_of.emplace(name, i);
  }
  writer_of.erase("");

  enum class state : std::uint8_t { unseen, waiting, placed };
  struct visit {
    std::size_t node;
    std::vector<std::string_view> reads;
    std::size_t next = 0;
  };
  std::vector<state> states(nodes.size(), state::unseen);
  std::vector<visit> path;
  const auto enter = [&](std::size_t i) {
    if (states[i] == state::waiting) {
      reject("its graph has a cycle: {} node {} depends on its own output",
             printable(nodes[i].type), name_of(nodes[i]));
    }
    if (states[i] == state::placed) return;
    states[i] = state::waiting;
    path.push_back({i, names_read_by(nodes[i], budget)});
  };

  std::vector<const proto::node*> ordered;
  for (std::size_t first = 0; first < nodes.size(); ++first) {
    for (enter(first); !path.empty();) {
      if (visit& top = path.back(); top.next == top.reads.size()) {
        states[top.node] = state::placed;
        ordered.push_back(&nodes[top.node]);
        path.pop_back();
      } else if (const auto found = writer_of.find(top.reads[top.next++]);
                 found != writer_of.end()) {
        enter(found->second);
      }
    }
  }
  return ordered;
}

}  // namespace samebits::detail::importer
