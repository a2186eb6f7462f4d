#pragma once

#include <algorithm>
#include <cstdint>

#include "samebits/core/shape.hpp"

// Quantized weights, as every backend keeps them. A weight is an unsigned *level* of a few bits,
// less a zero point, times a scale, and perhaps plus an offset.
//
// A *panel* is 32 columns, and is its groups in turn. A *group* is the terms that share a stored
// scale, and at least a *block* of 32. It is a head, and then the levels of each block:
//
//     head     scales       (sets, 32 columns) halves or floats; groups of 16 have two sets
//              offsets      (32) halves
//              zero points  (sets, 32) levels
//              steps        for each block, (2 parts, 32) signed bytes, or else 6 bits each for a
//                           scale and an offset: 32 bytes, whose top 2 bits are the offset's top
//                           ones, and 32 nibbles
//     levels   (words, 32 columns) words of 4 bytes
//
// Byte i of word j has term 4 j + i. Below 8 bits, the first four words hold low nibbles, and those
// of terms 16 and up are the bytes' upper ones. The fifth bits follow in one word, at bit j of each
// byte, or the top two bits in two words, at bit 2 j % 8. Of 32 nibbles in a head, the last 16 are
// the upper ones. So a vector's lanes and a tensor core's fragments both read whole lines.

namespace samebits::detail {

struct weight_format {
  enum class scaling : std::uint8_t {
    centred,        ///< The zero point is the middle level.
    offsets,        ///< The zero point is 0.
    zero_points,    ///< They are stored.
    six_bit_steps,  ///< As `offsets`. Each block's are multiples of its group's, and negated.
    byte_steps,     ///< As `centred`. Each 16 terms' scale is a multiple of their group's.
  };

  static constexpr std::int64_t panel = 32;
  static constexpr std::int64_t block = 32;

  std::int64_t bits = 0;
  scaling is = scaling::centred;
  std::int64_t group = block;  ///< In terms. It is a power of two, from 16 on.
  bool has_float_scales = false;

  bool operator==(const weight_format&) const = default;

  bool has_offsets() const { return is == scaling::offsets || is == scaling::six_bit_steps; }
  bool has_zero_points() const { return is == scaling::zero_points; }

  /// The zero point, unless they are stored.
  std::int64_t centre() const { return has_offsets() || has_zero_points() ? 0 : 1 << (bits - 1); }

  /// The parts of a block, each of which has its own scale.
  std::int64_t parts() const { return is == scaling::byte_steps ? 2 : sets(); }
  std::int64_t sets() const { return group < block ? 2 : 1; }
  std::int64_t blocks_in_group() const { return std::max(group, block) / block; }

  // Places within a group, in bytes.
  std::int64_t scale_bytes() const { return has_float_scales ? 4 : 2; }
  std::int64_t past_scales() const { return sets() * panel * scale_bytes(); }
  std::int64_t steps_at() const { return past_scales() + (has_offsets() ? 2 * panel : 0); }
  std::int64_t step_bytes() const {
    return is == scaling::six_bit_steps ? 48 : is == scaling::byte_steps ? 64 : 0;
  }
  std::int64_t head_bytes() const {
    return steps_at() + blocks_in_group() * step_bytes() +
           (has_zero_points() ? sets() * 4 * bits : 0);
  }
  std::int64_t level_bytes() const { return 4 * panel * bits; }
  std::int64_t group_bytes() const { return head_bytes() + blocks_in_group() * level_bytes(); }

  std::int64_t panel_bytes(std::int64_t terms) const {
    return divide_up(terms, blocks_in_group() * block) * group_bytes();
  }
};

}  // namespace samebits::detail
