#pragma once

#include <algorithm>
#include <cstdint>

#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/generated/boxes.hpp"

// Writes the kernels of kernels/routines/boxes.cl.
namespace samebits::detail {

SAMEBITS_INLINE void write_suppression(device_stage& of) {
  of.texts = {kernels::boxes};
  const shape& lists = of.value.operands[1]->shape;
  routine_kernel(of, 4 * lists.count())
      .reads(of.operand(0))
      .reads(of.operand(1))
      .reads(of.operand(2))
      .writes(of.scratch(dtype::b8, lists.count()))
      .writes(of.result())
      .numbers(lists[1], of.value.shape[1])
      .call_in_groups("sb_suppress", lists[0], std::max<std::int64_t>(of.group(), 1));
}

SAMEBITS_INLINE void write_regions(device_stage& of) {
  of.texts = {kernels::boxes};
  const shape& images = of.value.operands[0]->shape;
  const shape& bins = of.value.shape;
  routine_kernel(of, std::max(images.count(), bins.count()))
      .define("TAKES_MAXIMUM", of.job<region_job>().takes_maximum)
      .reads(of.operand(0))
      .reads(of.operand(1))
      .reads(of.operand(2))
      .writes(of.result())
      .numbers(images[1], images[2], images[3])
      .divisors(bins[3], bins[2], bins[1])
      .call_for_each("sb_pool_region", bins.count(), 16);
}

}  // namespace samebits::detail
