#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "samebits/ops/quantized/file_formats.hpp"
#include "samebits/ops/quantized/weights.hpp"
#include "samebits/support/system.hpp"
#include "samebits/support/thread_pool.hpp"

namespace samebits {
namespace detail {

inline void require_matrix(std::string_view who, const shape& extents) {
  if (extents.size() != 2) fail(who, "shape {} is not (outputs, inputs)", extents.str());
}

/// Calls `write` for each column, on all cores if there is much to do.
inline quantized_weights packed_weights(
    const backend& on, const weight_format& format, const shape& extents,
    function_ref<void(const column_writer&, std::int64_t column)> write) {
  constexpr std::int64_t bytes_for_a_thread = 1 << 20;
  const std::int64_t panels = extents.count() > 0 ? divide_up(extents[0], weight_format::panel) : 0;
  const std::int64_t each = format.panel_bytes(extents[1]);
  const array own = on.empty<std::uint8_t>({panels * each}).untyped();
  const array made = own.on_device() ? allocate_dense(dtype::u8, own.shape()) : own;
  const auto helpers = static_cast<int>(
      std::min<std::int64_t>(made.bytes() / bytes_for_a_thread, os::usable_cores() - 1));
  std::atomic<std::int64_t> taken = 0;
  thread_pool(helpers).run(helpers, [&] {
    for (std::int64_t p = taken++; p < panels; p = taken++) {
      interruption::point();
      std::byte* const panel = made.data() + p * each;
      std::memset(panel, 0, static_cast<std::size_t>(each));
      const std::int64_t first = p * weight_format::panel;
      for (std::int64_t c = 0; c < std::min(weight_format::panel, extents[0] - first); ++c)
        write({format, panel, c}, first + c);
    }
  });
  if (own.on_device()) on.upload_untyped(own, made);
  return {make_leaf(own), format, extents};
}

SAMEBITS_INLINE quantized_weights
joined_from_gguf(const backend& on, gguf_type type,
                 std::span<const std::span<const std::byte>> pieces, const shape& extents) {
  constexpr std::string_view who = "from_gguf";
  require_matrix(who, extents);
  const gguf_format* const of = find_gguf_format(static_cast<std::int64_t>(type));
  if (of == nullptr) fail(who, "{} is no gguf_type", static_cast<int>(type));
  if (extents[1] % of->format.group != 0)
    fail(who, "a row of {} is no whole number of {}'s blocks of {}", extents[1], of->name,
         of->format.group);
  const std::int64_t row_bytes = extents[1] / of->format.group * of->group_bytes();
  std::int64_t given = 0;
  for (const std::span<const std::byte> piece : pieces) given += std::ssize(piece);
  if (given != extents[0] * row_bytes)
    fail(who, "shape {} in {} takes {} bytes, but there are {}", extents.str(), of->name,
         extents[0] * row_bytes, given);
  return packed_weights(on, of->format, extents, [&](const column_writer& to, std::int64_t column) {
    std::int64_t at = column * row_bytes;
    const std::span<const std::byte>* piece = pieces.data();
    for (; at >= std::ssize(*piece); ++piece) at -= std::ssize(*piece);
    write_gguf_column(to, *of, piece->data() + at, extents[1]);
  });
}

}  // namespace detail

SAMEBITS_INLINE quantized_weights quantized_weights::from_gguf(const backend& on, gguf_type type,
                                                               std::span<const std::byte> bytes,
                                                               const samebits::shape& extents) {
  return detail::joined_from_gguf(on, type, {&bytes, 1}, extents);
}

SAMEBITS_INLINE quantized_weights quantized_weights::from_onnx(
    const backend& on, const onnx_blocks& blocks, const samebits::shape& extents,
    const any_tensor& levels, const any_tensor& scales,
    const std::optional<any_tensor>& zero_points) {
  using namespace detail;
  constexpr std::string_view who = "from_onnx";
  constexpr std::int64_t longest_block = 1 << 20;
  require_matrix(who, extents);
  if (blocks.bits != 4 && blocks.bits != 8)
    fail(who, "levels have 4 or 8 bits, and not {}", blocks.bits);
  if (blocks.block_size < 16 || blocks.block_size > longest_block ||
      !std::has_single_bit(static_cast<std::uint64_t>(blocks.block_size)))
    fail(who, "the block size is {}, but must be a power of two from 16 to 2^20",
         blocks.block_size);
  const weight_format format{
      blocks.bits,
      zero_points ? weight_format::scaling::zero_points : weight_format::scaling::centred,
      blocks.block_size, scales.dtype() != any_dtype::of<half>()};

  // A row of one of the inputs, in bytes.
  const auto pitch_of = [&](std::string_view name, const any_tensor& x, any_dtype type,
                            std::int64_t each) {
    if (x.dtype() != type)
      fail(who, "the {} are {}, and not {}", name, x.dtype().name(), type.name());
    if (x.on_device() || !x.untyped().layout.is_dense())
      fail(who, "the {} must be row-major, and in host memory", name);
    if (x.size() != extents[0] * each) {
      fail(who, "shape {} in blocks of {} needs {} {} for each output, but they have shape {}",
           extents.str(), blocks.block_size, each, name, x.shape().str());
    }
    return each * size_of(type.untyped());
  };
  const any_dtype bytes = any_dtype::of<std::uint8_t>();
  const std::int64_t count = divide_up(extents[1], blocks.block_size);
  const std::int64_t of_levels =
      pitch_of("bytes of levels", levels, bytes, count * blocks.block_size * blocks.bits / 8);
  const std::int64_t of_scales = pitch_of(
      "scales", scales, format.has_float_scales ? any_dtype::of<float>() : scales.dtype(), count);
  const std::int64_t of_zeros = zero_points ? pitch_of("bytes of zero points", *zero_points, bytes,
                                                       divide_up(count * blocks.bits, 8))
                                            : 0;
  return packed_weights(on, format, extents, [&](const column_writer& to, std::int64_t column) {
    write_onnx_column(
        to, format,
        {levels.untyped().data() + column * of_levels, scales.untyped().data() + column * of_scales,
         zero_points ? zero_points->untyped().data() + column * of_zeros : nullptr},
        extents[1]);
  });
}

}  // namespace samebits
