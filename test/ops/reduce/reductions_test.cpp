// Reductions against a recursive statement of their tree.
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

using host::inf;
using host::noise;
using host::odd_nan;
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

sb::tensor<float> sums(const sb::tensor<float>& x, const sb::dims& axes) {
  return host::reduce<float>(x, axes, host::sum<float>);
}

subject sum_of(const sb::shape& shape, const sb::dims& axes) {
  const auto x = noise<float>(shape);
  return {"sum of " + shape.str() + " over " + axes.str(), sb::sum(x, axes), sums(x, axes)};
}

/// The first NaN, or else the first element that `pick` prefers to all others.
template <class W>
s64 first_best(const std::vector<W>& x, W (*pick)(W, W)) {
  const W best = host::tree<W>(x, pick);
  return std::find_if(x.begin(), x.end(),
                      [&](W a) {
                        return std::isnan(a) ||
                               (a == best && std::signbit(a) == std::signbit(best));
                      }) -
         x.begin();
}

template <class T, class W = host::working<T>>
subjects extremes_of(const sb::tensor<T>& x, std::int64_t axis) {
  using row = const std::vector<W>&;
  const auto value = [&](W (*pick)(W, W)) {
    return host::reduce<T>(x, {axis}, [&](row r) { return host::tree<W>(r, pick); });
  };
  const auto index = [&](W (*pick)(W, W)) {
    return host::reduce<s64>(x, {axis}, [&](row r) { return first_best(r, pick); });
  };
  return {{"min", sb::min(x, {axis}), value(host::minimum<W>)},
          {"max", sb::max(x, {axis}), value(host::maximum<W>)},
          {"argmin", sb::argmin(x, axis), index(host::minimum<W>)},
          {"argmax", sb::argmax(x, axis), index(host::maximum<W>)}};
}

TEST_CASE("a sum is added in pairs") {
  // One by one from the left gives 2^24, and from the right 2^24 + 6.
  const auto x = tensor<float>({0x1p24F, 1, 1, 1, 1, 1, 1});
  check({{"by hand", sb::sum(x), tensor<float>({0x1p24F + 4}, {})}});
}

TEST_CASE("the reference follows the tree at lengths round every power of two") {
  for (std::int64_t power = 2; power <= 1 << 17; power *= 2) {
    for (const std::int64_t n : {power - 1, power, power + 1, power + power / 2 + 1}) {
      check({sum_of({n}, {0}), sum_of({n, 2}, {0})}, {});
    }
  }
}

TEST_CASE("devices follow the tree at lengths round the sizes of vectors, teams and segments") {
  const std::int64_t n = GENERATE(17, 255, 1024, 4097, 16385);
  check({sum_of({3, n}, {1})}, both_shapes);
}

TEST_CASE("a sum of more than 2^24 elements follows the tree, and a count of them is exact") {
  constexpr std::int64_t n = (1 << 24) + 4099;
  const auto period = noise<float>({4099});
  std::vector<float> values(n);
  for (std::int64_t i = 0; i < n; i += period.size()) {
    std::copy_n(period.data(), std::min(period.size(), n - i), values.begin() + i);
  }
  const auto x = sb::view(values.data(), {n});
  check({{"sum", sb::sum(x), tensor<float>({host::sum(values)}, {})}}, both_shapes);
  const sb::opencl& on = device();
  CHECK(on.item(sb::sum(sb::broadcast_to(on.upload(tensor<bool>({true})), {n}))) == n);
}

TEST_CASE("every choice of axes follows the tree") {
  check({sum_of({700, 5}, {1}), sum_of({37, 70}, {0}), sum_of({5001, 9}, {0}),
         sum_of({5, 33, 12}, {1}), sum_of({7, 4, 19}, {2, 0})},
        both_shapes);
  const auto x = noise<float>({3, 4, 5});
  check({{"all by default", sb::sum(x), sums(x, {0, 1, 2})},
         {"from the end", sb::sum(x, {-1, -3}), sums(x, {0, 2})},
         {"kept", sb::sum(x, {1}, sb::keepdims), sb::expand_dims(sums(x, {1}), 1)},
         {"none", sb::sum(x, {}), x}},
        {});
}

