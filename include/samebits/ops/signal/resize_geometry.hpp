#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>
#include <vector>

#include "samebits/core/shape.hpp"
#include "samebits/support/float_environment.hpp"
#include "samebits/support/fraction.hpp"

namespace samebits {

enum class interpolation : std::uint8_t { nearest, linear, cubic };

/// Where element i of m lies among the n that it is made from, at the scale s.
enum class coordinates : std::uint8_t {
  half_pixel,            ///< (i + 1/2) / s - 1/2
  half_pixel_symmetric,  ///< The same, moved so that the two centres meet.
  pytorch_half_pixel,    ///< `half_pixel`, but 0 if m is 1.
  align_corners,         ///< i * (n - 1) / (m - 1), or 0 if m is 1.
  asymmetric,            ///< i / s
  tf_half_pixel_for_nn,  ///< (i + 1/2) / s
  tf_crop_and_resize,    ///< Evenly from the start of `roi` to its end.
};

/// Which element is the nearest to a place between two.
enum class nearest_mode : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

/// Whether a filter is widened where an axis shrinks.
enum class antialiasing : std::uint8_t {
  none,
  onnx,
  pillow,  ///< As `onnx` with `exclude_outside`, and with a cubic coefficient of -0.5.
};

/// How `size` is read.
enum class aspect_ratio : std::uint8_t {
  stretch,      ///< As it is.
  not_larger,   ///< All axes take the least of their scales.
  not_smaller,  ///< All take the greatest.
};

/// The attributes of ONNX's Resize. Exactly one of `size` and `scales` is given.
struct resize_options {
  dims axes{};  ///< By default the last few.
  dims size{};
  std::vector<float> scales{};  ///< Each stands for the simplest fraction that rounds to it.
  interpolation mode = interpolation::linear;
  samebits::coordinates coordinates = samebits::coordinates::half_pixel;
  nearest_mode nearest = nearest_mode::round_prefer_floor;
  antialiasing antialias = antialiasing::none;
  std::optional<float> cubic_coefficient{};  ///< -0.75.
  bool exclude_outside = false;  ///< Taps outside get no weight. Otherwise they repeat the edge.
  aspect_ratio keep_aspect_ratio = aspect_ratio::stretch;
  std::vector<float> roi{};       ///< For `tf_crop_and_resize`: all starts, and then all ends.
  float extrapolation_value = 0;  ///< What that mode gives outside.
  bool float_lengths =
      false;  ///< `scales` give the lengths of a product in float, as in ONNX Runtime.
};

namespace detail {

/// One axis of a resize. Element i of the result lies at (step * i + start) / denominator.
struct resize_axis {
  std::size_t axis;
  std::int64_t from;
  std::int64_t to;
  fraction scale;
  std::int64_t step = 0;
  std::int64_t start = 0;
  std::int64_t denominator = 1;

  bool changes_nothing() const {
    return to == from && start == 0 && (step == denominator || to == 1);
  }
};

/// A product that leaves room for a few sums.
inline std::int64_t resize_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > 4 * max_elements ||
      product < -4 * max_elements)
    fail("resize", "the exact positions would pass 2^58; give a size, or simpler scales");
  return product;
}

inline fraction resize_fraction(std::string_view what, float value) {
  const std::optional<fraction> exact = simplest_fraction(value);
  if (!exact) fail("resize", "{} {} is not a number below 2^24 in magnitude", what, value);
  return *exact;
}

inline void place_samples(resize_axis& along, const resize_options& options, std::size_t k) {
  const auto times = resize_product;
  const auto [p, q] = along.scale;
  const std::int64_t n = along.from;
  const std::int64_t m = along.to;
  const auto set = [&](std::int64_t step, std::int64_t start, std::int64_t denominator) {
    const std::int64_t common = std::gcd(std::gcd(step, start), denominator);
    along.step = step / common;
    along.start = start / common;
    along.denominator = denominator / common;
    times(along.step, m);
  };
  switch (options.coordinates) {
    case coordinates::pytorch_half_pixel: return m == 1 ? set(0, 0, 1) : set(2 * q, q - p, 2 * p);
    case coordinates::half_pixel: return set(2 * q, q - p, 2 * p);
    case coordinates::half_pixel_symmetric:
      return set(2 * q, times(n - 1, p) - times(m - 1, q), 2 * p);
    case coordinates::align_corners: return m == 1 ? set(0, 0, 1) : set(n - 1, 0, m - 1);
    case coordinates::asymmetric: return set(q, 0, p);
    case coordinates::tf_half_pixel_for_nn: return p == q ? set(1, 0, 1) : set(2 * q, q, 2 * p);
    case coordinates::tf_crop_and_resize: {
      const fraction first = resize_fraction("the bound", options.roi[k]);
      const fraction last = resize_fraction("the bound", options.roi[options.roi.size() / 2 + k]);
      const std::int64_t common = times(first.denominator, last.denominator);
      const std::int64_t low = times(times(first.numerator, last.denominator), n - 1);
      const std::int64_t high = times(times(last.numerator, first.denominator), n - 1);
      return m == 1 ? set(0, low + high, 2 * common)
                    : set(high - low, times(low, m - 1), times(common, m - 1));
    }
  }
  fail("resize", "{} is none of the coordinate modes", static_cast<int>(options.coordinates));
}

