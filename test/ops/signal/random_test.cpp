// Philox, and the distributions that are made from it.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

TEST_CASE("random_bits gives Philox4x32-10's published vectors") {
  check({{"zeros", sb::random_bits({4}, 0),
          tensor<u32>({0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8})}},
        both_shapes);

  // The other two have counters past any tensor's end.
  using sb::detail::ops::philox_block;
  using block = std::pair<u64, u64>;
  CHECK(philox_block(~u64{0}, ~u64{0}, ~u64{0}) == block{0x41c83b0e408f276d, 0x6d5451fda20bc7c6});
  CHECK(philox_block(0x85a308d3243f6a88, 0x0370734413198a2e, 0x299f31d0a4093822) ==
        block{0x94fdccebd16cfe09, 0x24126ea15001e420});

  const auto [low, high] = philox_block(s64{1} << 40, 0x0370734413198a2e, 0x299f31d0a4093822);
  const auto far = sb::apply<sb::detail::ops::philox<u32>>(
      sb::arange<s64>(4) + (s64{1} << 42), u64{0x299f31d0a4093822}, u64{0x0370734413198a2e});
  check(
      {{"a long index", far, tensor<u32>({u32(low), u32(low >> 32), u32(high), u32(high >> 32)})}});
}

TEST_CASE("an element depends on the seed, the stream and its index alone") {
  constexpr u64 seed = 0x123456789abcdef0;
  constexpr u64 stream = 0xfedcba9876543210;
  const auto flat = cpu().eval(sb::random_bits({1001}, seed, stream));
  check({{"reshaped", sb::random_bits({7, 11, 13}, seed, stream), sb::reshape(flat, {7, 11, 13})},
         {"a slice of many", sb::slice(sb::random_bits({1001}, seed, stream), 0, 3, 900, 7),
          cpu().eval(sb::slice(flat, 0, 3, 900, 7))}},
        both_shapes);
  CHECK(cpu().item(sb::sum(flat == sb::random_bits({1001}, seed, stream + 1))) == 0);
  CHECK(cpu().item(sb::sum(flat == sb::random_bits({1001}, seed ^ u64{1} << 40, stream))) == 0);
}

TEST_CASE("uniform and normal numbers follow their formulas") {
  const auto bits = cpu().eval(sb::random_bits({1002}, 42, 7));
  const auto fraction = [&](s64 i) { return static_cast<float>(bits.data()[i] >> 8) * 0x1p-24F; };
  const auto normal = [&](s64 i) {
    const s64 j = i / 2 * 2;
    const float r =
        std::sqrt(-2 * host::via(logl, (static_cast<float>(bits.data()[j]) + 1) * 0x1p-32F));
    return r * host::via(i == j ? cosl : sinl, fraction(j + 1) * 6.2831855F);
  };
  check({{"uniform", sb::random_uniform({1001}, 42, 7), generate<float>({1001}, fraction)},
         {"normal", sb::random_normal({10, 100}, 42, 7), generate<float>({10, 100}, normal)},
         {"an odd count", sb::random_normal({7, 143}, 42, 7), generate<float>({7, 143}, normal)},
         {"seed 0", sb::random_normal({2}, 0),
          tensor<float>({std::bit_cast<float>(0x3f7dbb34U), std::bit_cast<float>(0xbf6cb6adU)})}},
        both_shapes);
  CHECK(device().explain(sb::random_normal({512, 512}, 1) * 2.F).kernel_count() == 1);
  CHECK(sb::random_normal({0, 3}, 1).shape() == sb::shape{0, 3});
}

TEST_CASE("a seed and a stream may be read at run time") {
  const auto seed = tensor<u64>({0xfedcba9876543210}, {});
  const auto stream = tensor<s32>({7});
  check({{"bits", sb::random_bits({9}, seed), cpu().eval(sb::random_bits({9}, 0xfedcba9876543210))},
         {"uniform", sb::random_uniform({9}, 3, stream + 1),
          cpu().eval(sb::random_uniform({9}, 3, 8))},
         {"normal", sb::random_normal({9}, seed, stream),
          cpu().eval(sb::random_normal({9}, 0xfedcba9876543210, 7))}});
  CHECK_THROWS_WITH(sb::random_bits({2}, tensor<s32>({1, 2})),
                    mentions("one integer, not of shape (2)"));
}
