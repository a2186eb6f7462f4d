#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "samebits/host/element_loops.hpp"
#include "samebits/host/lanes.hpp"

namespace samebits::detail {

namespace narrow_lanes {
#define SAMEBITS_LANES SAMEBITS_NARROW_FLOAT_VECTORS
#include "samebits/host/trees.inc"
#undef SAMEBITS_LANES
}  // namespace narrow_lanes

#if defined(__x86_64__)
namespace wide_lanes {
#define SAMEBITS_LANES SAMEBITS_WIDE_VECTORS
#include "samebits/host/trees.inc"
#undef SAMEBITS_LANES
}  // namespace wide_lanes
#endif

/// The pairwise trees of a binary operator on T, a level at a time.
template <class Op, class T>
struct tree_loops {
  using held = held_as<T>;

  static void plain(void* out, const void* in, std::size_t rows, std::size_t length) {
    all_levels(out, in, rows, length);
  }

  static void narrow(void* out, const void* in, std::size_t rows, std::size_t length) {
    if constexpr (has_lanes) {
      if (length > narrow_lanes::lanes / 2)
        return narrow_lanes::trees<Op::in_chain>::run(out, in, rows, length);
    }
    narrow_levels(out, in, rows, length);
  }

  SAMEBITS_WIDE_VECTORS
  static void wide(void* out, const void* in, std::size_t rows, std::size_t length) {
#if defined(__x86_64__)
    if constexpr (has_lanes) {
      if (length > wide_lanes::lanes / 2)
        return wide_lanes::trees<Op::in_chain>::run(out, in, rows, length);
    }
#endif
    all_levels(out, in, rows, length);
  }

  static constexpr fold::loops all() {
    fold::loops loops{{&plain, &narrow}};
    if constexpr (host_loops<Op>::is_float_operator && may_have_wide_vectors)
      loops.of_rows = {&plain, &narrow, &wide};
    if constexpr (has_lanes)
      loops.of_columns = {nullptr, &narrow_lanes::trees<Op::in_chain>::of_columns};
    return loops;
  }

 private:
  static constexpr bool has_lanes = requires {
    requires Op::in_chain == opcode::add || Op::in_chain == opcode::minimum ||
        Op::in_chain == opcode::maximum;
  };

  SAMEBITS_NARROW_VECTORS
  static void narrow_levels(void* out, const void* in, std::size_t rows, std::size_t length) {
    all_levels(out, in, rows, length);
  }

  SAMEBITS_WITHIN_VECTORS
  static void all_levels(void* out, const void* in, std::size_t rows, std::size_t length) {
    auto* const results = static_cast<held*>(out);
    const auto* level = static_cast<const held*>(in);
    for (; length > 1; level = results) {
      // Rows of an even length pair up as one long row. An odd one out moves up as it is.
      const bool is_even = length % 2 == 0;
      const std::size_t next = length - length / 2;
      for (std::size_t row = 0; row < (is_even ? 1 : rows); ++row) {
        pair_up(results + row * next, level + row * length, length / 2 * (is_even ? rows : 1));
        if (!is_even) results[(row + 1) * next - 1] = level[(row + 1) * length - 1];
      }
      length = next;
    }
    for (std::size_t row = 0; row < rows; ++row) results[row] = canonical(results[row]);
  }

  SAMEBITS_WITHIN_VECTORS
  static held join(held a, held b) {
    if constexpr (has_own_vector_face<Op>) {
      return Op::in_vectors(a, b);
    } else {
      const auto left = flat_tile<T>(&a, 1);
      const auto right = flat_tile<T>(&b, 1);
      return static_cast<held>(Op::reference(left, right).data_element(0));
    }
  }

  /// `out` may start at or before `in`, since each turn writes behind all that is still to be read.
  SAMEBITS_WITHIN_VECTORS
  static void pair_up(held* out, const held* in, std::size_t pairs) {
    const auto pair = [&](std::size_t i) { return join(in[2 * i], in[2 * i + 1]); };
    constexpr std::size_t block = std::min<std::size_t>(64 / sizeof(T), vector_block);
    std::size_t first = 0;
    for (; first + block <= pairs; first += block) {
      // Under AddressSanitizer, g++ 13 would move it as if it were aligned, and not align it.
      alignas(64) std::array<held, block> sums;  // NOLINT(*-member-init)
      for (std::size_t i = 0; i < block; ++i) sums[i] = pair(first + i);
      std::memcpy(out + first, sums.data(), sizeof sums);
    }
    for (; first < pairs; ++first) out[first] = pair(first);
  }
};

/// It is defined outside its class, so that ops/compiled/common.inc can leave it to a library.
template <class Op, class T>
struct trees_of {
  static const fold::loops value;
};
template <class Op, class T>
constinit const fold::loops trees_of<Op, T>::value = tree_loops<Op, T>::all();

}  // namespace samebits::detail
