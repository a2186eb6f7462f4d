#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "inputs.hpp"

/// The pairs on which atan2 is judged. As everywhere here, `x` is the first argument.
namespace samebits::tools {

/// Part of an endless random sequence. One pair in eight is any bits at all. In the rest, the
/// exponents lie up to 4 or up to 40 apart, either way, or so far that the quotient is subnormal.
inline inputs random_atan2_pairs(std::uint64_t first, std::size_t count) {
  inputs in{std::vector<float>(count), std::vector<float>(count)};
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t random = mix((first + i + 1) * 0x9e3779b97f4a7c15);
    const std::uint64_t kind = (first + i) % 8;
    const std::uint64_t more = mix(random);
    const std::uint64_t apart = kind < 4 ? more % 5 : kind < 7 ? more % 41 : 120 + more % 35;
    const std::uint64_t lower = (more >> 32) % (255 - apart);
    const bool steep = kind != 7 && (more >> 31 & 1) != 0;
    const auto with_exponent = [](std::uint64_t bits, std::uint64_t exponent) {
      return float_of((bits & 0x807fffff) | exponent << 23);
    };
    in.x[i] = kind == 0 ? float_of(random) : with_exponent(random, steep ? lower + apart : lower);
    in.y[i] = kind == 0 ? float_of(random >> 32)
                        : with_exponent(random >> 32, steep ? lower : lower + apart);
  }
  return in;
}

/// Quotients that are ties between subnormals. The angle is a little less, so it rounds down.
/// `step` thins them out.
inline known_values halfway_quotients(int step = 1) {
  known_values all;
  for (int odd = 1; odd < 1 << 24; odd += 2 * step * (1 + odd / 4096)) {
    for (const int factor : {1, 3, 4097}) {
      if (std::int64_t{odd} * factor >= 1 << 24) continue;
      for (const int scale : {1, 30, 114}) {
        all.add(std::ldexp(float(odd * factor), scale - 150), std::ldexp(float(factor), scale));
        all.results.push_back(float_of(std::uint64_t(odd / 2)));
      }
    }
  }
  return all;
}

/// Small quotients n / d that miss a tie by the least that they can: tie * d is 2^25 n + 1 or
/// 2^25 n - 1. The angle's next term, a third of the cube, decides the rounding for some of them.
inline inputs quotients_near_ties(int count = 1 << 16) {
  inputs in;
  for (int i = 0; i < count; ++i) {
    const std::uint64_t d = (mix(std::uint64_t(i) + 1) & 0xffffff) | 0x800001;
    std::uint64_t inverse = d;  // Each of Newton's steps doubles the bits that are right.
    for (int step = 0; step < 4; ++step) inverse *= 2 - d * inverse;
    const std::uint64_t tie = ((inverse & 1 << 24) != 0 ? inverse : 0 - inverse) & 0x1ffffff;
    const auto n = float((tie * d + 1) >> 25);
    for (int apart = 18; apart < 40; ++apart) in.add(n, std::ldexp(float(d), apart));
  }
  return in;
}

/// The points near the angles at which the reduction changes, in every octant.
inline inputs points_near_seams() {
  inputs in;
  for (const float slope : {0.41422F, 1.F}) {
    for (const float d : {1.F, 1.5F, 0x1.fffffep0F, 0x1p-126F, 0x1.8p127F}) {
      for (std::uint32_t step = 0; step <= 512; ++step) {
        const float n = float_of(bits_of(slope * d) - 256 + step);
        for (const float sign : {1.F, -1.F}) {
          in.add(n, sign * d);
          in.add(-d, sign * n);
        }
      }
    }
  }
  return in;
}

/// The pairs that random ones would never meet.
inline inputs chosen_atan2_pairs() {
  inputs in = special_pairs();
  in.append(halfway_quotients());
  in.append(quotients_near_ties());
  in.append(points_near_seams());
  return in;
}

}  // namespace samebits::tools
