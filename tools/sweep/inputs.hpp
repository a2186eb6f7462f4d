#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

/// The inputs on which the elementary functions are judged. They are the same on every host.
namespace samebits::tools {

inline float float_of(std::uint64_t bits) { return std::bit_cast<float>(std::uint32_t(bits)); }
inline std::uint32_t bits_of(float x) { return std::bit_cast<std::uint32_t>(x); }

/// SplitMix64's output function, a bijection, on a std::uint64_t or an expression of them.
template <class U>
U mix(U z) {
  z = (z ^ (z >> 30)) * std::uint64_t{0xbf58476d1ce4e5b9};
  z = (z ^ (z >> 27)) * std::uint64_t{0x94d049bb133111eb};
  return z ^ (z >> 31);
}

/// A sweep's digest is the wrapping sum of these. Unlike a CRC, a device can compute it at speed.
template <class U>
U digest_term(const U& index, const U& result_bits) {
  return mix<U>((index << 32) | result_bits);
}

/// Arguments, element for element. A unary function has no `y`.
struct inputs {
  std::vector<float> x, y;

  std::size_t size() const { return x.size(); }
  float y_at(std::size_t i) const { return y.empty() ? 0.F : y[i]; }
  void add(float first, float second) {
    x.push_back(first);
    y.push_back(second);
  }
  void append(const inputs& more) {
    x.insert(x.end(), more.x.begin(), more.x.end());
    y.insert(y.end(), more.y.begin(), more.y.end());
  }
};

/// The floats whose bit patterns start at `first`.
inline inputs consecutive_floats(std::uint64_t first, std::size_t count) {
  inputs in{std::vector<float>(count), {}};
  for (std::size_t i = 0; i < count; ++i) in.x[i] = float_of(first + i);
  return in;
}

/// Part of an endless random sequence for pow. One pair in eight is any bits at all. In the rest,
/// y is drawn so that the result spreads over the floats' whole range and a little beyond.
inline inputs random_pow_pairs(std::uint64_t first, std::size_t count) {
  inputs in{std::vector<float>(count), std::vector<float>(count)};
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t random = mix((first + i + 1) * 0x9e3779b97f4a7c15);
    const std::uint64_t kind = (first + i) % 8;
    // x's distance from 1 in ulps: any, or of any order of magnitude.
    const std::int64_t any = std::int64_t((random >> 32) % 0x7f7fffff) + 1 - 0x3f800000;
    const std::int64_t ulps = (kind < 4 ? any : any >> mix(random) % 30) | 1;
    const float x = float_of(std::uint64_t(0x3f800000 + ulps));
    // ulps / 2^23 is within a factor of two of log2 x, and close to it far from 1.
    const std::int64_t log2_result = std::int64_t(random % (284ULL << 23)) - (153 << 23);
    const float y = float(log2_result) / float(ulps);
    in.x[i] = kind == 0 ? float_of(random >> 32) : kind == 7 ? -x : x;
    in.y[i] = kind == 0 ? float_of(random) : kind == 7 ? std::trunc(y) : y;
  }
  return in;
}

/// Where C's special cases and the ends of the ranges lie.
inline std::vector<float> special_floats() {
  using limits = std::numeric_limits<float>;
  std::vector<float> all;
  for (const float x : {0.F,
                        limits::denorm_min(),
                        0x1.fffffcp-127F,
                        limits::min(),
                        0.5F,
                        0x1.fffffep-1F,
                        1.F,
                        0x1.000002p0F,
                        1.5F,
                        2.F,
                        3.F,
                        128.F,
                        149.F,
                        150.F,
                        0x1.fffffep22F,
                        0x1p23F,
                        0x1.000002p23F,
                        0x1.fffffep23F,
                        0x1p24F,
                        0x1.000002p24F,
                        0x1p31F,
                        limits::max(),
                        limits::infinity(),
                        limits::quiet_NaN(),
                        float_of(0x7fffffff)}) {
    all.insert(all.end(), {x, -x});
  }
  return all;
}

/// The floats on and beside each value at which some function changes its formula or its bound.
inline inputs floats_at_seams() {
  inputs in;
  for (const float seam : {0x1p-27F, 0x1p-12F, 0.3465736F, 0.41422F, 0.5F, 1.F, 1.5707964F, 2.F,
                           2.414176F, 89.415985F, 90.F, 126.F, 128.F, 150.F, 0x1p28F, 0x1p50F}) {
    for (std::uint32_t bits = bits_of(seam) - 2; bits <= bits_of(seam) + 2; ++bits) {
      in.x.insert(in.x.end(), {float_of(bits), -float_of(bits)});
    }
  }
  return in;
}

inline inputs special_pairs() {
  inputs in;
  for (const float x : special_floats()) {
    for (const float y : special_floats()) in.add(x, y);
  }
  return in;
}

struct known_values : inputs {
  std::vector<float> results;
};

/// Powers with their results, which here need no more than a double and one rounding.
struct exact_powers : known_values {
  /// Every x = (odd 2^e)^degree that is a float, to the power n / degree.
  void add_family(double odd, int degree, int n) {
    double base = 1, power = 1;
    for (int i = 0; i < degree; ++i) base *= odd;
    for (int i = 0; i < n; ++i) power *= odd;
    if (base >= 0x1p24) return;
    for (int e = -149 / degree; e * degree < 128; ++e) {
      const double exact_x = std::ldexp(base, e * degree);
      if (double(float(exact_x)) != exact_x) continue;
      const auto result = float(std::ldexp(power, std::clamp(e * n, -400, 400)));
      add(float(exact_x), float(n) / float(degree));
      results.push_back(result);
      if (degree > 1) continue;
      add(-float(exact_x), float(n));
      results.push_back(n % 2 == 0 ? result : -result);
    }
  }
};

/// Every power of at most 26 bits, apart from pow(x, 1) and those of 2^e with a numerator beyond
/// 160: so every tie, between normal or subnormal floats. `step` thins out the odd factors.
inline exact_powers exact_and_halfway_powers(int step = 1) {
  exact_powers all;
  for (int degree = 1; degree <= 128; degree *= 2) {
    const int n_step = degree == 1 ? 1 : 2;
    for (int n = -159; n <= 160; n += n_step) all.add_family(1, degree, n);
    for (int odd = 3; odd < 1 << 13; odd += 2 * step) {
      for (int n = degree == 1 ? 2 : 1; std::pow(odd, n) < 0x1p26; n += n_step) {
        all.add_family(odd, degree, n);
      }
    }
  }
  return all;
}

/// Near misses of ties: (1 + d)^y is 1 + y d, often a tie, plus a term in d^2.
inline inputs powers_near_one() {
  inputs in;
  for (std::uint32_t bits = 0x3f800000 - 256; bits <= 0x3f800000 + 256; ++bits) {
    for (int eighths = -1024; eighths <= 1024; ++eighths) in.add(float_of(bits), eighths / 8.F);
  }
  return in;
}

/// The pairs that random ones would never meet.
inline inputs chosen_pow_pairs() {
  inputs in = special_pairs();
  in.append(exact_and_halfway_powers());
  in.append(powers_near_one());
  return in;
}

}  // namespace samebits::tools
