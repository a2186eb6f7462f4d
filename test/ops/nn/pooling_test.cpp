// LRN and pooling against loops over their windows.
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

using host::noise;

/// The taps of one window: the numbers of the elements inside, ascending, and how many lie inside
/// or in the padding.
struct taps {
  std::vector<std::int64_t> inside{0};
  std::int64_t padded = 1;
};

struct windows {
  sb::dims shape;
  std::vector<taps> all{taps{}};
};

/// ONNX's geometry, by trying each position.
windows windows_of(const sb::shape& x, const sb::pool_options& options) {
  windows result;
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    const auto entry = [&](const sb::dims& list, std::int64_t otherwise) {
      for (std::size_t k = 0; k < list.size(); ++k) {
        if ((options.axes[k] + x.size()) % x.size() == axis) return list[k];
      }
      return otherwise;
    };
    const std::int64_t n = x[axis], end = n + entry(options.after, 0);
    const std::int64_t stride = entry(options.stride, 1), dilation = entry(options.dilation, 1);
    const std::int64_t reach = (entry(options.size, 1) - 1) * dilation;
    std::vector<std::int64_t> starts;
    for (std::int64_t at = -entry(options.before, 0);; at += stride) {
      const bool fits = options.ceil_mode ? at + reach < end + stride - 1 : at + reach < end;
      const bool last = at + stride + reach >= end + stride - 1;
      if (!fits || (options.ceil_mode && last && at >= n)) break;
      starts.push_back(at);
    }
    result.shape.push_back(starts.size());
    std::vector<taps> finer;
    for (const taps& outer : result.all) {
      for (const std::int64_t start : starts) {
        taps window{{}, 0};
        for (std::int64_t at = start; at <= start + reach && at < end; at += dilation) {
          window.padded += outer.padded;
          if (at < 0 || at >= n) continue;
          for (const std::int64_t i : outer.inside) window.inside.push_back(i * n + at);
        }
        std::sort(window.inside.begin(), window.inside.end());
        finer.push_back(window);
      }
    }
    result.all = finer;
  }
  return result;
}

template <class W>
W one_by_one(const std::vector<W>& values) {
  W total = 0;
  for (const W value : values) total += value;
  return total;
}

template <class T>
subject lrn_of(const sb::tensor<T>& x, const sb::lrn_options& options) {
  sb::pool_options window{.axes = options.axes};
  float count = 1;
  for (std::size_t k = 0; k < options.axes.size(); ++k) {
    window.size.push_back(options.size);
    window.before.push_back((options.size - 1) / 2);
    window.after.push_back(options.size / 2);
    count *= options.scaled ? static_cast<float>(options.size) : 1;
  }
  const std::vector<taps> all = windows_of(x.shape(), window).all;
  const auto wanted = generate<T>(x.shape(), [&](std::size_t i) {
    const auto s = one_by_one(host::squares(host::gather(x, all[i].inside)));
    const float base = host::times(s, options.alpha / count) + options.bias;
    const float divisor = options.beta == 0.75F ? std::sqrt(base) * std::sqrt(std::sqrt(base))
                                                : static_cast<float>(powl(base, options.beta));
    return host::rounded<T>(x.data()[i] / divisor);
  });
  return {
      sb::format("lrn of {} along {}, size {}", x.shape().str(), options.axes.str(), options.size),
      sb::lrn(x, options), wanted};
}

template <class T>
subjects pools_of(const sb::tensor<T>& x, const sb::pool_options& options) {
  using W = host::working<T>;
  using mean = std::conditional_t<sb::floating<T>, T, float>;
  const windows found = windows_of(x.shape(), options);
  const auto maxima = generate<T>(found.shape, [&](std::size_t i) {
    return host::rounded<T>(host::tree<W>(host::gather(x, found.all[i].inside), host::maximum<W>));
  });
  const auto means = generate<mean>(found.shape, [&](std::size_t i) {
    const std::vector<W> inside = host::gather(x, found.all[i].inside);
    const auto count = options.count_padding ? found.all[i].padded : std::ssize(inside);
    if constexpr (sb::integer<T>) {
      return host::exact_mean(inside, count);
    } else {
      return host::rounded<T>(one_by_one(inside) / count);
    }
  });
  const std::string what =
      sb::format("_pool of {}: size {}, stride {}, dilation {}, padding {} {}", x.shape().str(),
                 options.size.str(), options.stride.str(), options.dilation.str(),
                 options.before.str(), options.after.str());
  return {{"max" + what, sb::max_pool(x, options), maxima},
          {"avg" + what, sb::avg_pool(x, options), means}};
}

