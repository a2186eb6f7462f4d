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
