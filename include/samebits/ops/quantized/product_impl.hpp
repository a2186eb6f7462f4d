#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "samebits/codegen/quantized/lowering.hpp"
#include "samebits/cpu/products/quantized_product.hpp"
#include "samebits/ops/products/make_product.hpp"
#include "samebits/ops/quantized/weights.hpp"

// The node of a product with quantized weights.

namespace samebits::detail {

inline node_ptr rounded_to_bytes(const node_ptr& operand, std::size_t /*side*/,
                                 const packing_target& target) {
  const std::int64_t rows = operand->shape[0];
  const std::int64_t terms = operand->shape[2];
  const std::int64_t bytes =
      target.is == packing_target::reader::host
          ? rows * divide_up(terms, weight_format::block) * std::int64_t{sizeof(row_block)}
          : rounded_rows_on_device{rows, terms}.bytes();
  const routine_node rounding{byte_rounding_job{target.is}, &byte_rounding_on_host,
                              &write_byte_rounding};
  return make_node(rounding, dtype::u8, {1, 1, bytes}, {make_reshape(operand, {rows, terms})});
}

/// It is a template so that only its users compile the backends' part.
template <class Sum = float>
struct quantized_arithmetic {
  static product_lowering<host_machine, host_stage> on_cpu() {
    return {arrange_quantized_for_cpu, lower_scaled_for_cpu<quantized_product>};
  }
  static product_lowering<device_machine, device_stage> on_devices() {
    return {arrange_quantized_for_device, lower_quantized_for_device};
  }

  static constexpr dot_product value{.multiply_add = &op_for<ops::multiply_add<Sum, Sum, Sum>>,
                                     .sum = {},
                                     .formula = nullptr,
                                     .loops = nullptr,
                                     .lanewise = nullptr,
                                     .on_cpu = &on_cpu,
                                     .on_device = &on_devices,
                                     .packed = &rounded_to_bytes};
};

/// The `rms_norm` of one row with a positive eps, if `x` is that times a gain for each element.
inline const node* norm_under(const node& x) {
  if (x.as<map_node>() == nullptr || x.function()->in_chain.code != opcode::multiply)
    return nullptr;
  const node& norm = *x.operands[0];
  const auto* named = norm.as<composite_node>();
  const std::int64_t terms = x.shape[x.shape.size() - 1];
  const bool fits = named != nullptr && named->name == "rms_norm" && named->parameter > 0 &&
                    !named->axes.empty() &&
                    named->axes[named->axes.size() - 1] + 1 == std::ssize(norm.shape) &&
                    x.count() == terms && norm.count() == terms &&
                    x.operands[1]->count() == terms && !widens_floats(*norm.operands[1]);
  return fits ? &norm : nullptr;
}

SAMEBITS_INLINE node_ptr make_quantized_matmul(const node_ptr& x, const quantized_weights& w) {
  const std::int64_t columns = w.shape()[0];
  const std::int64_t terms = w.shape()[1];
  if (x->shape.empty() || x->shape[x->shape.size() - 1] != terms) {
    fail("quantized_matmul",
         "shapes {} and {} do not fit: the weights are (outputs, inputs), and the last axes must "
         "be equal",
         x->shape.str(), w.shape().str());
  }
  const shape result = x->shape.with(x->shape.size() - 1, columns);
  if (result.count() == 0 || terms == 0) return make_constant(dtype::f32, 0, result);
  const std::int64_t rows = x->count() / terms;
  product_node product{
      .arithmetic = &quantized_arithmetic<>::value, .scaled_terms = terms, .weights = w.format()};
  std::vector<node_ptr> operands{make_reshape(x, {rows, 1, terms}),
                                 make_reshape(w.untyped(), {1, 1, w.bytes()})};
  if (const node* norm = norm_under(*x)) {
    product.norm_eps = to_bits(norm->as<composite_node>()->parameter);
    for (const node_ptr& more : {norm->operands[1], x->operands[1]})
      operands.push_back(make_reshape(more, {1, 1, terms}));
  }
  return make_reshape(make_node(product, dtype::f32, {rows, columns}, std::move(operands)), result);
}

}  // namespace samebits::detail
