#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "samebits/onnx/run/loaded_model.hpp"
#include "samebits/oracle/verifier.hpp"

namespace samebits::detail::importer {

/// Compares two backends on one model.
///
/// If their outputs differ, both run one node at a time, up to the first whose output does. A fault
/// that shows only in a fused kernel is not found so. Then a search finds the last node from which
/// on fusing still brings it about.
class difference_finder {
 public:
  difference_finder(loaded_model& tested, loaded_model& reference, const onnx::named_values& inputs,
                    const onnx::run_options& options)
      : tested_(tested), reference_(reference), inputs_(inputs), options_(options) {
    for (auto& [name, given] : host_inputs_ = inputs) {
      if (auto* x = std::get_if<any_tensor>(&given)) *x = tested.store().on_host(*x);
      if (auto* items = std::get_if<std::vector<any_tensor>>(&given)) {
        for (any_tensor& x : *items) x = tested.store().on_host(x);
      }
    }
  }

  verification run() {
    run_state plain{options_};
    wanted_ = reference_.run(host_inputs_, plain);
    verification whole = compare_outputs(0);
    if (whole) return whole;
    if (verification alone = first_of_single_nodes(); !alone) return alone;
    return first_of_fused_nodes(whole);
  }

 private:
  static constexpr i64 all = std::numeric_limits<i64>::max();

  struct found {
    std::string node;
    std::size_t place;
    any_tensor values;
  };

  static verification compared(const std::string& name, const any_tensor& got,
                               const any_tensor& wanted) {
    if (got.shape() == wanted.shape()) return compare_bits(name, got.untyped(), wanted.untyped());
    return {format("the shape of {}", name),
            {},
            static_cast<std::uint64_t>(got.size()),
            static_cast<std::uint64_t>(wanted.size()),
            sizeof(i64)};
  }

  /// With so many of the first nodes run one by one.
  verification compare_outputs(i64 single_steps) {
    run_state state{options_, single_steps};
    const std::vector<onnx::value> outputs = tested_.run(inputs_, state);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::string name = "output " + in_quotes(tested_.info().outputs[i].name);
      const std::span<const any_tensor> got = onnx::tensors_in(outputs[i]);
      const std::span<const any_tensor> wanted = onnx::tensors_in(wanted_[i]);
      if (got.size() != wanted.size())
        return {"the length of " + name, {}, got.size(), wanted.size(), sizeof(i64)};
      for (std::size_t k = 0; k < got.size(); ++k) {
        verification report =
            compared(name, tested_.store().on_host(got[k]), reference_.store().on_host(wanted[k]));
        if (!report) return report;
      }
    }
    return {};
  }

  /// The first output of a node for which stops(its place among them all, its values) holds.
  template <class Stops>
  std::optional<found> watched(loaded_model& model, Stops stops) {
    std::size_t place = 0;
    run_state state{options_, all};
    state.watch = [&](const instruction& by, const any_expr& output) {
      const any_tensor values = model.store().on_host(output);
      if (stops(place, values)) throw found{by.label(), place, values};
      ++place;
      if (&model == &tested_) steps_.emplace_back(all - state.single_steps, &by);
    };
    try {
      model.run(&model == &tested_ ? inputs_ : host_inputs_, state);
    } catch (found& first) {
      return std::move(first);
    }
    return std::nullopt;
  }

  /// Only digests of the reference's values are kept, so it runs again for the one that differs.
  verification first_of_single_nodes() {
    std::vector<std::uint64_t> digests;
    watched(reference_, [&](std::size_t, const any_tensor& x) {
      digests.push_back(digest(x));
      return false;
    });
    const auto got = watched(tested_, [&](std::size_t place, const any_tensor& x) {
      return place < digests.size() && digest(x) != digests[place];
    });
    if (!got) return {};
    const auto wanted = watched(
        reference_, [&](std::size_t place, const any_tensor&) { return place == got->place; });
    return compared(got->node, got->values, wanted.value().values);
  }

  verification first_of_fused_nodes(verification report) {
    const auto right = std::partition_point(steps_.begin(), steps_.end(), [&](const auto& step) {
      return !compare_outputs(step.first);
    });
    if (right != steps_.end())
      report.op =
          format("{}, fused with later nodes, is at fault: {}", right->second->label(), report.op);
    return report;
  }

  loaded_model& tested_;
  loaded_model& reference_;
  const onnx::named_values& inputs_;
  onnx::named_values host_inputs_;
  onnx::run_options options_;
  std::vector<onnx::value> wanted_;
  std::vector<std::pair<i64, const instruction*>> steps_;  // with how many have run, itself too
};

}  // namespace samebits::detail::importer
