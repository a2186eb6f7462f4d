// The mean and the variance of integers, against exact arithmetic.
#include <limits>
#include <random>

#include "harness/formulas.hpp"

using namespace test;
using host::exact;

namespace {

template <class T>
float exact_mean(const std::vector<T>& x) {
  return host::exact_mean(x, std::ssize(x));
}

template <class T>
float variance_of(const std::vector<T>& x) {
  const auto [least, greatest] = std::minmax_element(x.begin(), x.end());
  const bool large = exact{*greatest} > 1 << 24 || exact{*least} < -(1 << 24);
  const std::vector<exact> moved =
      host::each(std::vector<exact>(x.begin(), x.end()),
                 [by = large ? *least : 0](exact a) { return a - by; });
  const auto d = host::each(std::vector<float>(moved.begin(), moved.end()),
                            [m = exact_mean(moved)](float a) { return a - m; });
  return host::mean(host::squares(d));
}

}  // namespace

TEST_CASE("integer statistics give the values worked by hand") {
  const auto white = generate<u8>({299, 299}, [](s64) { return 255; });
  const auto times = tensor<s32>({1'700'000'000, 1'700'000'010, 1'700'000'020});
  check({{"mean", sb::mean(white), tensor<float>({255}, {})},
         {"avg_pool", sb::avg_pool(white, {.axes = {0, 1}, .size = {299, 299}}),
          tensor<float>({255}, {1, 1})},
         {"variance", sb::variance(times), tensor<float>({200.F / 3}, {})},
         {"a sum that cancels", sb::mean(tensor<s64>({INT64_MAX, 4, -INT64_MAX, 1})),
          tensor<float>({1.25}, {})}});
}

TEST_CASE("the mean and the variance of no integers are NaN") {
  const auto none = tensor<s64>({}, {0});
  const auto nan = tensor<float>({std::numeric_limits<float>::quiet_NaN()}, {});
  check({{"mean", sb::mean(none), nan}, {"variance", sb::variance(none), nan}});
}

TEMPLATE_TEST_CASE("the mean of integers is exact, and their variance keeps their differences", "",
                   u8, s16, s32, u32, s64, u64) {
  using T = TestType;
  using limits = std::numeric_limits<T>;
  constexpr s64 length = 600;
  // Row i has numbers of up to i bits. The last rows lie at the limits, and on either side of 2^24.
  const auto bits = host::noise<T>({limits::digits + 6, length});
  const auto x = generate<T>(bits.shape(), [&](s64 i) -> T {
    const T noise = bits.data()[i];
    const T little = noise & 15;
    switch (const s64 row = i / length - limits::digits; row) {
      case 0: return limits::max() - little;
      case 1: return limits::min() + little;
      case 2: return little == 0 ? limits::min() : limits::max();
      case 3: return static_cast<T>((1 << 24) - little);
      case 4: return static_cast<T>((1 << 24) + 1 - little);
      case 5: return static_cast<T>(little - (1 << 24) - 1);
      default: return noise >> (-row - 1);
    }
  });
  check({{"mean", sb::mean(x, {1}), host::reduce<float>(x, {1}, exact_mean<T>)},
         {"variance", sb::variance(x, {1}), host::reduce<float>(x, {1}, variance_of<T>)}},
        {std::is_signed_v<T> ? style::gpu : style::standard});
}

// No test could add up 2^56 elements, so these two give the parts of `mean` such sums directly.

TEST_CASE("any sum over any count is rounded once") {
  std::mt19937_64 random(1);
  std::vector<exact> sums;
  std::vector<u64> counts;
  for (int trial = 0; trial < 20'000; ++trial) {
    const u64 count = trial < 50 ? u64{1} << 56 : std::max<u64>(random() >> (8 + random() % 56), 1);
    // A quotient of 25 bits is a float or midway between two. The sums lie at it, and on each side.
    const exact scaled = exact{count} * (random() >> 39 | 1 << 24);
    const int shift = static_cast<int>(random() % 120) - 80;
    const exact near = shift < 0 ? scaled >> -shift : scaled << shift;
    for (const exact sum : {near, near + 1, near - 1, -near, exact{count} * random() / 3}) {
      sums.push_back(sum);
      counts.push_back(count);
    }
  }
  const sb::shape all{sums.size()};
  check({{"quotients",
          sb::apply<sb::detail::ops::exact_mean<>>(
              generate<s64>(all, [&](s64 i) { return sums[i] >> 64; }),
              generate<u64>(all, [&](s64 i) { return sums[i]; }), tensor(counts)),
          generate<float>(all, [&](s64 i) { return host::exact_quotient(sums[i], counts[i]); })}},
        both_shapes);
}

TEMPLATE_TEST_CASE("the sum of any number of integers does not wrap", "", s16, u32, s64, u64) {
  using T = TestType;
  const auto x = host::noise<T>({64});
  x.data()[0] = std::numeric_limits<T>::min();
  x.data()[1] = std::numeric_limits<T>::max();
  const auto wanted = generate<float>(x.shape(), [&](s64 i) { return x.data()[i]; });
  for (const s64 copies :
       {s64{1}, s64{1} << 32, (s64{1} << 32) + 1, (s64{1} << 49) - 5, s64{1} << 56}) {
    const auto add_up = [&](const auto& limbs) { return limbs * copies; };
    const auto count = [&]<class W>(sb::detail::known_dtype<W>) { return static_cast<W>(copies); };
    check({{"the mean of copies", sb::detail::integer_mean(sb::expr(x), copies, add_up, count),
            wanted}},
          {});
  }
}
