#pragma once

#include <tuple>

#include "node.hpp"

namespace samebits::onnx_test {

/// The choice that a text attribute makes among `names`, of which the first is its default.
template <class Choice>
Choice chosen(const node& n, std::string_view attribute,
              const std::vector<std::pair<std::string, Choice>>& names) {
  return std::map(names.begin(), names.end()).at(n.text(attribute, names[0].first));
}

inline combine reduction_of(const node& n) {
  return chosen<combine>(
      n, "reduction",
      {{"none", combine::replace}, {"add", combine::add}, {"mul", combine::multiply}});
}

inline expr<float> scatter_elements(node& n, floats x) {
  return scatter(x, n.in<i64>(1), n.in(2), n.integer("axis"), reduction_of(n));
}

/// Every case has indices of one coordinate.
inline expr<float> scatter_slices(node& n, floats x) {
  return scatter(x, followed_by(n.in<i64>(1), 1), n.in(2), 0, reduction_of(n));
}

inline expr<float> compressed(node& n, floats x) {
  const auto indices = squeeze(n.backend().nonzero(n.in<bool>(1)), 0);
  return n.attribute("axis") ? take(x, indices, n.integer("axis"))
                             : take(reshape(x, {-1}), indices, 0);
}

inline void top(node& n) {
  const i64 axis = n.integer("axis", -1);
  const auto x = n.in();
  const auto [values, indices] = top_k(n.integer("largest", 1) != 0 ? x : -x, n.ints(1)[0], axis);
  n.give(take_along_axis(x, indices, axis));
  n.give(indices);
}

inline std::vector<float> reals(const node& n, int i) {
  if (!n.has(i)) return {};
  const auto values = n.on_host<float>(i);
  return {values.data(), values.data() + values.size()};
}

inline expr<float> resized(node& n, floats x) {
  using enum coordinates;
  const bool shrinks_by_scale = n.has(2) && reals(n, 2).back() < 1;
  if (shrinks_by_scale && n.text("coordinate_transformation_mode", "") == "align_corners")
    throw left_out(
        "ONNX 1.12 aligns the corners of a fractional size, which later releases corrected");
  return resize(
      x, {.size = n.ints(3),
          .scales = reals(n, 2),
          .mode = chosen<interpolation>(n, "mode",
                                        {{"nearest", interpolation::nearest},
                                         {"linear", interpolation::linear},
                                         {"cubic", interpolation::cubic}}),
          .coordinates = chosen<coordinates>(n, "coordinate_transformation_mode",
                                             {{"half_pixel", half_pixel},
                                              {"pytorch_half_pixel", pytorch_half_pixel},
                                              {"align_corners", align_corners},
                                              {"asymmetric", asymmetric},
                                              {"tf_half_pixel_for_nn", tf_half_pixel_for_nn},
                                              {"tf_crop_and_resize", tf_crop_and_resize}}),
          .nearest = chosen<nearest_mode>(n, "nearest_mode",
                                          {{"round_prefer_floor", nearest_mode::round_prefer_floor},
                                           {"round_prefer_ceil", nearest_mode::round_prefer_ceil},
                                           {"floor", nearest_mode::floor},
                                           {"ceil", nearest_mode::ceil}}),
          .cubic_coefficient = n.real("cubic_coeff_a", -0.75F),
          .exclude_outside = n.integer("exclude_outside") != 0,
          .roi = reals(n, 1),
          .extrapolation_value = n.real("extrapolation_value", 0)});
}

inline expr<float> grid_sampled(node& n, floats x) {
  return grid_sample(x, n.in(1),
                     {chosen<interpolation>(n, "mode",
                                            {{"bilinear", interpolation::linear},
                                             {"nearest", interpolation::nearest},
                                             {"bicubic", interpolation::cubic}}),
                      chosen<grid_padding>(n, "padding_mode",
                                           {{"zeros", grid_padding::zeros},
                                            {"border", grid_padding::border},
                                            {"reflection", grid_padding::reflection}}),
                      n.integer("align_corners") != 0});
}

inline expr<float> aligned(node& n, floats x) {
  return roi_align(
      x, n.in(1), n.in<i64>(2),
      {.size = {n.integer("output_height", 1), n.integer("output_width", 1)},
       .spatial_scale = n.real("spatial_scale", 1),
       .sampling_ratio = n.integer("sampling_ratio"),
       .half_pixel = n.text("coordinate_transformation_mode", "half_pixel") == "half_pixel"});
}

/// ONNX lists the batch, the class and the index of each chosen box.
inline expr<i64> suppressed(node& n, floats boxes) {
  const auto lists = non_max_suppression(
      boxes, n.in(1),
      {n.ints(2)[0], n.scalar<float>(3), n.scalar<float>(4), n.integer("center_point_box") != 0});
  const expr<i64> places = n.backend().nonzero(lists >= 0);
  const expr<i64> flat = n.backend().nonzero(reshape(lists, {-1}) >= 0);
  return transpose(concatenate(0, slice(places, 0, 0, 2), take(reshape(lists, {-1}), flat, 0)));
}

/// The indices count in the shape that the geometry gives, whatever shape is asked for.
inline expr<float> unpooled(node& n, floats x) {
  shape to = x.shape();
  for (std::size_t i = 2; i < to.size(); ++i)
    to = to.with(i, (to[i] - 1) * n.ints("strides")[i - 2] + n.ints("kernel_shape")[i - 2]);
  expr<float> y = max_unpool(x, n.in<i64>(1), to);
  const list wanted = n.ints(2);
  for (std::size_t i = 0; i < wanted.size(); ++i) y = pad(y, i64(i), 0, wanted[i] - to[i], 0);
  return y;
}

inline recipe recurrent(auto layer) {
  return [layer](node& n) {
    const auto optional = [&](int i) { return n.has(i) ? std::optional(n.in(i)) : std::nullopt; };
    const auto results = layer(n.in(), n.in(1), n.in(2),
                               recurrent_options<expr<float>>{
                                   .bias = optional(3),
                                   .initial_h = optional(5),
                                   .initial_c = optional(6),
                                   .peepholes = optional(7),
                                   .lengths = n.has(4) ? std::optional(n.in<i32>(4)) : std::nullopt,
                                   .batch_first = n.integer("layout") != 0});
    if (n.output_count() == 2) n.give(std::get<0>(results));
    n.give(std::get<1>(results));
  };
}

/// ONNX's values were computed in double, so its zeros are far smaller than the rounding of floats.
inline void transform(node& n) {
  const auto z = pad(n.in(), -1, 0, 2 - n.in().shape()[n.in().rank() - 1], 0);
  const i64 axis = n.integer("axis", 1);
  n.give(n.integer("inverse") != 0 ? ifft(z, axis) : fft(z, axis), 1e-3, 1e-5);
}

inline recipes indexing_recipes() {
  return {
      {"Compress", of<float>(compressed)},
      {"CumSum", of<double>([](node& n, const expr<double>& x) {
         return cumsum(x, n.scalar<i32>(1),
                       {n.integer("exclusive") != 0, n.integer("reverse") != 0});
       })},
      {"DFT", transform},
      {"Gather",
       of<float>([](node& n, floats x) { return take(x, n.in<i64>(1), n.integer("axis")); })},
      {"GatherElements", of<float>([](node& n, floats x) {
         return take_along_axis(x, n.in<i64>(1), n.integer("axis"));
       })},
      {"GridSample", of<float>(grid_sampled)},
      {"GRU", recurrent([](const auto&... xs) { return gru(xs...); })},
      {"LSTM", recurrent([](const auto&... xs) { return lstm(xs...); })},
      {"MaxUnpool", of<float>(unpooled)},
      {"NonMaxSuppression", of<float>(suppressed)},
      {"NonZero", [](node& n) { n.give(expr(n.backend().nonzero(n.in<bool>()))); }},
      {"Resize", of<float>(resized)},
      {"RNN", recurrent([](const auto&... xs) { return rnn(xs...); })},
      {"RoiAlign", of<float>(aligned)},
      {"Scatter", of<float>(scatter_elements)},
      {"ScatterElements", of<float>(scatter_elements)},
      {"ScatterND", of<float>(scatter_slices)},
      {"TopK", top},
  };
}

}  // namespace samebits::onnx_test
