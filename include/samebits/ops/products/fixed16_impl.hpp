#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "samebits/codegen/fixed16/lowering.hpp"
#include "samebits/cpu/products/fixed16_product.hpp"

// How the operands of a product in fixed16 are packed, for either kind of backend.

namespace samebits::detail {

/// The operator that widens 16-bit floats under these views, or null.
inline const op* widening_under(const node& x) {
  if (x.as<view_node>() != nullptr) return widening_under(*x.operands[0]);
  return widens_floats(x) ? x.function() : nullptr;
}

SAMEBITS_INLINE node_ptr packed_in_fixed16(const node_ptr& operand, std::size_t side,
                                           const packing_target& target) {
  const std::size_t rank = operand->shape.size();
  const shape batch = std::span(operand->shape).first(rank - 3);
  const std::int64_t lines = operand->shape[rank - 3 + side];
  const std::int64_t terms = operand->shape[rank - 1];
  const bool is_for_host = target.is == packing_target::reader::host;
  const std::int64_t bytes =
      is_for_host
          ? fixed16_bytes_on_host(fixed16_loops_for<>(target.unit).words, side == 1, lines, terms)
          : fixed16_device_layout{lines, terms}.bytes();
  const routine_node packing{packing_job{target, side == 1}, &fixed16_packing_on_host<>,
                             &write_fixed16_rounding, widening_under(*operand)};
  return make_node(packing, dtype::u8, followed_by(batch, {1, 1, bytes}),
                   {make_reshape(before_widening(operand), {batch.count(), lines, terms})});
}

}  // namespace samebits::detail
