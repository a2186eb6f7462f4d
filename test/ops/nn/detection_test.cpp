// roi_align and non_max_suppression. ONNX's node tests have more values.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

TEST_CASE("roi_align of a ramp gives the ramp at each bin's centre") {
  const auto ramp = generate<float>({2, 1, 8, 16}, [](s64 i) { return i; });
  const auto regions = tensor<float>({1, 1, 9, 5, 2, 2, 2, 2}, {2, 4});
  const auto images = tensor<s32>({1, 0});
  check({{"one sample a pixel", sb::roi_align(ramp, regions, images, {.size = {1, 2}}),
          tensor<float>({170.5F, 174.5F, 0, 0}, {2, 1, 1, 2})},
         {"whole pixels",
          sb::roi_align(
              ramp, regions * 2.F, images,
              {.size = {1, 2}, .spatial_scale = 0.5F, .sampling_ratio = 2, .half_pixel = false}),
          tensor<float>({179, 183, 42.25F, 42.75F}, {2, 1, 1, 2})}},
        both_shapes);
}

TEST_CASE("every backend pools regions alike, also wild ones") {
  const auto x = host::noise<float>({2, 3, 11, 13});
  const auto usual = sb::random_uniform({20, 4}, 3) * 20.F - 3.F;
  const auto regions = sb::concatenate(
      0, usual, tensor<float>({host::odd_nan, 0, 3, 3, -1e30F, 0, host::inf, 1e9F}, {2, 4}));
  const auto images = sb::arange<s64>(22) % 2;
  check({{"mean", sb::roi_align(x, regions, images, {.size = {3, 2}})},
         {"maximum", sb::roi_align(x, regions, images,
                                   {.size = {2, 2}, .sampling_ratio = 3, .maximum = true})}},
        both_shapes);
  for (const sb::backend* on : backends()) {
    CHECK_THROWS_WITH(on->download(sb::roi_align(on->upload(x), usual, sb::arange<s64>(20))),
                      mentions("roi_align: index"));
  }
  CHECK_THROWS_WITH(sb::roi_align(x, usual, images),
                    mentions("are not (N, C, H, W), (R, 4) and (R)"));
}

TEST_CASE("non_max_suppression is greedy, and a hidden box hides nothing") {
  // Neighbours overlap by a third. The corners of the second are the other way round.
  const auto boxes = tensor<float>({0, 0, 1, 2, 1, 3, 0, 1, 0, 2, 1, 4, 0, 3, 1, 5}, {1, 4, 4});
  const auto scores = tensor<float>({9, 8, 7, 1, 5, 5, host::odd_nan, 5}, {1, 2, 4});
  const auto chosen = [&](const sb::suppression_options& options) {
    return sb::non_max_suppression(boxes, scores, options);
  };
  check({{"below a third", chosen({.iou_threshold = 0.3F}),
          tensor<s64>({0, 2, -1, -1, 0, 3, -1, -1}, {1, 2, 4})},
         {"at a third", chosen({.iou_threshold = 1.F / 3, .score_threshold = 1}),
          tensor<s64>({0, 1, 2, -1, 0, 1, 3, -1}, {1, 2, 4})},
         {"one each", chosen({.max_boxes = 1}), tensor<s64>({0, 0}, {1, 2, 1})}},
        both_shapes);
  CHECK_THROWS_WITH(chosen({.iou_threshold = 2}), mentions("must be from 0 to 1"));
  CHECK_THROWS_WITH(sb::non_max_suppression(scores, boxes), mentions("are not (batch, boxes, 4)"));
}

TEST_CASE("every backend suppresses many boxes alike") {
  const auto boxes = sb::random_uniform({2, 700, 4}, 1) * tensor<float>({40, 40, 9, 9});
  const auto scores = sb::random_uniform({2, 3, 700}, 2);
  check(
      {{"700",
        sb::non_max_suppression(
            boxes, scores,
            {.max_boxes = 300, .iou_threshold = 0.2F, .score_threshold = 0.1F, .centered = true})}},
      both_shapes);
}
