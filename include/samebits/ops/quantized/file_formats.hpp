#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "samebits/ops/quantized/column_writer.hpp"
#include "samebits/ops/quantized/formats.hpp"

// From the blocks of GGUF and of ONNX to a column of a panel. Nothing is rounded.

namespace samebits::detail {

/// Bits `shift` and up, under `mask`, of each of 32 bytes.
inline block_levels fields_of(const std::byte* bytes, std::int64_t shift, std::uint32_t mask) {
  auto x = unaligned<block_levels>(bytes);
  for (std::uint32_t& word : x) word = word >> shift & mask * 0x01010101U;
  return x;
}

inline block_levels with_top_bits(block_levels low, const block_levels& top) {
  for (std::size_t j = 0; j < low.size(); ++j) low[j] |= top[j] << 4;
  return low;
}

/// Q4_0, Q4_1, Q5_0, Q5_1 and Q8_0 have a scale, perhaps an offset, perhaps a word of fifth bits,
/// and then signed bytes or nibbles. Terms 16 and up are the upper nibbles.
inline void write_gguf_block(const column_writer& to, const weight_format& format,
                             const std::byte* from) {
  to.scale(0, from);
  if (format.has_offsets()) to.offset(from += 2);
  from += 2;
  block_levels x{};
  if (format.bits == 8) {
    x = unaligned<block_levels>(from);
    for (std::uint32_t& word : x) word ^= 0x80808080U;
    return to.levels(0, x);
  }
  const std::uint32_t fifths = format.bits == 5 ? unaligned<std::uint32_t>(from) : 0;
  from += 4 * (format.bits - 4);
  for (std::size_t j = 0; j < x.size(); ++j) {
    const std::uint32_t spread = (fifths >> 4 * j & 15) * 0x00204081U & 0x01010101U;
    x[j] = (unaligned<std::uint32_t>(from + j % 4 * 4) >> j / 4 * 4 & 0x0f0f0f0fU) | spread << 4;
  }
  to.levels(0, x);
}

/// Q4_K and Q5_K have a scale, an offset, 12 bytes of steps, perhaps 32 bytes of fifth bits, and
/// then 32 bytes for each two blocks.
inline void write_k_group(const column_writer& to, const weight_format& format,
                          const std::byte* from) {
  to.scale(0, from);
  to.offset(from + 2);
  const auto step = [&](std::int64_t i) { return std::to_integer<unsigned>(from[4 + i]); };
  const std::byte* const nibbles = from + (format.bits == 5 ? 48 : 16);
  for (std::int64_t b = 0; b < 8; ++b) {
    if (b < 4) {
      to.six_bit_steps(b, step(b) & 63, step(b + 4) & 63);
    } else {
      to.six_bit_steps(b, (step(b + 4) & 15) | step(b - 4) >> 6 << 4,
                       step(b + 4) >> 4 | step(b) >> 6 << 4);
    }
    const block_levels low = fields_of(nibbles + b / 2 * 32, b % 2 * 4, 15);
    to.levels(b, format.bits == 5 ? with_top_bits(low, fields_of(from + 16, b, 1)) : low);
  }
}

/// Q6_K has 64 bytes of nibbles for each four blocks, then 32 bytes of their top bits for each
/// four, 16 steps and a scale.
inline void write_q6_group(const column_writer& to, const std::byte* from) {
  to.scale(0, from + 208);
  for (std::int64_t b = 0; b < 8; ++b) {
    for (const std::int64_t part : {0, 1})
      to.byte_step(b, part, std::to_integer<unsigned>(from[192 + 2 * b + part]));
    to.levels(b, with_top_bits(fields_of(from + b / 4 * 64 + b % 2 * 32, b / 2 % 2 * 4, 15),
                               fields_of(from + 128 + b / 4 * 32, b % 4 * 2, 3)));
  }
}

inline void write_gguf_column(column_writer to, const gguf_format& of, const std::byte* from,
                              std::int64_t terms) {
  const weight_format format = of.format;
  const std::int64_t bytes = of.group_bytes();
  for (std::int64_t k = 0; k < terms; k += format.group, from += bytes, to.next_group()) {
    switch (format.is) {
      case weight_format::scaling::six_bit_steps: write_k_group(to, format, from); break;
      case weight_format::scaling::byte_steps: write_q6_group(to, from); break;
      default: write_gguf_block(to, format, from);
    }
  }
}

/// One column of MatMulNBits' inputs. Of two levels in a byte, the first is the lower one.
struct onnx_column {
  const std::byte* levels;
  const std::byte* scales;
  const std::byte* zero_points;
};

inline void write_onnx_column(column_writer to, const weight_format& format,
                              const onnx_column& from, std::int64_t terms) {
  const auto level = [&](const std::byte* all, std::int64_t i) {
    return format.bits == 8 ? std::to_integer<unsigned>(all[i])
                            : std::to_integer<unsigned>(all[i / 2]) >> i % 2 * 4 & 15;
  };
  const auto four_levels = [&](std::int64_t j) {
    if (format.bits == 8) return unaligned<std::uint32_t>(from.levels + 4 * j);
    const std::uint32_t nibbles = unaligned<std::uint16_t>(from.levels + 2 * j);
    const std::uint32_t pairs = (nibbles | nibbles << 8) & 0x00ff00ffU;
    return (pairs | pairs << 4) & 0x0f0f0f0fU;
  };
  for (std::int64_t k = 0; k < terms; to.next_group()) {
    for (std::int64_t set = 0, i = k / format.group;
         set < format.sets() && i * format.group < terms; ++set, ++i) {
      to.scale(set, from.scales + i * format.scale_bytes());
      if (format.has_zero_points()) to.zero_point(set, level(from.zero_points, i));
    }
    for (std::int64_t b = 0; b < format.blocks_in_group(); ++b, k += weight_format::block) {
      block_levels x{};
      const std::int64_t count = std::min(weight_format::block, terms - k);
      for (std::int64_t j = 0; j < count / 4; ++j)
        x[static_cast<std::size_t>(j)] = four_levels(k / 4 + j);
      for (std::int64_t i = count / 4 * 4; i < count; ++i)
        x[static_cast<std::size_t>(i / 4)] |= level(from.levels, k + i) << i % 4 * 8;
      to.levels(b, x);
    }
  }
}

}  // namespace samebits::detail
