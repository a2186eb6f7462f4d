// The trees of trees.hpp for a sum, a minimum or a maximum of floats, for one vector unit.

/// A row is cut into groups of one vector each, of which the last is filled up with the identity.
/// The trees of `lanes` groups, of any rows, are computed together and give one vector.
template <opcode Code>
class trees {
 public:
  [[gnu::noinline]] SAMEBITS_LANES static void run(void* out, const void* in, std::size_t rows,
                                                   std::size_t length) {
    auto* const results = static_cast<float*>(out);
    for (const auto* level = static_cast<const float*>(in); length > 1; level = results) {
      if (length % lanes == 0) {
        of_groups(results, level, rows * length / lanes);
      } else {
        of_rows(results, level, rows, length);
      }
      length = (length + lanes - 1) / lanes;
    }
  }

  /// Each pass joins eight rows, or the identity for those that are missing.
  SAMEBITS_LANES static void of_columns(void* out, const void* in, std::int64_t length,
                                        std::int64_t width) {
    auto* const results = static_cast<float*>(out);
    for (const auto* level = static_cast<const float*>(in); length > 1; level = results) {
      for (std::int64_t first = 0; first < length; first += 8) {
        for (std::int64_t j = 0; j < width; j += std::int64_t{lanes}) {
          floats x[8];
#pragma GCC unroll 8
          for (int i = 0; i < 8; ++i) {
            x[i] = first + i < length ? load_first(level + (first + i) * width + j, width - j)
                                      : all(identity);
          }
          const floats y = join(join(join(x[0], x[1]), join(x[2], x[3])),
                                join(join(x[4], x[5]), join(x[6], x[7])));
          store_first(results + first / 8 * width + j, y == y ? y : nan, width - j);
        }
      }
      length = (length + 7) / 8;
    }
  }

 private:
  static constexpr float nan = canonical(std::numeric_limits<float>::quiet_NaN());
  static constexpr float infinity = std::numeric_limits<float>::infinity();
  static constexpr float identity = Code == opcode::add       ? -0.F
                                    : Code == opcode::minimum ? infinity
                                                              : -infinity;

  SAMEBITS_LANES static floats join(floats a, floats b) {
    return Code == opcode::add ? a + b : Code == opcode::minimum ? minimum(a, b) : maximum(a, b);
  }

  /// Joins neighbours: those within each four lanes, which is the cheaper shuffle, or else
  /// neighbouring fours.
  template <bool AreFours, std::size_t... L>
  SAMEBITS_LANES static floats pairs(floats a, floats b, std::index_sequence<L...> /*lanes*/) {
    constexpr auto left = [](std::size_t l) {
      return static_cast<int>(AreFours ? l / 4 * 8 + l % 4
                                       : l % 4 / 2 * lanes + l / 4 * 4 + l % 2 * 2);
    };
    return join(__builtin_shufflevector(a, b, left(L)...),
                __builtin_shufflevector(a, b, (left(L) + (AreFours ? 4 : 1))...));
  }

  template <std::size_t Count = lanes>
  SAMEBITS_LANES static floats tree_of(const float* groups) {
    if constexpr (Count == 1) {
      return load(groups);
    } else {
      return pairs<(Count > 4)>(tree_of<Count / 2>(groups),
                                tree_of<Count / 2>(groups + Count / 2 * lanes),
                                std::make_index_sequence<lanes>());
    }
  }

  [[gnu::noinline]] SAMEBITS_LANES static void finish(float* out, const float* groups,
                                                      std::size_t count = lanes) {
    const floats x = tree_of(groups);
    store_first(out, x == x ? x : nan, static_cast<std::int64_t>(count));
  }

  SAMEBITS_LANES static void of_groups(float* out, const float* in, std::size_t groups) {
    std::size_t done = 0;
    for (; done + lanes <= groups; done += lanes) finish(out + done, in + done * lanes);
    if (done < groups) of_rows(out + done, in + done * lanes, groups - done, lanes);
  }

  [[gnu::noinline]] SAMEBITS_LANES static void of_rows(float* out, const float* in,
                                                       std::size_t rows, std::size_t length) {
    alignas(64) float groups[lanes * lanes] = {};
    ints places;
    for (std::size_t l = 0; l < lanes; ++l) places[l] = static_cast<int>(l);
    const auto ragged = static_cast<std::int64_t>(length % lanes);
    const ints is_inside = places < static_cast<int>(ragged);
    std::size_t count = 0;
    for (const float* const stop = in + rows * length; in < stop; in += ragged) {
      for (const float* const whole = in + length / lanes * lanes; in < whole;) {
        if (count == 0 && whole - in >= std::ptrdiff_t{lanes * lanes}) {
          finish(out, in);
          out += lanes;
          in += lanes * lanes;
        } else {
          add_group(groups, count, load(in), out);
          in += lanes;
        }
      }
      if (ragged > 0) add_group(groups, count, is_inside ? load_first(in, ragged) : identity, out);
      // Starting afresh lets the next long row be read where it lies.
      if (count > 0 && (length >= 2 * lanes * lanes || in + ragged == stop)) {
        finish(out, groups, count);
        out += std::exchange(count, 0);
      }
    }
  }

  SAMEBITS_LANES static void add_group(float* groups, std::size_t& count, floats x, float*& out) {
    store(groups + count * lanes, x);
    if (++count < lanes) return;
    finish(out, groups);
    out += std::exchange(count, 0);
  }
};
