#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "samebits/graph/op.hpp"

// Softmax and most activations spend their time in exp. With AVX2 it has a first try in float,
// whose vectors hold twice as many elements as those of the usual quick path do.

#if defined(__x86_64__)
namespace samebits::detail {

/// e^x = 2^(k / 8) e^r, with |r| < 0.0434. `Usual` computes the few vectors in which that does not
/// settle the rounding, or whose results are subnormal, huge or NaN.
template <op::host_loop Usual>
class exp_in_float {
 public:
  SAMEBITS_NARROW_FLOAT_VECTORS
  static void loop(void* out, const void* const* operands, std::size_t count) {
    const auto* const in = static_cast<const float*>(operands[0]);
    for (std::size_t first = 0; first < count; first += batch)
      one_batch(static_cast<float*>(out) + first, in + first, std::min(batch, count - first));
  }

 private:
  static constexpr std::size_t lanes = 8;
  static constexpr std::size_t batch = 1024;
  using floats = vector_of<float, lanes>::type;
  using words = vector_of<std::uint32_t, lanes>::type;
  using ints = vector_of<std::int32_t, lanes>::type;

  static constexpr double ln2 = 0x1.62e42fefa39efp-1;
  static constexpr auto step = static_cast<float>(ln2 / 8);
  static constexpr auto rest_of_step = static_cast<float>(ln2 / 8 - step);

  /// 2^(j / 8) = head[j] e^excess[j].
  struct powers {
    std::array<float, lanes> head{};
    std::array<float, lanes> excess{};

    constexpr powers() {
      for (std::size_t j = 0; j < lanes; ++j) {
        double power = 1;
        for (int n = 20; n > 0; --n) power = 1 + power * ln2 * static_cast<double>(j) / 8 / n;
        head[j] = static_cast<float>(power);
        excess[j] = static_cast<float>((power - head[j]) / head[j]);
      }
    }
  };

  SAMEBITS_NARROW_FLOAT_VECTORS
  static floats all(float x) { return floats{x, x, x, x, x, x, x, x}; }

  SAMEBITS_NARROW_FLOAT_VECTORS
  static floats fma(floats a, floats b, floats c) { return __builtin_ia32_vfmaddps256(a, b, c); }

  SAMEBITS_NARROW_FLOAT_VECTORS
  static floats load(const float* from) {
    floats x;
    std::memcpy(&x, from, sizeof x);
    return x;
  }

  /// x = k ln 2 / 8 + high + low, where `low` also has the excess of the power.
  struct reduced {
    floats x;
    words k;  // in its low bits
    floats high;
    floats low;
    floats r;
  };

  SAMEBITS_NARROW_FLOAT_VECTORS
  static floats entry(const std::array<float, lanes>& table, words k) {
    return __builtin_ia32_permvarsf256(load(table.data()), reinterpret_cast<ints>(k));
  }

  SAMEBITS_NARROW_FLOAT_VECTORS
  static void reduce(reduced& to, const float* from) {
    static constexpr powers table;
    to.x = load(from);
    const floats shifted = fma(to.x, all(static_cast<float>(8 / ln2)), all(0x1.8p23F));
    const floats k = shifted - 0x1.8p23F;
    to.k = reinterpret_cast<words>(shifted);
    to.high = fma(k, all(-step), to.x);  // It is exact.
    to.low = fma(k, all(-rest_of_step), entry(table.excess, to.k));
    to.r = to.high + to.low;
  }

  /// Stores the results, and returns whether all are settled.
  ///
  /// `tail` is wrong by 2.7 r^2 2^-24: 1 from r, a half each from r^2, the series and the sum, and
  /// 0.2 from the terms left out. Two more roundings add a half each, and the power is below 1.84,
  /// which makes 7 r^2 2^-24. What `low` brings is below 2^-38.
  SAMEBITS_NARROW_FLOAT_VECTORS
  static bool finish(float* out, const reduced& t) {
    static constexpr powers table;
    const floats square = t.r * t.r;
    const floats series =
        fma(t.r, fma(t.r, fma(t.r, all(1.F / 120), all(1.F / 24)), all(1.F / 6)), all(0.5F));
    const floats tail = fma(square, series, t.low);
    const floats power = entry(table.head, t.k);
    const floats head = fma(power, t.high, power);
    const floats rest = fma(power, tail, fma(power, t.high, power - head));
    const floats error = fma(square, all(0x1.cp-22F), all(0x1p-38F));
    const floats above = head + (rest + error);
    const floats below = head + (rest - error);

    const words scaled = reinterpret_cast<words>(above) + (t.k >> 3 << 23);
    const auto size = reinterpret_cast<floats>(reinterpret_cast<words>(t.x) & 0x7fffffffU);
    const ints vanishes = t.x < -104.F;
    const ints result = reinterpret_cast<ints>(scaled) & ~vanishes;
    std::memcpy(out, &result, sizeof result);
    const ints settled = ((above == below) & (size < 87.F)) | vanishes;
    return __builtin_ia32_movmskps256(reinterpret_cast<floats>(settled)) == 0xff;
  }

  /// `out` may be `in`, so the vectors that stay open are kept apart.
  SAMEBITS_NARROW_FLOAT_VECTORS
  static void one_batch(float* out, const float* in, std::size_t count) {
    alignas(64) std::array<float, batch + vector_block> kept;  // NOLINT(*-member-init)
    std::array<std::size_t, batch / lanes> places;             // NOLINT(*-member-init)
    std::size_t open = 0;
    // Each vector is reduced a turn early, so that a processor has two chains of work at hand.
    reduced next{};
    reduce(next, in);
    for (std::size_t i = 0; i < count; i += lanes) {
      const reduced now = next;
      reduce(next, in + std::min(i + lanes, count - lanes));
      if (finish(out + i, now)) continue;
      std::memcpy(kept.data() + open * lanes, &now.x, sizeof now.x);
      places[open++] = i;
    }
    if (open == 0) return;
    std::fill_n(kept.data() + open * lanes, vector_block, 0.F);
    const void* const operand = kept.data();
    Usual(kept.data(), &operand, (open * lanes + vector_block - 1) / vector_block * vector_block);
    for (std::size_t i = 0; i < open; ++i)
      std::memcpy(out + places[i], kept.data() + i * lanes, sizeof(floats));
  }
};

}  // namespace samebits::detail
#endif
