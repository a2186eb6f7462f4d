// The loop of lanewise.hpp, for one vector unit.

/// A few pixels' sums stay in registers, for one vector of channels. Each input is read once for a
/// row of `Taps`, and goes to every sum that wants it.
template <class A, class B, int Taps, int Stride>
class lanewise {
 public:
  SAMEBITS_LANES static void run(const lanewise_row& row) {
    if constexpr (!is_float) {
      if (row.channels < width) return lanewise_bytes_one_by_one<A, B>(row, {Taps, Stride});
    }
    std::int64_t pixel = 0;
    for (; pixel + 1 < row.pixels; pixel += together) of_pixels<together>(row, pixel);
    if (pixel < row.pixels) of_pixels<1>(row, pixel);
  }

 private:
  static constexpr bool is_float = std::same_as<A, float>;
  static constexpr int together = lanewise_row::pixels_together;
  static constexpr std::int64_t width = lanes;
  using vector = std::conditional_t<is_float, floats, words>;

  template <class T>
  SAMEBITS_LANES static vector read(const std::byte* line, std::int64_t channel,
                                    std::int64_t left) {
    if constexpr (is_float) return load_first(reinterpret_cast<const float*>(line) + channel, left);
    if constexpr (!is_float)
      return reinterpret_cast<words>(load_bytes<std::is_signed_v<T>>(line + channel));
  }

  /// The last vector of floats is masked. That of bytes overlaps the one before it.
  template <int Pixels>
  SAMEBITS_LANES static void of_pixels(const lanewise_row& row, std::int64_t pixel) {
    for (std::int64_t channel = 0; channel < row.channels; channel += width)
      of_block<Pixels>(row, pixel, is_float ? channel : std::min(channel, row.channels - width));
  }

  template <int Pixels>
  SAMEBITS_LANES static void of_block(const lanewise_row& row, std::int64_t pixel,
                                      std::int64_t channel) {
    const std::int64_t left = row.channels - channel;
    vector sums[Pixels][1] = {};
    const std::byte* const* inputs = row.inputs + pixel * Stride;
    for (std::size_t first = 0; first < row.weights.size(); first += Taps, inputs += row.pitch) {
      vector weights[Taps];
#pragma GCC unroll 7
      for (std::size_t t = 0; t < Taps; ++t)
        weights[t] = read<B>(row.weights[first + t], channel, left);
#pragma GCC unroll 19
      for (int i = 0; i < (Pixels - 1) * Stride + Taps; ++i) {
        const vector x = read<A>(inputs[i], channel, left);
#pragma GCC unroll 7
        for (int t = 0; t < Taps; ++t) {
          if (i < t || (i - t) % Stride != 0 || (i - t) / Stride >= Pixels) continue;
          vector& sum = sums[(i - t) / Stride][0];
          if constexpr (is_float) sum = fma(x, weights[t], sum);
          if constexpr (!is_float) sum += x * weights[t];
        }
      }
    }
    // The processor does not see the next line of the image coming, in this order.
    if (const std::int64_t ahead = row.bytes_ahead; ahead != 0) {
#pragma GCC unroll 16
      for (int i = 0; i < Pixels * Stride; ++i) {
        const std::byte* const newest = inputs[i + Taps / 2 - row.pitch];
        prefetch(newest, ahead + channel * std::int64_t{sizeof(A)});
        if (Stride == 2) prefetch(newest, ahead / 2 + channel * std::int64_t{sizeof(A)});
      }
    }
    if constexpr (is_float) {
      epilogue::store_tile(sums, row.epilogue, pixel, channel, row.pixels - pixel);
    } else {
#pragma GCC unroll 8
      for (int p = 0; p < Pixels; ++p) {
        if (pixel + p < row.pixels)
          store(row.sums + 4 * ((pixel + p) * row.channels + channel), sums[p][0]);
      }
    }
  }
};

template <class A, class B>
lanewise_loop lanewise_loop_for(const lanewise_taps& taps) {
  if (taps == lanewise_taps{1, 1}) return &lanewise<A, B, 1, 1>::run;
  if (taps == lanewise_taps{3, 1}) return &lanewise<A, B, 3, 1>::run;
  if constexpr (std::same_as<A, float>) {
    if (taps == lanewise_taps{3, 2}) return &lanewise<A, B, 3, 2>::run;
    if (taps == lanewise_taps{5, 1}) return &lanewise<A, B, 5, 1>::run;
    if (taps == lanewise_taps{5, 2}) return &lanewise<A, B, 5, 2>::run;
    if (taps == lanewise_taps{7, 1}) return &lanewise<A, B, 7, 1>::run;
  }
  return nullptr;
}