/// Callers work a scale out as `float(m) / n`, and its fraction may fall just short of that. So the
/// length is never less than the product in float, for as long as floats hold every integer.
inline std::int64_t scaled_length(const resize_axis& along, float scale, bool in_float) {
  constexpr std::int64_t exact_floats = 1 << 24;
  const std::int64_t exact =
      resize_product(along.from, along.scale.numerator) / along.scale.denominator;
  if (std::max(along.from, exact) >= exact_floats) return exact;
  const auto rounded = static_cast<std::int64_t>(in_default_environment(
      [](float n, float s) { return n * s; }, static_cast<float>(along.from), scale));
  return in_float ? rounded : std::max(exact, rounded);
}

/// The extents and scales of the axes, in the order in which the options list them.
inline std::vector<resize_axis> scaled_axes(const shape& x, const resize_options& options) {
  const std::size_t count = std::max(options.size.size(), options.scales.size());
  if (options.size.empty() == options.scales.empty())
    fail("resize", "give either a size or scales");
  if (count > x.size() || (!options.axes.empty() && options.axes.size() != count))
    fail("resize", "{} sizes or scales do not fit axes {} of shape {}", count, options.axes.str(),
         x.str());
  const dims listed = checked_axes("resize", options.axes, x.size());

  std::vector<resize_axis> axes;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t axis =
        listed.empty() ? x.size() - count + k : static_cast<std::size_t>(listed[k]);
    resize_axis& along = axes.emplace_back(resize_axis{axis, x[axis], 0, {}});
    if (options.size.empty()) {
      along.scale = resize_fraction("the scale", options.scales[k]);
      if (along.scale.numerator <= 0)
        fail("resize", "the scale {} is not positive", options.scales[k]);
      along.to = scaled_length(along, options.scales[k], options.float_lengths);
    } else {
      along.to = options.size[k];
      if (along.to < 0 || along.to > max_elements || (along.from == 0 && along.to > 0))
        fail("resize", "an extent of {} cannot become {}", along.from, along.to);
      along.scale = along.from == 0 ? fraction{1, 1} : fraction{along.to, along.from}.reduced();
    }
  }
  if (options.size.empty() || options.keep_aspect_ratio == aspect_ratio::stretch) return axes;

  const auto is_preferred = [&](const resize_axis& a, const resize_axis& b) {
    const std::int64_t excess = resize_product(a.scale.numerator, b.scale.denominator) -
                                resize_product(b.scale.numerator, a.scale.denominator);
    return options.keep_aspect_ratio == aspect_ratio::not_larger ? excess < 0 : excess > 0;
  };
  const fraction scale = std::min_element(axes.begin(), axes.end(), is_preferred)->scale;
  for (resize_axis& along : axes) {
    along.scale = scale;
    along.to = (2 * resize_product(along.from, scale.numerator) + scale.denominator) /
               (2 * scale.denominator);
  }
  return axes;
}

/// The checked axes of a resize, ascending.
inline std::vector<resize_axis> resize_geometry(const shape& x, const resize_options& options) {
  std::vector<resize_axis> axes = scaled_axes(x, options);
  if (options.coordinates == coordinates::tf_crop_and_resize &&
      options.roi.size() != 2 * axes.size())
    fail("resize", "roi has {} numbers, and needs a start and an end for each of {} axes",
         options.roi.size(), axes.size());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    if (axes[k].to > 0) place_samples(axes[k], options, k);
  }
  std::sort(axes.begin(), axes.end(), [](const auto& a, const auto& b) { return a.axis < b.axis; });
  return axes;
}

}  // namespace detail
}  // namespace samebits
