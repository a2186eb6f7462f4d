// Made from kernels/routines/boxes.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view boxes = R"cl(// Non-maximum suppression, and pooling over regions. graph/boxes.hpp has the host's arithmetic.

// The length that two intervals have in common, if it is positive.
static inline float sb_common_length(float2 a, float2 b) {
  return sb_subtract_float(sb_is_less_float(a.y, b.y) ? a.y : b.y,
                           sb_is_less_float(b.x, a.x) ? a.x : b.x);
}

static inline bool sb_overlaps(float4 a, float4 b, float threshold) {
  const float height = sb_common_length(a.xz, b.xz);
  const float width = sb_common_length(a.yw, b.yw);
  if (!sb_is_less_float(0, height) || !sb_is_less_float(0, width)) return false;
  const float of_b = sb_multiply_float(sb_subtract_float(b.z, b.x), sb_subtract_float(b.w, b.y));
  const float areas = sb_fma_float(sb_subtract_float(a.z, a.x), sb_subtract_float(a.w, a.y), of_b);
  const float covered = sb_fma_float(sb_negate_float(height), width, areas);
  return sb_is_less_float(threshold, sb_divide_float(sb_multiply_float(height, width), covered));
}

// A work group takes a list. All its items find the next box that is left, and share out the later
// ones that it may hide.
static inline void sb_suppress(__global const float* boxes, __global const uchar* is_eligible,
                               __global const float* threshold, __global uchar* is_left,
                               __global long* chosen, sb_index n, sb_index most) {
  const sb_index list = get_group_id(0);
  const sb_index item = get_local_id(0);
  boxes += 4 * list * n;
  is_left += list * n;
  for (sb_index j = item; j < n; j += GROUP) is_left[j] = is_eligible[list * n + j];
  sb_index i = 0;
  for (sb_index k = 0; k < most; ++k, ++i) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    while (i < n && !is_left[i]) ++i;
    if (item == 0) chosen[list * most + k] = i < n ? i : -1;
    for (sb_index j = i + 1 + item; j < n; j += GROUP) {
      if (is_left[j] && sb_overlaps(vload4(i, boxes), vload4(j, boxes), *threshold)) is_left[j] = 0;
    }
  }
}

// The lower neighbour of a sample along an axis, or -1 if the sample is outside. `weight` becomes
// that of the upper one, which is the same pixel unless the weight is set.
static inline sb_index sb_sample_axis(float at, sb_index extent, float* weight, sb_index* step) {
  *weight = 0;
  *step = 0;
  if (!(at >= -1 && at <= (float)extent)) return -1;
  if (sb_is_at_most_float(at, 0)) return 0;
  const sb_index whole = (sb_index)at;
  if (whole >= extent - 1) return extent - 1;
  *weight = sb_subtract_float(at, (float)whole);
  *step = 1;
  return whole;
}

// An item takes a bin of one channel.
static inline void sb_pool_region(sb_index item, __global const float* images,
                                  __global const long* image_of, __global const float* geometry,
                                  __global float* y, sb_index channels, sb_index height,
                                  sb_index width, sb_divisor by_columns, sb_divisor by_rows,
                                  sb_divisor by_channels) {
  const sb_index line = sb_quotient(item, by_columns);
  const sb_index plane = sb_quotient(line, by_rows);
  const sb_index region = sb_quotient(plane, by_channels);
  const float8 g = vload8(region, geometry);
  images += (image_of[region] * channels + sb_remainder(plane, by_channels)) * height * width;
  const float top = sb_fma_float((float)sb_remainder(line, by_rows), g.s2, g.s0);
  const float left = sb_fma_float((float)sb_remainder(item, by_columns), g.s3, g.s1);

  float value = TAKES_MAXIMUM ? -INFINITY : 0;
  for (sb_index i = 0; i < (sb_index)g.s6; ++i) {
    float low;
    sb_index down;
    const sb_index row = sb_sample_axis(sb_fma_float(i + 0.5f, g.s4, top), height, &low, &down);
    for (sb_index j = 0; j < (sb_index)g.s7; ++j) {
      float right;
      sb_index across;
      const sb_index column =
          sb_sample_axis(sb_fma_float(j + 0.5f, g.s5, left), width, &right, &across);
      sb_taps(k, 4) {
        const float weight = sb_multiply_float(k / 2 ? low : 1 - low, k % 2 ? right : 1 - right);
        const float pixel = row < 0 || column < 0
                                ? 0
                                : images[(row + k / 2 * down) * width + column + k % 2 * across];
        const float term = sb_multiply_float(weight, pixel);
        value = !TAKES_MAXIMUM                                  ? sb_fma_float(weight, pixel, value)
                : sb_is_less_float(value, term) || term != term ? term
                                                                : value;
      }
    }
  }
  y[item] = sb_canonical_float(value);
}
)cl";
}  // namespace samebits::kernels
