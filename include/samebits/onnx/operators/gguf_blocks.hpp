#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/bits.hpp"

// DequantizePacked: the blocks of GGUF, but for those whose levels index a large codebook.

namespace samebits::detail::importer {

/// Reads fields from each row of (blocks, bytes).
class block_fields {
 public:
  explicit block_fields(any_expr bytes) : bytes_(std::move(bytes)) {}

  any_expr bytes(i64 first, i64 count) const { return slice(bytes_, 1, first, first + count); }
  any_expr signed_bytes(i64 first, i64 count) const {
    return cast<std::int8_t>(bytes(first, count));
  }

  /// A little-endian float.
  any_expr real(i64 first, any_dtype type = any_dtype::of<half>()) const {
    const any_dtype integer = bits_dtype(type);
    any_expr bits = cast(bytes(first, 1), integer);
    for (i64 k = 1; k < size_of(type.untyped()); ++k)
      bits |= cast(bytes(first + k, 1), integer) << 8 * k;
    return widened(with_bits_of(bits, type));
  }

  /// Each `run` of so many bytes gives the lowest fields of all its bytes, and then the next ones.
  any_expr planes(i64 first, i64 count, i64 bits, i64 run) const {
    const any_expr runs = reshape(bytes(first, count), {blocks(), count / run, 1, run});
    const any_expr shifts = expand_dims(arange(8 / bits, runs.dtype()) * bits, 1);
    return cast<std::int32_t>(
        reshape((runs >> shifts) & ((1 << bits) - 1), {blocks(), count * 8 / bits}));
  }

  /// Digits in base 3 of the fractions that the bytes are, all first digits first.
  any_expr trits(i64 first, i64 count, i64 digits) const {
    const any_expr powers =
        slice(tensor_of(std::vector<std::uint8_t>{1, 3, 9, 27, 81}, {5, 1}), 0, 0, digits);
    const any_expr rest = expand_dims(bytes(first, count), 1) * powers;
    return reshape(cast<std::int32_t>(rest) * 3 >> 8, {blocks(), digits * count});
  }

  /// The levels in equal parts, each times its scale.
  any_expr scaled(const any_expr& levels, const any_expr& scales) const {
    return by_part(scales, levels) * converted(levels, float_dtype);
  }

  any_expr by_part(const any_expr& x, const any_expr& levels) const {
    return repeat(x, levels.shape()[1] / x.shape()[1], 1);
  }

  /// Q4_K and Q5_K have eight scales and eight offsets of 6 bits, in 12 bytes.
  any_expr with_six_bit_steps(const any_expr& levels) const {
    const auto steps = [&](i64 first, int shift) {
      const any_expr later = ((bytes(12, 4) >> shift) & 15) | (bytes(first, 4) >> 6 << 4);
      return cast<float>(concatenate(1, bytes(first, 4) & 63, later));
    };
    return scaled(levels, real(0) * steps(4, 0)) - by_part(real(2) * steps(8, 4), levels);
  }

 private:
  i64 blocks() const { return bytes_.shape()[0]; }

