// The expected values are NumPy's.
#include <limits>

#include "harness/harness.hpp"

using namespace test;

TEST_CASE("floor_divide of integers rounds down, and is 0 for a divisor of 0") {
  const auto a = tensor<s8>({7, -7, 7, -7, 6, 5, -128});
  const auto b = tensor<s8>({2, 2, -2, -2, -3, 0, -1});
  check({{"tensors", sb::floor_divide(a, b), tensor<s8>({3, -4, -4, 3, -2, 0, -128})},
         {"a scalar", sb::floor_divide(a, 4), tensor<s8>({1, -2, 1, -2, 1, 1, -32})}});
}

TEST_CASE("floor_divide of floats is the floor of the exact quotient") {
  constexpr float inf = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const auto a = tensor<float>({1, -7.5F, 7.5F, 0, 1, -1, 1, -1, inf, 0, 1e30F});
  const auto b = tensor<float>({0.1F, 2, -2, -3, 4, inf, 0, 0, 2, 0, 1e-30F});
  check({{"float", sb::floor_divide(a, b),
          tensor<float>({9, -4, -4, -0.F, 0, -1, inf, -inf, nan, nan, inf})},
         {"half", sb::floor_divide(-7, sb::cast<sb::half>(tensor<float>({2, -2}))),
          tensor<sb::half>({sb::half(-4.F), sb::half(3.F)})}});
  CHECK_THROWS_WITH(sb::floor_divide(a, tensor<float>({1, 2})), mentions("floor_divide: shapes"));
}
