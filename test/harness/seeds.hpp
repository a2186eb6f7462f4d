#pragma once

#include <array>
#include <bit>
#include <cstdlib>
#include <random>
#include <sstream>
#include <vector>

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

/// Lengths on both sides of a power of two, where alignment, tiles and runs change, then two others
/// up to `most`, and the first again.
inline std::vector<s64> changing_lengths(unsigned seed, s64 most) {
  std::mt19937_64 random(seed);
  const auto up_to = [&](s64 n) { return 1 + static_cast<s64>(random() % static_cast<u64>(n)); };
  const s64 edge = s64{1} << up_to(std::bit_width(static_cast<u64>(most - 1)) - 1);
  std::vector<s64> lengths{edge - 1, edge, edge + 1, up_to(edge), up_to(most)};
  std::swap(lengths[0], lengths[static_cast<std::size_t>(up_to(3) - 1)]);
  lengths.push_back(lengths[0]);
  return lengths;
}

/// The host with each kind of vector, and with few and many threads.
inline std::array<sb::cpu, 4> varied_hosts() {
  return {sb::cpu(), sb::cpu({.threads = 3, .vectors = sb::vectors::narrow}),
          sb::cpu({.threads = 8}), sb::cpu({.vectors = sb::vectors::none})};
}

}  // namespace test
