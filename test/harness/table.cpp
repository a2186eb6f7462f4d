#include "harness/table.hpp"

#include <array>
#include <cmath>
#include <random>
#include <set>
#include <vector>

namespace test {
namespace {

/// The low `bits` of each pattern, without repeats, and some random patterns.
std::vector<u64> distinct(std::vector<u64> patterns, int bits) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 16; ++i) patterns.push_back(random());
  std::set<u64> unique;
  for (const u64 pattern : patterns) unique.insert(pattern & ~u64{0} >> (64 - bits));
  return {unique.begin(), unique.end()};
}

}  // namespace

std::vector<u64> integer_edges(int bits) {
  std::vector<u64> patterns;
  for (u64 small = 0; small < (bits == 8 ? 256 : 8); ++small) patterns.push_back(small);
  for (const int power : {4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 62, 63, bits - 2}) {
    for (const int step : {-1, 0, 1}) patterns.push_back((u64{1} << power) + step);
  }
  // Squares that just fit a signed type, or just do not.
  for (const u64 root : {181ULL, 46340ULL, 3037000499ULL}) {
    patterns.insert(patterns.end(), {root, root + 1});
  }
  for (std::size_t i = patterns.size(); i-- > 0;) patterns.push_back(0 - patterns[i]);
  return distinct(patterns, bits);
}

std::vector<u64> float_edges(float_format format) {
  const int bits = 1 + format.exponent_bits + format.fraction_bits;
  const real integers_from = std::ldexp(1.L, format.fraction_bits);
  const real smallest_normal = format.decode(u64{1} << format.fraction_bits);
  std::vector<u64> patterns{0, 1, 2, 3, format.encode(NAN), format.encode(NAN) + 5};
  // The neighbours of infinity are the largest number and a signalling NaN.
  for (const real x : {smallest_normal, std::sqrt(smallest_normal), 0.5L / integers_from, 0.1L,
                       0.5L, 1.L, 1.5L, 2.5L, 3.L, 255.L, integers_from / 2, integers_from,
                       2 * integers_from, 1 / smallest_normal, real{INFINITY}}) {
    for (const int step : {-1, 0, 1}) patterns.push_back(format.encode(x) + step);
  }
  for (std::size_t i = patterns.size(); i-- > 0;) {
    patterns.push_back(patterns[i] | u64{1} << (bits - 1));
  }
  return distinct(patterns, bits);
}

columns& columns::cross(const std::vector<u64>& as, const std::vector<u64>& bs) {
  std::mt19937_64 random(2);
  for (const u64 x : as) {
    for (const u64 y : bs) {
      a.push_back(x);
      b.push_back(y);
      c.push_back(as[random() % as.size()]);
    }
  }
  return *this;
}

columns& columns::scatter(std::size_t count) {
  std::mt19937_64 random(3);
  for (std::size_t i = 0; i < count; ++i) {
    a.push_back(random() << 16 | (i & 0xffff));
    b.push_back(random());
    c.push_back(random());
  }
  return *this;
}

columns& columns::underflow(float_format format, std::size_t count) {
  std::mt19937_64 random(6);
  const int least = 2 - (1 << (format.exponent_bits - 1));  // the least normal exponent
  const int digits = format.fraction_bits + 1;
  const auto near = [&](int exponent) {
    return exponent + static_cast<int>(random() % (2 * digits + 8)) - digits - 2;
  };
  // Few bits make ties and exact results, and those just below a power of two make carries.
  const auto number = [&](int exponent) {
    const u64 fraction = random() << (random() % 2 == 0 ? 0 : 63 - random() % digits);
    const real size =
        1 + std::ldexp(static_cast<real>(random() % 4 == 0 ? ~fraction : fraction), -64);
    return format.encode(std::ldexp(random() % 2 == 0 ? size : -size, exponent));
  };
  for (std::size_t i = 0; i < count; ++i) {
    const int any = least - digits + static_cast<int>(random() % static_cast<u64>(digits - least));
    const std::array<std::pair<int, int>, 4> choices{{{near(least), near(least)},
                                                      {any, near(least - any)},
                                                      {any, near(any - least)},
                                                      {near(least), any}}};
    a.push_back(number(choices.at(i % 4).first));
    b.push_back(i % 32 == 0 ? a.back() ^ random() % 4 : number(choices.at(i % 4).second));
    c.push_back(i % 5 == 0 ? format.encode(-format.decode(a.back()) * format.decode(b.back()))
                           : number(near(least)));
  }
  return *this;
}

}  // namespace test
