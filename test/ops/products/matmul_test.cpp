// What a matrix product's bits are, and which shapes it takes.
#include <bit>
#include <cmath>

#include "harness/product_formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;

namespace {

template <class T>
sb::tensor<T> scalar(T x) {
  return tensor<T>({x}, {});
}

template <class Out, class A, class B>
subject with_formula(s64 rows, s64 length, s64 columns) {
  const auto a = noise<A>({rows, length}, 1);
  const auto b = noise<B>({length, columns}, 2);
  return {sb::format("{} x {} x {}", rows, length, columns), sb::matmul<Out>(a, b),
          host::matmul<Out>(a, b)};
}

/// The same elements, with the last two axes swapped in memory.
template <class T>
sb::tensor<T> by_columns(const sb::tensor<T>& x) {
  return sb::transpose(cpu().eval(sb::transpose(x)));
}

}  // namespace

TEST_CASE("a dot product rounds once for each term, and has one zero and one NaN") {
  const float x = 1 + 0x1p-12F;
  const auto dot = [](const std::vector<float>& a, const std::vector<float>& b) {
    return sb::matmul(tensor(a), tensor(b));
  };
  const auto nan = scalar(host::rounded<float>(host::odd_nan));
  check({{"fused", dot({-1, x}, {1, x}), scalar(std::bit_cast<float>(0x3a000400))},
         {"underflow", dot({-1e-30F}, {1e-30F}), scalar(0.F)},
         {"subnormal", dot({0x1p-100F}, {-0x1p-49F}), scalar(-0x1p-149F)},
         {"no zero is skipped", dot({0, 1}, {host::inf, 3}), nan},
         {"a payload", dot({host::odd_nan, 1}, {2, 3}), nan}},
        both_shapes);
}

TEST_CASE("terms are added in runs of 512, and runs by the tree") {
  const auto in_runs = generate<float>({1027}, [](s64 k) { return k == 0 ? 1 << 24 : 1; });
  const auto by_tree =
      generate<float>({2048}, [](s64 k) { return k == 0 ? 1 << 24 : k % 512 == 0; });
  const auto ones = [](const sb::shape& shape) { return cpu().eval(sb::full<float>(shape, 1.F)); };
  check({{"runs", sb::matmul(in_runs, ones({1027})), scalar(0x1p24F + 516)},
         {"tree", sb::matmul(by_tree, ones({2048})), scalar(0x1p24F + 2)},
         {"in a batch",
          sb::matmul(cpu().eval(sb::broadcast_to(by_tree, {3, 20, 2048})), ones({2048, 17})),
          cpu().eval(sb::full<float>({3, 20, 17}, 0x1p24F + 2))}},
        both_shapes);
}

TEST_CASE("16-bit floats add up in float, and bytes in 32 bits") {
  const auto halves = [](const std::vector<float>& x) { return sb::cast<sb::half>(tensor(x)); };
  check({{"half", sb::matmul(halves({300, 300, 1}), halves({300, -300, 5})), scalar(sb::half(5.F))},
         {"bytes",
          sb::matmul<s32>(tensor<u8>({250, 251, 252, 253}), tensor<s8>({120, 121, 122, 123})),
          scalar(122234)}},
        both_shapes);
}

TEST_CASE("float products follow the formula") {
  check({with_formula<float, float, float>(19, 2600, 21),
         with_formula<float, float, float>(1, 1537, 70),
         with_formula<double, double, double>(17, 1030, 18),
         with_formula<sb::half, sb::half, sb::half>(17, 40, 18),
         with_formula<sb::bfloat16, float, sb::half>(18, 520, 17)},
        both_shapes);
}

TEST_CASE("integer products are the low bits of the exact sum") {
  check({with_formula<s32, u8, s8>(33, 608, 35), with_formula<s32, s8, s8>(18, 77, 70),
         with_formula<u32, u8, u8>(7, 130, 65), with_formula<u8, s8, u8>(17, 33, 19),
         with_formula<s32, s32, s16>(17, 530, 18), with_formula<s64, u64, s8>(18, 40, 17)},
        both_shapes);
}

