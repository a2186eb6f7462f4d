// Casts between all dtypes, and quantization.
#include <cmath>
#include <string>
#include <vector>

#include "harness/table.hpp"

using namespace test;

namespace {

using qs8 = sb::qs8<3>;
using qs16 = sb::qs16<14>;

template <class T>
constexpr int fraction_bits = 0;
template <sb::fixed T>
constexpr int fraction_bits<T> = T::fraction_bits;

template <class T>
std::string cast_to() {
  return sb::format("to {}{}", sb::fixed<T> ? "fixed-point " : "",
                    facts(sb::detail::dtype_for<T>).name);
}

/// Ties and limits of every narrower type, with their neighbours in T.
template <class T>
columns sources() {
  std::vector<u64> patterns = edges<T>();
  const auto add = [&](real x) {
    for (const real value : {x, -x}) {
      for (const int step : {-1, 0, 1}) {
        if constexpr (sb::floating<T>) {
          patterns.push_back(format_of<T>.encode(value) + step);
        } else if (std::fabs(value) < 0x1p64L) {
          patterns.push_back(static_cast<u64>(static_cast<whole>(value)) + step);
        }
      }
    }
  };
  for (int power = -152; sizeof(T) > 2 && power <= 128; ++power) {
    for (const real near : {0.L, 0x1p-8L, 0x3p-8L, 0x1p-11L, 0x3p-11L, 0x1p-24L, 0x3p-24L, 0x1p-53L,
                            0x3p-53L, 0.25L, 0.5L, -0x1p-9L, -0x1p-12L, -0x1p-25L}) {
      add(std::ldexp(1 + near, power));
    }
    for (const real offset : {-1.5L, -1.L, -0.5L, 0.5L}) add(std::ldexp(1.L, power) + offset);
  }
  return columns().cross(patterns, {0}).scatter(sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 65536 : 999);
}

template <class Out, class In>
void add_rounding(table<In, u8>& t, const sb::expr<Out>& x, sb::rounding mode) {
  t.row(labelled(cast_to<Out>(), mode), x, [=](real a) {
    return clamped<Out>(rounded(std::ldexp(a, fraction_bits<Out> - fraction_bits<In>), mode));
  });
}

template <class Out, class In>
void add_casts(table<In, u8>& t) {
  const auto x = sb::cast<Out>(t.a);
  if constexpr (std::same_as<Out, bool>) {
    t.row("to bool", x, [](real a) { return a != 0; });
  } else if constexpr (sb::floating<Out>) {
    t.row(cast_to<Out>(), x, [](real a) { return std::ldexp(a, -fraction_bits<In>); });
  } else if constexpr (sb::integer<Out> && std::integral<In>) {
    t.row(cast_to<Out>(), x, [](whole a) { return a; });
    t.row(labelled(cast_to<Out>(), sb::saturate), sb::cast<Out>(t.a, sb::saturate),
          clamped<Out, whole>);
  } else {
    add_rounding(t, x, sb::fixed<Out> ? sb::nearest_away : sb::toward_zero);
    // The other floats and fixed point are rounded as a float is.
    if constexpr (std::floating_point<In>) {
      for (const sb::rounding mode : roundings) add_rounding(t, sb::cast<Out>(t.a, mode), mode);
    }
  }
}

template <class In, class... Outs>
void check_casts(const styles& devices) {
  table<In, u8> t(sources<In>());
  (add_casts<Outs>(t), ...);
  check_packed(t.rows, devices);
}

TEMPLATE_TEST_CASE("a cast rounds once, and wraps or saturates", "", bool, u8, s8, u16, s16, u32,
                   s32, u64, s64, sb::half, sb::bfloat16, float, double, qs8, qs16) {
  check_casts<TestType, bool, u8, s8, u16, s16, u32, s32, u64, s64, sb::half, sb::bfloat16, float,
              double, qs8, qs16>(std::same_as<TestType, float> ? both_shapes
                                                               : styles{style::standard});
}

TEST_CASE("casts give values that are worked out by hand") {
  const auto x = tensor<float>({2.5F, -2.5F, 300.F, -1e30F, NAN, 0.0625F});
  const auto raw = [](const std::vector<u64>& bits) { return with_bits<qs8>(bits); };
  check({
      {"u8", sb::cast<u8>(x), tensor<u8>({2, 0, 255, 0, 0, 0})},
      {"s8", sb::cast<s8>(x, sb::saturate, sb::nearest_up), tensor<s8>({3, -2, 127, -128, 0, 0})},
      {"qs8", sb::cast<qs8>(x), raw({20, 0xec, 0x7f, 0x80, 0, 1})},
      {"qs8 to s8", sb::cast<s8>(sb::cast<qs8>(x), sb::downward),
       tensor<s8>({2, -3, 15, -16, 0, 0})},
      {"half", sb::cast<sb::half>(x),
       with_bits<sb::half>({0x4100, 0xc100, 0x5cb0, 0xfc00, 0x7e00, 0x2c00})},
      {"bfloat16", sb::cast<sb::bfloat16>(x),
       with_bits<sb::bfloat16>({0x4020, 0xc020, 0x4396, 0xf14a, 0x7fc0, 0x3d80})},
  });
}

TEMPLATE_TEST_CASE("quantization rounds to even, then adds the zero point", "", u8, s8, u16, s16) {
  using Q = TestType;
  constexpr std::array scales{0.5F, 1.F, 0.1F, 1e-40F, 3e38F, -2.F, 0.F};
  std::vector<u64> values = edges<float>();
  for (const u64 steps : edges<s16>()) {
    for (const real scale : {0.5F, 1.F, 0.1F}) {
      values.push_back(format_of<float>.encode((static_cast<s16>(steps) + 0.5L) * scale));
    }
  }
  // Here `b` is the zero point, and `c` the scale.
  columns bits = columns().cross(values, edges<Q>());
  for (std::size_t i = 0; i < bits.c.size(); ++i) {
    bits.c[i] = format_of<float>.encode(scales[i % scales.size()]);
  }
  table<float, Q> t(bits);
  t.row("quantize", sb::quantize<Q>(t.a, t.c, t.b), [](float x, whole zero, float scale) {
    const real steps = rounded(x / scale, sb::nearest_even);
    return std::isnan(steps) ? zero : clamped<Q>(steps + static_cast<real>(zero));
  });
  t.row("dequantize", sb::dequantize(t.b, t.a, 100),
        [](real scale, real q) { return (q - 100) * scale; });
  t.row("dequantize, by zero point", sb::dequantize(sb::constant(Q{1}), t.a, t.b),
        [](real scale, real zero) { return (1 - zero) * scale; });
  check(t.rows, std::same_as<Q, u8> ? both_shapes : styles{style::standard});
}

TEST_CASE("each channel can have its own scale and zero point") {
  const auto x = tensor<float>({1.25F, 1.75F, -100, 3, 5, 1000}, {2, 3});
  const auto scale = tensor<float>({0.5F, 2}, {2, 1});
  const auto zero = tensor<u8>({11, 200}, {2, 1});
  const auto q = tensor<u8>({13, 15, 0, 202, 202, 255}, {2, 3});
  check({
      {"quantize", sb::quantize<u8>(x, scale, zero), q},
      {"from half", sb::quantize<u8>(sb::cast<sb::half>(x), scale, zero), q},
      {"per tensor", sb::quantize<s8>(x, 2, -1), tensor<s8>({0, 0, -51, 1, 1, 127}, {2, 3})},
      {"dequantize", sb::dequantize(q, scale, zero),
       tensor<float>({1, 2, -5.5F, 4, 4, 110}, {2, 3})},
  });
}

}  // namespace
