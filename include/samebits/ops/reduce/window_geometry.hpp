#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/core/shape.hpp"

namespace samebits::detail {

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

/// What is wrong with an option that has an entry for each of `count` axes, or none for its
/// default, which is also its `least` value. `each` names such an axis. It is empty if nothing is.
inline std::string fault_in_list(std::string_view name, const dims& list, std::size_t count,
                                 std::int64_t least, std::string_view each) {
  if (!list.empty() && list.size() != count)
    return format("{} {} needs an entry for each {}", name, list.str(), each);
  const auto is_allowed = [&](std::int64_t x) { return x >= least && x <= max_window_parameter; };
  if (std::all_of(list.begin(), list.end(), is_allowed)) return {};
  return format("{} {} must be from {} to {}", name, list.str(), least, max_window_parameter);
}

}  // namespace samebits::detail
