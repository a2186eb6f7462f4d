#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/generated/scan.hpp"

namespace samebits::detail {

/// Writes the kernels of kernels/routines/scan.cl. If a line has several segments, their totals
/// come first.
class scan_writer {
 public:
  scan_writer(device_stage& of, const scan_job& job)
      : of_(of),
        job_(job),
        over_(job.over),
        type_(of.value.type),
        lanes_(chunk_bytes / size_of(type_)),
        group_(over_.inner == 1 ? of.group() : 0),
        segment_(group_ == 0
                     ? 16
                     : std::clamp(power_of_two_from(over_.length), lanes_, 4 * group_ * lanes_)),
        entries_(divide_up(over_.length, segment_) - 1),
        totals_(of.scratch(type_, entries_ * over_.lines())) {}

  void write() {
    if (entries_ > 0) write_segments(true);
    for (std::int64_t span = 1; 2 * span <= entries_; span *= 16) {
      const std::int64_t items = divide_up(entries_ / span, 16);
      start()
          .writes(totals_)
          .numbers(entries_, span, over_.inner)
          .divisors(over_.inner, items)
          .call_for_each("sb_scan_climb", over_.lines() * items, 16);
    }
    write_segments(false);
  }

 private:
  routine_kernel start() {
    // Padding to a segment may make a row four times as long.
    routine_kernel k(of_, over_.lines() * round_up(over_.length, segment_));
    k.define_fold(type_, job_.by.function);
    return k;
  }

  void write_segments(bool only_totals) {
    routine_kernel k = start();
    k.define("IS_REVERSED", job_.is_reversed)
        .define("IS_EXCLUSIVE", job_.is_exclusive)
        .define("FIRST", literal(type_, job_.first))
        .define("ONLY_TOTALS", only_totals)
        .reads(of_.operand(0))
        .writes(of_.result())
        .writes(totals_);
    const std::int64_t segments = only_totals ? entries_ : entries_ + 1;
    if (group_ == 0) {
      return k.numbers(over_.length, entries_, over_.inner)
          .divisors(over_.inner, segments)
          .call_for_each("sb_scan_segment", over_.lines() * segments, 16);
    }
    const auto bits = [](std::int64_t n) {
      return std::countr_zero(static_cast<std::uint64_t>(n));
    };
    const std::int64_t chunks = 4 * group_;
    k.define("LANE_BITS", bits(lanes_))
        .define("IS_ALIGNED", of_.operand(0).is_aligned && of_.result().is_aligned &&
                                  over_.length % lanes_ == 0 && !job_.is_reversed)
        .numbers(over_.outer, over_.length, entries_, bits(segment_ / lanes_))
        .divisors(segments)
        .shares(type_, chunks + chunks / 16)
        .call_in_groups("sb_scan_rows",
                        divide_up(over_.outer * segments * segment_, chunks * lanes_), group_);
  }

  device_stage& of_;
  const scan_job& job_;
  axis_split over_;
  dtype type_;
  std::int64_t lanes_;    // of a chunk
  std::int64_t group_;    // or 0
  std::int64_t segment_;  // its elements
  std::int64_t entries_;  // of a line's totals. Nothing needs the last segment's.
  routine_buffer totals_;
};

SAMEBITS_INLINE void write_scan(device_stage& of) {
  of.texts = {kernels::scan};
  scan_writer(of, of.job<scan_job>()).write();
}

}  // namespace samebits::detail
