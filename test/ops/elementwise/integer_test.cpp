// Every operator on integers, bool and fixed point. Those of 8 bits see all 65,536 pairs.
#include <algorithm>

#include "harness/table.hpp"

using namespace test;

namespace {

whole magnitude(whole x) { return x < 0 ? -x : x; }

/// What integers and fixed point do alike, on raw values.
template <class T>
void add_shared_rows(table<T>& t) {
  for (const sb::overflow policy : policies) {
    t.row(labelled("negate", policy), sb::negate(t.a, policy),
          [=](whole a) { return limited<T>(-a, policy); });
    t.row(labelled("abs", policy), sb::abs(t.a, policy),
          [=](whole a) { return limited<T>(magnitude(a), policy); });
    t.row(labelled("add", policy), sb::add(t.a, t.b, policy),
          [=](whole a, whole b) { return limited<T>(a + b, policy); });
    t.row(labelled("subtract", policy), sb::subtract(t.a, t.b, policy),
          [=](whole a, whole b) { return limited<T>(a - b, policy); });
  }
  t.row("minimum", sb::minimum(t.a, t.b), [](whole a, whole b) { return std::min(a, b); });
  t.row("maximum", sb::maximum(t.a, t.b), [](whole a, whole b) { return std::max(a, b); });
  t.row("clamp", sb::clamp(t.a, t.b, t.c),
        [](whole a, whole b, whole c) { return std::min(std::max(a, b), c); });
  t.add_comparisons();
}

template <class T>
void add_bitwise_rows(table<T>& t) {
  t.row("~", ~t.a, [](whole a) { return std::same_as<T, bool> ? 1 - a : ~a; });
  t.row("&", t.a & t.b, [](whole a, whole b) { return a & b; });
  t.row("|", t.a | t.b, [](whole a, whole b) { return a | b; });
  t.row("^", t.a ^ t.b, [](whole a, whole b) { return a ^ b; });
}

template <class T>
void add_fixed_products(table<T>& t) {
  for (const sb::overflow policy : policies) {
    t.row(labelled(sb::format("multiply with {} fraction bits", T::fraction_bits), policy),
          sb::multiply(t.a, t.b, policy), [=](whole a, whole b) {
            return limited<T>(quotient(a * b, 1 << T::fraction_bits, sb::nearest_up), policy);
          });
  }
}

TEMPLATE_TEST_CASE("integer operators are exact", "", u8, s8, u16, s16, u32, s32, u64, s64) {
  using T = TestType;
  constexpr whole width = 8 * sizeof(T);
  table<T> t;
  add_shared_rows(t);
  add_bitwise_rows(t);
  for (const sb::overflow policy : policies) {
    t.row(labelled("multiply", policy), sb::multiply(t.a, t.b, policy),
          [=](whole a, whole b) { return limited<T>(product(a, b), policy); });
  }
  for (const sb::rounding mode : roundings) {
    t.row(labelled("divide", mode), sb::divide(t.a, t.b, mode),
          [=](whole a, whole b) { return b == 0 ? 0 : quotient(a, b, mode); });
  }
  t.row("%", t.a % t.b, [](whole a, whole b) { return b == 0 ? 0 : a % b; });
  t.row("remainder", sb::remainder(t.a, t.b),
        [](whole a, whole b) { return b == 0 ? 0 : a - b * quotient(a, b, sb::downward); });
  t.row("<<", t.a << t.b,
        [](whole a, whole n) { return n < 0 || n >= width ? 0 : a * (whole{1} << n); });
  t.row(">>", t.a >> t.b, [](whole a, whole n) {
    return quotient(a, whole{1} << (n < 0 || n >= width ? width : n), sb::downward);
  });
  t.row("absdiff", sb::absdiff(t.a, t.b),
        [](whole a, whole b) { return clamped<T>(magnitude(a - b)); });
  t.row("sign", sb::sign(t.a), [](whole a) { return a == 0 ? 0 : a / magnitude(a); });
  check_packed(t.rows);
}

TEST_CASE("operators on bool take any byte that is not zero as true") {
  table<bool> t;
  add_bitwise_rows(t);
  t.add_comparisons();
  t.row("logical_not", sb::logical_not(t.a), [](whole a) { return a == 0; });
  t.row("logical_and", sb::logical_and(t.a, t.b), [](whole a, whole b) { return a + b == 2; });
  t.row("logical_or", sb::logical_or(t.a, t.b), [](whole a, whole b) { return a + b != 0; });
  check_packed(t.rows);

  const table<u8> bytes;
  const auto as_bool = [](const sb::tensor<u8>& x) {
    return sb::view_bytes<bool>(x.data(), x.shape(), {1});
  };
  const auto a = as_bool(bytes.a);
  const auto b = as_bool(bytes.b);
  const auto [x, y] = cpu().eval(bytes.a != 0, bytes.b != 0);
  check({{"copy", a, x},
         {"cast", sb::cast<u8>(a), cpu().eval(sb::minimum(bytes.a, 1))},
         {"~", ~a, cpu().eval(~x)},
         {"&", a & b, cpu().eval(x & y)},
         {"^", a ^ b, cpu().eval(x ^ y)},
         {"==", a == b, cpu().eval(x == y)},
         {"<", a < b, cpu().eval(x < y)},
         {"where", sb::where(a, b, true), cpu().eval(~x | y)}},
        both_shapes);
}

TEMPLATE_TEST_CASE("fixed point computes on raw values", "", sb::qs8<4>, sb::qs16<8>) {
  table<TestType> t;
  add_shared_rows(t);
  add_fixed_products(t);
  check_packed(t.rows);
}

template <class... Ts>
void check_fixed_products() {
  subjects all;
  const auto add = [&](auto t) {
    add_fixed_products(t);
    all.insert(all.end(), t.rows.begin(), t.rows.end());
  };
  (add(table<Ts>()), ...);
  check_packed(all);
}

TEST_CASE("a fixed-point product rounds ties up wherever the point is") {
  check_fixed_products<sb::qs8<1>, sb::qs8<6>, sb::qs16<1>, sb::qs16<14>>();
}

}  // namespace
