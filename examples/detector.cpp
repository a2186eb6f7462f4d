// The layers round a detector that have no operator of their own: prior boxes, the transform of
// boxes by predicted offsets, proposals, and max pooling over regions. A box is (x1, y1, x2, y2).
#include <limits>

#include "check.hpp"

namespace sb = samebits;
using floats = sb::expr<float>;

/// Each of `sizes`, (A, 2) widths and heights, round the centre of each cell of a grid. The result
/// is (rows * columns * A, 4).
floats prior_boxes(std::int64_t rows, std::int64_t columns, float cell, const floats& sizes) {
  const auto centres = [&](std::int64_t n, const sb::dims& along) {
    return sb::broadcast_to(sb::reshape((sb::arange<float>(n) + 0.5F) * cell, along),
                            {rows, columns, 1});
  };
  const auto centre = sb::stack(3, centres(columns, {1, -1, 1}), centres(rows, {-1, 1, 1}));
  return sb::reshape(sb::concatenate(3, centre - sizes / 2.F, centre + sizes / 2.F), {-1, 4});
}

/// Moves each box by a share of its size, scales it by an exponential, and clips it to a square.
floats transformed(const floats& boxes, const floats& offsets, float side) {
  const auto corners = sb::split(boxes, 2, 1);
  const auto change = sb::split(offsets, 2, 1);
  const auto size = corners[1] - corners[0];
  const auto centre = corners[0] + size * (change[0] + 0.5F);
  const auto half = size * sb::exp(sb::minimum(change[1], 4.F)) / 2.F;
  return sb::clamp(sb::concatenate(1, centre - half, centre + half), 0.F, side);
}

/// The best `count` boxes that are large enough and do not overlap a better one too much, and then
/// empty boxes.
floats proposals(const floats& boxes, const floats& scores, std::int64_t candidates,
                 std::int64_t count) {
  const auto [best, order] = sb::top_k(scores, candidates, 0);
  const auto kept = sb::take(boxes, order, 0);
  const auto is_large = sb::all(sb::slice(kept, 1, 2, 4) - sb::slice(kept, 1, 0, 2) >= 2.F, {1});
  const auto chosen = sb::reshape(
      sb::non_max_suppression(sb::expand_dims(kept, 0),
                              sb::reshape(sb::where(is_large, best, 0.F), {1, 1, -1}),
                              {.max_boxes = count, .iou_threshold = 0.5F, .score_threshold = 0.F}),
      {-1});
  return sb::where(sb::expand_dims(chosen, 1) >= 0, sb::take(kept, chosen, 0), 0.F);
}

/// The greatest pixel of `image`, (H, W), in each of bins x bins parts of each region, whose
/// corners are pixels of it. The result is (regions, bins, bins).
floats pooled(const floats& image, const floats& regions, std::int64_t bins) {
  const auto is_in_bin = [&](std::int64_t axis) {  // (regions, bins, pixels)
    const auto corner = [&](std::int64_t k) {
      return sb::expand_dims(sb::round(sb::slice(regions, 1, k, k + 1)), 2);
    };
    const auto start = corner(1 - axis);
    const auto size = (corner(3 - axis) - start + 1.F) / bins;
    const auto bin = sb::expand_dims(sb::arange<float>(bins), 1);
    const auto pixel = sb::arange<float>(image.shape()[axis]) - start;
    return pixel >= sb::floor(bin * size) && pixel < sb::ceil((bin + 1.F) * size);
  };
  constexpr float none = -std::numeric_limits<float>::infinity();
  const auto strips = sb::max(sb::where(sb::expand_dims(is_in_bin(0), 3), image, none), {2});
  return sb::max(sb::where(sb::expand_dims(is_in_bin(1), 1), sb::expand_dims(strips, 2), none),
                 {3});
}

std::uint64_t detect(const sb::backend& b) {
  using list = xt::xarray<float>;
  const auto priors = b.eval(prior_boxes(2, 3, 8, b.upload({{8.F, 8.F}, {10.F, 8.F}})));
  examples::require(b.download(sb::slice(priors, 0, 11, 12)) == list{{15, 8, 25, 16}},
                    "the last prior is 10 x 8, round (20, 12)");

  const auto offsets = sb::tile(b.upload({0.25F, 0.F, 0.F, -0.6931472F}), {12, 1});
  const auto boxes = b.eval(transformed(priors, offsets, 24));
  examples::require(
      xt::allclose(b.download(sb::slice(boxes, 0, 11, 12)), list{{17.5F, 10, 24, 14}}),
      "it moves by a quarter, halves in height and is clipped");

  // The two boxes of a cell overlap, so the second, which has the higher score, hides the first.
  const auto regions = b.eval(proposals(boxes, sb::arange<float>(12) + 1.F, 4, 3));
  examples::require(b.download(sb::slice(regions, 0, 0, 2)) ==
                            b.download(sb::take(boxes, b.upload({11, 9}), 0)) &&
                        b.item(regions, {2, 2}) == 0,
                    "the best four boxes give two proposals");

  const auto ramp = sb::reshape(sb::arange<float>(16 * 25), {16, 25});
  const auto features = b.eval(pooled(ramp, regions, 2));
  examples::require(b.download(sb::slice(features, 0, 0, 1)) == list{{{321, 324}, {371, 374}}},
                    "each bin of a ramp gives its last pixel");
  return examples::digest_of(b, regions, features);
}

int main() { return examples::check(detect, 0x118d5021f480a527); }
