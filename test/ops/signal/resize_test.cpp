// resize and grid_sample. ONNX's node tests have more values.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using sb::coordinates;
using sb::interpolation;
using sb::nearest_mode;

namespace {

/// ONNX's definition for one row, with half-pixel coordinates, in long double.
std::vector<long double> by_formula(const std::vector<float>& x, s64 size,
                                    const sb::resize_options& o) {
  const s64 n = std::ssize(x);
  const long double scale = static_cast<long double>(size) / n;
  const long double a = o.antialias == sb::antialiasing::pillow ? -0.5L : -0.75L;
  const auto filter = [&](long double d) {
    if (o.mode == interpolation::linear) return std::max(1 - d, 0.L);
    return d < 1   ? (a + 2) * d * d * d - (a + 3) * d * d + 1
           : d < 2 ? a * (d - 1) * (d - 2) * (d - 2)
                   : 0;
  };
  std::vector<long double> y;
  for (s64 i = 0; i < size; ++i) {
    long double sum = 0;
    long double weights = 0;
    for (s64 j = -2 * n; j < 3 * n; ++j) {
      if ((j < 0 || j >= n) && o.antialias == sb::antialiasing::pillow) continue;
      const long double distance = std::abs((i + 0.5L) / scale - 0.5L - j);
      const long double weight = filter(
          o.antialias == sb::antialiasing::none ? distance : distance * std::min(scale, 1.L));
      sum += weight * x[static_cast<std::size_t>(std::clamp<s64>(j, 0, n - 1))];
      weights += weight;
    }
    y.push_back(sum / weights);
  }
  return y;
}

}  // namespace

TEST_CASE("no rounding moves a source position") {
  const auto ramp = cpu().eval(sb::arange<float>(14));
  const auto four = tensor<float>({10, 20, 40, 80});
  const auto ends = tensor<float>({70, 0, 0, 0, 0, 0, 0, 140});
  const auto nearest = [&](nearest_mode mode) {
    return sb::resize(ramp, {.size = {3}, .mode = interpolation::nearest, .nearest = mode});
  };
  check(
      {{"preferring floor", nearest(nearest_mode::round_prefer_floor), tensor<float>({2, 6, 11})},
       {"preferring ceil", nearest(nearest_mode::round_prefer_ceil), tensor<float>({2, 7, 11})},
       {"aligned corners",
        sb::resize(four, {.size = {1}, .coordinates = coordinates::align_corners}),
        tensor<float>({10})},
       {"half pixel", sb::resize(four, {.size = {1}}), tensor<float>({30})},
       {"ONNX's antialiasing", sb::resize(ends, {.size = {2}, .antialias = sb::antialiasing::onnx}),
        tensor<float>({19.6875F, 39.375F})},
       {"Pillow's", sb::resize(ends, {.size = {2}, .antialias = sb::antialiasing::pillow}),
        tensor<float>({12.5F, 25})},
       {"symmetric", sb::resize(four, {.scales = {0.625F},
                                       .coordinates = coordinates::half_pixel_symmetric,
                                       .exclude_outside = true})}});
}

TEST_CASE("a scale is the simplest fraction that rounds to it") {
  for (s64 q = 1; q < 200; ++q) {
    for (s64 p = 1; p < 200; p += 1 + q % 5) {
      const auto got = sb::detail::simplest_fraction(static_cast<float>(p) / static_cast<float>(q));
      REQUIRE((got && got->numerator * q == got->denominator * p && got->denominator <= q));
    }
  }
  // 0.7f is below 7/10, and 10 times that is below 7.
  const auto x = cpu().eval(sb::arange<float>(10));
  check_same_bits("0.7", cpu().eval(sb::resize(x, {.scales = {0.7F}})),
                  cpu().eval(sb::resize(x, {.size = {7}})));
}

TEST_CASE("linear and cubic resizes are within rounding of their definitions") {
  const auto x = host::noise<float>({53});
  const std::vector<float> row(x.data(), x.data() + x.size());
  for (const auto mode : {interpolation::linear, interpolation::cubic}) {
    for (const auto antialias :
         {sb::antialiasing::none, sb::antialiasing::onnx, sb::antialiasing::pillow}) {
      for (const s64 size : {1, 7, 40, 200}) {
        const sb::resize_options options{.size = {size}, .mode = mode, .antialias = antialias};
        const auto got = cpu().eval(sb::resize(x, options));
        const auto wanted = by_formula(row, size, options);
        for (s64 i = 0; i < size; ++i)
          REQUIRE(std::abs(got.data()[i] - wanted[static_cast<std::size_t>(i)]) < 1e-5L);
      }
    }
  }
}

