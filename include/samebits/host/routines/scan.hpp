#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "samebits/graph/node.hpp"

namespace samebits::detail {

/// Sklansky's scan of T by `Join`, for `sb::cpu`. As in kernels/routines/scan.cl, a line is cut
/// into segments, and the totals of the earlier ones wait in Fenwick's array.
template <class T, class Join>
class host_scan {
 public:
  static host_routine prepare(const node& x) {
    return host_scan(std::get<scan_job>(x.as<routine_node>()->does));
  }

  void operator()(const routine_call& call) const {
    std::vector<T> totals(static_cast<std::size_t>(over_.lines() * entries_));
    const auto totals_of = [&](std::int64_t line) { return totals.data() + line * entries_; };
    for_each_segment(
        call, entries_,
        [&](T* x, std::int64_t line, std::int64_t k) {
          job_.by.trees->of_rows[call.unit](x, x, 1, static_cast<std::size_t>(segment_));
          totals_of(line)[k] = x[0];
        },
        false);
    for (std::int64_t line = 0; line < over_.lines() && entries_ > 1; ++line) {
      T* const entry = totals_of(line);
      for (std::int64_t half = 1; 2 * half <= entries_; half *= 2) {
        for (std::int64_t j = 2 * half; j <= entries_; j += 2 * half)
          entry[j - 1] = Join()(entry[j - 1 - half], entry[j - 1]);
      }
    }

    const auto scan = call.unit == vectors::none ? &scan_plainly : &scan_in_vectors;
    for_each_segment(
        call, entries_ + 1,
        [&](T* x, std::int64_t line, std::int64_t k) {
          std::array<T, 64> earlier;  // NOLINT(*-member-init)
          std::size_t count = 0;
          for (std::int64_t j = k; j > 0; j &= j - 1) earlier[count++] = totals_of(line)[j - 1];
          scan(x, length_of(k), std::span(earlier).first(count));
        },
        true);
  }

 private:
  static constexpr std::int64_t block = 8;
  static constexpr std::int64_t most_columns = 16;

  explicit host_scan(const scan_job& job)
      : job_(job),
        over_(job.over),
        segment_(std::clamp<std::int64_t>(power_of_two_from(over_.length), block,
                                          over_.inner > 1 ? 256 : 2048)),
        entries_(divide_up(over_.length, segment_) - 1) {}

  std::int64_t length_of(std::int64_t k) const {
    return std::min(segment_, over_.length - k * segment_);
  }

  /// Calls work(a copy of its elements, its line, its number) for the first few segments of each
  /// line, and stores the copy if it `is_result`. Neighbouring columns are copied together.
  void for_each_segment(const routine_call& call, std::int64_t segments,
                        function_ref<void(T*, std::int64_t, std::int64_t)> work,
                        bool is_result) const {
    const std::int64_t strips = divide_up(over_.inner, most_columns);
    const std::int64_t widest = std::min(over_.inner, most_columns);
    const std::int64_t pitch = segment_ + 2 * block;
    const auto work_each = static_cast<double>(8 * widest * segment_);
    call.share(
        over_.outer * segments * strips, work_each, [&](std::int64_t first, std::int64_t stop) {
          std::vector<T> held(static_cast<std::size_t>(widest * pitch));
          for (std::int64_t piece = first; piece < stop; ++piece) {
            const std::int64_t column = piece % strips * most_columns;
            const std::int64_t k = piece / strips % segments;
            const std::int64_t outer = piece / strips / segments;
            const std::int64_t width = std::min(over_.inner - column, most_columns);
            const std::int64_t step = job_.is_reversed ? -over_.inner : over_.inner;
            const std::int64_t line_start =
                (outer * over_.length + (job_.is_reversed ? over_.length - 1 : 0)) * over_.inner +
                column;
            const std::int64_t start = line_start + k * segment_ * step;
            copy(held.data(), {1, pitch}, call.operand<T>(0) + start, {step, 1}, length_of(k),
                 width);
            for (std::int64_t c = 0; c < width; ++c)
              work(held.data() + c * pitch, outer * over_.inner + column + c, k);
            if (!is_result) continue;

            T* const out = call.result_as<T>();
            const std::int64_t shift = job_.is_exclusive ? 1 : 0;
            if (job_.is_exclusive && k == 0)
              std::fill_n(out + line_start, width,
                          std::bit_cast<T>(static_cast<bits_t<T>>(job_.first)));
            const std::int64_t count = length_of(k) - (k == entries_ ? shift : 0);
            if (count > 0)
              copy(out + start + shift * step, {step, 1}, held.data(), {1, pitch}, count, width);
          }
        });
  }

  /// The strides are those along a line, and from line to line.
  static void copy(T* to, std::array<std::int64_t, 2> to_strides, const T* from,
                   std::array<std::int64_t, 2> from_strides, std::int64_t length,
                   std::int64_t width) {
    if (width == 1 && to_strides[0] == 1 && from_strides[0] == 1) {
      std::copy_n(from, length, to);
      return;
    }
    for (std::int64_t i = 0; i < length; ++i) {
      for (std::int64_t c = 0; c < width; ++c)
        to[i * to_strides[0] + c * to_strides[1]] = from[i * from_strides[0] + c * from_strides[1]];
    }
  }

  static void scan_plainly(T* x, std::int64_t length, std::span<const T> earlier) {
    scan_segment(x, length, earlier);
  }

  SAMEBITS_NARROW_VECTORS
  static void scan_in_vectors(T* x, std::int64_t length, std::span<const T> earlier) {
    scan_segment(x, length, earlier);
  }

  /// `x` has room for whole blocks.
  SAMEBITS_WITHIN_VECTORS
  static void scan_segment(T* x, std::int64_t length, std::span<const T> earlier) {
    const auto join_to = [x](T before, std::int64_t first, std::int64_t stop) {
      for (; first < stop; first += block) {
        for (std::int64_t i = 0; i < block; ++i) x[first + i] = Join()(before, x[first + i]);
      }
    };
    for (std::int64_t first = 0; first < length; first += block) {
      T* const y = x + first;
#pragma GCC unroll 24
      for (int n = 0; n < 3 * block; ++n) {
        const int level = n / block;
        const int i = n % block;
        if ((i >> level & 1) != 0) y[i] = Join()(y[(i >> level << level) - 1], y[i]);
      }
    }
    for (std::int64_t half = block; half < length; half *= 2) {
      for (std::int64_t first = half; first < length; first += 2 * half)
        join_to(x[first - 1], first, std::min(first + half, length));
    }
    for (const T before : earlier) join_to(before, 0, length);
    for (std::int64_t first = 0; first < length; first += block) {
      for (std::int64_t i = 0; i < block; ++i) x[first + i] = canonical(x[first + i]);
    }
  }

  scan_job job_;
  axis_split over_;
  std::int64_t segment_;
  std::int64_t entries_;  // of a line's totals
};

}  // namespace samebits::detail
