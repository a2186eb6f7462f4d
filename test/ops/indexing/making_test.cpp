// Tensors that are made from a few numbers. The values are NumPy's.
#include "harness/harness.hpp"

using namespace test;

TEST_CASE("zeros, ones and eye") {
  check({{"zeros", sb::zeros<float>({1, 2}), tensor<float>({0, 0}, {1, 2})},
         {"ones", sb::ones<s8>({3}), tensor<s8>({1, 1, 1})},
         {"square", sb::eye<float>(2), tensor<float>({1, 0, 0, 1}, {2, 2})},
         {"above", sb::eye<u8>(2, 3, 1), tensor<u8>({0, 1, 0, 0, 0, 1}, {2, 3})},
         {"below", sb::eye<u8>(2, 3, -1), tensor<u8>({0, 0, 0, 1, 0, 0}, {2, 3})}});
  CHECK_THROWS_AS(sb::eye<float>(-1), sb::error);
}

TEST_CASE("linspace ends exactly where it is told to") {
  check({{"closed", sb::linspace<float>(2, 3, 5), tensor<float>({2, 2.25, 2.5, 2.75, 3})},
         {"open", sb::linspace<float>(0, -1, 4, false), tensor<float>({0, -.25, -.5, -.75})},
         {"one", sb::linspace<float>(7, 9, 1), tensor<float>({7})},
         {"none", sb::linspace<float>(7, 9, 0), tensor<float>({})}});
  CHECK(cpu().eval(sb::linspace<double>(0.1, 0.7, 50))(49) == 0.7);
  CHECK_THROWS_WITH(sb::linspace<float>(0, 1, -2), mentions("linspace: the count -2"));
}
