// What the bits of a product in fixed16 are, and how near they are to the exact product.
#include <bit>
#include <cmath>

#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;

namespace {

sb::tensor<float> scalar(float x) { return tensor<float>({x}, {}); }

sb::expr<float> dot(const std::vector<float>& a, const std::vector<float>& b) {
  return sb::matmul(tensor(a), tensor(b), sb::fixed16);
}

/// The other form that docs/products.md gives: three products of bytes. It is for finite terms.
float from_bytes(const float* a, const float* b, s64 count) {
  float sum = 0;
  for (s64 first = 0; first < count; first += 512) {
    const s64 stop = std::min(first + 512, count);
    const auto greatest = [&](const float* x) {
      const auto [low, high] = std::minmax_element(x + first, x + stop);
      return std::max(-*low, *high);
    };
    const auto bytes = [](float x, float m) {
      const int q = m == 0 ? 0 : static_cast<int>(std::nearbyint(host::times(x / m, 32512.F)));
      return std::pair<int, int>((q + 128) >> 8, static_cast<s8>(q));
    };
    const float m_a = greatest(a);
    const float m_b = greatest(b);
    int total = 0;
    for (s64 k = first; k < stop; ++k) {
      const auto [high_a, low_a] = bytes(a[k], m_a);
      const auto [high_b, low_b] = bytes(b[k], m_b);
      total += 256 * high_a * high_b + high_a * low_b + low_a * high_b;
    }
    sum = std::fma(static_cast<float>(total), host::times(m_a / 2032, m_b / 2032), sum);
  }
  return host::rounded<float>(sum + 0);
}

/// `a` times the transpose of `b`.
subject with_formula(const std::string& name, const sb::tensor<float>& a,
                     const sb::tensor<float>& b) {
  const s64 terms = a.shape()[1];
  const s64 columns = b.shape()[0];
  return {name, sb::matmul(a, sb::transpose(b), sb::fixed16),
          generate<float>({a.shape()[0], columns}, [&](s64 i) {
            return from_bytes(a.data() + i / columns * terms, b.data() + i % columns * terms,
                              terms);
          })};
}

/// Line i has noise times 2^(`first` + i * `step`).
sb::tensor<float> in_binades(s64 lines, s64 terms, int first, int step, u64 seed) {
  const auto x = noise<float>({lines, terms}, seed);
  return generate<float>(x.shape(), [&](s64 i) {
    return std::ldexp(x.data()[i], first + static_cast<int>(i / terms) * step);
  });
}

}  // namespace

TEST_CASE("fixed16 gives the values that its formula was designed with") {
  std::vector<float> apart(513);
  std::vector<float> last(513);
  apart[0] = 1e5F;
  apart[512] = last[512] = 1;
  check({{"three terms", dot({1, 2, 3}, {4, 5, 6}), scalar(std::bit_cast<float>(0x42000008))},
         {"at the limit of int32", dot(std::vector(1024, -7.F), std::vector(1024, 9.F)),
          scalar(-64512.004F)},
         {"a small term beside a large one", dot({1e5F, 1}, {0, 1}), scalar(0.F)},
         {"the same in a run of its own", dot(apart, last), scalar(1.F)}},
        both_shapes);
}

TEST_CASE("fixed16 follows the formula, round every run and group of lines") {
  subjects all;
  for (const auto& [rows, terms, columns] : std::initializer_list<std::array<s64, 3>>{
           {1, 511, 9}, {7, 513, 33}, {8, 64, 1}, {13, 1025, 65}, {9, 2560, 8}, {66, 65, 17}}) {
    all.push_back(with_formula(sb::format("{} x {} x {}", rows, terms, columns),
                               noise<float>({rows, terms}, 1), noise<float>({columns, terms}, 2)));
  }
  check(all, both_shapes);
}

TEST_CASE("fixed16 rounds ties to even, after it has divided") {
  // Each term is near a tie. Times 32512 / m, some would fall on its other side.
  const auto ties = generate<float>({40, 512}, [](s64 i) {
    const double m = 1 + static_cast<double>(i >> 9) / 7;
    return i % 512 == 0 ? m : m * (static_cast<double>(i * 61 % 65000) - 32499.5) / 32512;
  });
  check({with_formula("ties", ties, noise<float>({9, 512}))}, both_shapes);
}

TEST_CASE("fixed16 takes zero runs, subnormals, infinities and NaN", "[flushing]") {
  const auto a = in_binades(18, 600, -152, 16, 1);
  const auto b = in_binades(11, 600, -145, 26, 2);
  std::fill_n(a.data() + 600 * 9, 512, -0.F);
  std::fill_n(b.data() + 600 * 5 + 512, 88, 0.F);

  const auto odd = noise<float>({9, 600}, 3);
  odd.data()[7] = -host::inf;
  odd.data()[600 + 599] = host::odd_nan;
  const auto zeros = cpu().eval(sb::zeros<float>({600, 10}));
  const auto spoiled = generate<float>(
      {9, 10}, [](s64 i) { return i < 20 ? host::rounded<float>(host::odd_nan) : 0.F; });
  const subjects all{
      with_formula("every binade", a, b),
      with_formula("one row", cpu().eval(sb::slice(a, 0, 1, 2)), b),
      {"an infinity or a NaN spoils its row", sb::matmul(odd, zeros, sb::fixed16), spoiled},
      {"or its column",
       sb::transpose(sb::matmul(sb::transpose(zeros), sb::transpose(odd), sb::fixed16)), spoiled}};
  check(all, both_shapes);
  check(all, flushing_styles());
}