TEST_CASE("the largest bytes wrap in a long sum, and do not saturate") {
  constexpr s64 length = 70'000;
  const auto a = cpu().eval(sb::full<u8>({16, length}, 255));
  const auto b = by_columns(cpu().eval(sb::full<s8>({length, 16}, -128)));
  const auto wanted = cpu().eval(sb::full<s32>({16, 16}, static_cast<s32>(length * 255 * -128)));
  for (const sb::backend* on : backends(both_shapes)) {
    if (on == &oracle()) continue;  // It would take seconds.
    const auto sums =
        on->eval(sb::matmul<s32>(on->upload(a), sb::transpose(on->upload(sb::transpose(b)))));
    check_same_bits("wrapped", downloaded(*on, sums), wanted);
  }
}

TEST_CASE("a long product stays close to long double's") {
  constexpr s64 length = 100'000;
  const auto a = cpu().eval(sb::abs(noise<float>({length}, 1)));
  const auto b = cpu().eval(sb::abs(noise<float>({length}, 2)));
  long double wanted = 0;
  for (s64 k = 0; k < length; ++k) wanted += static_cast<long double>(a.data()[k]) * b.data()[k];
  // One chain of all the terms is off by more than 1e-5.
  for (const sb::backend* on : backends())
    CHECK(std::abs(on->item(sb::matmul(on->upload(a), on->upload(b))) / wanted - 1) < 2e-7);
}

TEST_CASE("no layout of the operands changes a bit") {
  const auto a = noise<float>({35, 530}, 1);
  const auto b = noise<float>({530, 37}, 2);
  const auto wanted = host::matmul<float>(a, b);
  const auto backwards = [](const sb::tensor<float>& x, int axis) {
    return sb::flip(cpu().eval(sb::flip(x, axis)), axis);
  };
  // Along this axis of two digits, the address jumps whenever the second digit wraps.
  const auto in_digits = [](const sb::tensor<float>& x, const sb::shape& digits,
                            const sb::dims& swap) {
    const auto stored = cpu().eval(sb::transpose(sb::reshape(x, digits), swap));
    return sb::reshape(sb::expr<float>(sb::transpose(stored, swap)), x.shape());
  };
  check({{"a's rows jump", sb::matmul(in_digits(a, {5, 7, 530}, {1, 0, 2}), b), wanted},
         {"a's terms jump", sb::matmul(in_digits(a, {35, 10, 53}, {0, 2, 1}), b), wanted},
         {"b's terms jump", sb::matmul(a, in_digits(b, {10, 53, 37}, {1, 0, 2})), wanted},
         {"nt", sb::matmul(a, by_columns(b)), wanted},
         {"tn", sb::matmul(by_columns(a), b), wanted},
         {"backwards", sb::matmul(backwards(a, 1), backwards(b, 1)), wanted},
         {"transposed", sb::transpose(sb::matmul(sb::transpose(b), sb::transpose(a))), wanted}},
        both_shapes);
}

TEST_CASE("a row alone equals that row in any batch") {
  const auto a = noise<float>({150, 1100}, 1);
  const auto b = noise<float>({1100, 130}, 2);
  const auto wanted = host::matmul<float>(sb::slice(a, 0, 0, 1), b);
  for (const sb::backend* on : backends(both_shapes)) {
    if (on == &oracle()) continue;  // It has one way to compute.
    const auto rows = on->upload(a);
    const auto weights = on->upload(b);
    for (const s64 count : {1, 3, 16, 150}) {
      const auto all = on->eval(sb::matmul(sb::slice(rows, 0, 0, count), weights));
      check_same_bits(sb::format("of {}", count), downloaded(*on, sb::slice(all, 0, 0, 1)), wanted);
    }
  }
}

