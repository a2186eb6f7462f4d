#include "harness/formulas.hpp"

using namespace test;

TEST_CASE("rotary_embedding rotates halves or neighbours, and keeps the features after them") {
  const auto x = tensor<float>({1, 2, 3, 4, 5}, {1, 5});
  const auto cos = tensor<float>({0, -1});  // A quarter of a turn, and a half.
  const auto sin = tensor<float>({1, 0});
  check({{"halves", sb::rotary_embedding(x, cos, sin), tensor<float>({-3, -2, 1, -4, 5}, {1, 5})},
         {"neighbours", sb::rotary_embedding(x, cos, sin, {.interleaved = true}),
          tensor<float>({-2, 1, -3, -4, 5}, {1, 5})}});
  CHECK_THROWS_WITH(sb::rotary_embedding(sb::slice(x, 1, 0, 3), cos, sin),
                    mentions("rotary_embedding: shapes (1, 3), (2) and (2)"));
}

TEST_CASE("rotary_embedding rounds each product, and a 16-bit float once more") {
  const auto x =
      generate<sb::half>({2, 3, 8}, [](s64 i) { return std::sin(static_cast<float>(i)); });
  const auto cos = generate<float>({3, 4}, [](s64 i) { return std::cos(i); });
  const auto sin = generate<float>({3, 4}, [](s64 i) { return std::sin(i); });
  const auto wanted = generate<float>({2, 3, 8}, [&](s64 i) {
    const s64 first = i - i % 8 + i % 4;
    const float a = x.data()[first];
    const float b = x.data()[first + 4];
    const float c = cos.data()[i / 8 % 3 * 4 + i % 4];
    const float s = sin.data()[i / 8 % 3 * 4 + i % 4];
    return i == first ? host::times(c, a) - host::times(s, b)
                      : host::times(s, a) + host::times(c, b);
  });
  check({{"float", sb::rotary_embedding(sb::cast<float>(x), cos, sin), wanted},
         {"half", sb::rotary_embedding(x, cos, sin), oracle().eval(sb::cast<sb::half>(wanted))}},
        both_shapes);
}