TEST_CASE("a row has one sum alone, in a batch, transposed and backwards in memory") {
  constexpr std::int64_t n = 1000;
  const auto row = noise<float>({n});
  const auto total = sums(row, {0});
  const auto at = [&](std::int64_t i) { return row.data()[i]; };
  const auto batch = generate<float>({9, n}, [&](std::int64_t i) { return at(i % n); });
  const auto columns = generate<float>({n, 9}, [&](std::int64_t i) { return at(i / 9); });
  const auto backwards = generate<float>({n}, [&](std::int64_t i) { return at(n - 1 - i); });
  const auto tiles =
      generate<float>({40, 25}, [&](std::int64_t i) { return at(i % 25 * 40 + i / 25); });
  check({{"alone", sb::sum(row), total},
         {"backwards", sb::sum(sb::flip(backwards, 0)), total},
         {"in a batch", sb::sum(batch, {1}), sb::broadcast_to(total, {9})},
         {"transposed", sb::sum(sb::transpose(columns), {1}), sb::broadcast_to(total, {9})},
         {"in a transposed matrix", sb::sum(sb::transpose(tiles)), total}},
        both_shapes);
}

TEST_CASE("the size of a work-group changes no sum") {
  const int size = GENERATE(1, 2, 4, 8, 16, 32, 64, 128, 256, 1024);
  if (static_cast<std::size_t>(size) > device().device().max_work_group_size()) {
    WARN("skipped: the device has no work-groups of " << size);
    return;
  }
  const sb::opencl on(device().queue(), {.work_group_size = size});
  const bool rows = std::countr_zero(static_cast<unsigned>(size)) % 2 == 0;
  const auto x = rows ? noise<float>({3, 1000}) : noise<float>({1000, 9});
  const sb::dims along{rows ? 1 : 0};
  const auto got = on.download(on.eval(sb::sum(on.upload(x), along)));
  check_same_bits("groups of " + std::to_string(size), sb::view(got), sums(x, along));
}

TEMPLATE_TEST_CASE("floats are reduced in their working type and rounded once", "", sb::half,
                   sb::bfloat16, float, double) {
  using T = TestType;
  using W = host::working<T>;
  using row = const std::vector<W>&;
  const auto x = noise<T>({5, 77});
  const auto near_one = generate<T>(x.shape(), [&](int i) { return 1 + x.data()[i] / 32; });
  const auto product = [](row r) { return host::tree<W>(r, host::times<W>); };
  const auto variance = [](row r) { return host::mean(host::squares(host::deviations(r))); };
  check({{"sum", sb::sum(x, {1}), host::reduce<T>(x, {1}, host::sum<W>)},
         {"prod", sb::prod(near_one, {1}), host::reduce<T>(near_one, {1}, product)},
         {"mean", sb::mean(x, {1}), host::reduce<T>(x, {1}, host::mean<W>)},
         {"variance", sb::variance(x, {1}), host::reduce<T>(x, {1}, variance)}},
        {sizeof(T) == 2 ? style::standard : style::gpu});
}

TEMPLATE_TEST_CASE("integers are reduced in 64 bits", "", u8, s16, s64) {
  using T = TestType;
  using total = std::conditional_t<std::is_signed_v<T>, s64, u64>;
  using row = const std::vector<T>&;
  const auto x = noise<T>({5, 300});
  const auto odd = generate<T>(x.shape(), [&](int i) { return x.data()[i] | 1; });
  const auto sum = [](row r) {
    return std::accumulate(r.begin(), r.end(), u64{0}, std::plus<u64>());
  };
  const auto product = [](row r) {
    return std::accumulate(r.begin(), r.end(), u64{1}, std::multiplies<u64>());
  };
  subjects all = extremes_of(x, 1);
  all.insert(all.end(), {{"sum", sb::sum(x, {1}), host::reduce<total>(x, {1}, sum)},
                         {"prod", sb::prod(odd, {1}), host::reduce<total>(odd, {1}, product)}});
  check(all, {sizeof(T) == 2 ? style::gpu : style::standard});
}

/// Every sequence of three special values.
template <class T>
sb::tensor<T> special_rows() {
  const std::vector<float> values{0.F, -0.F, 1, -1, inf, -inf, odd_nan, 0x1p-24F};
  return generate<T>({512, 3}, [&](unsigned i) { return values[i / 3 >> 3 * (i % 3) & 7]; });
}

TEMPLATE_TEST_CASE("NaN, infinities and signed zeros are reduced in any order", "", sb::half, float,
                   double) {
  using T = TestType;
  const auto x = special_rows<T>();
  subjects all = extremes_of(x, 1);
  all.emplace_back("sum", sb::sum(x, {1}), host::reduce<T>(x, {1}, host::sum<host::working<T>>));
  check(all, {std::is_same_v<T, float> ? style::gpu : style::standard});
}

