#pragma once

#include "samebits/support/system.hpp"

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error \
    "samebits needs IEEE 754 arithmetic to give the same bits: compile this file without -ffast-math, -Ofast and their parts"
#endif

#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ == 2
#error "samebits needs each float operation to round to its own type: add -msse2 -mfpmath=sse"
#endif

// The vector unit of 32-bit Arm flushes subnormals. g++ therefore keeps floats out of it.
#if defined(__arm__) && defined(__ARM_NEON) && defined(__clang__)
#error "samebits needs subnormals, which Clang loses in 32-bit NEON: add -mfpu=vfpv3, or use g++"
#endif

namespace samebits::detail {

/// Rounds to nearest and keeps subnormals while it lives, whatever the caller has set.
class default_float_environment {
 public:
  default_float_environment() { os::save_and_reset(saved_); }
  ~default_float_environment() { os::restore(saved_); }
  default_float_environment(const default_float_environment&) = delete;
  default_float_environment& operator=(const default_float_environment&) = delete;

 private:
  os::float_state saved_{};
};

/// f(x...) in the default environment. Compilers move arithmetic across `fesetenv`, but not
/// across a volatile access.
template <class F, class... Xs>
auto in_default_environment(F f, Xs... xs) {
  const default_float_environment environment;
  const auto pinned = [](auto x) {
    const volatile auto copy = x;
    return copy;
  };
  return pinned(f(pinned(xs)...));
}

}  // namespace samebits::detail
