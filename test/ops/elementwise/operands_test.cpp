// What operators take: scalars, broadcasts and awkward shapes, and what they refuse.
#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "harness/table.hpp"

using namespace test;

namespace {

TEST_CASE("a scalar takes the dtype of the other operand, or of the result") {
  const auto x = tensor<u8>({0, 7, 200});
  const auto q = with_bits<sb::qs8<2>>({0, 7, 100});
  check_packed({
      {"on the left", 5 - x, tensor<u8>({5, 254, 61})},
      {"with a named result", sb::subtract<s16>(x, 300), tensor<s16>({-300, -293, -100})},
      {"with a float result", sb::multiply<float>(x, 0.5), tensor<float>({0, 3.5F, 100})},
      {"a shift", 1 << x, tensor<u8>({1, 128, 0})},
      {"== on the left", 7 == x, tensor<bool>({false, true, false})},
      {"!= on the right", x != 7, tensor<bool>({true, false, true})},
      {"< on the left", 7 < x, tensor<bool>({false, false, true})},
      {"where of two scalars", sb::where(x > 0, 1.F, 0.F), tensor<float>({0, 1, 1})},
      {"clamp", sb::clamp(x, 1, 100), tensor<u8>({1, 7, 100})},
      {"fixed point, by value", q + 1.5, with_bits<sb::qs8<2>>({6, 13, 106})},
      {"a fixed-point product", q * 0.5F, with_bits<sb::qs8<2>>({0, 4, 50})},
  });
}

TEST_CASE("clamp of three expressions wins over std::clamp") {
  using std::clamp;
  const sb::expr<s32> x = tensor<s32>({-5, 1, 5});
  check_same_bits("clamp", cpu().eval(clamp(x, x * 0, x * 0 + 2)), tensor<s32>({0, 1, 2}));
}

TEST_CASE("shapes broadcast as in NumPy") {
  const auto column = tensor<s32>({10, 20}, {2, 1, 1});
  const auto row = tensor<s32>({1, 2, 3});
  const auto rank_0 = tensor<s32>({100}, {});
  check({{"three ranks", column - row + rank_0,
          tensor<s32>({109, 108, 107, 119, 118, 117}, {2, 1, 3})},
         {"where", sb::where(row == 2, column, rank_0),
          tensor<s32>({100, 10, 100, 100, 20, 100}, {2, 1, 3})}},
        both_shapes);
}

TEST_CASE("the founding operators run on shapes that fill no vector") {
  const sb::shape shape =
      GENERATE(sb::shape{27, 13, 2}, sb::shape{1921, 1083}, sb::shape{641, 485, 2, 3});
  // Arm Compute Library writes the fastest axis first, and pads its rows.
  const sb::shape extents = std::vector(std::make_reverse_iterator(shape.end()),
                                        std::make_reverse_iterator(shape.begin()));
  const std::int64_t width = shape[0];
  std::mt19937 random(5);
  const auto noise = [&](std::int64_t /*index*/) { return random(); };
  const auto a = generate<u8>(extents, noise);
  const auto b =
      sb::slice(generate<u8>(extents.with(extents.size() - 1, width + 7), noise), -1, 2, width + 2);
  const u8* const as = a.data();
  const u8* const bs = b.data();
  const auto difference = generate<s16>(
      extents, [&](std::int64_t i) { return as[i] - bs[i / width * (width + 7) + i % width]; });
  CAPTURE(shape);
  check({{"bitwise_not", ~b},
         {"subtract", sb::subtract<s16>(a, b), difference},
         {"multiply", sb::multiply(a, b, 1.F / 255, sb::saturate, sb::nearest_even)},
         {"negate", -sb::cast<float>(b)}},
        both_shapes);
}

/// A user's operator that brings a function, which calls one of the library's.
struct reciprocal {
  using signature = float(float);
  static constexpr std::string_view name = "reciprocal";
  static constexpr std::string_view opencl_functions =
      "static float my_reciprocal(float x) { return sb_divide_float(1.0f, x); }";
  static std::string opencl(std::string_view x) { return sb::format("my_reciprocal({})", x); }
  static auto reference(const auto& x) { return 1.F / x; }
};

/// A user's operator that can tell one NaN from another.
struct float_bits {
  using signature = u32(float);
  static constexpr std::string_view name = "float_bits";
  static std::string opencl(std::string_view x) { return sb::format("as_uint({})", x); }
  static auto reference(const auto& x) {
    return sb::each([](float v) { return std::bit_cast<u32>(v); }, x);
  }
};

TEST_CASE("a user's operator can bring functions, and sees and gives the one NaN") {
  const auto x = with_bits<float>({0x40400000, 0xffc12345, 0});
  const auto inverse = sb::apply<reciprocal>(x);
  check({{"once", inverse, with_bits<float>({0x3eaaaaab, 0x7fc00000, 0x7f800000})},
         {"twice", sb::apply<reciprocal>(inverse), with_bits<float>({0x40400000, 0x7fc00000, 0})},
         {"an input", sb::apply<float_bits>(x), tensor<u32>({0x40400000, 0xffc12345, 0})},
         {"a result", sb::apply<float_bits>(-x), tensor<u32>({0xc0400000, 0x7fc00000, 1U << 31})}},
        {style::soft_divide});
}

TEST_CASE("the library's own number types hold just their bits, and print") {
  STATIC_REQUIRE(sizeof(sb::half) == 2 && std::is_trivially_copyable_v<sb::half>);
  STATIC_REQUIRE(sizeof(sb::bfloat16) == 2 && std::is_trivially_copyable_v<sb::bfloat16>);
  STATIC_REQUIRE(sizeof(sb::qs8<1>) == 1 && std::is_trivially_copyable_v<sb::qs8<1>>);
  STATIC_REQUIRE(sizeof(sb::qs16<14>) == 2 && std::is_trivially_copyable_v<sb::qs16<14>>);
  std::ostringstream text;
  text << sb::half(-1.5) << ' ' << sb::bfloat16(257) << ' ' << sb::qs8<2>(0.3);
  CHECK(text.str() == "-1.5 256 0.25");
}

TEST_CASE("a digest is the CRC-64/XZ of the elements in row-major order") {
  CHECK(sb::digest(std::string("123456789")) == 0x995dc9bbdf1939fa);
  const auto columns_first = tensor<u8>({'1', '4', '7', '2', '5', '8', '3', '6', '9'}, {3, 3});
  CHECK(sb::digest(sb::transpose(columns_first)) == 0x995dc9bbdf1939fa);
}

TEST_CASE("an error names the operator whose shapes do not broadcast") {
  const auto a = sb::full<float>({2, 3}, 1);
  const auto b = sb::full<float>({4}, 1);
  const auto i = sb::cast<u8>(a);
  const auto j = sb::cast<u8>(b);
  const auto from = [](const std::string& name) {
    return name + ": shapes (2, 3) and (4) do not broadcast";
  };
  CHECK_THROWS_AS(a - b, sb::error);
  CHECK_THROWS_WITH(a - b, from("subtract"));
  CHECK_THROWS_WITH(sb::add<sb::half>(i, b), from("add"));
  CHECK_THROWS_WITH(sb::multiply(i, j, 0.5F), from("multiply"));
  CHECK_THROWS_WITH(i / j, from("divide"));
  CHECK_THROWS_WITH(i << j, from("shift_left"));
  CHECK_THROWS_WITH(a < b, from("<"));
  CHECK_THROWS_WITH(sb::where(a > 0, b, b), from("where"));
  CHECK_THROWS_WITH(sb::clamp(a, 0, b), from("clamp"));
  CHECK_THROWS_WITH(sb::logical_and(a > 0, b > 0), from("logical_and"));
  CHECK_THROWS_WITH(sb::quantize<u8>(a, b, 0), from("quantize"));
  CHECK_THROWS_WITH(sb::dequantize(i, 1, j), from("dequantize"));
}

TEST_CASE("an error names the operator and the value that it cannot take") {
  const auto x = sb::full<u8>({2, 3}, 1);
  const auto f = sb::cast<float>(x);
  CHECK_THROWS_WITH(x + 256, "add: the scalar 256 does not fit in uint8");
  CHECK_THROWS_WITH(x > -1, ">: the scalar -1 does not fit in uint8");
  CHECK_THROWS_WITH(sb::subtract<s64>(x, ~0ULL),
                    "subtract: the scalar 18446744073709551615 does not fit in int64");
  CHECK_THROWS_WITH(sb::quantize<s8>(f, 1, 128), "quantize: the scalar 128 does not fit in int8");
  CHECK_THROWS_WITH(sb::cast<sb::qs8<6>>(f) * 2, "multiply: the scalar 2 does not fit in qs8<6>");
  CHECK_THROWS_WITH(sb::qs16<1>(NAN), mentions("nan does not fit in qs16<1>"));
  CHECK_THROWS_WITH(sb::cast<u8>(f, sb::wrap), mentions("cast: only a cast between integers"));
  CHECK_THROWS_WITH(sb::add(x, x, sb::overflow{7}), mentions("7 is neither"));
  CHECK_THROWS_WITH(sb::divide(x, x, sb::rounding{7}), mentions("7 is none of the five"));
  for (const float scale : {-1.F, INFINITY, NAN}) {
    CHECK_THROWS_WITH(
        sb::multiply(x, x, scale),
        sb::format("multiply: the scale is {}, but must be finite and not negative", scale));
  }
  CHECK_THROWS_WITH(sb::full<u8>({2, -1}, 0), "shape: (2, -1) has a negative extent");
  CHECK_THROWS_WITH(sb::arange<u8>(-1), "arange: the count -1 is negative");
  CHECK_THROWS_WITH(sb::concatenate(2, x, x), "concatenate: axis 2 is out of range for rank 2");
  CHECK_THROWS_WITH(sb::concatenate(0, x, sb::transpose(x)),
                    "concatenate: shapes (2, 3) and (3, 2) differ in more than axis 0");
  CHECK_THROWS_WITH(sb::concatenate(0, std::vector<sb::expr<u8>>()),
                    "concatenate: there is nothing to join");
  CHECK_THROWS_WITH(sb::pad(x, 0, -1, 2, 0), mentions("pad: the widths -1 and 2"));
  CHECK_THROWS_WITH(sb::pad(x, 0, 1, 1, 300), "pad: the scalar 300 does not fit in uint8");
  CHECK_THROWS_AS(sb::pad(x, 0, INT64_MAX, INT64_MAX, 0), sb::error);
}

}  // namespace
