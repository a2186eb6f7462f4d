#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "samebits/graph/boxes.hpp"
#include "samebits/oracle/indexing.hpp"

// The formulas of non-maximum suppression and of pooling over regions.
namespace samebits::detail::oracle_parts {

inline const float* floats_of(const array& x) { return reinterpret_cast<const float*>(x.data()); }

inline array unsuppressed(const shape& extents, std::span<const array> operands) {
  const array boxes = dense(operands[0]);
  const std::vector<std::uint64_t> is_eligible = bits_in(operands[1]);
  const float threshold = *floats_of(operands[2]);
  const std::int64_t n = boxes.shape()[1];
  std::vector<std::int64_t> all;
  for (std::int64_t first = 0; first < std::ssize(is_eligible); first += n) {
    const auto box = [&](std::int64_t i) { return floats_of(boxes) + 4 * (first + i); };
    std::vector<std::int64_t> chosen;
    for (std::int64_t i = 0; i < n; ++i) {
      interruption::point();
      const auto hides_it = [&](std::int64_t j) { return overlaps(box(j), box(i), threshold); };
      if (is_eligible[as_size(first + i)] && std::none_of(chosen.begin(), chosen.end(), hides_it))
        chosen.push_back(i);
    }
    chosen.resize(as_size(extents[1]), -1);
    all.insert(all.end(), chosen.begin(), chosen.end());
  }
  return array_from(dtype::s64, extents, all);
}

inline array pooled_regions(const region_job& job, const shape& extents,
                            std::span<const array> operands) {
  const array images = dense(operands[0]);
  const std::vector<std::int64_t> image_of = integers_in(operands[1]);
  const array geometries = dense(operands[2]);
  const std::int64_t height = images.shape()[2];
  const std::int64_t width = images.shape()[3];
  array result = allocate_dense(dtype::f32, extents);
  for (std::int64_t n = 0; n < extents.count(); ++n) {
    interruption::point();
    const std::int64_t plane = n / extents[3] / extents[2];
    const std::int64_t region = plane / extents[1];
    const float* const geometry = floats_of(geometries) + 8 * region;
    const float* const image =
        floats_of(images) +
        (image_of[as_size(region)] * extents[1] + plane % extents[1]) * height * width;
    float value = job.takes_maximum ? -std::numeric_limits<float>::infinity() : 0;
    for (std::int64_t i = 0; i < static_cast<std::int64_t>(geometry[6]); ++i) {
      for (std::int64_t j = 0; j < static_cast<std::int64_t>(geometry[7]); ++j) {
        value = with_sample(value, job.takes_maximum, image, width,
                            {geometry, n / extents[3] % extents[2], i, height},
                            {geometry + 1, n % extents[3], j, width});
      }
    }
    reinterpret_cast<float*>(result.data())[n] = canonical(value);
  }
  return result;
}

}  // namespace samebits::detail::oracle_parts
