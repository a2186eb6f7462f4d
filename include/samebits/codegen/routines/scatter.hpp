#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "samebits/codegen/routines/order.hpp"
#include "samebits/generated/scatter.hpp"

namespace samebits::detail {

/// Writes the kernels of kernels/routines/scatter.cl.
SAMEBITS_INLINE void write_scatter(device_stage& of) {
  of.texts = {kernels::scatter};
  const auto& job = of.job<scatter_job>();
  constexpr std::int64_t few_updates = 16;
  const std::int64_t elements = of.value.count();
  const std::int64_t count = of.value.operands[1]->count();
  const std::int64_t width = row_of_scatter(of.value);
  const auto typed = [&](const routine_buffer& x) { return job.combine ? x : x.as_bits(); };
  const routine_buffer positions = of.operand(1);
  const routine_buffer updates = typed(of.operand(2));
  const routine_buffer y = typed(of.result());

  const std::int64_t lanes = chunk_bytes / size_of(y.type);
  if (!of.is_in_place()) {
    routine_kernel(of, elements)
        .define_type("ELEMENT", y.as_bits().type)
        .define("IS_ALIGNED", of.operand(0).is_aligned && y.is_aligned)
        .reads(of.operand(0).as_bits())
        .writes(y.as_bits())
        .numbers(elements)
        .call_for_each("sb_scatter_copy", divide_up(elements, lanes), lanes);
  }

  const auto over = [&](const routine_buffer& places, const routine_buffer& values) {
    routine_kernel k(of, std::max(elements, count * width));
    k.define_type("POSITION", places.type)
        .define_fold(y.type, job.combine)
        .reads(places)
        .reads(values);
    return k;
  };
  if (!of.device.gpu() || count * width <= few_updates) {
    return over(positions, updates)
        .writes(y)
        .numbers(count, width)
        .call_for_each("sb_scatter_in_turn", 1);
  }

  if (job.combine == nullptr) {
    const routine_buffer latest = of.scratch(dtype::u32, elements);
    const bool clears_all = 16 * count >= elements;
    if (clears_all) write_zeros(of, latest, elements);
    for (int turn = clears_all ? 1 : 0; turn < 3; ++turn)
      over(positions, updates)
          .writes(y)
          .writes(latest)
          .numbers(turn)
          .call_for_each("sb_scatter_latest", count);
    return;
  }

  const routine_buffer order = of.scratch(dtype::s64, count);
  const auto key_bits = std::bit_width(static_cast<std::uint64_t>(elements / width - 1) | 1);
  order_writer(of, positions.as_bits(), order, 1, count, divide_up(static_cast<int>(key_bits), 8))
      .write();
  if (width > 1) {
    return over(positions, updates)
        .reads(order)
        .writes(y)
        .numbers(count, width)
        .divisors(width)
        .call_for_each("sb_scatter_rows", count * width);
  }
  const routine_buffer sorted_positions = of.scratch(positions.type, count);
  const routine_buffer sorted_updates = of.scratch(y.type, count);
  over(positions, updates)
      .reads(order)
      .writes(sorted_positions)
      .writes(sorted_updates)
      .call_for_each("sb_scatter_arrange", count);
  over(sorted_positions, sorted_updates)
      .writes(y)
      .numbers(count)
      .call_for_each("sb_scatter_sorted", count);
}

}  // namespace samebits::detail
