#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/ops/reduce/folds.hpp"
#include "samebits/ops/reduce/window_geometry.hpp"

// From a pool's options to the node that folds its windows.

namespace samebits {

/// ONNX's pooling geometry. Each list has an entry for each of `axes`, or is empty for its default.
struct pool_options {
  dims axes{};                 ///< One to three.
  dims size{};                 ///< No default.
  dims stride{};               ///< 1.
  dims before{};               ///< Padding; 0.
  dims after{};                ///< Padding; 0.
  dims dilation{};             ///< 1.
  bool ceil_mode = false;      ///< A last window may overhang, unless it starts in the padding.
  bool count_padding = false;  ///< `avg_pool` counts the padding as zeros.
};

namespace detail {

inline window_geometry pool_geometry(std::string_view who, const shape& x,
                                     const pool_options& options) {
  const dims axes = checked_axes(who, options.axes, x.size());
  if (axes.empty() || axes.size() > 3) {
    fail(who, "axes {} must name one to three axes", options.axes.str());
  }
  if (options.size.empty()) fail(who, "give a size for each of axes {}", options.axes.str());

  const std::string each_axis = "of axes " + options.axes.str();
  window_geometry geometry;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const auto entry = [&](std::string_view name, const dims& list, std::int64_t least) {
      const std::string fault = fault_in_list(name, list, axes.size(), least, each_axis);
      if (!fault.empty()) fail(who, "{}", fault);
      return list.empty() ? least : list[k];
    };
    const auto axis = static_cast<std::size_t>(axes[k]);
    window_axis along{axis,
                      x[axis],
                      entry("size", options.size, 1),
                      entry("stride", options.stride, 1),
                      entry("dilation", options.dilation, 1),
                      entry("before", options.before, 0),
                      entry("after", options.after, 0)};
    along.windows = along.count_windows(options.ceil_mode);
    if (along.windows == 0 || along.has_empty_window()) {
      fail(who,
           "along axis {} of shape {}, with size {}, stride {}, dilation {} and padding ({}, {}), "
           "{}",
           axis, x.str(), along.size, along.stride, along.dilation, along.before, along.after,
           along.windows == 0 ? "no window fits" : "a window has no element inside");
    }
    geometry.push_back(along);
  }
  return geometry;
}

inline node_ptr make_window(const fold& by, window_geometry geometry, const node_ptr& x) {
  std::sort(geometry.begin(), geometry.end(),
            [](const window_axis& a, const window_axis& b) { return a.axis < b.axis; });
  shape result = x->shape;
  for (const window_axis& along : geometry) result = result.with(along.axis, along.windows);
  if (result.count() == 0) return make_constant(x->type, by.identity, result);

  window_node window{by, {}, {}, {}, {}, {}};
  for (const window_axis& given : geometry) {
    const window_axis along = given.trimmed();
    window.axes.push_back(along.axis);
    window.size.push_back(along.size);
    window.stride.push_back(along.stride);
    window.dilation.push_back(along.dilation);
    window.before.push_back(along.before);
  }
  return make_node(window, x->type, result, {x});
}

template <any_operand X>
X fold_windows(const fold& by, const window_geometry& geometry, const X& x) {
  return with_dtype_of(x, make_window(by, geometry, x.untyped()));
}

template <any_operand X>
X window_sum(const window_geometry& geometry, const X& x) {
  return fold_windows(sum_from_zero_fold(x), geometry, x);
}

}  // namespace detail
}  // namespace samebits
