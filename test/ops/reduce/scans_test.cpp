// cumsum and cumprod.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// Each element is the tree of those up to it, computed afresh.
template <class T>
sb::tensor<T> by_formula(const sb::tensor<T>& x, s64 axis, const sb::scan_options& options = {}) {
  using W = host::working<T>;
  auto y = cpu().empty<T>(x.shape());
  for (std::vector<s64> line : host::groups(x.shape(), {axis})) {
    if (options.reverse) std::ranges::reverse(line);
    const std::vector<W> terms = host::gather(x, line);
    for (std::size_t k = 0; k < line.size(); ++k) {
      const std::size_t count = options.exclusive ? k : k + 1;
      y.data()[line[k]] = host::rounded<T>(
          count == 0 ? W{0} : host::tree(std::span(terms).first(count), std::plus<W>()));
    }
  }
  return y;
}

}  // namespace

TEST_CASE("a running sum never falls") {
  constexpr float big = 0x1p24F;
  check({{"2^24 and ones", sb::cumsum(tensor<float>({big, 1, 1, 1, 0}), 0),
          tensor<float>({big, big, big, big + 2, big + 2})},
         {"zeros and NaN", sb::cumsum(tensor<float>({-0.F, host::odd_nan}), 0),
          cpu().eval(tensor<float>({-0.F, host::odd_nan}) * 1.F)},
         {"a lone NaN", sb::cumsum(tensor<float>({host::odd_nan}), 0),
          cpu().eval(tensor<float>({host::odd_nan}) * 1.F)}},
        both_shapes);
}

TEST_CASE("element k of cumsum is the sum of the first k + 1") {
  subjects all;
  const auto add = [&](const auto& x, s64 axis, const sb::scan_options& options = {}) {
    all.emplace_back(sb::format("{} along {}", x.shape().str(), axis), sb::cumsum(x, axis, options),
                     by_formula(x, axis, options));
  };
  for (const s64 length : {3, 16, 17, 1000}) add(host::noise<float>({9, length}), 1);
  add(host::noise<float>({4100}), 0);
  add(host::noise<float>({2, 530, 19}), 1);
  add(host::noise<double>({2, 700}), 1);
  add(host::noise<sb::half>({300}), 0);
  add(host::noise<float>({3, 513}), 1, {.exclusive = true, .reverse = true});
  add(host::noise<float>({257, 3}), 0, {.exclusive = true});
  check(all, both_shapes);
}

TEST_CASE("a long scan has the bits of sum, wherever it is cut") {
  const auto x = host::noise<float>({2, 300'004});
  const auto scanned = cpu().eval(sb::cumsum(x, -1));
  for (const s64 count : {4096, 4097, 65'535, 262'145, 300'004}) {
    check_same_bits(sb::format("{} elements", count),
                    cpu().eval(sb::slice(scanned, 1, count - 1, count)),
                    oracle().eval(sb::sum(sb::slice(x, 1, 0, count), {1}, sb::keepdims)));
  }
  check({{"aligned", sb::cumsum(x, -1)},
         {"a crop", sb::cumsum(sb::slice(sb::reshape(x, {-1}), 0, 1, 99'999), 0)}},
        both_shapes);
}

TEST_CASE("scans have the dtypes of sum and prod") {
  check({{"bytes", sb::cumsum(tensor<s8>({100, 100, -1}), 0), tensor<s64>({100, 200, 199})},
         {"bool", sb::cumsum(tensor<bool>({true, false, true}), 0), tensor<u64>({1, 1, 2})},
         {"wrapping", sb::cumprod(tensor<s64>({-3, s64{1} << 62, 2}), 0),
          tensor<s64>({-3, s64{1} << 62, std::numeric_limits<s64>::min()})},
         {"exclusive", sb::cumprod(tensor<float>({2, 3, 4}), 0, {.exclusive = true}),
          tensor<float>({1, 2, 6})},
         {"reversed", sb::cumprod(tensor<float>({2, 3, 4}), 0, {.reverse = true}),
          tensor<float>({24, 12, 4})},
         {"empty", sb::cumsum(tensor<float>({}, {0, 3}), 1), tensor<float>({}, {0, 3})}});
  CHECK_THROWS_WITH(sb::cumsum(sb::constant(1.F), 0), mentions("cumsum: axis 0 is out of range"));
}
