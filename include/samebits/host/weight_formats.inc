// The formats of weight_formats.hpp, for one vector unit.

template <bool IsBrain>
struct short_floats {
  static constexpr int element_bytes = 2;
  static constexpr int parts = 2;

  void start(const product_tile& /*tile*/, int /*lane*/) {}

  SAMEBITS_LANES void read(floats& x, const std::byte* line, std::int64_t /*word_bytes*/) const {
    read_packed(x, line);
  }

  SAMEBITS_LANES void read_packed(floats& x, const std::byte* from) const {
    x = IsBrain ? with_bits(load_shorts(from) << 16) : load_halves(from);
  }

  SAMEBITS_LANES void part(floats& x, const words& two, int k) const {
    x = IsBrain ? with_bits(k == 0 ? two << 16 : two & 0xffff0000U)
                : widened_halves(k == 0 ? two & 0xffff : two >> 16);
  }
};

/// Bytes that are dequantized. They are never packed.
struct quantized_bytes {
  static constexpr int element_bytes = 1;
  static constexpr int parts = 4;

  /// With the bits of 2^23 above it, a byte is a float that is 2^23 too large.
  SAMEBITS_LANES void start(const product_tile& tile, int lane) {
    upper = words{} + (0x4b000000U | tile.flip);
    zero = load(tile.zeros + lane) + 0x1p23F;
    scale = load(tile.scales + lane);
  }

  SAMEBITS_LANES void read(floats& x, const std::byte* line, std::int64_t /*word_bytes*/) const {
    x = (with_bits(reinterpret_cast<words>(load_bytes<false>(line)) ^ upper) - zero) * scale;
  }

  SAMEBITS_LANES void part(floats& x, const words& four, int k) const {
    x = (with_bits((four >> 8 * k & 0xff) ^ upper) - zero) * scale;
  }

  words upper;
  floats zero;
  floats scale;
};

/// Four bytes, as they are.
struct byte_quads {
  static constexpr int element_bytes = 1;
  static constexpr int parts = 1;

  void start(const product_tile& /*tile*/, int /*lane*/) {}

  SAMEBITS_LANES void read(words& x, const std::byte* line, std::int64_t word_bytes) const {
    x = words{};
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k)
      x |= reinterpret_cast<words>(load_bytes<false>(line + k * (word_bytes / 4))) << 8 * k;
  }

  SAMEBITS_LANES void part(words& x, const words& four, int /*k*/) const { x = four; }
};

struct formats {
  using halves = short_floats<false>;
  using bfloat16s = short_floats<true>;
  using quantized = quantized_bytes;
};
