#include <bit>
#include <cmath>

#include "harness/formulas.hpp"

using namespace test;

TEST_CASE("gelu_tanh follows its formula, which is within 5e-4 of gelu") {
  const auto x = generate<float>({200}, [](s64 i) { return static_cast<float>(i - 100) / 13; });
  const auto wanted = generate<float>({200}, [&](s64 i) {
    const float a = x.data()[i];
    const float cube = host::via([](long double b) { return b * b * b; }, a);
    const float inner = host::times(0.79788453F, a + host::times(0.044715F, cube));
    return host::times(0.5F, a) * (1 + host::via(tanhl, inner));
  });
  check({{"gelu_tanh", sb::gelu_tanh(x), wanted}});
  CHECK(cpu().item(sb::max(sb::abs(sb::gelu_tanh(x) - sb::gelu(x)))) < 5e-4F);
}

TEST_CASE("gelu_tanh has the bits of its formula with pow, for every significand and exponent") {
  const auto by_formula = [](const sb::expr<float>& x) {
    return (0.5F * x) * (1.F + sb::tanh(0.79788453F * (x + 0.044715F * sb::pow(x, 3.F))));
  };
  const auto significands = generate<float>(
      {1 << 23}, [](s64 i) { return std::bit_cast<float>(static_cast<u32>(0x3f800000 + i)); });
  check_same_bits("cubes", cpu().eval(sb::detail::cube_for_tanh(sb::expr(significands))),
                  cpu().eval(sb::pow(significands, 3.F)));
  const auto x = generate<float>({1 << 16}, [](s64 i) {
    return std::bit_cast<float>(static_cast<u32>(i << 16 | (i % 2 * i)));
  });
  check({{"exponents", sb::gelu_tanh(x), cpu().eval(by_formula(x))}});
}
