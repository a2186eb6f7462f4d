// Printing, single elements, braced lists, and the operators that save a name.
#include <sstream>

#include "harness/harness.hpp"

using namespace test;

namespace {

using ints = xt::xarray<int>;

std::string printed(const auto& x) {
  std::ostringstream text;
  text << x;
  return text.str();
}

}  // namespace

TEST_CASE("tensors and downloaded arrays print, wherever they are") {
  for (const sb::backend* b : backends()) {
    const auto x = b->upload<u8>({{1, 2, 3}, {65, 66, 200}});
    CHECK(printed(x) == "{{  1,   2,   3},\n { 65,  66, 200}}");
    CHECK(printed(b->download(x)) == printed(x));
    CHECK(printed(sb::flip(sb::slice(x, 1, 0, 3, 2), 0)) == "{{ 65, 200},\n {  1,   3}}");
    CHECK(printed(b->upload({true, false})) == "{ true, false}");
    CHECK(printed(b->upload({sb::half(1.5)})) == "{1.5}");
    CHECK(printed(sb::reshape(b->upload({-7}), {})) == "-7");
    CHECK(printed(sb::slice(x, 0, 0, 0)) == "{}");
    CHECK(printed(sb::broadcast_to(b->upload({7}), {s64{1} << 40})) == "{7, 7, 7, ..., 7, 7, 7}");
    CHECK_THAT(printed(-x), mentions("(2, 3)"));
  }
}

TEST_CASE("one element is read from a tensor or computed from an expression") {
  for (const sb::backend* b : backends()) {
    const auto x = b->eval(b->upload({{1, 2, 3}, {4, 5, 6}}) * 10);
    CHECK(x(1, 0) == 40);
    CHECK(sb::transpose(x)(-1, 0) == 30);
    CHECK(b->eval(sb::max(x) == 60)());
    CHECK(b->item(x, {0, -2}) == 20);
    CHECK(b->item(x + 1, {1, 2}) == 61);
    CHECK_THROWS_WITH(x(2, 0), "tensor: index (2, 0) is not an element of shape (2, 3)");
    CHECK_THROWS_WITH(x(0, -4), mentions("(0, -4)"));
    CHECK_THROWS_WITH(b->item(x, {1}), "item: index (1) is not an element of shape (2, 3)");
  }
  STATIC_REQUIRE(!std::is_assignable_v<decltype(sb::tensor<sb::half>()(0)), sb::half>);
}

TEST_CASE("upload takes a braced list, and download an expression") {
  for (const sb::backend* b : backends()) {
    CHECK((b->download(-b->upload({1, 2})) == ints{-1, -2}));
    CHECK((b->download(b->upload({{{1, 2}}, {{3, 4}}})) == ints{{{1, 2}}, {{3, 4}}}));
    CHECK(b->upload({{1}, {2}}).shape() == sb::shape{2, 1});
    CHECK(b->upload<float>({}).shape() == sb::shape{0});
    std::vector<float> halves(3);
    b->download(b->upload<float>({1, 2, 3}) / 2, halves);
    CHECK(halves == std::vector{0.5F, 1.F, 1.5F});
    CHECK_THROWS_WITH(b->upload({{1, 2}, {3}}),
                      "upload: the lists along axis 1 have 2 and 1 items");
  }
}

TEST_CASE("assign takes a scalar as an operator would") {
  for (const sb::backend* b : backends()) {
    const auto x = b->upload<u8>({1, 2, 3, 4});
    b->assign(sb::slice(x, 0, 1, 4, 2), 255);
    CHECK_THROWS_WITH(b->assign(x, 256), "assign: the scalar 256 does not fit in uint8");
    CHECK((b->download(x) == xt::xarray<u8>{1, 255, 3, 255}));
    const auto halves = b->empty<sb::half>({2});
    b->assign(halves, 0.1);
    CHECK(halves(1).bits == 0x2e66);
  }
}

TEST_CASE("compound assignment gives an expression a new value, and writes no memory") {
  const auto start = tensor<int>({5, -3});
  sb::expr<int> x;
  CHECK(x.shape() == sb::shape{0});
  check({{"a default expression", sb::sum(x), tensor<s64>({0}, {})}});
  x = start;
  std::vector<sb::expr<int>> steps;
  steps.push_back(x += start);
  steps.push_back(x -= 1);
  steps.push_back(x *= x);
  steps.push_back(x /= 2);
  steps.push_back(x %= 7);
  steps.push_back(x <<= 2);
  steps.push_back(x |= 9);
  steps.push_back(x &= 27);
  steps.push_back(x ^= 3);
  steps.push_back(x >>= 1);
  check(
      {{"each step", sb::concatenate(0, steps),
        tensor<int>({10, -6, 9, -7, 81, 49, 40, 24, 5, 3, 20, 12, 29, 13, 25, 9, 26, 10, 13, 5})}},
      {});
  check_same_bits("the tensor", start, tensor<int>({5, -3}));
}

TEST_CASE("&&, || and ! are the logical operators") {
  const auto a = tensor<bool>({false, false, true, true});
  const auto b = tensor<bool>({false, true, false, true});
  check({{"&&", a && b, tensor<bool>({false, false, false, true})},
         {"||", a || !b, tensor<bool>({true, false, true, true})},
         {"a scalar", true && a, a}});
}

TEST_CASE("a range is viewed in a shape") {
  std::vector<int> values{1, 2, 3, 4, 5, 6};
  cpu().assign(sb::slice(sb::view(values, {2, 3}), 1, 0, 1), 0);
  CHECK(values == std::vector{0, 2, 3, 0, 5, 6});
  CHECK(sb::view(std::as_const(values), {-1, 2})(2, 0) == 5);
  CHECK(sb::view(std::span(values), sb::shape{6, 1}).shape() == sb::shape{6, 1});
  CHECK_THROWS_WITH(sb::view(values, {4, 2}), "view: shape (6) cannot become (4, 2)");
}
