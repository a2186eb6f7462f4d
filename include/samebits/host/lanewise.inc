// The loop of lanewise.hpp, for one vector unit.

template <class A, class B>
class lanewise {
 public:
  /// The last pixels and channels overlap those before them, and are computed again.
  SAMEBITS_LANES static void run(const lanewise_row& row) {
    constexpr std::int64_t together = 4;
    if (row.channels < width) return lanewise_one_by_one<A, B>(row);
    std::int64_t pixel = 0;
    for (; pixel + together <= row.pixels; pixel += together) of_pixels<together>(row, pixel);
    if (pixel > 0 && pixel + 1 < row.pixels) return of_pixels<together>(row, row.pixels - together);
    for (; pixel < row.pixels; ++pixel) of_pixels<1>(row, pixel);
  }

 private:
  static constexpr bool is_float = std::same_as<A, float>;
  static constexpr std::int64_t width = lanes;
  using vector = std::conditional_t<is_float, floats, words>;

  template <class T>
  SAMEBITS_LANES static vector read(const std::byte* line, std::int64_t channel) {
    if constexpr (is_float) return load(line + 4 * channel);
    if constexpr (!is_float)
      return reinterpret_cast<words>(load_bytes<std::is_signed_v<T>>(line + channel));
  }

  template <int Pixels>
  SAMEBITS_LANES static void of_pixels(const lanewise_row& row, std::int64_t pixel) {
    constexpr int vectors = Pixels == 1 ? 4 : 2;
    std::int64_t channel = 0;
    for (; channel + vectors * width <= row.channels; channel += vectors * width)
      of_block<Pixels, vectors>(row, pixel, channel);
    for (; channel < row.channels; channel += width)
      of_block<Pixels, 1>(row, pixel, std::min(channel, row.channels - width));
  }

  template <int Pixels, int Vectors>
  SAMEBITS_LANES static void of_block(const lanewise_row& row, std::int64_t pixel,
                                      std::int64_t channel) {
    vector sums[Pixels * Vectors] = {};
    for (const lanewise_row::term& t : row.terms) {
      const std::byte* const a = t.a + pixel * t.pixel_bytes;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        const vector b = read<B>(t.b, channel + v * width);
#pragma GCC unroll 4
        for (int p = 0; p < Pixels; ++p) {
          const vector x = read<A>(a + p * t.pixel_bytes, channel + v * width);
          vector& sum = sums[p * Vectors + v];
          if constexpr (is_float) sum = fma(x, b, sum);
          if constexpr (!is_float) sum += x * b;
        }
      }
    }
    std::byte* const out = row.sums + 4 * (pixel * row.channels + channel);
    const std::int64_t pitch = row.channels;
#pragma GCC unroll 8
    for (int i = 0; i < Pixels * Vectors; ++i) {
      vector x = sums[i];
      if constexpr (is_float) x = x == x ? x + 0.F : canonical(std::numeric_limits<A>::quiet_NaN());
      store(out + 4 * (i / Vectors * pitch + i % Vectors * width), x);
    }
  }
};
