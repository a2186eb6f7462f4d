#pragma once

#include <cmath>
#include <cstdint>

// The host's arithmetic on boxes and regions, which kernels/routines/boxes.cl repeats for devices.
// No product here goes into a sum but by an fma, so a compiler has nothing to contract.
namespace samebits::detail {

/// Whether the intersection of two boxes, over their union, is above `threshold`. Each box is its
/// low corner and then its high one.
inline bool overlaps(const float* a, const float* b, float threshold) {
  const auto shared = [&](int axis) {
    return (a[2 + axis] < b[2 + axis] ? a[2 + axis] : b[2 + axis]) -
           (a[axis] > b[axis] ? a[axis] : b[axis]);
  };
  const float height = shared(0);
  const float width = shared(1);
  const float areas = std::fma(a[2] - a[0], a[3] - a[1], (b[2] - b[0]) * (b[3] - b[1]));
  return height > 0 && width > 0 && height * width / std::fma(-height, width, areas) > threshold;
}

/// The two neighbours of a sample along one axis of an image, and their weights.
struct sample_axis {
  std::int64_t places[2]{};
  float weights[2]{};
  bool is_inside = false;

  /// Sample `i` of bin `bin`. Every other float of `geometry` belongs to this axis.
  sample_axis(const float* geometry, std::int64_t bin, std::int64_t i, std::int64_t extent) {
    const float bin_start = std::fma(static_cast<float>(bin), geometry[2], geometry[0]);
    const float at = std::fma(static_cast<float>(i) + 0.5F, geometry[4], bin_start);
    is_inside = at >= -1 && at <= static_cast<float>(extent);
    if (!is_inside) return;
    const auto whole = static_cast<std::int64_t>(at);
    const bool is_between = at > 0 && whole < extent - 1;
    places[0] = whole < 0 ? 0 : whole < extent ? whole : extent - 1;
    places[1] = places[0] + (is_between ? 1 : 0);
    weights[1] = is_between ? at - static_cast<float>(whole) : 0;
    weights[0] = 1 - weights[1];
  }
};

/// `so_far`, joined with a sample of an image whose rows have `width` pixels. A sample outside is
/// 0.
inline float with_sample(float so_far, bool takes_maximum, const float* image, std::int64_t width,
                         const sample_axis& y, const sample_axis& x) {
  const bool is_inside = y.is_inside && x.is_inside;
  for (int corner = 0; corner < 4; ++corner) {
    const float weight = y.weights[corner / 2] * x.weights[corner % 2];
    const float pixel = is_inside ? image[y.places[corner / 2] * width + x.places[corner % 2]] : 0;
    if (!takes_maximum) {
      so_far = std::fma(weight, pixel, so_far);
    } else if (const float term = weight * pixel; term > so_far || std::isnan(term)) {
      so_far = term;
    }
  }
  return so_far;
}

}  // namespace samebits::detail
