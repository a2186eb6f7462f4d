#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "samebits/onnx/file/tensor_reader.hpp"
#include "samebits/onnx/operators/bits.hpp"
#include "samebits/onnx/operators/microsoft/fused.hpp"
#include "samebits/quantized.hpp"

// Weights of a few bits, in blocks that share a scale: MatMulNBits, MatMulBnb4 and
// GatherBlockQuantized.

namespace samebits::detail::importer::microsoft {

inline constexpr any_dtype byte_dtype = any_dtype::of<std::uint8_t>();

/// (outputs, inputs)
inline shape matrix_of(const instruction& node) {
  return {node.integer("N", -1), node.integer("K", -1)};
}

/// Whether a MatMulNBits is `quantized_matmul`, which needs whole zero points and blocks in order.
inline bool rounds_to_bytes(const instruction& node, std::optional<any_dtype> of_zero_points) {
  return node.integer("accuracy_level", 0) == 4 && !node.has(4) &&
         of_zero_points.value_or(byte_dtype) == byte_dtype;
}

/// From its inputs as host tensors. Levels of 2 bits become nibbles.
inline quantized_weights packed_blocks(const backend& on, const instruction& node,
                                       any_tensor levels, any_tensor scales,
                                       std::optional<any_tensor> zero_points) {
  const shape extents = matrix_of(node);
  const onnx_blocks blocks{node.integer("bits", 4), node.integer("block_size", 0)};
  if (scales.dtype() == any_dtype::of<bfloat16>())
    scales = cpu().eval(cast<float>(as_tensor(owned_copy(scales.untyped()))));
  if (blocks.bits != 2 || extents.count() == 0)
    return quantized_weights::from_onnx(on, blocks, extents, levels, scales, zero_points);
  const auto in_nibbles = [&](const any_tensor& bytes, int offset, i64 count) {
    const any_expr fields =
        with_length(fields_of_bytes(reshape(bytes, {extents[0], -1}), 2), 1, round_up(count, 2)) +
        offset;
    return cpu().eval(slice(fields, 1, 0, end, 2) | slice(fields, 1, 1, end, 2) << 4);
  };
  if (zero_points) zero_points = in_nibbles(*zero_points, 0, scales.size() / extents[0]);
  levels = in_nibbles(levels, zero_points ? 0 : 8 - 2, 4 * levels.size() / extents[0]);
  return quantized_weights::from_onnx(on, {4, blocks.block_size}, extents, levels, scales,
                                      zero_points);
}

/// The weights of a MatMulNBits, as (outputs, inputs) floats. Input 4 names each term's block.
inline any_expr dequantized_blocks(const call& c) {
  const shape extents = matrix_of(c.node());
  const i64 bits = c.integer("bits", 4);
  const i64 size = c.integer("block_size");
  if (size < 8 || size % 8 != 0) reject("its attribute block_size is {}", size);
  const i64 blocks = divide_up(extents[1], size);
  const auto rows = [&](std::size_t i, i64 count) {
    if (c.in(i).size() != shape{extents[0], count}.count())
      reject("its input {} has shape {}, but needs {} for each of {} outputs", i,
             c.in(i).shape().str(), count, extents[0]);
    return reshape(c.in(i), {extents[0], count});
  };
  const auto fields = [&](std::size_t i, i64 held, i64 used) {
    return cast<float>(
        slice(fields_of_bytes(rows(i, divide_up(held, 8 / bits)), bits), 1, 0, used));
  };
  const auto by_term = [&](const any_expr& x) {
    return slice(c.has(4) ? take(x, flattened(c.in(4)), 1) : repeat(x, size, 1), 1, 0, extents[1]);
  };
  const any_expr zero = !c.has(3)
                            ? full({}, 1 << (bits - 1), float_dtype)
                            : by_term(c.in(3).dtype() == byte_dtype ? fields(3, blocks, blocks)
                                                                    : widened(rows(3, blocks)));
  return (fields(1, shape{blocks, size}.count(), extents[1]) - zero) *
         by_term(widened(rows(2, blocks)));
}

/// Weights that were not packed as the model loaded are packed at each run.
inline void block_matmul(call& c) {
  const instruction& node = c.node();
  const auto packed = [&] {
    if (node.blocks) return quantized_weights(c.in(1).untyped(), *node.blocks, matrix_of(node));
    const auto values = [&](std::size_t i) { return c.store().on_host(c.in(i)); };
    return packed_blocks(c.store().on(), node, values(1), values(2),
                         c.has(3) ? std::optional(values(3)) : std::nullopt);
  };
  const any_expr y = rounds_to_bytes(node, c.has(3) ? std::optional(c.in(3).dtype()) : std::nullopt)
                         ? quantized_matmul(c.wide(), packed())
                         : times_weights(c, c.wide(), transpose(dequantized_blocks(c)));
  c.give_rounded(plus_input(c, y, 5));
}

/// The weights are one list of nibbles, the upper one first. Each names one of 16 values of
/// bitsandbytes' FP4 or NF4, which its block's greatest magnitude scales.
inline void bitsandbytes_matmul(call& c) {
  const std::vector<float> fp4{
      0,    0.005208333333F,  0.66666667F,  1,  0.33333333F,  0.5F,  0.16666667F,  0.25F,
      -0.F, -0.005208333333F, -0.66666667F, -1, -0.33333333F, -0.5F, -0.16666667F, -0.25F};
  const std::vector<float> nf4{-1,
                               -0.6961928009986877F,
                               -0.5250730514526367F,
                               -0.39491748809814453F,
                               -0.28444138169288635F,
                               -0.18477343022823334F,
                               -0.09105003625154495F,
                               0,
                               0.07958029955625534F,
                               0.16093020141124725F,
                               0.24611230194568634F,
                               0.33791524171829224F,
                               0.44070982933044434F,
                               0.5626170039176941F,
                               0.7229568362236023F,
                               1};
  const shape extents = matrix_of(c.node());
  const any_expr codes = flattened(flip(fields_of_bytes(reshape(c.in(1), {-1, 1}), 4), 1));
  const auto as_matrix = [&](const any_expr& x) {
    return reshape(slice(x, 0, 0, extents.count()), extents);
  };
  const any_expr w = take(tensor_of(c.flag("quant_type") ? nf4 : fp4), as_matrix(codes), 0) *
                     as_matrix(repeat(flattened(c.wide(2)), c.integer("block_size"), 0));
  c.give_rounded(times_weights(c, c.wide(), transpose(w)));
}

/// Only the gathered slices are dequantized. Bytes hold their levels along the last axis.
inline void gather_blocks(call& c) {
  const any_expr& data = c.with_rank(0, 1);
  const any_expr& indices = c.in(1);
  const std::size_t rank = c.with_rank(2, data.rank(), data.rank()).rank();
  const std::size_t gathered = checked_axis("gather_axis", c.integer("gather_axis", 0), rank);
  const std::size_t blocked = checked_axis("quantize_axis", c.integer("quantize_axis", 1), rank);
  const bool are_bytes = c.node().narrow == nullptr;
  const i64 bits = are_bytes ? c.integer("bits", 4) : 8;
  if (are_bytes && (data.dtype() != byte_dtype || (bits < 8 && gathered + 1 == rank)))
    reject("it cannot gather along axis {} of {}", gathered, data.dtype().name());
  const auto unpacked = [&](const any_expr& x) {
    return converted(fields_of_bytes(x, bits), float_dtype);
  };
  const any_expr levels = unpacked(take(data, indices, gathered));

  const i64 length = data.shape()[blocked] * (blocked + 1 == rank ? 8 / bits : 1);
  const i64 size =
      c.integer("block_size", 128) != 0 ? c.integer("block_size", 128) : std::max<i64>(length, 1);
  if (size < 1 || c.in(2).shape()[blocked] != divide_up(length, size))
    reject("scales of shape {} do not fit {} levels in blocks of {}", c.in(2).shape().str(), length,
           size);
  const auto slices = [&](const any_expr& x) {
    const any_expr at = converted(indices, index_dtype);
    if (gathered == blocked) return take(x, where(at < 0, at + length, at) / size, gathered);
    return take(x, x.shape()[gathered] == 1 ? zeros(at.shape(), index_dtype) : at, gathered);
  };
  const auto by_level = [&](const any_expr& x) {
    const std::size_t axis = blocked < gathered ? blocked : blocked + indices.rank() - 1;
    return gathered == blocked ? x : slice(repeat(x, size, axis), axis, 0, length);
  };
  const any_expr zero = c.has(3) ? by_level(unpacked(slices(c.in(3))))
                                 : full({}, are_bytes ? 1 << (bits - 1) : 0, float_dtype);
  c.give_rounded((levels - zero) * by_level(converted(slices(c.in(2)), float_dtype)), 2);
}

inline operator_table block_operators() {
  return {
      {"GatherBlockQuantized",
       {.compute = gather_blocks,
        .dtype_input = 2,
        .attributes = "bits=2|4|8 block_size gather_axis quantize_axis"}},
      {"MatMulBnb4",
       {.compute = bitsandbytes_matmul,
        .lacks_double = true,
        .weights = {weight_input::blocks},
        .attributes = "K N block_size quant_type=0|1 training_mode transB=1"}},
      {"MatMulNBits",
       {.compute = block_matmul,
        .lacks_double = true,
        .weights = {weight_input::blocks},
        .attributes = "K N accuracy_level bits=2|4|8 block_size weight_prepacked=0"}},
  };
}

}  // namespace samebits::detail::importer::microsoft
