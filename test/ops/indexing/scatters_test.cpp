// scatter, bincount, nonzero and max_unpool.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using sb::combine;

namespace {

template <class I>
sb::tensor<I> below(s64 n, const sb::shape& shape) {
  std::mt19937_64 random(3);
  return generate<I>(shape, [&](s64) { return random() % static_cast<u64>(n); });
}

/// ONNX's ScatterElements of matrices.
template <class T, class F>
sb::tensor<T> by_formula(const sb::tensor<T>& x, const sb::tensor<s32>& indices,
                         const sb::tensor<T>& updates, int axis, F f) {
  auto y = cpu().eval(x);
  const s64 width = indices.shape()[1];
  for (s64 j = 0; j < indices.size(); ++j) {
    const s64 i = indices.data()[j];
    T& element = y.data()[axis == 0 ? i * x.shape()[1] + j % width : j / width * x.shape()[1] + i];
    element = static_cast<T>(f(element, updates.data()[j]));
  }
  return y;
}

template <class T>
sb::tensor<s64> counts_of(const sb::tensor<T>& x, s64 n) {
  std::vector<s64> counts(static_cast<std::size_t>(n));
  for (s64 i = 0; i < x.size(); ++i) ++counts[static_cast<std::size_t>(x.data()[i])];
  return tensor(counts);
}

}  // namespace

TEST_CASE("duplicates are applied in order") {
  const auto zeros = tensor<float>({0, 0});
  check({{"add",
          sb::scatter(zeros, tensor<s64>({0, 0, 0, -1}), tensor<float>({0x1p24F, 1, -0x1p24F, 7}),
                      0, combine::add),
          tensor<float>({0, 7})},
         {"replace", sb::scatter(zeros, tensor<s64>({1, 1, 1}), tensor<float>({4, 5, 6}), 0),
          tensor<float>({0, 6})},
         {"a scalar", sb::scatter(zeros, tensor<u8>({1, 1}), 2, 0, combine::add),
          tensor<float>({0, 4})},
         {"none", sb::scatter(zeros, tensor<s64>({}), 2, 0), zeros}},
        both_shapes);
}

TEST_CASE("scatter follows ONNX with many duplicates") {
  const auto x = host::noise<float>({23, 300});
  const auto updates = host::noise<float>({900, 11}, 2);
  const auto rows = below<s32>(23, {900, 11});
  const auto long_updates = host::noise<float>({2, 4500}, 2);
  const auto one_place = below<s32>(1, {2, 4500});
  const auto small = host::noise<s16>({20, 9});
  const auto factors = host::noise<s16>({17, 6}, 2);
  const auto columns = below<s32>(9, {17, 6});
  const auto last = [](float, float b) { return b; };
  const auto least = [](s16 a, s16 b) { return std::min(a, b); };
  check(
      {{"add", sb::scatter(x, rows, updates, 0, combine::add),
        by_formula(x, rows, updates, 0, std::plus())},
       {"replace", sb::scatter(x, rows, updates, 0), by_formula(x, rows, updates, 0, last)},
       {"replace a few", sb::scatter(x, sb::slice(rows, 0, 0, 30), sb::slice(updates, 0, 0, 30), 0),
        by_formula(x, sb::slice(rows, 0, 0, 30), updates, 0, last)},
       {"maximum", sb::scatter(x, rows, updates, 0, combine::maximum),
        by_formula(x, rows, updates, 0, host::maximum<float>)},
       {"one place a row", sb::scatter(x, one_place, long_updates, 1, combine::add),
        by_formula(x, one_place, long_updates, 1, std::plus())},
       {"multiply", sb::scatter(small, columns, factors, 1, combine::multiply),
        by_formula(small, columns, factors, 1, std::multiplies())},
       {"minimum", sb::scatter(small, columns, factors, -1, combine::minimum),
        by_formula(small, columns, factors, 1, least)}},
      both_shapes);
}

TEST_CASE("halves are combined in float, and what is only moved keeps its bits") {
  const auto nan = sb::half::from_bits(0xfd01);
  const auto x = tensor<sb::half>({sb::half(2048), nan, sb::half(1)});
  check({{"add", sb::scatter(x, tensor<s32>({0, 0}), sb::half(1), 0, combine::add),
          tensor<sb::half>({sb::half(2050), nan, sb::half(1)})},
         {"replace", sb::scatter(x, tensor<s32>({2}), tensor<sb::half>({nan}), 0),
          tensor<sb::half>({sb::half(2048), nan, nan})}});
}

