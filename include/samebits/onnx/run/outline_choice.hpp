#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "samebits/onnx/run/outline.hpp"

namespace samebits::detail::importer {

/// Decides, from the shapes that a graph has met, whether it runs whole or as its outline.
class outline_choice {
 public:
  /// Null if this run is of the whole graph.
  std::shared_ptr<const outline> for_run(const std::string& shapes, const procedure& graph,
                                         const std::vector<value>& weights) {
    if (!has_outline_ || shapes == whole_shapes_) {
      repeats_ = 0;
      return nullptr;
    }
    repeats_ = shapes == last_shapes_ ? repeats_ + 1 : 1;
    last_shapes_ = shapes;
    if (!whole_shapes_ || repeats_ > most_repeats) {
      whole_shapes_ = shapes;
      return nullptr;
    }
    if (!parts_) parts_ = std::make_shared<const outline>(graph, weights);
    has_outline_ = !parts_->calls.empty();
    return has_outline_ ? parts_ : nullptr;
  }

  /// The outline itself stays, since its address is in the keys of traces.
  void give_up_outline() { has_outline_ = false; }

 private:
  /// Shapes that come so often in a row are worth a trace of the whole graph.
  static constexpr int most_repeats = 16;

  std::optional<std::string> whole_shapes_;
  std::string last_shapes_;
  int repeats_ = 0;
  bool has_outline_ = true;
  std::shared_ptr<const outline> parts_;  // made when it is first needed
};

}  // namespace samebits::detail::importer