TEST_CASE("every backend resizes images alike") {
  const auto pixels = host::noise<u8>({45, 70, 3});
  const auto planes = host::noise<float>({2, 3, 30, 41});
  const sb::resize_options smaller{.axes = {0, 1}, .size = {30, 47}};
  check(
      {{"bytes", sb::resize(pixels, smaller),
        cpu().eval(sb::cast<u8>(sb::resize(sb::cast<float>(pixels), smaller), sb::nearest_even))},
       {"cubic bytes",
        sb::resize(pixels, {.axes = {1, 0}, .size = {99, 60}, .mode = interpolation::cubic})},
       {"antialiased", sb::resize(planes, {.size = {7, 9}, .antialias = sb::antialiasing::pillow})},
       {"double", sb::resize(sb::cast<double>(planes), {.scales = {1.5F}})}},
      both_shapes);
}

TEST_CASE("resize keeps an aspect ratio, crops, and moves the bits of any dtype") {
  const auto x = sb::constant(0.F, {20, 30});
  CHECK(
      sb::resize(x, {.size = {7, 9}, .keep_aspect_ratio = sb::aspect_ratio::not_larger}).shape() ==
      sb::shape{6, 9});
  CHECK(
      sb::resize(x, {.size = {7, 9}, .keep_aspect_ratio = sb::aspect_ratio::not_smaller}).shape() ==
      sb::shape{7, 11});
  check({{"a crop",
          sb::resize(tensor<s16>({0, 10, 20}), {.size = {4},
                                                .coordinates = coordinates::tf_crop_and_resize,
                                                .roi = {0.25F, 1.375F},
                                                .extrapolation_value = -1}),
          tensor<s16>({5, 12, 20, -1})},
         {"NaN",
          sb::resize(tensor<float>({host::odd_nan}), {.size = {2}, .mode = interpolation::nearest}),
          tensor<float>({host::odd_nan, host::odd_nan})},
         {"bool",
          sb::resize(tensor<bool>({true, false}), {.scales = {2}, .mode = interpolation::nearest}),
          tensor<bool>({true, true, false, false})}});
}

TEST_CASE("resize refuses what does not fit") {
  const auto x = sb::constant(0.F, {4, 0});
  CHECK_THROWS_WITH(sb::resize(x, {}), mentions("either a size or scales"));
  CHECK_THROWS_WITH(sb::resize(x, {.axes = {0}, .size = {1, 2}}), mentions("do not fit axes"));
  CHECK_THROWS_WITH(sb::resize(x, {.size = {2}}), mentions("an extent of 0 cannot become 2"));
  CHECK_THROWS_WITH(sb::resize(x, {.scales = {-1}}), mentions("not positive"));
  CHECK_THROWS_WITH(sb::resize(x, {.scales = {host::inf}}), mentions("is not a number below"));
  CHECK_THROWS_WITH(sb::resize(x > 0, {.scales = {2}}), mentions("only integers and floats"));
  CHECK_THROWS_WITH(sb::resize(x, {.scales = {2}, .coordinates = coordinates::tf_crop_and_resize}),
                    mentions("roi has 0"));
}

TEST_CASE("grid_sample reads outside as its padding says, and never past the image") {
  const auto x = tensor<float>({10, 20, 40}, {1, 1, 3});
  const auto grid = tensor<float>({-1, 0.5F, 1.5F, -2.5F}, {1, 4, 1});
  const auto with = [&](sb::grid_padding padding) {
    return sb::grid_sample(x, grid, {.padding = padding, .align_corners = true});
  };
  const auto row = [](const std::vector<float>& values) { return tensor(values, {1, 1, 4}); };
  check({{"zeros", with(sb::grid_padding::zeros), row({10, 30, 20, 0})},
         {"border", with(sb::grid_padding::border), row({10, 30, 40, 10})},
         {"reflection", with(sb::grid_padding::reflection), row({10, 30, 30, 30})}});

  const auto wild =
      tensor<float>({host::inf, -host::inf, host::odd_nan, 3e38F, 0.3F, -0.9F}, {1, 1, 3, 2});
  const auto volume = host::noise<u8>({2, 2, 3, 4, 5});
  check({{"wild points", sb::grid_sample(host::noise<float>({1, 2, 5, 6}), wild,
                                         {.padding = sb::grid_padding::reflection})},
         {"a volume", sb::grid_sample(volume, sb::random_normal({2, 2, 3, 4, 3}, 1),
                                      {.mode = interpolation::nearest})}},
        both_shapes);
  CHECK_THROWS_WITH(sb::grid_sample(x, wild), mentions("do not fit"));
}
