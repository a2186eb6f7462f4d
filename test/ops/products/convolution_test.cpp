// What a convolution's bits are, and which shapes and options it takes.
#include "harness/product_formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;

namespace {

template <class Out = float, class X = Out, class W = Out>
subject conv_by_formula(const sb::shape& image, const sb::shape& weights, const sb::conv_options& o,
                        const sb::shape& result) {
  const auto x = noise<X>(image, 1);
  const auto w = noise<W>(weights, 2);
  return {"conv into " + result.str(), sb::conv<Out>(x, w, o),
          host::convolution<Out>(x, w, o, result)};
}

template <class Out = float, class X = Out, class W = Out>
subject transposed_by_formula(const sb::shape& image, const sb::shape& weights,
                              const sb::conv_transpose_options& o, const sb::shape& result) {
  const auto x = noise<X>(image, 1);
  const auto w = noise<W>(weights, 2);
  return {"conv_transpose into " + result.str(), sb::conv_transpose<Out>(x, w, o),
          host::convolution<Out>(x, w, o, result)};
}

sb::tensor<float> channels_last(const sb::tensor<float>& x) {
  return sb::transpose(cpu().eval(sb::transpose(x, {0, 2, 3, 1})), {0, 3, 1, 2});
}

}  // namespace

TEST_CASE("convolutions of a few numbers") {
  const auto counting = generate<float>({1, 2, 4}, [](s64 i) { return i + 1; });
  const auto nan = host::rounded<float>(host::odd_nan);
  check({{"taps, then channels",
          sb::conv(tensor<float>({0x1p24F, 1, -0x1p24F, 1}, {1, 2, 2}),
                   sb::full<float>({1, 2, 2}, 1.F)),
          tensor<float>({2}, {1, 1, 1})},
         {"dilated groups",
          sb::conv(counting, tensor<float>({1, 1, 1, -1, 10, 1, 0, 2}, {4, 1, 2}),
                   {.dilation = {2}, .groups = 2}),
          tensor<float>({4, 6, -2, -2, 57, 68, 14, 16}, {1, 4, 2})},
         {"padding is a term",
          sb::conv(tensor<float>({1, 2}, {1, 1, 2}), tensor<float>({host::inf, 1}, {1, 1, 2}),
                   {.before = {1}}),
          tensor<float>({nan, host::inf}, {1, 1, 2})},
         {"padding comes after an operand's own steps",
          sb::conv(tensor<float>({1, 2}, {1, 1, 2}) + 10.F, sb::full<float>({1, 1, 2}, 1.F),
                   {.after = {1}}),
          tensor<float>({23, 12}, {1, 1, 2})},
         {"cropping",
          sb::conv_transpose(tensor<float>({1, 2, 3}, {1, 1, 3}),
                             tensor<float>({1, 10, 100}, {1, 1, 3}),
                             {.stride = {2}, .before = {1}, .after = {1}, .output_padding = {1}}),
          tensor<float>({10, 102, 20, 203, 30, 300}, {1, 1, 6})},
         {"a tap between strides is no term",
          sb::conv_transpose(tensor<float>({1, 2}, {1, 1, 2}),
                             tensor<float>({host::inf, 5}, {1, 1, 2}), {.stride = {3}}),
          tensor<float>({host::inf, 5, 0, host::inf, 10}, {1, 1, 5})}},
        both_shapes);
}

TEST_CASE("conv follows the formula") {
  // The options are stride, before, after, dilation and groups.
  check({conv_by_formula({1, 70, 4, 5}, {17, 70, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}},
                         {1, 17, 4, 5}),
         conv_by_formula({2, 6, 40}, {34, 3, 5}, {{2}, {12}, {0}, {2}, 2}, {2, 34, 22}),
         conv_by_formula({1, 2, 4, 5, 6}, {3, 2, 2, 3, 2},
                         {{1, 2, 1}, {0, 1, 1}, {1, 1, 0}, {2, 1, 1}}, {1, 3, 3, 3, 6}),
         conv_by_formula({2, 9, 11, 13}, {9, 1, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}, 9},
                         {2, 9, 11, 13}),
         conv_by_formula<s32, u8, s8>({1, 16, 9, 9}, {18, 16, 3, 3},
                                      {{2, 2}, {1, 1}, {1, 1}, {1, 1}}, {1, 18, 5, 5})},
        both_shapes);
}

