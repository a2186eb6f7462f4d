#pragma once

#include <algorithm>
#include <cstdint>

#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/generated/histogram.hpp"

namespace samebits::detail {

/// Writes the kernels of kernels/routines/histogram.cl.
SAMEBITS_INLINE void write_histogram(device_stage& of) {
  of.texts = {kernels::histogram};
  const auto& job = of.job<histogram_job>();
  const std::int64_t bins = job.rule.extent;
  const std::int64_t count = of.value.operands[0]->count();
  const routine_buffer x = of.operand(0);
  write_zeros(of, of.result(), bins);

  // Each part has enough elements to pay for clearing its counters and adding them up.
  const std::int64_t group = of.group();
  const std::int64_t room =
      power_of_two_within(std::min<std::int64_t>(of.device.local_bytes / 4, 8192));
  const std::int64_t copies =
      std::min(power_of_two_within(room / bins), group > 0 ? device_stage::warp : 4);
  const std::int64_t parts =
      std::clamp<std::int64_t>(count / (4 * room), 1, 6 * of.device.compute_units);

  routine_kernel k(of, std::max(count, bins));
  k.define_type("ELEMENT", x.type)
      .define("COPIES", copies)
      .reads(x)
      .writes(of.result())
      .numbers(count, bins)
      .checks(job.rule);
  if (group == 0) {
    const std::int64_t each = divide_up(count, parts);
    return k.define("ROOM", room)
        .numbers(each)
        .call_for_each("sb_histogram_alone", divide_up(count, each), each);
  }
  k.numbers(x.is_aligned ? count * size_of(x.type) / chunk_bytes : 0)
      .shares(dtype::u32, copies > 0 ? room : 0)
      .call_in_groups("sb_histogram", parts, group);
}

}  // namespace samebits::detail
