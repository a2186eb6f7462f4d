// The part of first_tries.hpp that is the same for each vector unit.

/// The loop of a function that has a first try. `Usual` is its ordinary loop.
template <class Try, op::host_loop Usual>
class first_try {
 public:
  SAMEBITS_LANES static void loop(void* out, const void* const* operands, std::size_t count) {
    const auto* const in = static_cast<const float*>(operands[0]);
    for (std::size_t first = 0; first < count; first += batch)
      one_batch(static_cast<float*>(out) + first, in + first, std::min(batch, count - first));
  }

 private:
  static constexpr std::size_t most_vectors = 64;
  static constexpr std::size_t batch = most_vectors * lanes;

  /// `out` may be `in`, so the operands are kept apart.
  SAMEBITS_LANES static void one_batch(float* out, const float* in, std::size_t count) {
    alignas(64) std::array<float, batch + vector_block> kept;  // NOLINT(*-member-init)
    // A bit for each vector. A branch would be mispredicted for each open one, and a store whose
    // address depends on them would hold up all later loads.
    std::uint64_t open = 0;
    // Each vector is reduced a turn early, so that a processor has two chains of work at hand.
    typename Try::reduced next{};
    Try::reduce(next, load(in));
    for (std::size_t i = 0; i < count; i += lanes) {
      const typename Try::reduced now = next;
      Try::reduce(next, load(in + std::min(i + lanes, count - lanes)));
      store(kept.data() + i, now.x);
      open |= std::uint64_t{!Try::finish(out + i, now)} << i / lanes;
    }
    if (open == 0) return;
    const auto place_of = [](std::uint64_t bits) {
      return static_cast<std::size_t>(std::countr_zero(bits)) * lanes;
    };
    std::size_t taken = 0;
    for (std::uint64_t left = open; left != 0; left &= left - 1, taken += lanes)
      store(kept.data() + taken, load(kept.data() + place_of(left)));
    std::fill_n(kept.data() + taken, vector_block, 0.F);
    const void* const operand = kept.data();
    Usual(kept.data(), &operand, (taken + vector_block - 1) / vector_block * vector_block);
    for (const float* from = kept.data(); open != 0; open &= open - 1, from += lanes)
      store(out + place_of(open), load(from));
  }
};

inline constexpr double ln2 = 0x1.62e42fefa39efp-1;

/// 2^(j / lanes) = head[j] e^excess[j].
struct powers_of_two {
  std::array<float, lanes> head{};
  std::array<float, lanes> excess{};

  constexpr powers_of_two() {
    for (std::size_t j = 0; j < lanes; ++j) {
      double power = 1;
      for (int n = 20; n > 0; --n) power = 1 + power * ln2 * static_cast<double>(j) / lanes / n;
      head[j] = static_cast<float>(power);
      excess[j] = static_cast<float>((power - head[j]) / head[j]);
    }
  }
};

/// e^x = 2^(k / lanes) e^r, with |r| < 0.347 / lanes. Results that are subnormal, huge or NaN stay
/// open.
class exp_in_float {
 public:
  /// x = k ln 2 / lanes + high + low, where `low` also has the excess of the power.
  struct reduced {
    floats x;
    words k;  // in its low bits
    floats high;
    floats low;
    floats r;
  };

  SAMEBITS_LANES static void reduce(reduced& to, floats x) {
    const floats shifted = fma(x, all(static_cast<float>(lanes / ln2)), all(0x1.8p23F));
    const floats k = shifted - 0x1.8p23F;
    to.x = x;
    to.k = bits_of(shifted);
    to.high = fma(k, all(-step), x);  // It is exact.
    to.low = fma(k, all(-rest_of_step), entries(load(table.excess.data()), to.k));
    to.r = to.high + to.low;
  }

  /// Stores the results, and returns whether all are settled.
  ///
  /// `tail` is wrong by 2.7 r^2 2^-24: 1 from r, a half each from r^2, the series and the sum, and
  /// 0.2 from the terms left out. Two more roundings add a half each, and the power is below 1.92,
  /// which makes 7.5 r^2 2^-24. What `low` brings is below 2^-38.
  SAMEBITS_LANES static bool finish(float* out, const reduced& t) {
    const floats square = t.r * t.r;
    const floats series =
        fma(t.r, fma(t.r, fma(t.r, all(1.F / 120), all(1.F / 24)), all(1.F / 6)), all(0.5F));
    const floats tail = fma(square, series, t.low);
    const floats power = entries(load(table.head.data()), t.k);
    const floats head = fma(power, t.high, power);
    const floats rest = fma(power, tail, fma(power, t.high, power - head));
    const floats error = fma(square, all(0x1.ep-22F), all(0x1p-38F));
    const floats above = t.x < -104.F ? 0 : head + (rest + error);
    const floats below = head + (rest - error);
    store(out, t.x < -104.F ? 0 : bits_of(above) + (t.k >> std::countr_zero(lanes) << 23));
    return are_equal(magnitude(t.x) < 87.F ? below : t.x < -104.F ? 0 : all(nan), above);
  }

 private:
  static constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  static constexpr auto step = static_cast<float>(ln2 / lanes);
  static constexpr auto rest_of_step = static_cast<float>(ln2 / lanes - step);
  static constexpr powers_of_two table{};
};
