#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "samebits/graph/kinds/weight_format.hpp"

namespace samebits::detail {

template <class T>
T unaligned(const std::byte* from) {
  T x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

/// The levels of a block, as a byte each.
using block_levels = std::array<std::uint32_t, 8>;

/// Writes one column of a panel that starts as zeros, a group at a time. The layout is that of
/// graph/kinds/weight_format.hpp.
class column_writer {
 public:
  column_writer(const weight_format& format, std::byte* panel, std::int64_t column)
      : format_(format),
        head_bytes_(format.head_bytes()),
        group_bytes_(format.group_bytes()),
        head_(panel),
        column_(column) {}

  void next_group() { head_ += group_bytes_; }

  void levels(std::int64_t block, const block_levels& x) const {
    std::byte* const to = head_ + head_bytes_ + block * format_.level_bytes() + 4 * column_;
    const auto put = [to](std::size_t word, std::uint32_t bits) {
      std::memcpy(to + 128 * word, &bits, 4);
    };
    if (format_.bits == 8) {
      for (std::size_t j = 0; j < 8; ++j) put(j, x[j]);
      return;
    }
    for (std::size_t j = 0; j < 4; ++j)
      put(j, (x[j] & 0x0f0f0f0fU) | (x[j + 4] & 0x0f0f0f0fU) << 4);
    const auto top_bits = static_cast<std::size_t>(format_.bits - 4);
    for (std::size_t word = 0, j = 0; word < top_bits; ++word) {
      std::uint32_t top = 0;
      for (std::size_t at = 0; at < 8; at += top_bits) top |= (x[j++] >> 4 & 0x03030303U) << at;
      put(4 + word, top);
    }
  }

  /// `from` points to a half or a float, as the format has it.
  void scale(std::int64_t set, const std::byte* from) const {
    const std::int64_t at = (set * weight_format::panel + column_) * format_.scale_bytes();
    format_.has_float_scales ? put_real(at, unaligned<std::uint32_t>(from), 0x7f800000U)
                             : put_real(at, unaligned<std::uint16_t>(from), 0x7c00U);
  }

  void offset(const std::byte* from) const {
    put_real(format_.past_scales() + 2 * column_, unaligned<std::uint16_t>(from), 0x7c00U);
  }

  void zero_point(std::int64_t set, unsigned level) const {
    const std::int64_t at = format_.past_scales() + set * 4 * format_.bits;
    format_.bits == 8 ? put_byte(at, level) : put_nibble(at, level);
  }

  void six_bit_steps(std::int64_t block, unsigned of_scale, unsigned of_offset) const {
    put_byte(steps_of(block), of_scale | of_offset >> 4 << 6);
    put_nibble(steps_of(block) + 32, of_offset & 15);
  }

  void byte_step(std::int64_t block, std::int64_t part, unsigned step) const {
    put_byte(steps_of(block) + 32 * part, step);
  }

 private:
  std::int64_t steps_of(std::int64_t block) const {
    return format_.steps_at() + block * format_.step_bytes();
  }

  void put_byte(std::int64_t line, unsigned x) const {
    head_[line + column_] = static_cast<std::byte>(x);
  }

  void put_nibble(std::int64_t line, unsigned x) const {
    head_[line + column_ % 16] |= static_cast<std::byte>(x << column_ / 16 * 4);
  }

  /// An infinity becomes a NaN, which every way to scale a sum treats alike.
  template <class Bits>
  void put_real(std::int64_t at, Bits x, std::uint32_t infinity) const {
    if ((x & infinity) == infinity) x = static_cast<Bits>(infinity | infinity >> 1);
    std::memcpy(head_ + at, &x, sizeof x);
  }

  const weight_format format_;
  std::int64_t head_bytes_;
  std::int64_t group_bytes_;
  std::byte* head_;
  std::int64_t column_;
};

}  // namespace samebits::detail