TEST_CASE("conv_transpose follows the formula") {
  // The options are those of conv, and then output_padding.
  check({transposed_by_formula({1, 140, 3, 4}, {140, 5, 4, 4}, {{2, 2}, {1, 1}, {1, 1}, {1, 1}},
                               {1, 5, 6, 8}),
         transposed_by_formula({2, 6, 20}, {6, 9, 4}, {{3}, {2}, {0}, {2}, 2, {1}}, {2, 18, 63}),
         transposed_by_formula<s32, s8, s8>({1, 16, 18}, {16, 17, 2}, {{4}, {0}, {1}, {2}},
                                            {1, 17, 70})},
        both_shapes);
}

TEST_CASE("channels first and last give the same bits") {
  const auto x = noise<float>({2, 64, 6, 7}, 1);
  const auto w = noise<float>({20, 64, 3, 3}, 2);
  const sb::conv_options same{.before = {1, 1}, .after = {1, 1}};
  const auto wanted = oracle().eval(sb::transpose(sb::conv(x, w, same), {0, 2, 3, 1}));
  const auto last = sb::conv(channels_last(x), channels_last(w), same);
  check({{"channels last", sb::transpose(last, {0, 2, 3, 1}), wanted}}, both_shapes);
}

TEST_CASE("a convolution can have no images, no channels or no pixels") {
  const auto ones = [](const sb::shape& shape) { return cpu().eval(sb::full<float>(shape, 1.F)); };
  const auto zeros = tensor<float>({0, 0, 0, 0}, {1, 2, 2});
  check({{"no images", sb::conv(ones({0, 3, 4}), ones({2, 3, 3})), ones({0, 2, 2})},
         {"no channels", sb::conv(ones({1, 0, 4}), ones({2, 0, 3})), zeros},
         {"no pixels", sb::conv(ones({1, 3, 0}), ones({2, 3, 3}), {.before = {2}, .after = {2}}),
          zeros}});
}

TEST_CASE("shapes and options that do not fit a convolution are named") {
  const auto x = sb::full<float>({1, 6, 8, 8}, 1.F);
  const auto w = sb::full<float>({4, 6, 3, 3}, 1.F);
  CHECK_THROWS_WITH(sb::conv(x, sb::full<float>({4, 5, 3, 3}, 1.F)),
                    mentions("conv: shapes (1, 6, 8, 8) and (4, 5, 3, 3)") && mentions("take 5"));
  CHECK_THROWS_WITH(sb::conv(x, sb::full<float>({4, 6, 3}, 1.F)),
                    mentions("the same one to three axes"));
  CHECK_THROWS_WITH(sb::conv(x, sb::full<float>({4, 6, 0, 3}, 1.F)), mentions("no taps"));
  CHECK_THROWS_WITH(sb::conv(x, w, {.groups = 4}), mentions("groups is 4"));
  CHECK_THROWS_WITH(sb::conv(x, w, {.groups = 0}), mentions("groups is 0"));
  CHECK_THROWS_WITH(sb::conv(x, w, {.stride = {2}}), mentions("an entry for each spatial axis"));
  CHECK_THROWS_WITH(sb::conv(x, w, {.stride = {1, 0}}), mentions("stride (1, 0) must be from 1"));
  CHECK_THROWS_WITH(sb::conv(x, w, {.before = {-1, 0}}), mentions("before (-1, 0) must be from 0"));
  CHECK_THROWS_WITH(sb::conv(x, w, {.dilation = {4, 1}}), mentions("no window fits"));
  CHECK_THROWS_WITH(sb::conv_transpose(x, w),
                    mentions("conv_transpose: shapes (1, 6, 8, 8) and (4, 6, 3, 3)"));
  CHECK_THROWS_WITH(sb::conv_transpose(x, sb::full<float>({6, 2, 3, 3}, 1.F), {.before = {10, 0}}),
                    mentions("no result is left"));
}
