#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "samebits/graph/boxes.hpp"
#include "samebits/graph/node.hpp"
#include "samebits/support/interruption.hpp"

// Non-maximum suppression and pooling over regions, for `sb::cpu`.
namespace samebits::detail {

template <class Work>
SAMEBITS_NARROW_FLOAT_VECTORS void call_in_vectors(const Work& work) {
  work();
}

/// Calls `work`, compiled with the fma instruction if the processor has it.
template <class Work>
void call_with_fma(vectors unit, const Work& work) {
  unit == vectors::none ? work() : call_in_vectors(work);
}

/// Each box is tested against those chosen so far, which lie side by side.
inline void choose_boxes(std::int64_t* chosen, std::int64_t most, const float* boxes,
                         const bool* is_eligible, std::int64_t n, float threshold) {
  std::vector<std::array<float, 4>> kept;
  for (std::int64_t i = 0; i < n && std::ssize(kept) < most; ++i) {
    if (i % 64 == 63) interruption::point();
    const float* const box = boxes + 4 * i;
    const auto hides_it = [&](const auto& other) { return overlaps(other.data(), box, threshold); };
    if (!is_eligible[i] || std::any_of(kept.begin(), kept.end(), hides_it)) continue;
    chosen[kept.size()] = i;
    kept.push_back({box[0], box[1], box[2], box[3]});
  }
  std::fill(chosen + kept.size(), chosen + most, -1);
}

template <class = void>
host_routine host_suppression(const node& x) {
  return [lists = x.shape[0], most = x.shape[1],
          n = x.operands[1]->shape[1]](const routine_call& call) {
    call.share(lists, 8. * static_cast<double>(n * most),
               [&](std::int64_t first, std::int64_t stop) {
                 for (std::int64_t list = first; list < stop; ++list) {
                   call_with_fma(call.unit, [&] {
                     choose_boxes(call.result_as<std::int64_t>() + list * most, most,
                                  call.operand<float>(0) + 4 * list * n,
                                  call.operand<bool>(1) + list * n, n, *call.operand<float>(2));
                   });
                 }
               });
  };
}

/// The samples of a region are worked out once, for all its channels.
inline void pool_region(float* out, const shape& bins, const float* image, const shape& images,
                        const float* geometry, bool takes_maximum) {
  std::array<std::vector<sample_axis>, 2> samples;
  std::array<std::int64_t, 2> in_bin{};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    in_bin[axis] = static_cast<std::int64_t>(geometry[6 + axis]);
    for (std::int64_t n = 0; n < bins[2 + axis] * in_bin[axis]; ++n)
      samples[axis].emplace_back(geometry + axis, n / in_bin[axis], n % in_bin[axis],
                                 images[2 + axis]);
  }
  for (std::int64_t channel = 0; channel < bins[1]; ++channel, image += images[2] * images[3]) {
    for (std::int64_t row = 0; row < bins[2]; ++row) {
      for (std::int64_t column = 0; column < bins[3]; ++column) {
        float value = takes_maximum ? -std::numeric_limits<float>::infinity() : 0;
        for (std::int64_t i = row * in_bin[0]; i < (row + 1) * in_bin[0]; ++i) {
          for (std::int64_t j = column * in_bin[1]; j < (column + 1) * in_bin[1]; ++j)
            value = with_sample(value, takes_maximum, image, images[3], samples[0].data()[i],
                                samples[1].data()[j]);
        }
        *out++ = canonical(value);
      }
    }
  }
}

template <class = void>
host_routine host_regions(const node& x) {
  return [bins = x.shape, images = x.operands[0]->shape,
          job = std::get<region_job>(x.as<routine_node>()->does)](const routine_call& call) {
    const std::int64_t each = bins.count() / bins[0];
    call.share(
        bins[0], 64. * static_cast<double>(each), [&](std::int64_t first, std::int64_t stop) {
          for (std::int64_t r = first; r < stop; ++r) {
            const std::int64_t image =
                call.operand<std::int64_t>(1)[r] * (images.count() / images[0]);
            call_with_fma(call.unit, [&] {
              pool_region(call.result_as<float>() + r * each, bins, call.operand<float>(0) + image,
                          images, call.operand<float>(2) + 8 * r, job.takes_maximum);
            });
          }
        });
  };
}

}  // namespace samebits::detail