TEST_CASE("padding and segments add nothing to long rows of special values") {
  constexpr int n = 20'001;
  const std::vector<float> most{-0.F, -0.F, -inf, 1, inf, 3};
  const std::vector<float> few{-0.F, 0.F, -inf, odd_nan, -inf, 7};
  const auto x = generate<float>({most.size(), n}, [&](std::size_t i) {
    return i % n == 17'000 || i % n == n - 1 ? few[i / n] : most[i / n];
  });
  check({{"sum", sb::sum(x, {1}), tensor<float>({-0.F, 0.F, -inf, nan, nan, 3 * n + 8})},
         {"max", sb::max(x, {1}), tensor<float>({-0.F, 0.F, -inf, nan, inf, 7})},
         {"argmax", sb::argmax(x, 1), tensor<s64>({0, 17'000, 0, 17'000, 0, 17'000})}},
        {style::gpu});
}

TEST_CASE("an extreme is found along an outer axis") {
  const auto x = generate<s8>({40, 3, 11}, [](int i) { return i * i % 23 - 11; });
  check(extremes_of(x, 0));
  CHECK(sb::argmax(x, -2, sb::keepdims).shape() == sb::shape{40, 1, 11});
}

TEST_CASE("any non-zero byte is true to any, all and sum") {
  const auto bytes = tensor<u8>({0, 0, 0, 0, 2, 0, 255, 1, 128});
  const auto x = sb::view_bytes<bool>(bytes.data(), {3, 3}, {3, 1});
  check({{"any", sb::any(x, {1}), tensor<bool>({false, true, true})},
         {"all", sb::all(x, {1}), tensor<bool>({false, false, true})},
         {"sum", sb::sum(x, {1}), tensor<u64>({0, 1, 3})}},
        both_shapes);
}

TEST_CASE("empty axes give the identity, and a lone element itself") {
  const auto none = tensor<float>({}, {2, 0});
  const auto lone = tensor<float>({-0.F, odd_nan}, {2, 1});
  check({{"sum", sb::sum(none, {1}), tensor<float>({0, 0})},
         {"prod", sb::prod(none, {1}), tensor<float>({1, 1})},
         {"mean", sb::mean(none, {1}), tensor<float>({nan, nan})},
         {"variance", sb::variance(none, {1}), tensor<float>({nan, nan})},
         {"any", sb::any(none < 0, {1}), tensor<bool>({false, false})},
         {"all", sb::all(none < 0, {1}), tensor<bool>({true, true})},
         {"no rows", sb::max(none, {0}), tensor<float>({})},
         {"no rows to search", sb::argmax(none, 0), tensor<s64>({})},
         {"lone sum", sb::sum(lone, {1}), tensor<float>({-0.F, nan})},
         {"lone min", sb::min(lone, {1}), tensor<float>({-0.F, nan})},
         {"lone argmin", sb::argmin(lone, 1), tensor<s64>({0, 0})}});
}

TEST_CASE("the standard deviation, and the first true and false") {
  const auto flags = tensor<bool>({false, true, true, true, true, false}, {2, 3});
  check({{"stddev", sb::stddev(tensor<float>({2, 4, 4, 4, 5, 5, 7, 9})), tensor<float>({2}, {})},
         {"argmax", sb::argmax(flags, 1), tensor<s64>({1, 0})},
         {"argmin", sb::argmin(flags, 1), tensor<s64>({0, 2})}});
}

TEST_CASE("a reduction's errors name it and its axes") {
  const auto x = tensor<float>({}, {2, 0});
  CHECK_THROWS_WITH(sb::min(x, {1}), "min: axes (1) of shape (2, 0) hold no element");
  CHECK_THROWS_WITH(sb::max(x), "max: axes (0, 1) of shape (2, 0) hold no element");
  CHECK_THROWS_WITH(sb::argmax(x, -1), mentions("argmax: axes (1)"));
  CHECK_THROWS_WITH(sb::sum(x, {2}), mentions("sum: axis 2"));
  CHECK_THROWS_WITH(sb::mean(x, {0, -2}), mentions("mean: axes (0, -2)"));
}

TEST_CASE("element-wise work fuses into a reduction's input and output") {
  const auto a = noise<float>({6, 200}, 2), b = noise<float>({200}, 3);
  const auto distances = [](const auto& p, const auto& q) {
    return sb::sqrt(sb::sum((p - q) * (p - q), {1})) * 2;
  };
  const auto wanted = host::reduce<float>(a, {1}, [&](std::vector<float> row) {
    for (std::size_t i = 0; i < row.size(); ++i) row[i] -= b.data()[i];
    return std::sqrt(host::sum(host::squares(row))) * 2;
  });
  check({{"distances", distances(a, b), wanted}}, both_shapes);
  for (const style how : both_shapes) {
    const sb::opencl& on = device(how);
    CHECK(on.explain(distances(on.upload(a), on.upload(b))).kernel_count() == 1);
  }
}

}  // namespace
