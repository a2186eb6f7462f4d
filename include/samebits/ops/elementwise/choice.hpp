#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "samebits/ops/elementwise/comparison.hpp"

namespace samebits::detail {

/// `where` for every dtype, as a move of bits: the host's loops are those of unsigned integers.
template <class Byte>
constexpr auto choice_records() {
  const std::array by_size{faces<ops::where<Byte>>::describe(),
                           faces<ops::where<deferred<std::uint16_t, Byte>>>::describe(),
                           faces<ops::where<deferred<std::uint32_t, Byte>>>::describe(),
                           faces<ops::where<deferred<std::uint64_t, Byte>>>::describe()};
  std::array<op, dtype_table.size()> records{};
  for (std::size_t i = 0; i < records.size(); ++i) {
    records[i] = by_size[static_cast<std::size_t>(bits_of_size(dtype_table[i].size))];
    records[i].result = static_cast<dtype>(i);
    records[i].ignores_nan_bits = false;
    records[i].keeps_bits = true;
  }
  return records;
}

/// `a` where the condition holds and `b` elsewhere, with every bit kept. It is a template only so
/// that a file compiles it if it is used.
template <class Byte = std::uint8_t>
node_ptr make_choice(const expr<bool>& condition, const node_ptr& a, const node_ptr& b) {
  static constexpr auto records = choice_records<Byte>();
  return make_map(records[static_cast<std::size_t>(a->type)], {condition.untyped(), a, b});
}

}  // namespace samebits::detail
