#pragma once

#include <optional>

#include "samebits/codegen/device_machine.hpp"
#include "samebits/codegen/fixed16/rounding.hpp"
#include "samebits/codegen/fixed16/writer.hpp"
#include "samebits/plan/products/packed_operands.hpp"

namespace samebits::detail {

inline node_ptr arrange_fixed16_for_device(const node_ptr& x, const device_machine& on) {
  return with_operands_packed(x, on, {packing_target::reader::device});
}

inline void lower_fixed16_for_device(const fused& body, const device_machine& on,
                                     device_stage& to) {
  const matrix_product product(body);
  const fixed16_tiling tiles = fixed16_tiler(product, on.device()).choose();
  std::optional<routine_buffer> totals;
  if (tiles.splits_runs) totals = to.scratch(dtype::f32, fixed16_writer::count_of_totals(product));
  to.kernels.push_back(fixed16_writer(to.context, product, tiles, totals).write_tiles());
  if (totals) to.kernels.push_back(fixed16_writer(to.context, product, tiles, totals).write_join());
}

SAMEBITS_INLINE product_lowering<device_machine, device_stage> fixed16_on_devices() {
  return {arrange_fixed16_for_device, lower_fixed16_for_device};
}

}  // namespace samebits::detail
