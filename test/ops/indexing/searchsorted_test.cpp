#include <algorithm>
#include <limits>

#include "harness/harness.hpp"

using namespace test;

TEST_CASE("searchsorted gives the standard library's bounds, at every short length") {
  const auto values = generate<s32>({30}, [](s64 i) { return i - 3; });
  for (s64 length = 0; length <= 34; ++length) {
    const auto sorted = generate<s32>({length}, [](s64 i) { return i / 3 * 2; });
    const s32* const first = sorted.data();
    const auto lower = generate<s64>({30}, [&](s64 i) {
      return std::lower_bound(first, first + length, values.data()[i]) - first;
    });
    const auto upper = generate<s64>({30}, [&](s64 i) {
      return std::upper_bound(first, first + length, values.data()[i]) - first;
    });
    check({{"left", sb::searchsorted(sorted, values), lower},
           {"right", sb::searchsorted(sorted, values, sb::side::right), upper}},
          length == 21 ? both_shapes : styles{});
  }
}

TEST_CASE("searchsorted takes NaN as the greatest, and both zeros as equal") {
  constexpr float inf = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const auto sorted = tensor<float>({-inf, -0.F, 0.F, 1e-45F, inf, nan});
  const auto values = tensor<float>({0.F, -0.F, -nan, inf, 1e-45F});
  check(
      {{"left", sb::searchsorted(sorted, values), tensor<s64>({1, 1, 5, 4, 3})},
       {"right", sb::searchsorted(sorted, values, sb::side::right), tensor<s64>({3, 3, 6, 5, 4})}});
}

TEST_CASE("searchsorted seeks each row of values in its own row") {
  const auto rows = tensor<u8>({1, 3, 5, 2, 4, 6}, {2, 3});
  check({{"rows", sb::searchsorted(rows, tensor<u8>({3, 6}, {1, 2})),
          tensor<s64>({1, 3, 1, 2}, {2, 2})},
         {"a scalar", sb::searchsorted(tensor<u8>({1, 3, 5}), 4), tensor<s64>({2}, {})}});
  CHECK_THROWS_WITH(sb::searchsorted(rows, tensor<u8>({1})),
                    mentions("searchsorted") && mentions("(2, 3)"));
}
