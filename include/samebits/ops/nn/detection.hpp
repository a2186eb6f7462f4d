#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "samebits/host/routines/boxes.hpp"
#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/indexing/scatters.hpp"

// The operators of object detectors, as ONNX has them. They work in float.
namespace samebits {

SAMEBITS_RULE(
    boxes, is_up_to_float(x) && is_up_to_float(y),
    "roi_align and non_max_suppression are for half, bfloat16 and float; cast<float>() first");

struct roi_align_options {
  dims size = {1, 1};  ///< The rows and columns of bins.
  float spatial_scale = 1;
  std::int64_t sampling_ratio = 0;  ///< Samples along each side of a bin, or 0 for one to a pixel.
  bool half_pixel =
      true;  ///< False is ONNX's `output_half_pixel`, and its behaviour before opset 16.
  bool maximum = false;  ///< Take the greatest weighted pixel, and not the mean of the samples.
};

struct suppression_options {
  std::int64_t max_boxes = std::numeric_limits<std::int64_t>::max();  ///< For each class.
  float iou_threshold = 0;                 ///< A greater overlap hides the box of the lower score.
  std::optional<float> score_threshold{};  ///< Only greater scores count.
  bool centered =
      false;  ///< A box is (x, y, width, height), not two opposite corners (y, x, y, x).
};

namespace detail {

inline constexpr op region_arithmetic{.name = "roi_align", .result = dtype::f32};
inline constexpr op suppression_arithmetic{.name = "non_max_suppression", .result = dtype::s64};

inline void check_regions(const shape& x, const shape& regions, const shape& images,
                          const roi_align_options& options) {
  constexpr std::string_view who = "roi_align";
  constexpr std::int64_t most_samples = 1024;
  if (x.size() != 4 || images.size() != 1 || regions != shape{images[0], 4}) {
    fail(who, "shapes {}, {} and {} are not (N, C, H, W), (R, 4) and (R)", x.str(), regions.str(),
         images.str());
  }
  if (x[2] == 0 || x[3] == 0) fail(who, "the images of shape {} have no pixel", x.str());
  if (options.size.size() != 2 || options.size[0] < 1 || options.size[1] < 1)
    fail(who, "the size {} is not two positive numbers", options.size.str());
  if (options.sampling_ratio < 0 || options.sampling_ratio > most_samples)
    fail(who, "sampling_ratio is {}, but must be from 0 to {}", options.sampling_ratio,
         most_samples);
}

template <class W, any_operand I>
expr<W> aligned_regions(const expr<W>& x, const expr<W>& regions, const I& images,
                        const roi_align_options& options) {
  check_regions(x.shape(), regions.shape(), images.shape(), options);
  const shape to{regions.shape()[0], x.shape()[1], options.size[0], options.size[1]};
  if (to.count() == 0) return constant<W>(0, to);

  // All of these have a row for each region, with y before x.
  const auto pair = [](std::int64_t y, std::int64_t z) {
    return stack(0, full<W>({}, y), full<W>({}, z));
  };
  const expr<W> corners = regions * options.spatial_scale - (options.half_pixel ? 0.5F : 0.F);
  const expr<W> start = flip(slice(corners, 1, 0, 2), 1);
  const expr<W> extent = flip(slice(corners, 1, 2, 4), 1) - start;
  const expr<W> bin = (options.half_pixel ? extent : maximum(extent, 1)) / pair(to[2], to[3]);
  const expr<W> samples =
      options.sampling_ratio > 0
          ? full<W>(bin.shape(), options.sampling_ratio)
          : where(bin > 0, minimum(ceil(bin), pair(2 * x.shape()[2] + 2, 2 * x.shape()[3] + 2)), 0);

  const expr<W> pooled(make_node(
      routine_node{region_job{options.maximum, options.sampling_ratio},
                   &host_regions<deferred<void, W>>, &write_regions, &region_arithmetic},
      dtype::f32, to,
      {x.untyped(),
       checked_positions("roi_align", images, x.shape()[0], as_dtype<std::int64_t>).untyped(),
       stack(1, start, bin, bin / samples, samples).untyped()}));
  const expr<W> count = reshape(slice(samples, 1, 0, 1) * slice(samples, 1, 1, 2), {-1, 1, 1, 1});
  return where(count == 0, 0, options.maximum ? pooled : pooled / count);
}

template <class W>
expr<std::int64_t> chosen_boxes(const expr<W>& boxes, const expr<W>& scores,
                                const suppression_options& options) {
  using index = deferred<std::int64_t, W>;
  constexpr std::string_view who = "non_max_suppression";
  if (scores.rank() != 3 || boxes.shape() != shape{scores.shape()[0], scores.shape()[2], 4}) {
    fail(who, "shapes {} and {} are not (batch, boxes, 4) and (batch, classes, boxes)",
         boxes.shape().str(), scores.shape().str());
  }
  if (options.max_boxes < 0) fail(who, "max_boxes is {}, which is negative", options.max_boxes);
  if (!(options.iou_threshold >= 0 && options.iou_threshold <= 1))
    fail(who, "iou_threshold is {}, but must be from 0 to 1", options.iou_threshold);
  const std::int64_t n = scores.shape()[2];
  const shape to = scores.shape().with(2, std::min(options.max_boxes, n));
  if (to.count() == 0) return constant<index>(0, to);

  const expr<W> first = slice(boxes, 2, 0, 2);
  const expr<W> second = slice(boxes, 2, 2, 4);
  const expr<W> corners = options.centered
                              ? concatenate(2, first - second * 0.5F, first + second * 0.5F)
                              : concatenate(2, minimum(first, second), maximum(first, second));
  const expr<index> order = argsort(scores, 2, descending);
  const expr<W> sorted_boxes = gathered(expand_dims(corners, 1), 2, expand_dims(order, 3));
  const expr<W> sorted = gathered(scores, 2, order);
  const expr<bool> is_eligible =
      options.score_threshold ? sorted > *options.score_threshold : !isnan(sorted);

  const expr<index> lists(make_node(
      routine_node{suppression_job{}, &host_suppression<deferred<void, W>>, &write_suppression,
                   &suppression_arithmetic},
      dtype::s64, {to[0] * to[1], to[2]},
      {reshape(sorted_boxes, {-1, n, 4}).untyped(), reshape(is_eligible, {-1, n}).untyped(),
       constant<W>(options.iou_threshold).untyped()}));
  const expr<index> places = reshape(lists, to);
  return where(places < 0, places, gathered(order, 2, maximum(places, 0)));
}

}  // namespace detail

/// ONNX's RoiAlign of the images `x`, (N, C, H, W). `regions` are (R, 4): x and y of a first
/// corner, and then of a last. `images` are (R) indices, and the result is (R, C, rows, columns).
template <detail::any_operand X, detail::any_operand R, detail::any_operand I>
detail::expr_like<X, R, I> roi_align(const X& x, const R& regions, const I& images,
                                     const roi_align_options& options = {}) {
  using namespace detail;
  require<rules::boxes>("roi_align", dtype_in(x), dtype_in(regions));
  require<rules::indices>("roi_align", dtype_in(images));
  const auto pooled =
      aligned_regions(cast_if_needed<float>(x), cast_if_needed<float>(regions), images, options);
  return from_working(dtype_in(x), pooled.untyped());
}

/// ONNX's NonMaxSuppression of `boxes`, (batch, n, 4), by `scores`, (batch, classes, n), in a shape
/// that is known beforehand: for each class, the indices of the chosen boxes, best first, and then
/// -1.
template <detail::any_operand B, detail::any_operand S>
detail::expr_of<std::int64_t, B, S> non_max_suppression(const B& boxes, const S& scores,
                                                        const suppression_options& options = {}) {
  using namespace detail;
  require<rules::boxes>("non_max_suppression", dtype_in(boxes), dtype_in(scores));
  return chosen_boxes(cast_if_needed<float>(boxes), cast_if_needed<float>(scores), options);
}

}  // namespace samebits