TEST_CASE("lrn gives the values worked by hand") {
  const auto three = tensor<float>({1, 2, 2}, {1, 3, 1, 1});
  const auto four = tensor<float>({1, 2, 3, 4}, {1, 4, 1, 1});
  check({{"a window wider than the channels",
          sb::lrn(three, {.size = 7, .alpha = 7, .beta = 0.5F, .bias = 7}),
          tensor<float>({0.25, 0.5, 0.5}, three.shape())},
         {"an odd size", sb::lrn(four, {.size = 3, .alpha = 3, .beta = 1}),
          tensor<float>({1.F / 6, 2.F / 15, 1.F / 10, 2.F / 13}, four.shape())},
         {"an even size", sb::lrn(four, {.size = 2, .alpha = 2, .beta = 1}),
          tensor<float>({1.F / 6, 1.F / 7, 3.F / 26, 4.F / 17}, four.shape())}});
}

TEST_CASE("lrn follows its formula across channels and within maps") {
  const auto x = noise<float>({2, 13, 5, 27});
  const auto options = GENERATE(
      sb::lrn_options{}, sb::lrn_options{.axes = {-1}, .size = 9, .bias = 2, .scaled = false},
      sb::lrn_options{.axes = {3, 2}, .size = 4, .alpha = 0.3F, .beta = 0.6F});
  check({lrn_of(x, options)}, both_shapes);
}

TEST_CASE("the reference's lrn follows its formula for every size and many exponents") {
  const auto x = noise<float>({2, 7, 3, 5});
  for (const sb::dims& axes : {sb::dims{1}, {3}, {2, 3}, {0, 2}}) {
    for (int size = 1; size <= 16; ++size) {
      const float beta = static_cast<float>(size - 4) / 4;
      check({lrn_of(x, {.axes = axes, .size = size, .alpha = 0.7F, .beta = beta})}, {});
    }
  }
}

TEST_CASE("lrn squares 16-bit floats in float, and keeps a NaN within its window") {
  const auto large = [](int i) { return i == 200 ? host::odd_nan : 7.F * static_cast<float>(i); };
  check({lrn_of(generate<sb::half>({2, 13, 27}, large), {})}, both_shapes);
  check({lrn_of(generate<sb::bfloat16>({2, 13, 27}, large), {.beta = 0.5F})});
}

TEST_CASE("an infinity that has left a sliding window leaves no trace") {
  const auto x = noise<float>({2, 13, 5, 27});
  x.data()[135] = host::inf;
  x.data()[136] = 1e18F;
  check({lrn_of(x, {})}, both_shapes);
}

TEST_CASE("a huge window costs what the tensor does") {
  const auto x = noise<float>({3, 4});
  const auto huge = sb::lrn(x, {.size = std::numeric_limits<s32>::max(), .scaled = false});
  check({{"lrn", huge, cpu().eval(sb::lrn(x, {.size = 7, .scaled = false}))}});
}

TEST_CASE("element-wise work before and after a window is in its kernel") {
  const sb::opencl& on = device(GENERATE(style::standard, style::gpu));
  const auto x = on.empty<u8>({2, 96, 55, 55});
  const auto scaled = sb::relu(sb::cast<float>(x) - on.empty<float>({96, 1, 1}));
  CHECK(on.explain(sb::cast<sb::half>(sb::lrn(scaled) * 2)).kernel_count() == 1);
  CHECK(on.explain(sb::max_pool(scaled, {.axes = {2, 3}, .size = {3, 3}}) + 1).kernel_count() == 1);
}

TEST_CASE("pooling gives the values worked by hand") {
  const auto x = tensor<s8>({-1, -2, -3, -4, -8});
  sb::pool_options options{
      .axes = {0}, .size = {3}, .stride = {2}, .before = {1}, .ceil_mode = true};
  const auto maxima = sb::max_pool(x, options);
  const auto means = sb::avg_pool(x, options);
  options.count_padding = true;
  check({{"padding never wins", maxima, tensor<s8>({-1, -2, -4})},
         {"of those inside", means, tensor<float>({-1.5, -3, -6})},
         {"with the padding, but not the overhang", sb::avg_pool(x, options),
          tensor<float>({-1, -3, -6})}});
}

TEST_CASE("pooling follows its formula over one, two and three axes") {
  const auto x = noise<float>({2, 6, 13, 27});
  std::fill_n(x.data(), 81, -0.F);
  std::fill_n(x.data() + 351, 81, -host::inf);
  x.data()[1000] = host::odd_nan;
  const auto options = GENERATE(
      sb::pool_options{.axes = {2, 3}, .size = {3, 3}, .stride = {2, 2}},
      sb::pool_options{.axes = {-1}, .size = {4}, .before = {3}, .after = {2}, .dilation = {3}},
      sb::pool_options{.axes = {3, 1, 2},
                       .size = {3, 2, 2},
                       .stride = {2, 3, 1},
                       .before = {1, 1, 0},
                       .ceil_mode = true,
                       .count_padding = true});
  check(pools_of(x, options), both_shapes);
}

