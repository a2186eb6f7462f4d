// Ordinary inputs seldom reach the slow path of an elementary function, so this calls each one. The
// leg `clang` runs it too.
#include <iostream>

#include "samebits/host/double_functions.hpp"
#include "samebits/host/elementary.hpp"

namespace math = samebits::detail::math;

int main() {
  int wrong = 0;
  const auto compare = [&](const char* name, float x, auto quick, auto slow) {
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
    using namespace math::cl::of_double;
    compare("double exp", x, sb_exp_double_quick(x), sb_mp_exp_plus(x, 0));
    compare("double log", x, sb_log_double_quick(x), sb_mp_log_of_sum(x, 0));
    compare("double sin", x, sb_sin_double_quick(x), sb_mp_sine(x, 0));
    compare("double erfc", x, sb_erfc_double_quick(x), sb_mp_error_function(x, true));
  }
  return wrong > 0 ? 1 : 0;
}