// A GPU applies a few updates in turn, and sorts many.
TEMPLATE_TEST_CASE("a NaN that a scatter computes is the canonical one", "", sb::half, sb::bfloat16,
                   float, double) {
  using T = TestType;
  const s64 count = GENERATE(2, 200);
  const T odd(host::odd_nan);
  const T canonical(std::numeric_limits<float>::quiet_NaN());
  const T infinity(std::numeric_limits<float>::infinity());
  const T negative_infinity(-std::numeric_limits<float>::infinity());
  const auto places = generate<s32>({count}, [](s64 j) { return j % 2; });
  const auto updates = generate<T>({count}, [&](s64) { return negative_infinity; });
  check({{"add", sb::scatter(tensor<T>({odd, infinity, odd}), places, updates, 0, combine::add),
          tensor<T>({canonical, canonical, odd})}},
        both_shapes);
}

TEST_CASE("a scatter may overwrite its own operand") {
  for (const sb::backend* on : backends()) {
    const auto x = on->upload({1, 2, 0});
    on->assign(x, sb::scatter(x, x, x * 10, 0));
    check_same_bits("permuted", downloaded(*on, x), tensor<s32>({0, 10, 20}));
  }
}

TEST_CASE("bincount counts, whatever the number of bins") {
  const auto bytes = host::noise<u8>({301, 333});
  const auto crop = cpu().eval(sb::slice(sb::reshape(bytes, {-1}), 0, 3, 1000));
  const auto many = below<s32>(50'000, {70'001});
  const auto equal = below<s64>(1, {40'000});
  check({{"bytes", sb::bincount(bytes, 256), counts_of(bytes, 256)},
         {"unaligned", sb::bincount(sb::slice(sb::reshape(bytes, {-1}), 0, 3, 1000), 256),
          counts_of(crop, 256)},
         {"many bins", sb::bincount(many, 50'000), counts_of(many, 50'000)},
         {"equal values", sb::bincount(equal, 3000), counts_of(equal, 3000)},
         {"no values", sb::bincount(tensor<s8>({}), 2), tensor<s64>({0, 0})}},
        both_shapes);
}

TEST_CASE("nonzero lists indices in row-major order") {
  const auto sparse = generate<s16>({50, 3, 70}, [](s64 i) { return i % 97 == 5 ? i : 0; });
  const auto wanted = generate<s64>({3, 109}, [](s64 n) {
    const s64 i = n % 109 * 97 + 5;
    return n < 109 ? i / 210 : n < 218 ? i / 70 % 3 : i % 70;
  });
  for (const sb::backend* on : backends(both_shapes)) {
    const auto found = [&](const auto& x) { return downloaded(*on, on->nonzero(on->upload(x))); };
    check_same_bits("sparse", found(sparse), wanted);
    check_same_bits("zeros and NaN", found(tensor<float>({-0.F, host::odd_nan, 0, 1e-45F})),
                    tensor<s64>({1, 3}, {1, 2}));
    CHECK(found(tensor<float>({0, 0}, {2, 1})).shape() == sb::shape{2, 0});
    CHECK(found(tensor<float>({3}, {})).shape() == sb::shape{0, 1});
    CHECK(found(tensor<float>({}, {0, 4})).shape() == sb::shape{2, 0});
  }
}

TEST_CASE("max_unpool puts each element at its row-major index") {
  check(
      {{"2 x 3", sb::max_unpool(tensor<float>({5, 6}, {1, 2}), tensor<s64>({4, 0}, {1, 2}), {2, 3}),
        tensor<float>({6, 0, 0, 0, 5, 0}, {2, 3})}});
}

TEST_CASE("scatters refuse what does not fit") {
  const auto x = host::noise<float>({2, 3});
  CHECK_THROWS_WITH(sb::scatter(x, tensor<s32>({0}), 1.F, 0), mentions("need the rank of (2, 3)"));
  CHECK_THROWS_WITH(sb::scatter(x, sb::constant(0, {1, 4}), 1.F, 0), mentions("only along axis 0"));
  CHECK_THROWS_WITH(sb::scatter(x, sb::constant(0, {s64{1} << 32, 1}), 1.F, 0),
                    mentions("too many"));
  CHECK_THROWS_WITH(sb::scatter(x > 0, sb::constant(0, {1, 1}), true, 0, combine::add),
                    mentions("only integers and floats"));
  CHECK_THROWS_WITH(sb::bincount(tensor<s32>({0}), 0), mentions("0 bins for 1 values"));
  CHECK_THROWS_WITH(sb::max_unpool(x, tensor<s32>({0}), {9}), mentions("differ"));
}
