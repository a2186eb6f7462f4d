#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "samebits/plan/fused.hpp"

namespace samebits::detail {

/// How a body moves through memory along each of its axes, which is what every tiler asks.
class access_pattern {
 public:
  struct access {
    affine at;
    std::int64_t size;  ///< Of an element, in bytes.
  };

  explicit access_pattern(const fused& body) : body_(body) {
    for (const step& s : body.steps) {
      if (s.as<load_step>()) loads_.push_back({body.over_axes(s.at), size_of(s.type())});
    }
    for (const store& s : body.stores) {
      stores_.push_back({s.at, size_of(body.steps[s.value].type())});
    }
  }

  const vector<access>& loads() const { return loads_; }
  const vector<access>& stores() const { return stores_; }

  /// Whether the largest input is contiguous along `v`.
  bool reads_along(variable_id v) const {
    std::int64_t largest = 0;
    bool contiguous = false;
    for (const access& load : loads_) {
      const std::int64_t bytes = body_.space.count_over(load.at.variables()) * load.size;
      if (bytes > largest) contiguous = false;
      if (bytes >= largest) contiguous |= std::abs(load.at[v]) == 1;
      largest = std::max(largest, bytes);
    }
    return contiguous;
  }

  /// The size of the widest element that changes along `v`.
  std::int64_t widest_along(variable_id v) const {
    std::int64_t widest = 1;
    for (const auto* list : {&loads_, &stores_}) {
      for (const access& a : *list) widest = std::max(widest, a.at[v] != 0 ? a.size : 1);
    }
    return widest;
  }

  /// The axis along which an input is contiguous that is scattered along `inner`, if there is one.
  variable_id transposed_axis(variable_id inner) const {
    for (const access& load : loads_) {
      if (std::abs(load.at[inner]) <= 1) continue;
      for (const variable_id v : body_.axes) {
        if (v != inner && std::abs(load.at[v]) == 1) return v;
      }
    }
    return no_variable;
  }

  /// The axis along which to take neighbouring reductions side by side, as columns: one on which
  /// they are contiguous, or any long one if they have at most `tiny` elements each.
  variable_id column_axis(std::int64_t tiny) const {
    constexpr std::int64_t fewest_columns = 8;
    const bool is_tiny = body_.extent(body_.reduced[0]) <= tiny;
    if (!is_tiny && reads_along(body_.reduced[0])) return no_variable;
    for (auto v = body_.axes.rbegin(); v != body_.axes.rend(); ++v) {
      if (body_.extent(*v) >= fewest_columns && (is_tiny || reads_along(*v))) return *v;
    }
    return no_variable;
  }

  /// How far a window moves with each step along `v`, or 0.
  std::int64_t window_stride(variable_id v) const {
    for (const scope& s : body_.scopes) {
      for (std::size_t k = 0; k < std::min(s.taps.size(), s.guards.size()); ++k) {
        const std::int64_t stride = body_.space[s.guards[k]].source[v];
        if (stride > 0) return stride;
      }
    }
    return 0;
  }

  /// The innermost axis but `except` along which a window moves, if there is one.
  variable_id window_axis(variable_id except) const {
    for (auto v = body_.axes.rbegin(); v != body_.axes.rend(); ++v) {
      if (*v != except && window_stride(*v) > 0) return *v;
    }
    return no_variable;
  }

 private:
  const fused& body_;
  vector<access> loads_;
  vector<access> stores_;
};

}  // namespace samebits::detail
