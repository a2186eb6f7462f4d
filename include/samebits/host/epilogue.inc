// The loop of epilogue.hpp, for one vector unit.

struct epilogue {
  /// Stores a tile whose first sum is at this row and column. Its last vector may be ragged, and
  /// it may lack some rows if they all have the same residual.
  template <int Rows, int Vectors>
  SAMEBITS_LANES static void store_tile(floats (&sums)[Rows][Vectors], const sum_epilogue& with,
                                        std::int64_t row, std::int64_t column,
                                        std::int64_t rows = Rows) {
    const std::int64_t last = with.columns - column - (Vectors - 1) * width;
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      // Adding +0 here takes the sign from a zero sum, so no -0 gets past the additions.
      floats bias{};
      if (with.bias != nullptr) bias = read<Vectors>(with.bias + column, v, last);
      bias += 0.F;
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) sums[r][v] += bias;
    }
    if (with.residual != nullptr) {
#pragma GCC unroll 24
      for (int i = 0; i < Rows * Vectors; ++i) {
        const float* const line = with.residual + (row + i / Vectors) * with.residual_pitch;
        sums[i / Vectors][i % Vectors] += read<Vectors>(line + column, i % Vectors, last);
      }
    }
    const floats lowest = all(with.lowest);
    const floats highest = all(with.highest);
    const std::int64_t pitch = with.pitch;
    float* const out = with.out + row * pitch + column;
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i) {
      if (i / Vectors >= rows) continue;
      floats x = minimum(greater(lowest, sums[i / Vectors][i % Vectors]), highest);
      x = x == x ? x : canonical(std::numeric_limits<float>::quiet_NaN());
      float* const to = out + i / Vectors * pitch + i % Vectors * width;
      prefetch(to, 4 * Rows * pitch);
      i % Vectors + 1 < Vectors ? store(to, x) : store_first(to, x, last);
    }
  }

 private:
  static constexpr std::int64_t width = lanes;

  template <int Vectors>
  SAMEBITS_LANES static floats read(const float* line, int v, std::int64_t last) {
    return v + 1 < Vectors ? load(line + v * width) : load_first(line + v * width, last);
  }
};
