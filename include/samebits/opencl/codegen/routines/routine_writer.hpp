#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "samebits/opencl/codegen/routines/boxes.hpp"
#include "samebits/opencl/codegen/routines/fourier.hpp"
#include "samebits/opencl/codegen/routines/histogram.hpp"
#include "samebits/opencl/codegen/routines/order.hpp"
#include "samebits/opencl/codegen/routines/scan.hpp"
#include "samebits/opencl/codegen/routines/scatter.hpp"

namespace samebits::detail {

/// The kernels of a routine's stage, in the order in which they run. The stage gets their scratch.
inline std::vector<kernel> write_routine(const kernel_context& context, stage& lowered) {
  routine_stage of(context, lowered);
  match(
      lowered.routine()->does, [&](const scan_job& job) { scan_writer(of, job).write(); },
      [&](const order_job&) {
        const routine_buffer keys = of.operand(0);
        const std::int64_t length = of.value.shape[of.value.shape.size() - 1];
        order_writer(of, keys, of.result(), of.value.count() / length, length, size_of(keys.type))
            .write();
      },
      [&](const scatter_job& job) { write_scatter(of, job); },
      [&](const histogram_job& job) { write_histogram(of, job); },
      [&](const fourier_job& job) { write_fourier(of, job); },
      [&](const suppression_job&) { write_suppression(of); },
      [&](const region_job& job) { write_regions(of, job); });
  return std::move(of.kernels);
}

}  // namespace samebits::detail
