#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <span>
#include <type_traits>
#include <vector>

#include "harness/harness.hpp"

/// Plain host arithmetic, for stating what a composed operator must give without calling another.
namespace test::host {

template <class T>
using working = std::conditional_t<sb::floating<T> && sizeof(T) == 2, float, T>;

/// One rounding, and the one NaN.
template <class T, class W>
T rounded(W x) {
  if constexpr (std::is_floating_point_v<W>) {
    if (std::isnan(x)) x = std::numeric_limits<W>::quiet_NaN();
  }
  return static_cast<T>(x);
}

/// A product that no compiler can fuse into an addition.
template <class W>
W times(W a, W b) {
  const volatile W product = a * b;
  return product;
}

/// The C library's `long double` function, rounded: it has 40 bits to spare.
inline float via(long double (*function)(long double), float x) {
  return static_cast<float>(function(x));
}

/// NaN propagates, and -0 < +0.
template <class W>
W maximum(W a, W b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a > b || (a == b && std::signbit(b)) ? a : b;
}

template <class W>
W minimum(W a, W b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

/// The order of every sum and product.
template <class W, class Fold>
W tree(std::span<const W> x, Fold fold) {
  if (x.size() == 1) return x[0];
  std::size_t p = 1;
  while (2 * p < x.size()) p *= 2;
  return fold(tree(x.first(p), fold), tree(x.subspan(p), fold));
}

template <class W>
W sum(const std::vector<W>& x) {
  return tree<W>(x, [](W a, W b) { return a + b; });
}

template <class W>
W mean(const std::vector<W>& x) {
  return sum(x) / static_cast<W>(x.size());
}

__extension__ using exact = __int128;

/// sum / count, rounded to the nearest float with ties to even, by binary long division.
inline float exact_quotient(exact sum, exact count) {
  if (sum <= 0) return sum == 0 ? 0.F : -exact_quotient(-sum, count);
  int exponent = 0;
  for (; sum < count << 23; --exponent) sum *= 2;
  for (; sum >= count << 24; ++exponent) count *= 2;
  const exact below = sum / count;
  const bool up = 2 * (sum % count) + below % 2 > count;
  return std::ldexp(static_cast<float>(static_cast<int>(below) + up), exponent);
}

template <class T>
float exact_mean(const std::vector<T>& x, std::int64_t count) {
  return exact_quotient(std::accumulate(x.begin(), x.end(), exact{0}), count);
}

template <class W, class F>
std::vector<W> each(std::vector<W> x, F f) {
  for (W& value : x) value = f(value);
  return x;
}

template <class W>
std::vector<W> squares(const std::vector<W>& x) {
  return each(x, [](W a) { return times(a, a); });
}

template <class W>
std::vector<W> deviations(const std::vector<W>& x) {
  return each(x, [m = mean(x)](W a) { return a - m; });
}

/// For each result of a reduction over `axes`, the row-major numbers of its elements, ascending.
inline std::vector<std::vector<std::int64_t>> groups(const sb::shape& shape, const sb::dims& axes) {
  std::vector<std::int64_t> firsts{0}, steps{0};
  std::int64_t stride = shape.count();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    stride /= shape[axis];
    auto& list = std::count(axes.begin(), axes.end(), axis) != 0 ? steps : firsts;
    std::vector<std::int64_t> finer;
    for (const std::int64_t start : list) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) finer.push_back(start + i * stride);
    }
    list = finer;
  }
  std::vector<std::vector<std::int64_t>> result;
  result.reserve(firsts.size());
  for (const std::int64_t first : firsts) {
    result.push_back(each(steps, [&](std::int64_t step) { return first + step; }));
  }
  return result;
}

template <class T>
std::vector<working<T>> gather(const sb::tensor<T>& dense, const std::vector<std::int64_t>& at) {
  std::vector<working<T>> values;
  values.reserve(at.size());
  for (const std::int64_t i : at) values.push_back(dense.data()[i]);
  return values;
}

/// `f` of each group of a dense tensor, with `axes` dropped.
template <class Out, class T, class F>
sb::tensor<Out> reduce(const sb::tensor<T>& x, const sb::dims& axes, F f) {
  sb::dims kept;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (std::count(axes.begin(), axes.end(), axis) == 0) kept.push_back(x.shape()[axis]);
  }
  const auto all = groups(x.shape(), axes);
  return generate<Out>(kept, [&](std::size_t i) { return rounded<Out>(f(gather(x, all[i]))); });
}

/// Floats of either sign and many sizes, so that the order of a sum shows; or any integers.
template <class T>
sb::tensor<T> noise(const sb::shape& shape, std::uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  return generate<T>(shape, [&](std::int64_t /*index*/) {
    const std::uint64_t bits = random();
    if constexpr (sb::floating<T>) {
      return std::ldexp(static_cast<double>(static_cast<std::int64_t>(bits)),
                        -60 - static_cast<int>(bits % 8));
    } else {
      return bits;
    }
  });
}

inline constexpr float inf = std::numeric_limits<float>::infinity();

/// Negative and with a payload, so that a result which passes it on is noticed.
inline constexpr float odd_nan = std::bit_cast<float>(0xffc12345U);

}  // namespace test::host
