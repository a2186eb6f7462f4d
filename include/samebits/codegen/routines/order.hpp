#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/generated/radix_sort.hpp"
#include "samebits/generated/short_sort.hpp"

namespace samebits::detail {

/// Writes the kernels that find the stable order of rows of keys: one of
/// kernels/routines/short_sort.cl, or three of kernels/routines/radix_sort.cl for each byte.
class order_writer {
 public:
  /// Only the low `key_bytes` of a key may be other than 0.
  order_writer(device_stage& of, const routine_buffer& keys, const routine_buffer& order,
               std::int64_t rows, std::int64_t length, std::int64_t key_bytes)
      : of_(of), keys_(keys), order_(order), rows_(rows), length_(length), key_bytes_(key_bytes) {
    of.texts.append({kernels::short_sort, kernels::radix_sort});
  }

  void write() {
    constexpr std::int64_t longest_ranked = 128;
    if (const std::int64_t group = network_group(); group > 0) return write_network(group);
    if (length_ > longest_ranked) return write_radix();
    start().reads(keys_).writes(order_).numbers(length_).call_for_each("sb_order_by_rank", rows_,
                                                                       length_);
  }

 private:
  static constexpr std::int64_t digits = 256;
  static constexpr std::int64_t warp = device_stage::warp;

  routine_kernel start() {
    routine_kernel k(of_, rows_ * length_);
    k.define_type("KEY", keys_.type);
    return k;
  }

  /// The 64-bit words that a network of this many items shares.
  std::int64_t network_words(std::int64_t group) const {
    return 17 * group * (size_of(keys_.type) == 8 ? 2 : 1);
  }

  /// The items of a work group that holds a row, or 0 if none does.
  std::int64_t network_group() const {
    const std::int64_t group =
        std::max(power_of_two_from(length_) / 16, std::min<std::int64_t>(of_.group(), 64));
    return group <= of_.group() && 8 * network_words(group) + 128 <= of_.device.local_bytes ? group
                                                                                            : 0;
  }

  void write_network(std::int64_t group) {
    const std::int64_t padded = power_of_two_from(length_);
    start()
        .define("KEY_BYTES", size_of(keys_.type))
        .define("ROW_BITS", std::countr_zero(static_cast<std::uint64_t>(padded)))
        .define("UNROLLED", of_.device.is_cpu ? "" : "_Pragma(\"unroll\")")
        .reads(keys_)
        .writes(order_)
        .numbers(rows_, length_)
        .shares(dtype::u64, network_words(group))
        .call_in_groups("sb_order_by_network", divide_up(rows_ * padded, 16 * group), group);
  }

  void write_radix() {
    constexpr std::int64_t tables = 3 * digits + 16;
    const std::int64_t each = size_of(keys_.type) == 8 ? 8 : 16;
    const auto local_bytes = [&](std::int64_t group) {
      return group * each * (size_of(keys_.type) + 4) + 4 * (group / warp * digits + tables) + 512;
    };
    std::int64_t group = of_.group();
    while (group >= warp && local_bytes(group) > of_.device.local_bytes) group /= 2;
    const bool has_groups = group >= warp;

    const std::int64_t tile = has_groups ? group * each : 16384;
    const std::int64_t wanted_parts = divide_up(4 * of_.device.compute_units, rows_);
    const std::int64_t part_length = round_up(divide_up(length_, wanted_parts), tile);
    const std::int64_t parts = divide_up(length_, part_length);
    const routine_buffer counts = of_.scratch(dtype::u32, rows_ * parts * digits);
    const routine_buffer totals = of_.scratch(dtype::u32, rows_ * digits);

    // Passes move between two copies, of which they make only those that they need.
    const auto copies = [&](dtype type) {
      return std::array{of_.scratch(type, key_bytes_ > 1 ? rows_ * length_ : 0),
                        of_.scratch(type, key_bytes_ > 2 ? rows_ * length_ : 0)};
    };
    const std::array keys = copies(keys_.type);
    const std::array indices = copies(dtype::u32);

    for (std::size_t pass = 0; pass < static_cast<std::size_t>(key_bytes_); ++pass) {
      const auto for_parts = [&] {
        routine_kernel k = start();
        k.define("EACH", each)
            .reads(pass == 0 ? keys_ : keys[1 - pass % 2])
            .writes(counts)
            .numbers(length_, part_length)
            .divisors(parts)
            .numbers(8 * static_cast<std::int64_t>(pass));
        return k;
      };
      if (has_groups) {
        for_parts()
            .shares(dtype::u32, digits)
            .call_in_groups("sb_radix_count", rows_ * parts, group);
      } else {
        for_parts().call_for_each("sb_radix_count_alone", rows_ * parts,
                                  std::min(part_length, length_));
      }
      routine_kernel(of_, rows_ * parts * digits)
          .writes(counts)
          .writes(totals)
          .numbers(parts)
          .call_for_each("sb_radix_sum", rows_ * digits, parts);

      routine_kernel move = for_parts();
      move.reads(totals)
          .reads(indices[1 - pass % 2])
          .writes(keys[pass % 2])
          .writes(indices[pass % 2])
          .writes(order_)
          .numbers(pass + 1 == static_cast<std::size_t>(key_bytes_));
      if (!has_groups) {
        move.call_for_each("sb_radix_move_alone", rows_ * parts, std::min(part_length, length_));
        continue;
      }
      move.define("WARP_BARRIER", of_.device.library.ptx
                                      ? R"(asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"))"
                                      : "barrier(CLK_LOCAL_MEM_FENCE)")
          .shares(keys_.type, tile)
          .shares(dtype::u32, tile)
          .shares(dtype::u32, group / warp * digits)
          .shares(dtype::u32, tables)
          .call_in_groups("sb_radix_move", rows_ * parts, group);
    }
  }

  device_stage& of_;
  routine_buffer keys_;
  routine_buffer order_;
  std::int64_t rows_;
  std::int64_t length_;
  std::int64_t key_bytes_;
};

SAMEBITS_INLINE void write_order(device_stage& of) {
  const routine_buffer keys = of.operand(0);
  const std::int64_t length = of.value.shape[of.value.shape.size() - 1];
  order_writer(of, keys, of.result(), of.value.count() / length, length, size_of(keys.type))
      .write();
}

}  // namespace samebits::detail
