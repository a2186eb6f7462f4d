#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include "samebits/ops/elementwise/infix.hpp"
#include "samebits/ops/indexing/assembly.hpp"
#include "samebits/ops/indexing/gathers.hpp"
#include "samebits/ops/quantized/weights.hpp"

namespace samebits {

SAMEBITS_RULE(quantized_matmul, is_up_to_float(x),
              "quantized_matmul is for half, bfloat16 and float; cast<float>() first");

namespace detail {

/// Some rows of quantized weights as floats, gathered from the fields of their panels. `I` is
/// int64.
template <class I>
class row_decoder {
 public:
  row_decoder(const quantized_weights& w, const expr<I>& rows)
      : format_(w.format()),
        panels_(w.untyped()->as<leaf_node>()->data),
        term_(arange<I>(w.shape()[1])),
        column_(rows & 31),
        block_((term_ >> 5) & (format_.blocks_in_group() - 1)),
        part_((term_ >> 4) & 1),
        head_((rows >> 5) * format_.panel_bytes(w.shape()[1]) +
              (term_ >>
               std::countr_zero(static_cast<std::uint64_t>(32 * format_.blocks_in_group()))) *
                  format_.group_bytes()) {}

  expr<float> values() const {
    const expr<float> scaled = cast<float>(levels() - zero_points()) * scales();
    return format_.has_offsets() ? scaled + offsets() : scaled;
  }

 private:
  using scaling = weight_format::scaling;

  /// The T that starts so many bytes into each element's group.
  template <class T>
  expr<T> field(const expr<I>& at) const {
    constexpr int shift = std::countr_zero(sizeof(T));
    const array all{panels_.memory, layout::dense({panels_.bytes() >> shift}), dtype_for<T>};
    return expr<T>(make_take(make_leaf(all), 0, ((head_ + at) >> shift).untyped()));
  }

  expr<I> byte(const expr<I>& at) const { return cast<I>(field<std::uint8_t>(at)); }
  expr<I> nibble(const expr<I>& line) const {
    return (byte(line + (column_ & 15)) >> ((column_ >> 4) * 4)) & 15;
  }
  expr<I> steps() const { return block_ * format_.step_bytes() + format_.steps_at(); }
  expr<I> set() const { return part_ * (format_.sets() - 1); }

  expr<I> levels() const {
    const expr<I> j = (term_ >> 2) & 7;
    const auto word = [&](const expr<I>& n) {
      return byte(block_ * format_.level_bytes() + n * 128 + (term_ & 3) + format_.head_bytes() +
                  column_ * 4);
    };
    if (format_.bits == 8) return word(j);
    expr<I> low = (word(j & 3) >> (part_ * 4)) & 15;
    if (format_.bits == 4) return low;
    return low + (format_.bits == 5 ? (word(constant(I{4})) >> j) & 1
                                    : (word(part_ + 4) >> ((j & 3) * 2)) & 3) *
                     16;
  }

  expr<I> zero_points() const {
    if (!format_.has_zero_points()) return constant(I{format_.centre()});
    const expr<I> line = set() * (4 * format_.bits) + format_.past_scales();
    return format_.bits == 8 ? byte(line + column_) : nibble(line);
  }

  expr<float> scales() const {
    const expr<I> at = (set() * 32 + column_) * format_.scale_bytes();
    if (format_.has_float_scales) return field<float>(at);
    expr<float> stored = cast<float>(field<half>(at));
    if (format_.is == scaling::six_bit_steps)
      return stored * cast<float>(byte(steps() + column_) & 63);
    if (format_.is != scaling::byte_steps) return stored;
    return stored * cast<float>(field<std::int8_t>(steps() + part_ * 32 + column_));
  }

  expr<float> offsets() const {
    expr<float> stored = cast<float>(field<half>(column_ * 2 + format_.past_scales()));
    if (format_.is != scaling::six_bit_steps) return stored;
    return -stored * cast<float>((byte(steps() + column_) >> 6) * 16 + nibble(steps() + 32));
  }

  const weight_format& format_;
  const array& panels_;
  expr<I> term_;
  expr<I> column_;
  expr<I> block_;  // in its group
  expr<I> part_;
  expr<I> head_;
};

/// `rows` are within range.
template <class I>
expr<float> dequantized_rows(const quantized_weights& w, const expr<I>& rows) {
  const shape result = followed_by(rows.shape(), {w.shape()[1]});
  if (result.count() == 0) return constant(0.F, result);
  return reshape(row_decoder<I>(w, reshape(rows, {-1, 1})).values(), result);
}

}  // namespace detail

/// x times the transpose of the weights: (..., inputs) gives (..., outputs). It rounds x to bytes
/// in blocks of 32, whose sums are exact integers. See docs/quantized.md.
template <detail::any_operand X>
detail::expr_like<X> quantized_matmul(const X& x, const quantized_weights& w) {
  return detail::in_working_type<detail::rules::quantized_matmul>(
      "quantized_matmul", x, [&](const auto& floats) {
        return expr<float>(detail::make_quantized_matmul(floats.untyped(), w));
      });
}

/// The weights as floats.
template <std::same_as<std::int64_t> I = std::int64_t>
expr<float> dequantize(const quantized_weights& w) {
  return detail::dequantized_rows(w, arange<I>(w.shape()[0]));
}

/// The rows that `indices` name, as `take` along axis 0 would give them.
template <detail::any_operand Indices>
expr<float> dequantize(const quantized_weights& w, const Indices& indices) {
  using namespace detail;
  if (indices.rank() == max_rank)
    fail("dequantize", "shape {} already has the most axes", indices.shape().str());
  const auto rows = checked_positions("dequantize", indices, w.shape()[0],
                                      as_dtype<deferred<std::int64_t, Indices>>);
  return dequantized_rows(w, rows);
}

}  // namespace samebits
