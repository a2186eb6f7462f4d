#pragma once

#include "samebits/codegen/device_machine.hpp"
#include "samebits/codegen/products/cpu_writer.hpp"
#include "samebits/codegen/products/gpu_writer.hpp"
#include "samebits/codegen/products/tensor_core_writer.hpp"
#include "samebits/plan/products/arrange.hpp"
#include "samebits/plan/products/passes.hpp"

namespace samebits::detail {

inline node_ptr arrange_for_device(const node_ptr& x, const device_machine& on) {
  const device_profile& device = on.device();
  const auto segment_for = [&](const matrix_product& alone) {
    return device.gpu() ? gpu_product_tiler(alone, device).segment()
                        : segment_for_cores(alone, device.compute_units);
  };
  const auto wants_copy = [&](const matrix_product& alone, const matrix_product::factor& side) {
    return device.gpu() ? gpu_product_tiler(alone, device).wants_copy(side)
                        : cores_want_copy(alone, side);
  };
  return with_product_arranged(x, on, {segment_for, wants_copy});
}

inline kernel write_product(const kernel_context& context, const matrix_product& product) {
  if (!context.device.gpu()) return cpu_product_writer(context, product).write();
  const product_tiling tiles = gpu_product_tiler(product, context.device).choose();
  return tiles.uses_tensor_cores() ? tensor_core_writer(context, product, tiles).write()
                                   : gpu_product_writer(context, product, tiles).write();
}

inline void lower_for_device(const fused& body, const device_machine& on, device_stage& to) {
  for_each_pass(
      body, on,
      [&](const matrix_product& pass) { to.kernels.push_back(write_product(to.context, pass)); },
      [&](const fused& pass) { on.write_passes(pass, to); });
}

SAMEBITS_INLINE product_lowering<device_machine, device_stage> products_on_devices() {
  return {arrange_for_device, lower_for_device};
}

}  // namespace samebits::detail
