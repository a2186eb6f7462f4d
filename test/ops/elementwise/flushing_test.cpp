// Devices that flush subnormals, round the least normal float. float_test.cpp and
// elementary_test.cpp have the element-wise operators. `./dev matrix rusticl` runs them all on a
// real such device.
#include <cmath>
#include <random>

#include "harness/formulas.hpp"
#include "harness/table.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// Floats of either sign with exponents in a range. One in eight is a zero.
sb::tensor<float> scaled(const sb::shape& shape, int lowest, int highest, u64 seed = 1) {
  std::mt19937_64 random(seed);
  return generate<float>(shape, [&](s64 /*index*/) {
    const u64 bits = random();
    const double sign = bits % 2 == 0 ? 1 : -1;
    const double significand = bits % 16 < 2 ? 0 : 1 + static_cast<double>(bits >> 41) * 0x1p-23;
    return std::ldexp(sign * significand,
                      lowest + static_cast<int>((bits >> 8) % (highest - lowest + 1)));
  });
}

sb::tensor<float> tiny(const sb::shape& shape, u64 seed = 1) {
  return scaled(shape, -135, -124, seed);
}

/// NVIDIA flushes the sum, and Rusticl the `fma`.
struct plain_sum {
  using signature = float(float, float);
  static constexpr std::string_view name = "plain_sum";
  static std::string opencl(std::string_view a, std::string_view b) {
    return sb::format("fma({0}, {1}, {0}) + {0}", a, b);
  }
  static auto reference(const auto& a, const auto& b) {
    return sb::each([](float x, float y) { return std::fma(x, y, x) + x; }, a, b);
  }
};

struct boastful_sum : plain_sum {
  static constexpr bool survives_flushing = true;
};

struct careful_sum : plain_sum {
  static std::string opencl_flushing(std::string_view a, std::string_view b) {
    return sb::format("sb_add_float(sb_fma_float({0}, {1}, {0}), {0})", a, b);
  }
};

TEST_CASE("the device really flushes, and a user's operator must allow for that", "[flushing]") {
  for (const style how : flushing_styles()) {
    INFO(describe(how));
    const sb::opencl& on = device(how);
    const auto x = on.upload(tiny({100}));
    CHECK_THROWS_WITH(on.eval(sb::apply<plain_sum>(x, 0.5F)),
                      mentions("flushes subnormals to zero, and the operator plain_sum"));
    CHECK_FALSE(on.verify(sb::apply<boastful_sum>(x, 0.5F)));
    CHECK(on.verify(sb::apply<careful_sum>(x, 0.5F)));
    // A program with a double in it is built without the flag.
    CHECK_THAT(on.explain(sb::pow(sb::softmax(x, 0), sb::erf(x))).source(), !mentions(" double "));
  }
}

TEST_CASE("a widened int keeps its sign, which Mesa's optimizer would lose", "[flushing]") {
  const auto x = sb::cast<s64>(tensor<s32>({2, -1, -3, 0}));
  check({{"sign", sb::sign(x), tensor<s64>({1, -1, -1, 0})},
         {"take", sb::take(tensor<s32>({5, 6, 7}), x, 0), tensor<s32>({7, 7, 5, 5})}});
}

