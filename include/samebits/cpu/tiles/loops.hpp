#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "samebits/cpu/tiles/copy.hpp"
#include "samebits/cpu/tiles/prefetcher.hpp"
#include "samebits/graph/op.hpp"

namespace samebits::detail {

/// The passes over a tile, in the vectors that one thread may use. Each tells the prefetcher of its
/// work as it goes.
class tile_loops {
 public:
  tile_loops(vectors unit, std::size_t streams) : ahead(streams), unit_(unit) {}

  prefetcher ahead;

  vectors unit() const { return unit_; }

  void copy(dtype type, const strided_tile& to, const strided_tile& from,
            const tile_numbers& counts) {
    tile_copy(type, unit_, to, from, counts).run(ahead);
  }

  void fill(dtype type, std::byte* to, std::uint64_t bits, std::int64_t count) {
    const auto* const value = reinterpret_cast<const std::byte*>(&bits);
    if (unit_ == vectors::none || count * size_of(type) < 32)
      return strided_copy(type, to, 1, value, 0, count);
    fill_in_vectors(to, value, size_of(type), count * size_of(type));
  }

  /// An operator over `count` elements. `sizes` are those of the operands' elements, and `operands`
  /// is spoilt.
  void apply(const op& function, std::byte* out, const void** operands,
             std::span<const std::int64_t> sizes, std::int64_t count) {
    constexpr auto block = static_cast<std::int64_t>(vector_block);
    if (count < block || unit_ == vectors::none)
      return function.on_host.plain(out, operands, static_cast<std::size_t>(count));
    const op::host_loop loop = function.on_host[unit_];
    const std::int64_t size = size_of(function.result);
    const auto move_on = [&](std::int64_t elements) {
      for (std::size_t k = 0; k < sizes.size(); ++k)
        operands[k] = static_cast<const std::byte*>(operands[k]) + elements * sizes[k];
    };

    // A tail is computed as the last whole block: first and apart, since `out` may be an operand.
    const std::int64_t whole = count / block * block;
    alignas(64) std::array<std::byte, vector_block * sizeof(double)> tail;  // NOLINT(*-member-init)
    if (whole < count) {
      move_on(count - block);
      loop(tail.data(), operands, vector_block);
      move_on(block - count);
    }
    const std::int64_t stretch = ahead.is_active() ? stretch_of(function) : whole;
    for (std::int64_t first = 0; first < whole; first += stretch) {
      const std::int64_t n = std::min(stretch, whole - first);
      ahead.advance(n * work_per_element(function));
      loop(out + first * size, operands, static_cast<std::size_t>(n));
      move_on(n);
    }
    if (whole < count)
      std::memcpy(out + (count - block) * size, tail.data(),
                  static_cast<std::size_t>(block * size));
  }

  /// The operands of `call` are spoilt.
  void run_chain(const chain_link& last, chain_call call) {
    constexpr std::int64_t between_prefetches = 512;
    const std::int64_t stretch = ahead.is_active() ? between_prefetches : call.count;
    for (std::int64_t left = call.count; left > 0; left -= call.count) {
      call.count = std::min(stretch, left);
      ahead.advance(call.count * std::ssize(call.program) * 2);
      last.run(call, unit_);
      call.out += call.count * call.out_size;
      for (std::size_t k = 0; k < call.sizes.size(); ++k) {
        call.operands[k] = static_cast<const std::byte*>(call.operands[k]) +
                           call.count * std::max<std::int64_t>(call.sizes[k], 0);
      }
    }
  }

  void combine(const fold& by, std::byte* out, const std::byte* a, const std::byte* b,
               std::int64_t count) {
    const void* operands[] = {a, b};
    const std::int64_t size = size_of(by.function->result);
    apply(*by.function, out, operands, std::array{size, size}, count);
  }

  /// The pairwise trees along the middle axis of a dense (rows, length, width) tile. They end up in
  /// `work`, or are the tile itself if there is nothing to fold.
  const std::byte* fold_middle(const fold& by, const std::byte* in, std::int64_t rows,
                               std::int64_t length, std::int64_t width, std::byte* work) {
    if (length == 1) return in;
    const std::int64_t pitch = width * size_of(by.function->result);
    if (width == 1) {
      ahead.advance(rows * length * pitch);
      by.trees->of_rows[unit_](work, in, static_cast<std::size_t>(rows),
                               static_cast<std::size_t>(length));
      return work;
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      std::byte* const out = work + row * pitch;
      const std::byte* level = in + row * length * pitch;
      // A call of an operator's loop takes as long as a narrow row does.
      if (const fold::column_loop loop = by.trees->of_columns[unit_];
          loop != nullptr && width <= 256) {
        ahead.advance(length * pitch);
        loop(out, level, length, width);
        continue;
      }
      for (std::int64_t n = length; n > 1; n -= n / 2, level = out) {
        for (std::int64_t i = 0; i < n / 2; ++i)
          combine(by, out + i * pitch, level + 2 * i * pitch, level + (2 * i + 1) * pitch, width);
        if (n % 2 == 1)
          std::memcpy(out + n / 2 * pitch, level + (n - 1) * pitch,
                      static_cast<std::size_t>(pitch));
      }
    }
    return work;
  }

  /// In memory any byte but 0 is true. The buffer has room for whole cache lines.
  static void make_zero_or_one(std::byte* bools, std::int64_t count) {
    for (std::int64_t at = 0; at < count; at += 16) {
      vector_of<std::int8_t, 16>::type x;
      std::memcpy(&x, bools + at, sizeof x);
      x = (x != 0) & 1;
      std::memcpy(bools + at, &x, sizeof x);
    }
  }

  /// Writes the values of an index, of which `first` is the first, as 64-bit integers.
  static void write_indices(const strided_tile& to, std::int64_t first, const tile_numbers& strides,
                            const tile_numbers& counts) {
    for (std::int64_t row = 0; row < counts[0] * counts[1] * counts[2]; ++row) {
      const auto offset = [i = row / counts[2] / counts[1], j = row / counts[2] % counts[1],
                           k = row % counts[2]](const tile_numbers& by) {
        return i * by[0] + j * by[1] + k * by[2];
      };
      std::int64_t* const out = reinterpret_cast<std::int64_t*>(to.data) + offset(to.strides);
      const std::int64_t start = first + offset(strides);
      const std::int64_t stride = strides[3];
      for (std::int64_t l = 0, count = counts[3]; l < count; ++l) out[l] = start + l * stride;
    }
  }

 private:
  static constexpr int dearest_in_vectors = 16;  // in additions

  static std::int64_t work_per_element(const op& function) {
    return size_of(function.result) * std::clamp(function.cost, 1, dearest_in_vectors);
  }

  /// How many elements are computed between two turns of the prefetcher.
  std::int64_t stretch_of(const op& function) const {
    constexpr auto blocks = 8 * static_cast<std::int64_t>(vector_block);
    const std::int64_t least =
        function.cost > 1 ? 512 : prefetcher::stretch_bytes / size_of(function.result);
    return std::max(least, ahead.work_per_turn() / work_per_element(function) / blocks * blocks);
  }

  vectors unit_;
};

}  // namespace samebits::detail
