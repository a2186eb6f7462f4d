#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_set>
#include <utility>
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
  using named_tensors = onnx::named_tensors;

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
  std::vector<any_tensor> run(const named_tensors& inputs, run_state& state) {
    const std::vector<value> results = interpreter_.run(model_.main, frame_of(inputs), state);
    std::unordered_set<const storage*> taken;
    for (const auto& [name, x] : inputs) taken.insert(x.untyped().memory.get());
    std::vector<any_tensor> outputs;
    for (const value& x : results) {
      if (!x.tensor)
        reject("output {} is not a tensor", in_quotes(info().outputs[outputs.size()].name));
      const array* there = x.varies ? tensor_in(*x.tensor) : nullptr;
      const bool is_own = there != nullptr && there->layout == layout::dense(there->shape()) &&
                          there->on_device() == store_.is_device() &&
                          taken.insert(there->memory.get()).second;
      outputs.push_back(is_own ? as_tensor(*there) : store_.eval(*x.tensor));
    }
    return outputs;
  }

 private:
  static linked_model runnable(linked_model model, samebits::precision in) {
    if (!model.info.obstacles.empty()) throw error(why_it_cannot_run(model.info));
    if (in == fixed16) weight_marker::mark(model);
    return model;
  }

  /// If the shapes of all inputs are known, so are most faults of the nodes.
  void rehearse() {
    frame stand_ins;
    for (std::size_t i = 0; i < info().inputs.size(); ++i) {
      const onnx::value_info& input = info().inputs[i];
      if (input.has_default) continue;
      if (!input.shape) return;
      dims extents;
      for (const onnx::dimension& axis : *input.shape) {
        if (!axis.extent) return;
        extents.push_back(*axis.extent);
      }
      stand_ins[model_.main.inputs[i]] = value::varying(zeros(extents, input.dtype.value()));
    }
    interpreter_.rehearse(model_.main, std::move(stand_ins));
  }

  frame frame_of(const named_tensors& given) const {
    frame all;
    for (std::size_t i = 0; i < info().inputs.size(); ++i) {
      const auto found = given.find(info().inputs[i].name);
      if (found != given.end()) all[model_.main.inputs[i]] = value::varying(found->second);
    }
    if (all.size() < given.size()) refuse_names(given);
    for (const onnx::value_info& input : info().inputs) {
      if (const auto found = given.find(input.name); found != given.end()) {
        require_like(input, found->second);
      } else if (!input.has_default) {
        reject("input {} is missing; it is {} of shape {}", in_quotes(input.name), input.type,
               input.shape_text());
      }
    }
    return all;
  }

  void refuse_names(named_tensors unknown) const {
    for (const onnx::value_info& input : info().inputs) unknown.erase(input.name);
    refuse_input_name(info(), unknown.begin()->first);
  }

  static void require_like(const onnx::value_info& input, const any_tensor& x) {
    if (x.dtype() != input.dtype) {
      reject("input {} has dtype {}, but the model takes {}", in_quotes(input.name),
             x.dtype().name(), input.type);
    }
    const auto fits = [](const onnx::dimension& axis, i64 extent) {
      return axis.extent.value_or(extent) == extent;
    };
    if (input.shape && !std::equal(input.shape->begin(), input.shape->end(), x.shape().begin(),
                                   x.shape().end(), fits)) {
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
