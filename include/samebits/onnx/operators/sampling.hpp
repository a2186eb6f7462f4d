#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "samebits/onnx/operators/helpers.hpp"

// Resizing and sampling of images.

namespace samebits::detail::importer {

inline interpolation interpolation_of(const call& c, const char* usual) {
  using enum interpolation;
  return c.choice<interpolation>("mode",
                                 {{usual, usual == std::string_view("nearest") ? nearest : linear},
                                  {"nearest", nearest},
                                  {"linear", linear},
                                  {"bilinear", linear},
                                  {"cubic", cubic},
                                  {"bicubic", cubic}});
}

/// Upsample, and Resize in opset 10. The nearest element is the one before if an axis grows, and
/// the one after if it shrinks.
inline void resize_by_corner(call& c) {
  const auto* listed = c.attribute("scales");
  const std::vector<float> scales = listed != nullptr ? listed->reals : c.reals(1);
  any_expr x = c.with_rank(0, scales.size(), scales.size());
  resize_options options{.scales = scales,
                         .mode = interpolation_of(c, "nearest"),
                         .coordinates = coordinates::asymmetric,
                         .float_lengths = true};
  if (options.mode != interpolation::nearest) return c.give(resize(x, options));
  for (std::size_t axis = 0; axis < scales.size(); ++axis) {
    options.axes = {axis};
    options.scales = {scales[axis]};
    options.nearest = scales[axis] < 1 ? nearest_mode::ceil : nearest_mode::floor;
    x = resize(x, options);
  }
  c.give(x);
}

inline void resize_input(call& c) {
  using enum coordinates;
  if (c.opset() < 11) return resize_by_corner(c);
  resize_options options{
      .axes =
          c.attribute("axes") != nullptr ? dims(c.ints("axes", {})) : axes_from(0, c.in().rank()),
      .size = c.has(3) ? c.ints(3) : list(),
      .mode = interpolation_of(c, "nearest"),
      .coordinates = c.choice<coordinates>("coordinate_transformation_mode",
                                           {{"half_pixel", half_pixel},
                                            {"half_pixel_symmetric", half_pixel_symmetric},
                                            {"pytorch_half_pixel", pytorch_half_pixel},
                                            {"align_corners", align_corners},
                                            {"asymmetric", asymmetric},
                                            {"tf_half_pixel_for_nn", tf_half_pixel_for_nn},
                                            {"tf_crop_and_resize", tf_crop_and_resize}}),
      .nearest = c.choice<nearest_mode>("nearest_mode",
                                        {{"round_prefer_floor", nearest_mode::round_prefer_floor},
                                         {"round_prefer_ceil", nearest_mode::round_prefer_ceil},
                                         {"floor", nearest_mode::floor},
                                         {"ceil", nearest_mode::ceil}}),
      .cubic_coefficient = c.real("cubic_coeff_a", -0.75F),
      .exclude_outside = c.flag("exclude_outside"),
      .extrapolation_value = c.real("extrapolation_value", 0),
      .float_lengths = true};
  if (c.flag("antialias") && options.mode != interpolation::nearest)
    options.antialias = antialiasing::onnx;
  if (options.coordinates == tf_crop_and_resize && c.has(1)) options.roi = c.reals(1);
  if (options.size.empty()) {
    options.scales = c.reals(2);
  } else {
    options.keep_aspect_ratio = c.choice<aspect_ratio>(
        "keep_aspect_ratio_policy", {{"stretch", aspect_ratio::stretch},
                                     {"not_larger", aspect_ratio::not_larger},
                                     {"not_smaller", aspect_ratio::not_smaller}});
  }
  c.give(resize(c.in(), options));
}

inline void sample_grid(call& c) {
  const auto padding =
      c.choice<grid_padding>("padding_mode", {{"zeros", grid_padding::zeros},
                                              {"border", grid_padding::border},
                                              {"reflection", grid_padding::reflection}});
  c.give(grid_sample(c.in(), c.in(1),
                     {interpolation_of(c, "linear"), padding, c.flag("align_corners")}));
}

/// Each point is theta times its own coordinates, those of the fastest axis first, and then 1.
inline void affine_grid(call& c) {
  const any_expr theta = widened(c.with_rank(0, 3, 3));
  const shape size = c.ints(1);
  if (size.size() < 3) reject("its size is {}", size.str());
  const shape image = std::span(size).subspan(2);
  sequence point;
  for (std::size_t axis = image.size(); axis-- > 0;) {
    const any_expr twice = cast(2 * places_along(image, axis), theta.dtype());
    const any_expr share = c.flag("align_corners") ? twice / std::max<i64>(image[axis] - 1, 1)
                                                   : (twice + 1) / image[axis];
    point.push_back(flattened(broadcast_to(share - 1, image)));
  }
  point.push_back(full({image.count()}, 1, theta.dtype()));
  const any_expr moved = matmul(stack(1, point), transpose(theta, {0, 2, 1}));
  c.give_rounded(reshape(moved, followed_by(followed_by({size[0]}, image), {image.size()})));
}

inline void align_regions(call& c) {
  const bool half_pixel =
      c.opset() >= 16 && c.choice<bool>("coordinate_transformation_mode",
                                        {{"half_pixel", true}, {"output_half_pixel", false}});
  c.give(roi_align(c.in(), c.in(1), c.in(2),
                   {.size = {c.integer("output_height", 1), c.integer("output_width", 1)},
                    .spatial_scale = c.real("spatial_scale", 1),
                    .sampling_ratio = c.integer("sampling_ratio", 0),
                    .half_pixel = half_pixel,
                    .maximum = c.choice<bool>("mode", {{"avg", false}, {"max", true}})}));
}

inline operator_table sampling_operators() {
  return {
      {"AffineGrid", {affine_grid}},
      {"GridSample", {sample_grid}},
      {"Resize", {resize_input}},
      {"RoiAlign", {.compute = align_regions, .lacks_double = true}},
      {"Upsample", {.compute = resize_by_corner, .since = 7}},
  };
}

}  // namespace samebits::detail::importer