TEST_CASE("subnormals survive conversions", "[flushing]") {
  table<float> t(
      columns().cross(edges<float>(), edges<float>()).underflow(format_of<float>, 20'000));
  const auto down = [](real a) { return clamped<s16>(std::floor(a)); };
  t.row("to bool", sb::cast<bool>(t.a), [](real a) { return a != 0; });
  t.row("to half", sb::cast<sb::half>(t.a), [](real a) { return a; });
  t.row("to bfloat16", sb::cast<sb::bfloat16>(t.a), [](real a) { return a; });
  t.row("downward", sb::cast<s16>(t.a, sb::downward), down);
  const auto bytes = host::noise<s8>(t.a.shape());
  for (const sb::rounding mode :
       {sb::toward_zero, sb::downward, sb::nearest_even, sb::nearest_up, sb::nearest_away}) {
    t.rows.emplace_back("to int64", sb::cast<s64>(t.a, mode));
    t.rows.emplace_back("to fixed point", sb::cast<sb::qs16<8>>(t.a, mode));
  }
  t.rows.emplace_back("a saturated product",
                      sb::multiply(bytes, bytes + 3, 0x1p-140F, sb::saturate, sb::downward));
  t.rows.emplace_back("a wrapped product",
                      sb::multiply(bytes, bytes + 3, 0x1p-140F, sb::wrap, sb::downward));
  t.rows.emplace_back("quantize", sb::quantize<s8>(t.a, t.b, s8{3}));
  t.rows.emplace_back("dequantize", sb::dequantize(bytes, t.a, s8{3}));
  check_packed(t.rows, flushing_styles());
}

TEST_CASE("dividends that share a divisor are exact at every size", "[flushing]") {
  // Neighbours are alike in size, so that some blocks take the shortcut and some do not.
  const auto factors = generate<float>({240, 1}, [](int i) { return std::ldexp(1., i - 140); });
  const auto x = cpu().eval(scaled({240, 512}, 0, 1) * factors);
  check({{"small", x / 0x1.8p-29F},
         {"large", x / 0x1.fffffep29F},
         {"each row's", x / scaled({240, 1}, -32, 32)}},
        flushing_styles());
}

TEST_CASE("doubles stay exact beside floats that flush") {
  table<float> t(
      columns().cross(edges<float>(), edges<float>()).underflow(format_of<float>, 20'000));
  const auto product = sb::cast<double>(t.a) * sb::cast<double>(t.b);
  t.row("to double", sb::cast<double>(t.a), [](real a) { return a; });
  t.row("to float", sb::cast<float>(product), [](real a, real b) { return a * b; });
  t.row("to bfloat16", sb::cast<sb::bfloat16>(product), [](real a, real b) { return a * b; });
  t.row("subnormal doubles", product * 0x1p-800, [](real a, real b) { return a * b * 0x1p-800L; });
  check_packed(t.rows, {style::flushing, style::flushing_gpu});
}

TEST_CASE("sums, windows and scans of subnormals are exact", "[flushing]") {
  const auto x = tiny({6, 300});
  const auto image = tiny({1, 3, 9, 10});
  const auto close = scaled({500, 2}, -105, -101);
  const sb::pool_options window{.axes = {2, 3}, .size = {3, 2}, .before = {1, 1}};
  check({{"rows", sb::sum(x, {1}), host::reduce<float>(x, {1}, host::sum<float>)},
         {"columns", sb::mean(x, {0}), host::reduce<float>(x, {0}, host::mean<float>)},
         {"zeros", sb::sum(sb::abs(x) * -0.F, {1}), cpu().eval(sb::full<float>({6}, -0.F))},
         {"on the edge", sb::sum(scaled({2000, 8}, -104, -102), {1})},
         {"cancelling", sb::sum(sb::concatenate(1, close, -(close + 0x1p-127F), close * 0.F), {1})},
         {"prod", sb::prod(scaled({100, 5}, -31, -24), {1})},
         {"max", sb::max(-sb::abs(x), {0})},
         {"argmin", sb::argmin(x, 1)},
         {"avg_pool", sb::avg_pool(image, window)},
         {"max_pool", sb::max_pool(image, window)},
         {"cumsum", sb::cumsum(x, 1)},
         {"softmax", sb::softmax(host::noise<float>({6, 300}) * 12.F, 1)},
         {"layer_norm", sb::layer_norm(scaled({6, 300}, -70, -62), {1}, 0.F)}},
        flushing_styles());
}

TEST_CASE("so are the other routines", "[flushing][slow]") {
  const auto x = tiny({6, 120});
  const auto image = tiny({1, 3, 9, 10});
  const auto corners = scaled({1, 60, 4}, -66, -62);
  const auto regions =
      tensor<float>({0, 0, 7, 8, 0x1p-130F, 0x1p-140F, 0x1p-127F, 0x1p-125F}, {2, 4});
  check({{"sort", sb::sort(x, 1)},
         {"scatter", sb::scatter(x, host::noise<u8>({6, 120}) % 7, x, 1, sb::combine::add)},
         {"rfft", sb::rfft(x, 1)},
         {"irfft", sb::irfft(scaled({6, 17, 2}, -128, -120), 1)},
         {"resize", sb::resize(image, {.size = {13, 7}})},
         {"roi_align", sb::roi_align(image, regions, tensor<s64>({0, 0}),
                                     {.size = {2, 3}, .half_pixel = false})},
         {"roi_align's maximum",
          sb::roi_align(image, regions, tensor<s64>({0, 0}), {.maximum = true})},
         {"suppression", sb::non_max_suppression(corners, tiny({1, 1, 60}),
                                                 {.max_boxes = 60, .iou_threshold = 0.1F})}},
        {flushing_styles().back()});
}

/// The ranges of two operands' exponents.
struct exponents {
  int lowest_a, highest_a, lowest_b, highest_b;
};

void check_products(const exponents& of, s64 terms) {
  CAPTURE(of.lowest_a, of.lowest_b);
  const auto a = scaled({9, terms}, of.lowest_a, of.highest_a, 1);
  const auto b = scaled({terms, 17}, of.lowest_b, of.highest_b, 2);
  const auto image = scaled({1, 4, 6, 7}, of.lowest_a, of.highest_a, 3);
  const auto row = sb::slice(a, 0, 0, 1);
  check({{"tiles", sb::matmul(a, b)},
         {"one row", sb::matmul(row, b)},
         {"one row, transposed",
          sb::matmul(row, sb::transpose(scaled({17, terms}, of.lowest_b, of.highest_b, 2)))},
         {"depthwise", sb::conv(image, scaled({4, 1, 3, 3}, of.lowest_b, of.highest_b, 4),
                                {.before = {1, 1}, .groups = 4})}},
        flushing_styles());
}

// The first pair just clears a tile, and the second just does not.
TEST_CASE("products are exact whether or not their exponents clear a tile", "[flushing][slow]") {
  check_products(GENERATE(exponents{-40, -40, -40, -40}, exponents{-41, -40, -40, -40},
                          exponents{-70, -64, -70, -64}, exponents{-149, -127, 90, 100},
                          exponents{-2, 2, -135, -124}),
                 530);
}

TEST_CASE("a tile that is computed again keeps to its memory and has no race", "[small][slow]") {
  check_products({-70, -64, -70, -64}, 70);
}

// The other terms are zeros, so the result is the one term that the hardware would lose.
TEST_CASE("one small term anywhere keeps its tile from the hardware", "[flushing][slow]") {
  const s64 rows = GENERATE(1, 70);
  const s64 place = GENERATE(0, 255, 514, 1030);
  CAPTURE(rows, place);
  const auto a = generate<float>({rows, 1031}, [&](s64 i) {
    return i == (rows - 1) * 1031 + place ? 0x1.8p-100 : i % 1031 == place ? 0 : 1;
  });
  const auto b = generate<float>({1031, 40}, [&](s64 i) { return i / 40 == place ? 0x1p-40 : 0; });
  const auto wanted =
      generate<float>({rows, 40}, [&](s64 i) { return i / 40 == rows - 1 ? 0x1.8p-140 : 0; });
  check({{"in a", sb::matmul(a, b), wanted},
         {"in b", sb::matmul(sb::transpose(b), sb::transpose(a)), sb::transpose(wanted)}},
        flushing_styles());
}

TEST_CASE("convolutions and attention are exact too", "[flushing][slow]") {
  const auto heads = host::noise<float>({2, 20, 16});
  check({{"conv", sb::conv(scaled({1, 8, 7, 9}, -70, -62), scaled({17, 8, 3, 3}, -70, -62),
                           {.before = {1, 1}})},
         {"attention", sb::attention(heads * 3.F, heads, tiny({2, 20, 16}), {.causal = true})}},
        flushing_styles());
}

// Mesa's llvmpipe ends a work item's loops after 65,535 turns.
TEST_CASE("a very long loop gives the right bits or an error", "[flushing][slow]") {
  const sb::opencl& on = device(flushing_styles()[0]);
  const auto x = on.upload(host::noise<float>({300, 300}));
  const auto y = sb::avg_pool(x, {.axes = {0, 1}, .size = {299, 299}});
  if (on.device().name().starts_with("llvmpipe")) {
    CHECK_THROWS_WITH(on.download(y), mentions("cut a kernel's loops short"));
  } else {
    CHECK(on.verify(y));
  }
}

}  // namespace