TEMPLATE_TEST_CASE("pooling takes other numbers, channels last", "", u8, s32, u64, sb::half,
                   double) {
  const sb::pool_options options{.axes = {0, 1}, .size = {2, 3}, .stride = {2, 2}, .after = {1, 1}};
  check(pools_of(noise<TestType>({13, 27, 3}), options),
        {sizeof(TestType) <= 2 ? style::gpu : style::standard});
}

TEST_CASE("the reference pools or refuses every small geometry as the loops do") {
  std::mt19937 random(5);
  const auto from = [&](unsigned least, unsigned count) { return least + random() % count; };
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const auto x = noise<float>({from(1, 9)});
    const sb::pool_options options{{0},          {from(1, 4)}, {from(1, 4)},    {from(0, 4)},
                                   {from(0, 4)}, {from(1, 3)}, from(0, 2) == 0, from(0, 2) == 0};
    const std::vector<taps> all = windows_of(x.shape(), options).all;
    if (all.empty() || std::ranges::any_of(all, [](const taps& t) { return t.inside.empty(); })) {
      CHECK_THROWS_WITH(sb::max_pool(x, options), mentions("max_pool: along axis 0"));
      ++refused;
    } else {
      check(pools_of(x, options), {});
    }
  }
  CHECK((refused > 200 && refused < 1800));
}

TEST_CASE("windows far longer than their input follow the formula") {
  const auto x = noise<float>({3, 5, 4});
  const auto options = GENERATE(sb::pool_options{.axes = {1, 2},
                                                 .size = {40, 3},
                                                 .stride = {3, 1},
                                                 .before = {39, 1},
                                                 .after = {35, 1},
                                                 .ceil_mode = true,
                                                 .count_padding = true},
                                sb::pool_options{.axes = {0, 2},
                                                 .size = {17, 20},
                                                 .stride = {6, 2},
                                                 .before = {31, 50},
                                                 .after = {30, 53},
                                                 .dilation = {2, 3}});
  check(pools_of(x, options), both_shapes);
}

TEST_CASE("the longest window costs what its input does") {
  constexpr s64 longest = (s64{1} << 31) - 1;
  const auto x = tensor<float>({1, 8, 2, 4, 5});
  // The windows hold the first element, all five, and the last three.
  sb::pool_options options{.axes = {0},
                           .size = {longest},
                           .stride = {s64{1} << 30},
                           .before = {longest - 1},
                           .after = {longest - 1}};
  const auto maxima = sb::max_pool(x, options);
  const auto means = sb::avg_pool(x, options);
  options.count_padding = true;
  check({{"max_pool", maxima, tensor<float>({1, 8, 5})},
         {"avg_pool", means, tensor<float>({1, 4, 11.F / 3})},
         {"with the padding", sb::avg_pool(x, options),
          tensor<float>({0x1p-31F, 20 * 0x1p-31F, 11 * 0x1p-31F})}},
        both_shapes);
}

TEST_CASE("a large window is a loop, and so builds quickly") {
  const sb::pool_options options{
      .axes = {0, 1}, .size = {31, 31}, .before = {15, 15}, .after = {15, 15}};
  for (const style how : both_shapes) {
    const sb::opencl& gpu = device(how);
    REQUIRE_THAT(gpu.explain(sb::max_pool(gpu.empty<u8>({300, 320}), options)).source(),
                 mentions("for (sb_index k"));
  }
  check({pools_of(noise<u8>({33, 48}), options)[0]}, both_shapes);
}

TEST_CASE("windows over an empty batch are empty, and bad options are named") {
  const auto none = tensor<float>({}, {0, 4});
  check({{"lrn", sb::lrn(none), none},
         {"avg_pool", sb::avg_pool(none, {.axes = {1}, .size = {2}}), tensor<float>({}, {0, 3})}});
  const auto x = noise<float>({2, 3, 4});
  CHECK_THROWS_WITH(sb::lrn(x, {.size = 0}), mentions("lrn: size 0"));
  CHECK_THROWS_WITH(sb::lrn(x, {.axes = {3}}), mentions("lrn: axis 3"));
  CHECK_THROWS_WITH(sb::lrn(x, {.axes = {0, 1, 2}}), mentions("one or two axes"));
  CHECK_THROWS_WITH(sb::max_pool(x, {.axes = {1}}), mentions("max_pool: give a size"));
  CHECK_THROWS_WITH(sb::max_pool(x, {.axes = {1, 2}, .size = {2}}), mentions("size (2) needs"));
  CHECK_THROWS_WITH(sb::avg_pool(x, {.axes = {1}, .size = {2}, .stride = {0}}),
                    mentions("avg_pool: stride (0)"));
}

}  // namespace
