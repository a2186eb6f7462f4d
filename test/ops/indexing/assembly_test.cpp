// full, arange, concatenate and pad.
#include <cmath>
#include <vector>

#include "harness/table.hpp"

using namespace test;

namespace {

TEST_CASE("full converts its value as a scalar is converted") {
  const auto all = []<class T>(T value) { return tensor(std::vector<T>(105, value), {3, 35}); };
  check({
      {"s8", sb::full<s8>({3, 35}, -128), all(s8{-128})},
      {"u64", sb::full<u64>({3, 35}, ~0ULL), all(~u64{0})},
      {"bool", sb::full<bool>({3, 35}, true), all(true)},
      {"half", sb::full<sb::half>({3, 35}, 0.1), all(sb::half::from_bits(0x2e66))},
      {"float", sb::full<float>({3, 35}, -0.0), all(-0.F)},
      {"fixed point", sb::full<sb::qs8<2>>({3, 35}, -1.125), all(sb::qs8<2>::from_raw(-5))},
      {"rank 0", sb::full<double>({}, 7), tensor<double>({7}, {})},
      {"empty", sb::full<float>({2, 0}, 1), tensor<float>({}, {2, 0})},
  });
}

TEST_CASE("arange is a cast of the index") {
  constexpr std::int64_t count = 70'001;
  const auto index = []<class T>(T /*type*/) { return generate<T>({count}, stored<T, whole>); };
  check(
      {
          {"u8 wraps", sb::arange<u8>(count), index(u8{})},
          {"s16 wraps", sb::arange<s16>(count), index(s16{})},
          {"s64", sb::arange<s64>(count), index(s64{})},
          {"half rounds", sb::arange<sb::half>(count), index(sb::half{})},
          {"float", sb::arange<float>(count), index(float{})},
          {"flipped", sb::flip(sb::arange<s32>(count), 0), sb::flip(index(s32{}), 0)},
          {"none", sb::arange<s32>(0), tensor<s32>({})},
      },
      both_shapes);
  check({{"as a table", sb::reshape(sb::arange<s32>(2), {2, 1}) * 10 + sb::arange<s32>(3),
          tensor<s32>({0, 1, 2, 10, 11, 12}, {2, 3})}});
}

TEST_CASE("concatenate joins along any axis") {
  const auto a = tensor<s16>({1, 2, 3, 4}, {2, 2});
  const auto column = tensor<s16>({5, 6}, {2, 1});
  check(
      {
          {"rows", sb::concatenate(0, a, -a), tensor<s16>({1, 2, 3, 4, -1, -2, -3, -4}, {4, 2})},
          {"columns", sb::concatenate(-1, column, tensor<s16>({}, {2, 0}), sb::transpose(a)) + 1,
           tensor<s16>({6, 2, 4, 7, 3, 5}, {2, 3})},
          {"nothing", sb::concatenate(1, sb::slice(a, 0, 0, 0), sb::slice(column, 0, 0, 0)),
           tensor<s16>({}, {0, 3})},
      },
      both_shapes);
}

TEST_CASE("concatenate takes a range") {
  std::vector<sb::tensor<u8>> pieces;
  std::int64_t total = 0;
  for (const std::int64_t length : {1, 300, 0, 17, 64, 5}) {
    pieces.push_back(generate<u8>({length}, [&](std::int64_t i) { return total + i; }));
    total += length;
  }
  check({{"six pieces", sb::concatenate(0, pieces),
          generate<u8>({total}, [](std::int64_t i) { return i; })}});
}

TEST_CASE("pad surrounds a tensor") {
  const auto x = generate<u8>({5, 70}, [](int i) { return i % 200; });
  const auto framed = generate<u8>({6, 75}, [](int i) {
    const int row = i / 75 - 1;
    const int column = i % 75 - 3;
    return row < 0 ? 254 : column < 0 || column >= 70 ? 255 : (row * 70 + column) % 200;
  });
  check({{"both axes", sb::pad(sb::pad(x, -1, 3, 2, 255), 0, 1, 0, 254), framed}}, both_shapes);
  check({{"by nothing", sb::pad(x, 0, 0, 0, 1), x},
         {"an empty tensor", sb::pad(tensor<u8>({}), 0, 1, 2, 9), tensor<u8>({9, 9, 9})}});
}

TEST_CASE("concatenate and pad keep the bits of a NaN") {
  const auto nans = with_bits<float>({0x7f800001, 0xffc12345});
  check(
      {{"concatenate", sb::concatenate(0, nans, -nans),
        with_bits<float>({0x7f800001, 0xffc12345, 0x7fc00000, 0x7fc00000})},
       {"pad", sb::pad(with_bits<sb::half>({0x7c01, 0xfe55}), 0, 1, 1, sb::half::from_bits(0xffff)),
        with_bits<sb::half>({0xffff, 0x7c01, 0xfe55, 0xffff})}},
      both_shapes);
}

}  // namespace
