#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/onnx/link/code.hpp"
#include "samebits/onnx/link/double_finder.hpp"
#include "samebits/onnx/link/narrow_finder.hpp"
#include "samebits/onnx/link/node_check.hpp"
#include "samebits/onnx/link/node_order.hpp"
#include "samebits/onnx/link/obstacles.hpp"
#include "samebits/support/interruption.hpp"

namespace samebits::detail::importer {

/// Turns a model into code. It throws if the model is ill-formed, and lists as obstacles what is
/// well-formed but beyond samebits.
class linker {
 public:
  static linked_model link(const proto::model& model, const operator_table& operators) {
    linker all(model, operators);
    linked_model& result = all.result_;
    result.main = all.link_graph(model.graph, {.opset = model.info.opset});
    result.info.inputs = result.main.declared_inputs;
    result.info.outputs = model.graph.outputs;
    for (const proto::tensor& x : model.graph.initializers)
      result.info.initializers.push_back(x.name);
    if (result.info.outputs.empty()) reject("its graph has no outputs");
    all.check_interface();
    double_finder::check(result, all.obstacles_);
    narrow_finder::follow(result, all.obstacles_);
    result.info.obstacles = all.obstacles_.sentences();
    return std::move(result);
  }

 private:
  using attribute_map = decltype(instruction::attributes);

  /// The names of one graph, or of one call of a function.
  struct scope {
    std::int64_t opset;
    const scope* outer = nullptr;
    const attribute_map* arguments = nullptr;  // of the call that it is within
    int depth = 0;
    std::unordered_map<std::string_view, slot> names{};
  };

  linker(const proto::model& model, const operator_table& operators) : operators_(operators) {
    result_.info = model.info;
    result_.node_names.emplace_back();
    for (const proto::function& f : model.functions)
      functions_.emplace(std::tie(f.domain, f.name, f.overload), &f);
  }

  // Names.

  slot new_slot() { return static_cast<slot>(result_.slots++); }

  void bind(scope& in, std::string_view name, slot x) {
    budget_.spend();
    if (!name.empty() && !in.names.emplace(name, x).second)
      reject("it defines the value {} twice", in_quotes(name));
  }

  slot define(scope& in, std::string_view name) {
    const slot x = name.empty() ? no_slot : new_slot();
    bind(in, name, x);
    return x;
  }

  static slot find(const scope& in, std::string_view name, std::string_view reader) {
    if (name.empty()) return no_slot;
    for (const scope* s = &in; s != nullptr; s = s->outer) {
      if (const auto found = s->names.find(name); found != s->names.end()) return found->second;
    }
    reject("{} reads {}, which nothing defines", reader, in_quotes(name));
  }

  // Graphs.

  procedure link_graph(const proto::graph& graph, scope in) {
    procedure linked;
    const auto first_own = static_cast<slot>(result_.slots);
    // Of initializers with one name the last counts, as in ONNX Runtime.
    for (auto x = graph.initializers.rbegin(); x != graph.initializers.rend(); ++x) {
      if (!in.names.contains(x->name)) bind(in, x->name, slot_of(*x));
    }
    link_inputs(graph, in, linked);
    link_nodes(graph.nodes, in, linked);
    budget_.spend(graph.outputs.size());
    for (const onnx::value_info& output : graph.outputs) {
      linked.outputs.push_back(find(in, output.name, "the list of outputs"));
      linked.declared_outputs.push_back(output);
    }
    find_uses(linked, first_own);
    return linked;
  }

  /// An input of the main graph may have an initializer as its default. Old files list those of
  /// other graphs too, which no node can feed.
  void link_inputs(const proto::graph& graph, scope& in, procedure& linked) {
    const auto defaults = in.names;
    const bool is_main = in.depth == 0;
    budget_.spend(graph.inputs.size());
    for (const onnx::value_info& input : graph.inputs) {
      const auto initializer = defaults.find(input.name);
      const bool has_default = initializer != defaults.end();
      if (has_default && !is_main) continue;
      linked.inputs.push_back(has_default ? initializer->second : define(in, input.name));
      linked.declared_inputs.emplace_back(input).has_default = has_default;
    }
  }

  /// All calls of a function share its tensors.
  slot slot_of(const proto::tensor& x) {
    const auto [known, is_new] = tensors_.try_emplace(&x);
    if (!is_new) return known->second;
    known->second = new_slot();
    if (x.data || x.sparse) {
      result_.weights.push_back({known->second, x.data.value_or(array()), x.sparse});
    } else if (x.codes) {
      result_.weights.push_back({known->second, *x.codes, {}, x.type.narrow(), x.shape});
    } else {
      unreadable_.emplace(known->second, &x);
    }
    return known->second;
  }

  void find_uses(procedure& linked, slot first_own) {
    for (std::size_t i = 0; i < linked.code.size(); ++i) {
      for (const slot x : linked.code[i].inputs) linked.last_use[x] = i;
      for (const procedure& body : linked.code[i].bodies) {
        for (const slot x : body.captures) linked.last_use[x] = i;
      }
    }
    for (const slot x : linked.outputs) linked.last_use[x] = linked.code.size();
    linked.last_use[linked.draw] = linked.code.size();
    linked.last_use.erase(no_slot);
    for (const auto& [x, last] : linked.last_use) {
      if (x < first_own) linked.captures.push_back(x);
      if (const auto unread = unreadable_.extract(x))
        refuse_type(obstacles_, unread.mapped()->type,
                    "tensor " + in_quotes(unread.mapped()->name));
    }
    budget_.spend(linked.captures.size());
  }

