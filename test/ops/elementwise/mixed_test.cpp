// add, subtract and multiply with a named result type, and multiply with a scale.
#include <cmath>
#include <string>

#include "harness/table.hpp"

using namespace test;

namespace {

template <class Out>
std::string into(const std::string& name) {
  return sb::format("{} into {}", name, facts(sb::detail::dtype_for<Out>).name);
}

template <class Out, class A, class B>
void add_integer_rows(table<A, B>& t) {
  for (const sb::overflow policy : policies) {
    t.row(labelled(into<Out>("add"), policy), sb::add<Out>(t.a, t.b, policy),
          [=](whole a, whole b) { return limited<Out>(a + b, policy); });
    t.row(labelled(into<Out>("subtract"), policy), sb::subtract<Out>(t.a, t.b, policy),
          [=](whole a, whole b) { return limited<Out>(a - b, policy); });
    t.row(labelled(into<Out>("multiply"), policy), sb::multiply<Out>(t.a, t.b, policy),
          [=](whole a, whole b) { return limited<Out>(product(a, b), policy); });
  }
}

template <class A, class B, class... Outs>
void check_integers() {
  table<A, B> t;
  (add_integer_rows<Outs>(t), ...);
  check_packed(t.rows);
}

TEST_CASE("integers of any types give the exact result, then overflow") {
  check_integers<u8, u8, s16>();
  check_integers<u8, s8, u8, s8>();
  check_integers<u8, s16, s16, u8>();
  check_integers<s32, u32, s32, u64>();
  check_integers<u64, s64, s64, u64, s8>();
  check_integers<s8, u64, u32>();
}

/// `cast<Out>`, by default.
template <class Out>
auto converted(real x) {
  if constexpr (sb::floating<Out>) {
    return nearest<Out>(x);
  } else {
    return clamped<Out>(std::trunc(x));
  }
}

/// W is the type in which the manual says that A and B are multiplied.
template <class Out, class W, class A, class B>
void add_float_rows(table<A, B>& t) {
  const auto times = [](real a, real b) {
    return nearest<W>(static_cast<double>(nearest<W>(a)) * static_cast<double>(nearest<W>(b)));
  };
  t.row(into<Out>("subtract"), sb::subtract<Out>(t.a, t.b, sb::saturate), [](real a, real b) {
    if constexpr (sb::floating<Out>) {
      return static_cast<double>(nearest<Out>(a)) - static_cast<double>(nearest<Out>(b));
    } else {
      return clamped<Out>(converted<Out>(a) - converted<Out>(b));
    }
  });
  t.row(into<Out>("multiply"), sb::multiply<Out>(t.a, t.b),
        [=](real a, real b) { return converted<Out>(times(a, b)); });
  t.row(into<Out>("scaled multiply"), sb::multiply<Out>(t.a, t.b, 0.3F, sb::wrap, sb::nearest_up),
        [=](real a, real b) {
          const real scaled = times(times(a, b), 0.3F);
          return converted<Out>(sb::floating<Out> ? scaled : rounded(scaled, sb::nearest_up));
        });
}

template <class A, class B, class W, class... Outs>
void check_floats() {
  table<A, B> t;
  (add_float_rows<Outs, W>(t), ...);
  check_packed(t.rows);
}

TEST_CASE("with a float anywhere, a sum casts first and a product last") {
  check_floats<s32, u8, float, float, sb::half, double>();
  check_floats<s16, sb::half, sb::half, float, s16>();
  check_floats<sb::half, sb::bfloat16, float, sb::half, u8>();
  check_floats<sb::half, sb::half, sb::half, float>();
  check_floats<float, double, double, float, s64>();
}

/// The product rounds to float, and so does its scaling, unless the scale is a power of two.
whole scaled_product(whole a, whole b, float scale, sb::rounding mode) {
  int exponent = 0;
  const auto exact = static_cast<real>(a * b);
  const bool power_of_two = std::frexp(scale, &exponent) == 0.5F;
  const real x = rounded(power_of_two ? exact * scale : static_cast<float>(exact) * scale, mode);
  // What is this large has no low bits.
  return static_cast<whole>(std::clamp(x, -0x1p120L, 0x1p120L));
}

template <class Out, class A, class B>
void check_scaled(const std::vector<float>& scales, const styles& devices = {style::standard}) {
  table<A, B> t;
  for (const float scale : scales) {
    t.rows.clear();
    for (const sb::overflow policy : policies) {
      for (const sb::rounding mode : roundings) {
        t.row(labelled(labelled(into<Out>(sb::format("scale {}", scale)), policy), mode),
              sb::multiply<Out>(t.a, t.b, scale, policy, mode), [=](whole a, whole b) {
                return limited<Out>(scaled_product(a, b, scale, mode), policy);
              });
      }
    }
    check_packed(t.rows, devices);
  }
}

TEST_CASE("a scaled product of 8-bit integers is right for every pair and policy") {
  check_scaled<u8, u8, u8>({1.F / 255, 0.5F, 1, 12345.67F, -0.F, 3e38F}, both_shapes);
  check_scaled<s16, u8, u8>({1.F / 255, 0x1p-7F, 1.5F});
  check_scaled<s8, s8, s8>({1.F / 255, 0.25F});
}

TEST_CASE("a scaled product of 16-bit integers loses nothing to a power of two") {
  check_scaled<s16, u8, s16>({1.F / 255, 0x1p-15F, 0, 333.3F, 1e9F, 3e38F, 0x1p-149F});
  check_scaled<s16, s16, s16>({1.F / 255, 1, 4, 0.5F, 0x1p-15F, 0x1p-31F, 0x1p-32F, 0x1p-33F});
  check_scaled<u32, u16, u16>({0.7F, 77777.7F, 0.5F, 0x1p-31F, 0x1p-32F, 0x1p-33F});
  check_scaled<s64, s16, u16>({0.7F, 1e12F, 3e38F, 0x1p64F, 2, 0x1p33F, 0x1p63F});
}

}  // namespace
