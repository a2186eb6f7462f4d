// The fma that Windows gets on a processor without one, against the C library's.
#include <bit>
#include <cmath>
#include <random>

#include "harness/exact_values.hpp"
#include "samebits/support/soft_fma.hpp"

using namespace test;

namespace {

#if defined(__x86_64__)
__extension__ using quad = __float128;
#else
using quad = long double;
#endif

TEMPLATE_TEST_CASE("soft_fma rounds once", "", float, double) {
  using T = TestType;
  using bits = sb::detail::bits_t<T>;
  using wide = std::conditional_t<std::same_as<T, float>, double, quad>;
  constexpr int digits = std::numeric_limits<T>::digits;
  std::mt19937_64 random(11);
  const auto any = [&] { return std::bit_cast<T>(static_cast<bits>(random())); };
  int wrong = 0;
  int rounded_twice = 0;
  const auto compare = [&](T a, T b, T c) {
    const T wanted = std::fma(a, b, c);
    const T got = sb::detail::soft_fma<wide>(a, b, c);
    wrong += std::isnan(wanted) ? !std::isnan(got)
                                : std::bit_cast<bits>(got) != std::bit_cast<bits>(wanted);
    rounded_twice += !std::isnan(wanted) && static_cast<T>(static_cast<wide>(a) * b + c) != wanted;
  };
  for (int i = 0; i < 100'000; ++i) {
    const T a = any();
    const T b = any();
    compare(a, b, any());
    compare(a, b, -a * b);
    // The product is often a tie, which only a tiny c breaks.
    const T odd = static_cast<T>(random() >> (64 - digits) | 1U);
    compare(odd, i % 2 == 0 ? 3 : -3, std::ldexp(T{i % 4 < 2 ? T{1} : T{-1}}, -2 * digits));
  }
  compare(T{0}, T{-1}, -T{0});
  compare(std::numeric_limits<T>::infinity(), 1, 1);
  CHECK(wrong == 0);
  CHECK(rounded_twice > 1000);
}

}  // namespace
