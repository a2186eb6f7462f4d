#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/indexing/borders.hpp"
#include "samebits/ops/signal/interpolation.hpp"

namespace samebits {

SAMEBITS_RULE(grid, x.is_floating(), "a grid's coordinates are floats; cast<float>() them");

/// What a tap outside the image reads.
enum class grid_padding : std::uint8_t { zeros, border, reflection };

struct grid_sample_options {
  interpolation mode = interpolation::linear;
  grid_padding padding = grid_padding::zeros;
  bool align_corners = false;  ///< -1 and 1 are the centres of the end pixels, not their far edges.
};

namespace detail {

/// Samples images, which are of W unless the mode is `nearest`. All that depends on the grid alone
/// has the shape (N, 1, points).
template <class W>
class grid_sampler {
 public:
  grid_sampler(const node_ptr& x, const expr<W>& grid, const grid_sample_options& options)
      : options_(options),
        pixels_(make_reshape(x, {x->shape[0], x->shape[1], split_at(x->shape, 1).inner})) {
    const dims strides = layout::dense(x->shape).strides;
    const std::int64_t count = std::ssize(x->shape) - 2;
    const expr<W> points = reshape(grid, {x->shape[0], 1, -1, count});
    for (std::size_t axis = 2; axis < x->shape.size(); ++axis) {
      const std::int64_t k = count + 1 - static_cast<std::int64_t>(axis);
      taps_.push_back(
          taps_along(squeeze(slice(points, 3, k, k + 1), 3), x->shape[axis], strides[axis]));
    }
  }

  node_ptr result() const {
    if (options_.mode != interpolation::nearest) return sum_from(0, std::nullopt).untyped();
    tap only = taps_[0][0];
    for (std::size_t axis = 1; axis < taps_.size(); ++axis) only = only.with(taps_[axis][0]);
    return read(only);
  }

 private:
  using index = deferred<std::int32_t, W>;

  struct tap {
    expr<index> position;
    expr<bool> is_inside;
    expr<W> weight;

    tap with(const tap& next) const {
      return {position + next.position, is_inside & next.is_inside, next.weight};
    }
  };

  std::vector<tap> taps_along(const expr<W>& coordinate, std::int64_t n,
                              std::int64_t stride) const {
    constexpr float farthest = 0x1p30F;
    const expr<W> unbounded = options_.align_corners ? (coordinate + 1) * 0.5F * (n - 1)
                                                     : ((coordinate + 1) * n - 1) * 0.5F;
    const expr<W> place = clamp(unbounded, -farthest, farthest);
    const expr<W> whole = options_.mode == interpolation::nearest ? round(place) : floor(place);
    const expr<W> t = place - whole;
    constexpr float a = -0.75F;
    std::vector<expr<W>> weights{t};
    if (options_.mode == interpolation::linear) weights = {1 - t, t};
    if (options_.mode == interpolation::cubic)
      weights = {far_cubic(1 + t, a), near_cubic(t, a), near_cubic(1 - t, a), far_cubic(2 - t, a)};

    const border mode = options_.padding != grid_padding::reflection ? border::edge
                        : options_.align_corners                     ? border::reflect
                                                                     : border::symmetric;
    std::vector<tap> taps;
    for (const expr<W>& weight : weights) {
      const expr<index> i = cast<index>(whole) + (std::ssize(taps) - (std::ssize(weights) - 1) / 2);
      taps.push_back({within_border(i, n, mode) * stride, (i >= 0) & (i < n), weight});
    }
    return taps;
  }

  node_ptr read(const tap& at) const {
    node_ptr values = make_gather(pixels_, 2, at.position.untyped());
    if (options_.padding != grid_padding::zeros) return values;
    return make_choice(at.is_inside, values, make_constant(values->type, 0));
  }

  /// The interpolation along the axes from `axis` on, at one tap of each of the earlier ones.
  expr<W> sum_from(std::size_t axis, const std::optional<tap>& so_far) const {
    std::vector<expr<W>> terms;
    for (const tap& next : taps_[axis]) {
      const tap at = so_far ? so_far->with(next) : next;
      terms.push_back(next.weight *
                      (axis + 1 == taps_.size() ? expr<W>(read(at)) : sum_from(axis + 1, at)));
    }
    return sum_of_taps<W>(terms);
  }

  grid_sample_options options_;
  node_ptr pixels_;
  std::vector<std::vector<tap>> taps_;  // by axis
};

/// The checked shape of the result.
inline shape sampled_shape(const shape& x, const shape& grid, const grid_sample_options& options) {
  const auto refuse = [&](std::string_view why) {
    fail("grid_sample", "shapes {} and {} do not fit: {}", x.str(), grid.str(), why);
  };
  if (options.padding > grid_padding::reflection)
    fail("grid_sample", "{} is none of the three paddings", static_cast<int>(options.padding));
  if (x.size() < 3 || x.size() > 5) refuse("the images are (N, C, one to three axes)");
  if (grid.size() != x.size() || grid[0] != x[0] || grid[grid.size() - 1] + 2 != std::ssize(x))
    refuse("the grid is (N, as many axes, a coordinate for each)");
  const std::int64_t pixels = shape(std::span(x).subspan(2)).count();
  if (pixels == 0 || pixels >= 1 << 30) refuse("an image needs from 1 to 2^30 - 1 pixels");
  return followed_by({x[0], x[1]}, std::span(grid).subspan(1, x.size() - 2));
}

template <class W>
node_ptr sampled(const node_ptr& x, const expr<W>& grid, const grid_sample_options& options) {
  const shape to = sampled_shape(x->shape, grid.shape(), options);
  if (to.count() == 0) return make_constant(x->type, 0, to);
  return make_reshape(grid_sampler<W>(x, grid, options).result(), to);
}

}  // namespace detail

/// ONNX's GridSample: the images `x`, (N, C, one to three axes), at the points of `grid`, whose
/// last axis has their coordinates from -1 to 1, the fastest axis's first.
template <detail::any_operand X, detail::any_operand G>
detail::expr_like<X, G> grid_sample(const X& x, const G& grid,
                                    const grid_sample_options& options = {}) {
  using namespace detail;
  require<rules::grid>("grid_sample", dtype_in(grid));
  return interpolating(x, [&]<class W>(W) {
    const expr<W> points = cast_if_needed<W>(grid);
    if (!interpolates("grid_sample", options.mode, dtype_in(x)))
      return sampled(node_of(x), points, options);
    const expr<W> y(sampled(cast_if_needed<W>(x).untyped(), points, options));
    return node_ptr(from_interpolated(dtype_in(x), y).untyped());
  });
}

}  // namespace samebits
