#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "samebits/graph/expr.hpp"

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

/// How windows lie along one axis: tap t of window i is at i * stride + t * dilation - before.
struct window_axis {
  std::size_t axis;
  std::int64_t extent;  ///< Of the input.
  std::int64_t size;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before;
  std::int64_t after;
  std::int64_t windows = 0;

  std::int64_t span() const { return (size - 1) * dilation + 1; }
  std::int64_t start(std::int64_t i) const { return i * stride - before; }

  /// The first tap of window i that is not before the input.
  std::int64_t first_tap(std::int64_t i) const {
    return divide_up(std::max<std::int64_t>(-start(i), 0), dilation);
  }

  std::int64_t count_windows(bool ceil_mode) const {
    const std::int64_t room = before + extent + after - span() + (ceil_mode ? stride - 1 : 0);
    if (room < 0) return 0;
    const std::int64_t last = room / stride;
    return ceil_mode && start(last) >= extent ? last : last + 1;
  }

  bool has_empty_window() const {
    const auto is_empty = [&](std::int64_t i) {
      return first_tap(i) >= size || start(i) + first_tap(i) * dilation >= extent;
    };
    // Dilated windows that start in the padding can straddle the input. Their first taps repeat
    // within `extent` windows.
    for (std::int64_t i = 0; i < windows && i <= extent && start(i) < 0; ++i) {
      if (is_empty(i)) return true;
    }
    return is_empty(windows - 1);
  }

  bool all_taps_inside() const { return before == 0 && start(windows - 1) + span() <= extent; }

  /// The taps of the last window that lie inside or in the padding. Other windows have all theirs.
  std::int64_t last_padded_size() const {
    return std::min(size, divide_up(extent + after - start(windows - 1), dilation));
  }

  /// Without the taps that no window has inside, so that a huge window costs what the input does.
  window_axis trimmed() const {
    window_axis result = *this;
    const std::int64_t unused = first_tap(windows - 1);
    result.size = std::min(size, divide_up(extent + before, dilation)) - unused;
    result.before -= unused * dilation;
    return result;
  }
};

/// Windows along some axes of a tensor.
using window_geometry = std::vector<window_axis>;

/// Under this limit on sizes, strides, dilations and padding, no position overflows.
inline constexpr std::int64_t max_window_parameter = (std::int64_t{1} << 31) - 1;

inline window_geometry pool_geometry(std::string_view who, const shape& x,
                                     const pool_options& options) {
  const dims axes = checked_axes(who, options.axes, x.size());
  if (axes.empty() || axes.size() > 3) {
    fail(who, "axes {} must name one to three axes", options.axes.str());
  }
  if (options.size.empty()) fail(who, "give a size for each of axes {}", options.axes.str());

  window_geometry geometry;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    // The default is also the least value.
    const auto entry = [&](std::string_view name, const dims& list, std::int64_t least) {
      if (list.empty()) return least;
      if (list.size() != axes.size()) {
        fail(who, "{} {} needs an entry for each of axes {}", name, list.str(), options.axes.str());
      }
      if (list[k] < least || list[k] > max_window_parameter) {
        fail(who, "{} {} must be from {} to {}", name, list.str(), least, max_window_parameter);
      }
      return list[k];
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

template <class T>
expr<T> fold_windows(const fold& by, const window_geometry& geometry, const expr<T>& x) {
  return expr<T>(make_window(by, geometry, x.untyped()));
}

}  // namespace detail
}  // namespace samebits
