// Faults that users of other libraries have met, each as a small input with its right result.
#include <bit>
#include <cfenv>
#include <cstdint>
#include <locale>
#include <string>
#include <vector>

#include "harness/harness.hpp"

using namespace test;

namespace {

/// Makes tensors that repeat their values to one length.
struct repeater {
  std::int64_t length;

  template <class T>
  sb::tensor<T> of(const std::vector<T>& values) const {
    return generate<T>({length}, [&](std::size_t i) { return values[i % values.size()]; });
  }

  template <class T>
  sb::tensor<T> bits(const std::vector<sb::detail::bits_t<T>>& patterns) const {
    return generate<T>(
        {length}, [&](std::size_t i) { return std::bit_cast<T>(patterns[i % patterns.size()]); });
  }

  sb::tensor<sb::half> halves(const std::vector<float>& values) const {
    return generate<sb::half>({length}, [&](std::size_t i) { return values[i % values.size()]; });
  }
};

/// Both a vector body and a tail see each value.
repeater each_length() { return {GENERATE(17, 1000)}; }

TEST_CASE("each call has its own overflow policy and result type") {
  const repeater row = each_length();
  const auto a = row.of<u8>({3, 0, 200});
  const auto b = row.of<u8>({4, 255, 100});
  const auto c = row.of<u8>({0, 255});
  const auto d = row.of<s16>({-32768, -32600});
  check({
      {"wrap", sb::subtract(a, b, sb::wrap), row.of<u8>({255, 1, 100})},
      {"saturate", sb::subtract(a, b, sb::saturate), row.of<u8>({0, 0, 100})},
      {"by default", a - b, row.of<u8>({255, 1, 100})},
      {"into s16", sb::subtract<s16>(a, b), row.of<s16>({-1, -255, 100})},
      {"mixed, saturate", sb::subtract<s16>(c, d, sb::saturate), row.of<s16>({32767})},
      {"mixed, wrap", sb::subtract<s16>(c, d, sb::wrap), row.of<s16>({-32768, -32681})},
  });
}

TEST_CASE("a product does not overflow before it saturates") {
  const repeater row = each_length();
  const auto a = row.of<u8>({255, 255, 16});
  const auto b = row.of<u8>({255, 128, 16});
  check({
      {"u8 saturate", sb::multiply(a, b, 1.F, sb::saturate), row.of<u8>({255})},
      {"u8 wrap", sb::multiply(a, b, 1.F), row.of<u8>({1, 128, 0})},
      {"s16 saturate", sb::multiply<s16>(a, b, 1.F, sb::saturate),
       row.of<s16>({32767, 32640, 256})},
      {"s16 wrap", sb::multiply<s16>(a, b, 1.F, sb::wrap), row.of<s16>({-511, 32640, 256})},
  });
}

TEST_CASE("a scaled product rounds as it is told, and in the stated order") {
  const repeater row = each_length();
  const auto x = row.of<s16>({1, 3, 5, -1, -3, -5});
  const auto halved = [&](sb::rounding mode) { return sb::multiply(x, 1, 0.5F, sb::wrap, mode); };
  check({
      {"even", halved(sb::nearest_even), row.of<s16>({0, 2, 2, 0, -2, -2})},
      {"up", halved(sb::nearest_up), row.of<s16>({1, 2, 3, 0, -1, -2})},
      {"away", halved(sb::nearest_away), row.of<s16>({1, 2, 3, -1, -2, -3})},
      {"toward zero", halved(sb::toward_zero), row.of<s16>({0, 1, 2, 0, -1, -2})},
      {"downward", halved(sb::downward), row.of<s16>({0, 1, 2, -1, -2, -3})},
      {"the scale comes last", sb::multiply(row.of<float>({3}), row.of<float>({11}), 0.1F),
       row.bits<float>({0x40533333})},
      {"through float",
       sb::multiply(row.of<s16>({2098}), row.of<s16>({2029}), 1.F / 255, sb::wrap,
                    sb::nearest_even),
       row.of<s16>({16694})},
  });
}

TEST_CASE("every float operator rounds, fused or not") {
  const repeater row = each_length();
  const auto big = row.halves({300});
  const auto a = row.bits<float>({0x3f800800});
  check(
      {
          {"negated zeros", -row.of<float>({0.F, -0.F}), row.bits<float>({0x80000000, 0})},
          {"half ties", row.halves({2050, 2052}) - 1, row.bits<sb::half>({0x6800, 0x6802})},
          {"half subnormal", row.halves({0x1p-14F}) * 0.5, row.bits<sb::half>({0x0200})},
          {"half overflow", 65504 - row.halves({-15, -16}), row.bits<sb::half>({0x7bff, 0x7c00})},
          {"half product", (big * big) * row.halves({1.F / 256}), row.bits<sb::half>({0x7c00})},
          {"no contraction", a * a - row.bits<float>({0x3f801000}), row.of<float>({0})},
      },
      both_shapes);
}

TEST_CASE("the global locale does not reach a kernel") {
  struct decimal_comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const struct restore {
    std::locale old;
    ~restore() { std::locale::global(old); }
  } guard{std::locale::global({std::locale(), new decimal_comma})};

  const repeater row{1000};
  const auto x = row.of<float>({255});
  check({{"scale", sb::multiply(x, 1, 1.F / 255), row.bits<float>({0x3f800000})},
         {"limits", sb::cast<s16>(x * 1920), row.of<s16>({32767})}});
}

TEST_CASE("the caller's rounding mode changes no scalar and no result") {
  const repeater row{17};
  const auto one = row.of<float>({1});
  const volatile double tenth = 0.1;
  const volatile int odd = (1 << 24) + 3;

  std::fesetround(FE_TOWARDZERO);
  const auto [scaled, shifted, third] = cpu().eval(one * +tenth, one * +odd, one / 3);
  const int mode_after = std::fegetround();
  std::fesetround(FE_TONEAREST);

  CHECK(mode_after == FE_TOWARDZERO);
  check_same_bits("a double scalar", scaled, row.bits<float>({0x3dcccccd}));
  check_same_bits("an integer scalar", shifted, row.bits<float>({0x4b800002}));
  check_same_bits("a quotient", third, row.bits<float>({0x3eaaaaab}));
}

TEST_CASE("an operator in place on a crop leaves its surroundings") {
  const auto image = [](auto inside) {
    return generate<u8>({3, 19}, [&](int i) {
      const int row = i / 19;
      const int column = i % 19;
      return row < 2 && column >= 1 && column <= 17 ? inside(row * 17 + column - 1) : 0xAA;
    });
  };
  for (const sb::backend* b : backends(both_shapes)) {
    const auto whole = b->upload(image([](int n) { return n; }));
    const auto crop = sb::slice(sb::slice(whole, 0, 0, 2), 1, 1, 18);
    b->assign(crop, sb::bitwise_not(crop));
    const auto got = b->download(whole);
    check_same_bits("crop", sb::view(got), image([](int n) { return 255 - n; }));
  }
}

TEST_CASE("strides and overlap are honoured") {
  const auto a = tensor<s16>({1, 2, 3, 4}, {2, 2});
  check({{"a - transpose(a)", a - sb::transpose(a), tensor<s16>({0, -1, 1, 0}, {2, 2})}});

  const std::int64_t length = GENERATE(5, 17, 1000);
  for (const sb::backend* b : backends()) {
    const auto x = b->upload(generate<s32>({length}, [](int i) { return i + 1; }));
    const auto tail = sb::slice(x, 0, 1, sb::end);
    b->assign(tail, tail - sb::slice(x, 0, 0, -1));
    const auto got = b->download(x);
    check_same_bits("differences", sb::view(got), repeater{length}.of<s32>({1}));
  }
}

TEST_CASE("an empty operand gives an empty result") {
  const auto none = tensor<float>({}, {0, 3});
  check({{"(0, 3) - (1, 3)", none - tensor<float>({1, 2, 3}, {1, 3}), none}});
}

TEST_CASE("a tensor can have more than 2^31 elements", "[large]") {
  const auto column = generate<u8>({65536, 1}, [](int i) { return i % 251; });
  const auto row = generate<u8>({1, 32769}, [](int j) { return j % 241; });
  for (const sb::backend* b : backends()) {
    if (b == &oracle()) continue;  // It would hold several such tensors at once.
    sb::tensor<u8> all;
    try {
      all = b->empty<u8>({65536, 32769});
    } catch (const sb::error& fault) {
      WARN("Skipped: " << fault.what());
      continue;
    }
    b->assign(all, b->upload(column) - b->upload(row));
    const auto at = [&](std::int64_t i, std::int64_t j) {
      return int{b->item(sb::slice(sb::slice(all, 0, i, i + 1), 1, j, j + 1))};
    };
    CHECK(at(65534, 2) == 21);
    CHECK(at(65535, 32768) == 47);
  }
}

}  // namespace