  any_expr bytes_;
};

struct block_format {
  i64 elements;
  i64 bytes;
  any_expr (*values)(const block_fields&);
};

inline any_expr nonlinear_levels(const any_expr& codes) {
  return take(tensor_of(std::vector<float>{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38,
                                           53, 69, 89, 113}),
              codes, 0);
}

/// Twice the values of float4e2m1.
inline any_expr doubled_float4(const any_expr& codes) {
  return take(
      tensor_of(std::vector<float>{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}), codes,
      0);
}

/// f of each byte.
inline any_expr looked_up(const any_expr& codes, float (*f)(int)) {
  std::vector<float> table(256);
  for (int code = 0; code < 256; ++code) table[static_cast<std::size_t>(code)] = f(code);
  return take(tensor_of(table), codes, 0);
}

inline std::map<std::string_view, block_format> block_formats() {
  using in = const block_fields&;
  static constexpr auto five_bits = [](in b, i64 at) {
    return b.planes(at + 4, 16, 4, 16) | b.planes(at, 4, 1, 1) << 4;
  };
  static constexpr auto times = [](const any_expr& scale, const any_expr& steps) {
    return scale * cast<float>(steps);
  };
  return {
      {"q1_0",
       {128, 18, [](in b) { return where(b.planes(2, 16, 1, 1) != 0, b.real(0), -b.real(0)); }}},
      {"q2_0", {64, 18, [](in b) { return times(b.real(0), b.planes(2, 16, 2, 1) - 1); }}},
      {"q4_0", {32, 18, [](in b) { return times(b.real(0), b.planes(2, 16, 4, 16) - 8); }}},
      {"q4_1", {32, 20, [](in b) { return times(b.real(0), b.planes(4, 16, 4, 16)) + b.real(2); }}},
      {"q5_0", {32, 22, [](in b) { return times(b.real(0), five_bits(b, 2) - 16); }}},
      {"q5_1", {32, 24, [](in b) { return times(b.real(0), five_bits(b, 4)) + b.real(2); }}},
      {"q8_0", {32, 34, [](in b) { return times(b.real(0), b.signed_bytes(2, 32)); }}},
      {"q8_1", {32, 36, [](in b) { return times(b.real(0), b.signed_bytes(4, 32)); }}},
      {"q2_k",
       {256, 84,
        [](in b) {
          const any_expr levels = b.planes(16, 64, 2, 32);
          return b.scaled(levels, times(b.real(80), b.bytes(0, 16) & 15)) -
                 b.by_part(times(b.real(82), b.bytes(0, 16) >> 4), levels);
        }}},
      {"q3_k",
       {256, 110,
        [](in b) {
          const any_expr steps = (b.planes(96, 8, 4, 8) | b.planes(104, 4, 2, 4) << 4) - 32;
          return b.scaled(b.planes(32, 64, 2, 32) + b.planes(0, 32, 1, 32) * 4 - 4,
                          times(b.real(108), steps));
        }}},
      {"q4_k", {256, 144, [](in b) { return b.with_six_bit_steps(b.planes(16, 128, 4, 32)); }}},
      {"q5_k",
       {256, 176,
        [](in b) {
          return b.with_six_bit_steps(b.planes(48, 128, 4, 32) | b.planes(16, 32, 1, 32) << 4);
        }}},
      {"q6_k",
       {256, 210,
        [](in b) {
          return b.scaled((b.planes(0, 128, 4, 64) | b.planes(128, 64, 2, 32) << 4) - 32,
                          times(b.real(208), b.signed_bytes(192, 16)));
        }}},
      {"q8_k",
       {256, 292, [](in b) { return times(b.real(0, float_dtype), b.signed_bytes(4, 256)); }}},
      {"iq4_nl",
       {32, 18, [](in b) { return b.real(0) * nonlinear_levels(b.planes(2, 16, 4, 16)); }}},
      {"iq4_xs",
       {256, 136,
        [](in b) {
          const any_expr steps = (b.planes(4, 4, 4, 1) | b.planes(2, 2, 2, 1) << 4) - 32;
          return b.scaled(nonlinear_levels(b.planes(8, 128, 4, 16)), times(b.real(0), steps));
        }}},
      {"tq1_0",
       {256, 54,
        [](in b) {
          return times(
              b.real(52),
              concatenate(1, b.trits(0, 32, 5), b.trits(32, 16, 5), b.trits(48, 4, 4)) - 1);
        }}},
      {"tq2_0", {256, 66, [](in b) { return times(b.real(64), b.planes(0, 64, 2, 32) - 1); }}},
      {"mxfp4",
       {32, 17,
        [](in b) {
          const auto scale = [](int code) { return std::ldexp(1.F, code - 128); };
          return looked_up(b.bytes(0, 1), scale) * doubled_float4(b.planes(1, 16, 4, 16));
        }}},
      {"nvfp4",
       {64, 36,
        [](in b) {
          // Half of a float8e4m3fn whose sign is ignored.
          const auto scale = [](int code) {
            const int exponent = code >> 3 & 15;
            const int significand = code == 127 ? 0 : (code & 7) + (exponent > 0 ? 8 : 0);
            return std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 11);
          };
          return b.scaled(doubled_float4(b.planes(4, 32, 4, 8)), looked_up(b.bytes(0, 4), scale));
        }}},
  };
}

/// The linker has seen that the format is one of those.
inline void dequantize_blocks(call& c) {
  const std::string name = c.text("format");
  const block_format of = block_formats().at(name.substr(name.find(':') + 1));
  const shape extents = c.ints("shape", {});
  if (extents.empty() || extents[extents.size() - 1] % of.elements != 0)
    reject("the rows of shape {} are no whole blocks of {}", extents.str(), of.elements);
  const i64 blocks = extents.count() / of.elements;
  if (c.in().dtype() != any_dtype::of<std::uint8_t>() || c.in().size() != blocks * of.bytes) {
    reject("shape {} in {} takes {} bytes, but it has {} of {}", extents.str(), name,
           blocks * of.bytes, c.in().size(), c.in().dtype().name());
  }
  const any_expr values = of.values(block_fields(reshape(c.in(), {blocks, of.bytes})));
  c.give(converted(reshape(values, extents), c.dtype("output_dtype", float_dtype)));
}

}  // namespace samebits::detail::importer