TEST_CASE("matmul has NumPy's shapes") {
  const auto shape_of = [](const sb::shape& a, const sb::shape& b) {
    return sb::matmul(sb::full<float>(a, 1.F), sb::full<float>(b, 1.F)).shape();
  };
  CHECK(shape_of({3}, {3}) == sb::shape{});
  CHECK(shape_of({3}, {5, 3, 4}) == sb::shape{5, 4});
  CHECK(shape_of({5, 2, 3}, {3}) == sb::shape{5, 2});
  CHECK(shape_of({7, 1, 2, 3}, {5, 3, 4}) == sb::shape{7, 5, 2, 4});
  CHECK(shape_of({0, 2, 3}, {1, 3, 4}) == sb::shape{0, 2, 4});

  const auto x = generate<float>({2, 2, 2, 3}, [](s64 i) { return i + 1; });
  const auto deep = noise<s32>({2, 1, 2, 1, 3, 1, 2, 3}, 1);
  const auto wide = noise<s32>({2, 1, 2, 1, 2, 3, 4}, 2);
  check({{"swapped batch axes",
          sb::matmul(sb::transpose(x, {0, 2, 1, 3}), tensor<float>({1, 10, 100})),
          tensor<float>({321, 987, 654, 1320, 1653, 2319, 1986, 2652}, {2, 2, 2})},
         {"rank 8", sb::matmul(deep, wide)}},
        both_shapes);

  const auto a = noise<float>({2, 1, 17, 9}, 1);
  const auto b = noise<float>({3, 9, 18}, 2);
  const auto all = cpu().eval(sb::reshape(sb::matmul(a, b), {6, 17, 18}));
  const auto matrix = [](const sb::tensor<float>& of, s64 i) {
    return sb::reshape(sb::slice(of, 0, i, i + 1), {-1, of.shape()[of.rank() - 1]});
  };
  for (s64 i = 0; i < 6; ++i)
    check_same_bits("broadcast", matrix(all, i),
                    host::matmul<float>(matrix(a, i / 3), matrix(b, i % 3)));
}

TEST_CASE("no terms give +0, also in a used buffer") {
  for (const sb::backend* on : backends()) {
    const auto out = on->eval(sb::full<float>({2, 3}, -7.F));
    on->assign(out, sb::matmul(on->empty<float>({2, 0}), on->empty<float>({0, 3})));
    check_same_bits("zeros", downloaded(*on, out), tensor<float>({0, 0, 0, 0, 0, 0}, {2, 3}));
  }
}

TEST_CASE("a product can be assigned to its own operand") {
  const auto a = noise<float>({70, 70}, 1);
  const auto wanted = host::matmul<float>(a, a);
  for (const sb::backend* on : backends(both_shapes)) {
    const auto x = on->eval(on->upload(a) * 1.F);
    on->assign(x, sb::matmul(x, x));
    check_same_bits("square", downloaded(*on, x), wanted);
  }
}

TEST_CASE("shapes that do not fit a matmul are both named") {
  const auto product = [](const sb::shape& a, const sb::shape& b) {
    return sb::matmul(sb::full<float>(a, 1.F), sb::full<float>(b, 1.F));
  };
  CHECK_THROWS_WITH(product({2, 3}, {4, 5}), mentions("matmul: shapes (2, 3) and (4, 5)") &&
                                                 mentions("rows of 3") && mentions("columns of 4"));
  CHECK_THROWS_WITH(product({2, 1}, {4, 5}), mentions("(2, 1) and (4, 5)"));
  CHECK_THROWS_WITH(product({2, 2, 3}, {3, 3, 5}),
                    mentions("(2, 2, 3) and (3, 3, 5)") && mentions("batch axes"));
  CHECK_THROWS_WITH(product({}, {3}), mentions("each needs an axis"));
}

TEST_CASE("a product's operand and its result can have more than 2^31 elements", "[large][slow]") {
  constexpr s64 rows = 65536;
  constexpr s64 columns = 32769;
  const auto down = generate<u8>({rows, 2}, [](s64 i) { return i % 251; });
  const auto across = generate<u8>({2, columns}, [](s64 j) { return j % 241; });
  const auto last_rows = host::matmul<u8>(sb::slice(down, 0, rows - 3, rows), across);
  const auto weights = noise<u8>({columns, 1});
  for (const sb::backend* on : backends()) {
    if (on == &oracle()) continue;  // It would hold several such tensors at once.
    sb::tensor<u8> all;
    try {
      all = on->empty<u8>({rows, columns});
    } catch (const sb::error& fault) {
      WARN("Skipped: " << fault.what());
      continue;
    }
    on->assign(all, sb::matmul(on->upload(down), on->upload(across)));
    check_same_bits("result", downloaded(*on, sb::slice(all, 0, rows - 3, rows)), last_rows);
    const auto sums = on->eval(sb::matmul<s32>(all, on->upload(weights)));
    check_same_bits("operand", downloaded(*on, sb::slice(sums, 0, rows - 3, rows)),
                    host::matmul<s32>(last_rows, weights));
  }
}