  // Nodes.

  void link_nodes(const std::vector<proto::node>& nodes, scope& in, procedure& into) {
    if (in.depth > deepest_nesting)
      reject("its graphs and functions nest more than {} deep", deepest_nesting);
    for (const proto::node* n : in_order_of_use(nodes, budget_)) {
      interruption::sparse_point();
      instruction made = instruction_for(*n, in);
      const auto function = functions_.find(std::tie(n->domain, n->type, n->overload));
      if (!made.op && function != functions_.end()) {
        expand(*function->second, *n, made, in, into);
        continue;
      }
      ++result_.info.operators[made.type];
      const auto value = made.attributes.find("value");
      if (made.type == "Constant" && value != made.attributes.end() && value->second->tensor &&
          n->outputs.size() == 1) {
        bind(in, n->outputs[0], slot_of(*value->second->tensor));
      } else {
        add(std::move(made), *n, in, into);
      }
    }
  }

  /// It has all but its number, its bodies and its outputs.
  instruction instruction_for(const proto::node& n, const scope& in) {
    constexpr std::size_t parts_in_a_node = 4;
    budget_.spend(parts_in_a_node + (n.type.size() + n.domain.size()) / 64);
    instruction made;
    made.type = n.domain.empty() ? n.type : n.domain + '.' + n.type;
    made.name = name_of(n);
    made.opset = in.opset;
    if (const auto found = operators_.find(made.type); found != operators_.end())
      made.op = found->second;
    const std::string label = made.label();
    for (const std::string& name : n.inputs) made.inputs.push_back(find(in, name, label));
    for (const proto::attribute_ptr& attribute : n.attributes) {
      budget_.spend(attribute->name.size() / 64);
      if (attribute->refers_to.empty()) {
        made.attributes.emplace(attribute->name, attribute);
      } else if (in.arguments != nullptr && in.arguments->contains(attribute->refers_to)) {
        made.attributes.emplace(attribute->name, in.arguments->at(attribute->refers_to));
      }
    }
    return made;
  }

  void expand(const proto::function& f, const proto::node& n, instruction& made, scope& caller,
              procedure& into) {
    if (std::count(calls_.begin(), calls_.end(), &f) > 0)
      reject("its function {} calls itself, which is a cycle", in_quotes(f.name));
    if (n.inputs.size() > f.inputs.size() || n.outputs.size() > f.outputs.size())
      reject("{} has more inputs or outputs than its function", made.label());
    budget_.spend(f.defaults.size());
    for (const proto::attribute_ptr& attribute : f.defaults)
      made.attributes.emplace(attribute->name, attribute);
    scope in{f.opset.value_or(caller.opset), nullptr, &made.attributes, caller.depth + 1};
    made.inputs.resize(f.inputs.size(), no_slot);
    for (std::size_t i = 0; i < f.inputs.size(); ++i) bind(in, f.inputs[i], made.inputs[i]);
    calls_.push_back(&f);
    link_nodes(f.nodes, in, into);
    calls_.pop_back();
    for (std::size_t i = 0; i < n.outputs.size(); ++i)
      bind(caller, n.outputs[i], find(in, f.outputs[i], "function " + in_quotes(f.name)));
  }

  void add(instruction made, const proto::node& n, scope& in, procedure& into) {
    made.number = static_cast<std::uint32_t>(result_.node_names.size());
    result_.node_names.push_back(made.label());
    if (is_random(made)) {
      made.random_ordinal = random_nodes_++;
      if (into.draw == no_slot) into.draw = new_slot();
    }
    for (const proto::attribute_ptr& listed : n.attributes) {
      const auto found = made.attributes.find(listed->name);
      if (found == made.attributes.end() || !found->second->graph) continue;
      made.bodies.push_back(
          link_graph(*found->second->graph, {in.opset, &in, in.arguments, in.depth + 1}));
      made.bodies.back().attribute = listed->name;
      made.attributes.erase(found);
    }
    for (const std::string& name : n.outputs) made.outputs.push_back(define(in, name));
    check_support(made, obstacles_);
    into.code.push_back(std::move(made));
  }

  void check_interface() {
    const auto check_one = [&](const onnx::value_info& x, std::string_view role) {
      const std::string place = format("{} {}", role, in_quotes(x.name));
      if (!x.dtype && (role == "input" || x.type != "undefined"))
        obstacles_.add(format("{} is no dtype of an input or an output", x.type), place);
      if (x.shape && x.shape->size() > max_rank)
        obstacles_.add(format("a tensor has at most {} axes", max_rank), place);
    };
    for (const onnx::value_info& x : result_.info.inputs) check_one(x, "input");
    for (const onnx::value_info& x : result_.info.outputs) check_one(x, "output");
  }

  const operator_table& operators_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const proto::function*>
      functions_;
  linked_model result_;
  part_budget budget_;
  obstacle_list obstacles_;
  std::vector<const proto::function*> calls_;  // that are being expanded
  std::unordered_map<const proto::tensor*, slot> tensors_;
  std::unordered_map<slot, const proto::tensor*> unreadable_;  // harmless until they are used
  std::uint32_t random_nodes_ = 0;
};

}  // namespace samebits::detail::importer
