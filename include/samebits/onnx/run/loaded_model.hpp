#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "samebits/onnx/file/model_reader.hpp"
#include "samebits/onnx/link/linker.hpp"
#include "samebits/onnx/link/precision.hpp"
#include "samebits/onnx/operators/table.hpp"
#include "samebits/onnx/run/interpreter.hpp"
#include "samebits/onnx/run/weights.hpp"

namespace samebits::detail::importer {

inline linked_model read_and_link(model_files& files) {
  return linker::link(model_reader::read(files), all_operators());
}

/// A model with its weights on a backend: what the copies of a session share.
class loaded_model {
 public:
  loaded_model(const backend& on, model_files& files, samebits::precision in)
      : model_(runnable(read_and_link(files), in)),
        precision_(in),
        store_(backend_access::shared_copy(on)),
        interpreter_(store_, weight_loader::load(model_, files, store_)) {
    model_.weights.clear();
    rehearse();
  }

  const onnx::model_info& info() const { return model_.info; }
  const std::string& node_name(std::size_t number) const { return model_.node_names[number]; }
  samebits::precision precision() const { return precision_; }
  tensor_store& store() { return store_; }
  i64 traces_made() const { return interpreter_.traces_made(); }

  /// The outputs in the model's order, each row-major and in memory of its own.
  std::vector<onnx::value> run(const onnx::named_values& inputs, run_state& state) {
    const std::vector<value> results = interpreter_.run(model_.main, frame_of(inputs), state);
    std::unordered_set<const storage*> taken;
    for (const auto& [name, given] : inputs) {
      for (const any_tensor& x : onnx::tensors_in(given)) taken.insert(x.untyped().memory.get());
    }
    std::vector<onnx::value> outputs;
    for (const value& x : results) {
      if (!x.tensor) {
        x.items ? outputs.emplace_back(copies_of(*x.items)) : outputs.emplace_back();
        continue;
      }
      const array* there = x.varies ? tensor_in(*x.tensor) : nullptr;
      const bool is_own = there != nullptr && there->layout == layout::dense(there->shape()) &&
                          there->on_device() == store_.is_device() &&
                          taken.insert(there->memory.get()).second;
      outputs.emplace_back(is_own ? as_tensor(*there) : store_.eval(*x.tensor));
    }
    return outputs;
  }

 private:
  static linked_model runnable(linked_model model, samebits::precision in) {
    if (!model.info.obstacles.empty()) throw error(why_it_cannot_run(model.info));
    if (in == fixed16) weight_marker::mark(model);
    return model;
  }

  /// An item may be a weight, or share its memory with others.
  std::vector<any_tensor> copies_of(const tensor_sequence& items) {
    std::vector<any_tensor> copies;
    for (const any_expr& x : items.all()) copies.push_back(store_.eval(x));
    return copies;
  }

  /// If the shapes of all inputs are known, so are most faults of the nodes.
  void rehearse() {
    frame stand_ins;
    for (std::size_t i = 0; i < info().inputs.size(); ++i) {
      const onnx::value_info& input = info().inputs[i];
      if (input.has_default) continue;
      if (!input.shape || !input.is_tensor()) return;
      dims extents;
      for (const onnx::dimension& axis : *input.shape) {
        if (!axis.extent) return;
        extents.push_back(*axis.extent);
      }
      stand_ins[model_.main.inputs[i]] = value::varying(zeros(extents, input.dtype.value()));
    }
    interpreter_.rehearse(model_.main, std::move(stand_ins));
  }

  frame frame_of(const onnx::named_values& given) const {
    const auto is_given = [&](const onnx::value_info& x) { return given.contains(x.name); };
    if (std::count_if(info().inputs.begin(), info().inputs.end(), is_given) < std::ssize(given))
      refuse_names(given);
    frame all;
    for (std::size_t i = 0; i < info().inputs.size(); ++i) {
      const onnx::value_info& input = info().inputs[i];
      const auto found = given.find(input.name);
      if (found != given.end() && !std::holds_alternative<std::monostate>(found->second)) {
        all[model_.main.inputs[i]] = checked(input, found->second);
      } else if (input.is_needed()) {
        reject("input {} is missing; it is {} of shape {}", in_quotes(input.name), input.type,
               input.shape_text());
      } else if (!input.has_default) {
        all[model_.main.inputs[i]] = value();
      }
    }
    return all;
  }

  void refuse_names(onnx::named_values unknown) const {
    for (const onnx::value_info& input : info().inputs) unknown.erase(input.name);
    refuse_input_name(info(), unknown.begin()->first);
  }

  static value checked(const onnx::value_info& input, const onnx::value& given) {
    const std::span<const any_tensor> tensors = onnx::tensors_in(given);
    if (input.is_sequence == std::holds_alternative<any_tensor>(given)) {
      reject("input {} is a {}, but the model takes {}", in_quotes(input.name),
             input.is_sequence ? "tensor" : "sequence", input.type);
    }
    for (const any_tensor& x : tensors) require_like(input, x);
    return input.is_sequence ? value::of(sequence(tensors.begin(), tensors.end()))
                             : value::varying(tensors[0]);
  }

  static void require_like(const onnx::value_info& input, const any_tensor& x) {
    if (x.dtype() != input.dtype) {
      reject("input {} has dtype {}, but the model takes {}", in_quotes(input.name),
             x.dtype().name(), input.type);
    }
    const auto fits = [](const onnx::dimension& axis, i64 extent) {
      return axis.extent.value_or(extent) == extent;
    };
    // Exporters give a sequence the shape of its first item, and ONNX Runtime does not check it.
    if (input.shape && !input.is_sequence &&
        !std::equal(input.shape->begin(), input.shape->end(), x.shape().begin(), x.shape().end(),
                    fits)) {
      reject("input {} has shape {}, but the model takes {}", in_quotes(input.name),
             x.shape().str(), input.shape_text());
    }
  }

  linked_model model_;
  samebits::precision precision_;
  tensor_store store_;
  interpreter interpreter_;
};

}  // namespace samebits::detail::importer
