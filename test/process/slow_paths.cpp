// Ordinary inputs seldom reach the slow path of an elementary function, so this calls each one. The
// leg `clang` runs it too.
#include <iostream>

#include "samebits/host/elementary.hpp"

namespace math = samebits::detail::math;

int main() {
  int wrong = 0;
  const auto compare = [&](const char* name, float x, float quick, float slow) {
    if (samebits::detail::is_unsettled(quick) || quick == slow || (quick != quick && slow != slow))
      return;
    if (++wrong <= 10)
      std::cout << name << " of " << x << ": " << slow << ", not " << quick << '\n';
  };
  for (int i = 1; i < 200; ++i) {
    const float x = static_cast<float>(i) * 0.0173F;
#define SAMEBITS_COMPARE(name) compare(#name, x, math::name##_quick(x), math::name##_slow(x));
    SAMEBITS_UNARY_FUNCTIONS(SAMEBITS_COMPARE)
#undef SAMEBITS_COMPARE
    compare("pow", x, math::pow_quick(x, 1.7F), math::pow_slow(x, 1.7F));
    compare("atan2", x, math::atan2_quick(x, 1.7F), math::atan2_slow(x, 1.7F));
  }
  return wrong > 0 ? 1 : 0;
}
