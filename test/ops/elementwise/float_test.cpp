// Every IEEE operator on the four floats. Those of 16 bits see all 65,536 values.
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "harness/table.hpp"

using namespace test;

namespace {

/// The order in which NaN propagates, and -0 is below +0.
real lesser(real a, real b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

real greater(real a, real b) { return -lesser(-a, -b); }

/// Rounding the double result of + - * / or sqrt again gives a narrower float's own result.
template <class T>
void add_arithmetic(table<T>& t) {
  t.row("+", t.a + t.b, [](double a, double b) { return a + b; });
  t.row("-", t.a - t.b, [](double a, double b) { return a - b; });
  t.row("*", t.a * t.b, [](double a, double b) { return a * b; });
  t.row("absdiff", sb::absdiff(t.a, t.b), [](double a, double b) { return std::fabs(a - b); });
  t.row("a * b + c", t.a * t.b + t.c,
        [](double a, double b, double c) { return static_cast<double>(nearest<T>(a * b)) + c; });
  t.row("scaled multiply", sb::multiply(t.a, t.b, 0.1F), [](double a, double b) {
    return static_cast<double>(nearest<T>(a * b)) * static_cast<double>(nearest<T>(0.1F));
  });
}

template <class T>
void add_division(table<T>& t) {
  t.row("/", t.a / t.b, [](double a, double b) { return a / b; });
  t.row("sqrt", sb::sqrt(t.a), [](double a) { return std::sqrt(a); });
  if constexpr (std::floating_point<T>) {
    t.row("fma", sb::fma(t.a, t.b, t.c), [](T a, T b, T c) { return std::fma(a, b, c); });
  }
}

/// In the wider type, C's remainder is the same. NumPy's adds b to it in T's working type.
template <class T>
void add_remainders(table<T>& t) {
  using W = sb::detail::working_t<T>;
  t.row("fmod", sb::fmod(t.a, t.b), [](real a, real b) { return std::fmod(a, b); });
  t.row("remainder", sb::remainder(t.a, t.b), [](real a, real b) -> real {
    const real rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(rest, b);
    return std::signbit(rest) == std::signbit(b) ? rest : W(rest) + W(b);
  });
}

template <class T>
void add_exact_operators(table<T>& t) {
  t.row("cast to itself", sb::cast<T>(t.a), [](real a) { return a; });
  t.row("negate", -t.a, [](real a) { return -a; });
  t.row("abs", sb::abs(t.a), [](real a) { return std::fabs(a); });
  t.row("sign", sb::sign(t.a), [](real a) { return std::isnan(a) ? a : (a > 0) - (a < 0); });
  t.row("floor", sb::floor(t.a), [](real a) { return std::floor(a); });
  t.row("ceil", sb::ceil(t.a), [](real a) { return std::ceil(a); });
  t.row("trunc", sb::trunc(t.a), [](real a) { return std::trunc(a); });
  t.row("round", sb::round(t.a),
        [](real a) { return std::copysign(rounded(a, sb::nearest_even), a); });
  t.row("minimum", sb::minimum(t.a, t.b), lesser);
  t.row("maximum", sb::maximum(t.a, t.b), greater);
  t.row("clamp", sb::clamp(t.a, t.b, t.c),
        [](real a, real b, real c) { return lesser(greater(a, b), c); });
  t.row("isnan", sb::isnan(t.a), [](real a) { return std::isnan(a); });
  t.row("isinf", sb::isinf(t.a), [](real a) { return std::isinf(a); });
  t.add_comparisons();
}

TEMPLATE_TEST_CASE("float operators follow IEEE 754", "", sb::half, sb::bfloat16, float, double) {
  using T = TestType;
  table<T> t(columns().cross(edges<T>(), edges<T>()).scatter(sizeof(T) == 2 ? 65536 : 8192));
  add_arithmetic(t);
  add_division(t);
  add_remainders(t);
  add_exact_operators(t);
  // A GPU has its own instructions for rounding a float.
  check_packed(t.rows, std::same_as<T, float> ? both_shapes : styles{style::standard});
}

TEMPLATE_TEST_CASE("float operators follow IEEE 754 on a device that flushes", "[flushing][slow]",
                   sb::half, sb::bfloat16, float) {
  using T = TestType;
  table<T> t(
      columns().cross(edges<T>(), edges<T>()).scatter(65536).underflow(format_of<T>, 100'000));
  add_arithmetic(t);
  add_division(t);
  add_remainders(t);
  add_exact_operators(t);
  check_packed(t.rows, std::same_as<T, float> ? flushing_styles() : styles{flushing_styles()[0]});
}

TEMPLATE_TEST_CASE("a copy keeps every bit, and an operator makes one NaN", "", sb::half,
                   sb::bfloat16, float, double) {
  using T = TestType;
  table<T> t(columns().cross(edges<T>(), {0}).scatter(65536));
  t.row("cast", sb::cast<T>(t.a), [](real a) { return a; });
  t.row("negate", -t.a, [](real a) { return -a; });
  t.row("where", sb::where(true, t.a, t.b), [](real a) { return a; });
  t.rows.emplace_back("copy", t.a, t.a);
  check(t.rows, std::same_as<T, sb::half> ? both_shapes : styles{style::standard});
}

/// Operands whose quotient, root or sum lies on or next to a tie, or cancels, at any exponent.
void add_hard_cases(columns& bits, int count) {
  std::mt19937_64 random(4);
  const auto scaled = [&](double x, int lowest, int highest) {
    return std::ldexp(x, lowest + static_cast<int>(random() % (highest - lowest + 1)));
  };
  const auto add = [&](double a, double b, double c) {
    bits.a.push_back(format_of<float>.encode(a));
    bits.b.push_back(format_of<float>.encode(b));
    bits.c.push_back(format_of<float>.encode(c));
  };
  for (int i = 0; i < count; ++i) {
    const auto tie = static_cast<double>(random() >> 39 | 1U << 24 | 1U);
    const auto full = static_cast<double>(random() >> 40);
    const auto odd = static_cast<double>(random() >> 51 | 1U);
    const auto other_odd = static_cast<double>(random() >> 52 | 1U);
    const auto a = static_cast<float>(scaled(full, -100, 40));
    const auto b = static_cast<float>(scaled(-tie, -100, 40));
    add(scaled(tie * full, -190, 70), scaled(full, -60, 60), 0);
    add(scaled(tie * tie, -200, 75), 1, 0);
    add(scaled(odd * other_odd, -149, -140), scaled(odd, 1, 12), 0);
    add(odd, other_odd, scaled(random() % 2 == 0 ? 1 : -1, -149, 0));
    add(a, b, -static_cast<double>(a) * b);
    add(a, b, scaled(static_cast<double>(a) * b, -50, 50));
  }
}

TEST_CASE("the library's own division, square root and fma are correctly rounded", "[flushing]") {
  columns bits = columns().cross(edges<float>(), edges<float>()).scatter(100'000);
  add_hard_cases(bits, 30'000);
  table<float> t(bits);
  add_division(t);
  check(t.rows, {style::standard, style::soft_divide});
  check(t.rows, flushing_styles());
}

TEMPLATE_TEST_CASE("a remainder is exact on and beside a multiple of any size", "", float, double) {
  using T = TestType;
  using limits = std::numeric_limits<T>;
  std::mt19937_64 random(5);
  columns bits;
  for (int i = 0; i < 4000; ++i) {
    // Quotients lie on both sides of 1 / epsilon, and a quarter of the divisors are tiny.
    const auto whole = [&](int most) { return T(random() >> (63 - random() % most) | 1U); };
    const int exponent = i % 4 == 0 ? limits::min_exponent - limits::digits : -limits::digits;
    const T b = std::ldexp(whole(limits::digits), exponent) * (i % 3 == 0 ? -1 : 1);
    const T multiple = b * (whole(limits::digits + 4) / (i % 5 == 0 ? -2 : 1));
    for (const T toward : {limits::lowest(), multiple, limits::max()}) {
      bits.a.push_back(format_of<T>.encode(std::nextafter(multiple, toward)));
      bits.b.push_back(format_of<T>.encode(b));
    }
  }
  bits.c = bits.a;
  table<T> t(bits);
  add_remainders(t);
  check_packed(t.rows, {style::standard, style::soft_divide});
}

TEMPLATE_TEST_CASE("a scalar beside a 16-bit float stays a float", "", sb::half, sb::bfloat16) {
  using T = TestType;
  table<T> t(columns().scatter(65536));
  t.row("+", t.a + 0.1, [](float a) { return a + 0.1F; });
  t.row("-", 2049 - t.a, [](float a) { return 2049 - a; });
  t.row("*", t.a * 1e5F, [](float a) { return a * 1e5F; });
  t.row("* of its own type", t.a * T(0.1F), [](real a) { return a * nearest<T>(0.1F); });
  t.row("/", t.a / 0.3F, [](float a) { return a / 0.3F; });
  t.row("<", t.a < 0.1F, [](float a) { return a < 0.1F; });
  t.row("==", 0.1F == t.a, [](float /*a*/) { return false; });
  t.row("clamp", sb::clamp(t.a, 0.1F, 7), [](real a) { return lesser(greater(a, 0.1F), 7); });
  check_packed(t.rows);
}

}  // namespace