TEST_CASE("in fixed16 a row has the same bits alone, in any batch and with zeros after it") {
  const auto a = noise<float>({2, 35, 700}, 1);
  const auto b = noise<float>({700, 19}, 2);
  const auto row = sb::reshape(sb::slice(sb::slice(a, 0, 1, 2), 1, 20, 21), {700});
  const auto alone = oracle().eval(sb::matmul(row, b, sb::fixed16));
  const auto picked = [](const sb::expr<float>& y) {
    return sb::reshape(sb::slice(sb::reshape(y, {70, 19}), 0, 55, 56), {19});
  };
  const auto many = cpu().eval(sb::broadcast_to(b, {2, 700, 19}));
  check(
      {{"alone", sb::matmul(row, b, sb::fixed16), alone},
       {"among rows", picked(sb::matmul(a, b, sb::fixed16)), alone},
       {"among matrices", picked(sb::matmul(a, many, sb::fixed16)), alone},
       {"as a column", sb::matmul(sb::transpose(b), row, sb::fixed16), alone},
       {"with zeros",
        sb::matmul(sb::pad(row, 0, 0, 900, 0.F), sb::pad(b, 0, 0, 900, 0.F), sb::fixed16), alone}},
      both_shapes);
}

TEST_CASE("fixed16 keeps within its stated bound of the exact product") {
  constexpr s64 terms = 1700;
  constexpr s64 lines = 24;
  const auto a = noise<float>({lines, terms}, 1);
  const auto b = noise<float>({lines, terms}, 2);
  // The first line of each is the worst case: both low bytes are -128, and were rounded downward.
  for (s64 k = 0; k < terms; ++k) a.data()[k] = b.data()[k] = k % 512 == 0 ? 32512 : 32384.49F;
  for (s64 k = terms; k < 4 * terms; k += 97) a.data()[k] *= 1000;
  const auto got = cpu().eval(sb::matmul(a, sb::transpose(b), sb::fixed16));

  long double closest = 0;
  for (s64 i = 0; i < got.size(); ++i) {
    const float* const x = a.data() + i / lines * terms;
    const float* const y = b.data() + i % lines * terms;
    long double exact = 0;
    long double bound = 0;
    for (s64 first = 0; first < terms; first += 512) {
      const s64 stop = std::min(first + 512, terms);
      long double m_x = 0;
      long double m_y = 0;
      for (s64 k = first; k < stop; ++k) {
        m_x = std::max<long double>(m_x, std::abs(x[k]));
        m_y = std::max<long double>(m_y, std::abs(y[k]));
      }
      for (s64 k = first; k < stop; ++k) {
        exact += static_cast<long double>(x[k]) * y[k];
        bound += 1.6e-5L * (std::abs(x[k]) * m_y + m_x * std::abs(y[k]) + m_x * m_y) +
                 (4 + 4) * 0x1p-24L * m_x * m_y;
      }
    }
    closest = std::max(closest, std::abs(got.data()[i] - exact) / bound);
  }
  CHECK(closest <= 1);
  CHECK(closest > 0.9);
}

TEST_CASE("fixed16 has matmul's shapes and its floats of up to 32 bits") {
  const auto halves = noise<sb::half>({3, 1, 5, 70}, 1);
  const auto brain = noise<sb::bfloat16>({2, 70, 9}, 2);
  const auto wide =
      oracle().eval(sb::matmul(cpu().eval(sb::broadcast_to(sb::cast<float>(halves), {3, 2, 5, 70})),
                               cpu().eval(sb::cast<float>(brain)), sb::fixed16));
  const auto empty = [](const sb::shape& shape) { return cpu().empty<float>(shape); };
  check({{"mixed", sb::matmul<float>(halves, brain, sb::fixed16), wide},
         {"rounded once", sb::matmul<sb::half>(halves, brain, sb::fixed16),
          cpu().eval(sb::cast<sb::half>(wide))},
         {"full is the plain product", sb::matmul<float>(halves, brain, sb::precision::full),
          cpu().eval(sb::matmul<float>(halves, brain))},
         {"no terms", sb::matmul(empty({2, 3, 0}), empty({0, 4}), sb::fixed16),
          cpu().eval(sb::zeros<float>({2, 3, 4}))},
         {"no rows", sb::matmul(empty({2, 0, 3}), noise<float>({3, 4}), sb::fixed16),
          empty({2, 0, 4})}});
  CHECK_THROWS_WITH(sb::matmul(empty({2, 2, 3}), empty({4, 2}), sb::fixed16),
                    mentions("shapes (2, 2, 3) and (4, 2) do not fit"));
  const sb::any_expr doubles = noise<double>({2, 2});
  CHECK_THROWS_WITH(sb::matmul(doubles, doubles, sb::fixed16),
                    mentions("fixed16 is for half, bfloat16 and float"));
}
