#pragma once

#include <array>
#include <cstdlib>
#include <sstream>

#include "harness/harness.hpp"

namespace test {

/// Calls `f` with the seeds from 0 on. SAMEBITS_SEEDS="FIRST COUNT" gives it others, or more.
template <class F>
void for_each_seed(unsigned count, F f) {
  unsigned first = 0;
  if (is_quick()) count = (count + 4) / 5;
  if (const char* given = std::getenv("SAMEBITS_SEEDS"))
    std::istringstream(given) >> first >> count;
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed " << seed);
    CHECK_NOTHROW(f(seed));
  }
}

/// The host with each kind of vector, and with few and many threads.
inline std::array<sb::cpu, 4> varied_hosts() {
  return {sb::cpu(), sb::cpu({.threads = 3, .vectors = sb::vectors::narrow}),
          sb::cpu({.threads = 8}), sb::cpu({.vectors = sb::vectors::none})};
}

}  // namespace test
