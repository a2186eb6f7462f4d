#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "samebits/host/element_loops.hpp"

namespace samebits::detail {

/// The pairwise trees of a binary operator on T, a level at a time.
template <class Op, class T>
struct tree_loops {
  using held = held_as<T>;

  static void plain(void* out, const void* in, std::size_t rows, std::size_t length) {
    all_levels(out, in, rows, length);
  }

  SAMEBITS_NARROW_VECTORS
  static void narrow(void* out, const void* in, std::size_t rows, std::size_t length) {
    all_levels(out, in, rows, length);
  }

  SAMEBITS_WIDE_VECTORS
  static void wide(void* out, const void* in, std::size_t rows, std::size_t length) {
    all_levels(out, in, rows, length);
  }

  static constexpr by_vectors<fold::tree_loop> all() {
    if constexpr (host_loops<Op>::is_float_operator && may_have_wide_vectors) {
      return {&plain, &narrow, &wide};
    } else {
      return {&plain, &narrow};
    }
  }

 private:
  static constexpr bool is_extremum = requires { requires Op::is_extremum; };
  static constexpr std::size_t side_by_side = 64 / sizeof(held);

  /// Leaves one vector of a row, for an operator that minds neither order nor repeats.
  SAMEBITS_WITHIN_VECTORS
  static void in_any_order(held* out, const held* in, std::size_t length) {
    using lanes = std::array<held, side_by_side>;
    const auto add = [](lanes& to, const held* next) SAMEBITS_LAMBDA_WITHIN_VECTORS {
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t l = 0; l < side_by_side; ++l) to[l] = join(to[l], next[l]);
    };
    lanes even;  // NOLINT(*-member-init)
    lanes odd;   // NOLINT(*-member-init)
    std::memcpy(even.data(), in + length - 2 * side_by_side, sizeof even);
    std::memcpy(odd.data(), in + length - side_by_side, sizeof odd);
    for (std::size_t at = 0; at + 2 * side_by_side < length; at += 2 * side_by_side) {
      add(even, in + at);
      add(odd, in + at + side_by_side);
    }
    add(even, odd.data());
    std::memcpy(out, even.data(), sizeof even);
  }

  SAMEBITS_WITHIN_VECTORS
  static void all_levels(void* out, const void* in, std::size_t rows, std::size_t length) {
    auto* const results = static_cast<held*>(out);
    const auto* level = static_cast<const held*>(in);
    if constexpr (is_extremum) {
      if (length >= 2 * side_by_side) {
        for (std::size_t row = 0; row < rows; ++row)
          in_any_order(results + row * side_by_side, level + row * length, length);
        level = results;
        length = side_by_side;
      }
    } else if constexpr (std::is_same_v<T, float>) {
      for (; length >= 32; level = results) {
        const std::size_t next = (length + 7) / 8;
        for (std::size_t row = 0; row < rows; ++row)
          three_levels(results + row * next, level + row * length, length);
        length = next;
      }
    }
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

  /// The tree of each eight floats of a row. Shuffles that cross the halves of a vector are slow,
  /// so the halves of four vectors are folded apart, and joined last.
  SAMEBITS_WITHIN_VECTORS
  static void three_levels(float* out, const float* in, std::size_t length) {
    using eight = typename vector_of<float, 8>::type;
    const auto pair_into = [](eight& a, const eight& b) {
      const eight left = __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14);
      const eight right = __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
      for (int i = 0; i < 8; ++i) a[i] = join(left[i], right[i]);
    };
    for (; length >= 32; length -= 32, in += 32, out += 4) {
      eight a, b, c, d;
      std::memcpy(&a, in, sizeof a);
      std::memcpy(&b, in + 8, sizeof b);
      std::memcpy(&c, in + 16, sizeof c);
      std::memcpy(&d, in + 24, sizeof d);
      pair_into(a, b);
      pair_into(c, d);
      pair_into(a, c);
      for (int i = 0; i < 4; ++i) out[i] = join(a[i], a[4 + i]);
    }
    for (int level = 0; level < 3; ++level, in = out, length -= length / 2) {
      for (std::size_t i = 0; i < length / 2; ++i) out[i] = join(in[2 * i], in[2 * i + 1]);
      if (length % 2 == 1) out[length / 2] = in[length - 1];
    }
  }

  /// `out` may start at or before `in`, since each turn writes behind all that is still to be read.
  SAMEBITS_WITHIN_VECTORS
  static void pair_up(held* out, const held* in, std::size_t pairs) {
    const auto pair = [&](std::size_t i) { return join(in[2 * i], in[2 * i + 1]); };
    constexpr std::size_t block = std::min<std::size_t>(64 / sizeof(T), vector_block);
    std::size_t first = 0;
    for (; first + block <= pairs; first += block) {
      std::array<held, block> sums;  // NOLINT(*-member-init)
      for (std::size_t i = 0; i < block; ++i) sums[i] = pair(first + i);
      std::memcpy(out + first, sums.data(), sizeof sums);
    }
    for (; first < pairs; ++first) out[first] = pair(first);
  }
};

/// It is defined outside its class, so that ops/compiled/common.inc can leave it to a library.
template <class Op, class T>
struct trees_of {
  static const by_vectors<fold::tree_loop> value;
};
template <class Op, class T>
constinit const by_vectors<fold::tree_loop> trees_of<Op, T>::value = tree_loops<Op, T>::all();

}  // namespace samebits::detail
