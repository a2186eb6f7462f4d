#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/oracle/positions.hpp"

// A product with quantized weights, as docs/quantized.md states it.

namespace samebits::detail::oracle_parts {

/// 32 terms of a row, as bytes and a scale.
struct rounded_block {
  rounded_block(const float* x, std::int64_t count) {
    float greatest = 0;
    for (std::int64_t k = 0; k < count; ++k) {
      if (!std::isfinite(x[k])) scale = std::numeric_limits<float>::quiet_NaN();
      greatest = std::max(greatest, std::abs(x[k]));
    }
    if (std::isnan(scale) || greatest < 0x1p-119F) return;
    scale = greatest / 127;
    for (std::int64_t k = 0; k < count; ++k) {
      q[k] = static_cast<int>(std::lrint(x[k] * (127 / greatest)));
      sum += q[k];
    }
  }

  float scale = 0;
  int q[weight_format::block]{};
  int sum = 0;
};

/// 32 terms of a column, read one field at a time.
class weight_block {
 public:
  weight_block(const weight_format& format, const std::byte* panel, std::int64_t column,
               std::int64_t block)
      : format_(format),
        head_(panel + block / format.blocks_in_group() * format.group_bytes()),
        column_(column),
        block_(block % format.blocks_in_group()) {}

  int level(std::int64_t k) const {
    const auto of_word = [&](std::int64_t word) {
      return byte(format_.head_bytes() + block_ * format_.level_bytes() +
                  (word * 32 + column_) * 4 + k % 4);
    };
    if (format_.bits == 8) return of_word(k / 4);
    const int top = format_.bits == 5   ? of_word(4) >> k / 4 & 1
                    : format_.bits == 6 ? of_word(4 + k / 16) >> k / 4 % 4 * 2 & 3
                                        : 0;
    return (of_word(k / 4 % 4) >> k / 16 * 4 & 15) + 16 * top;
  }

  int zero(std::int64_t part) const {
    if (!format_.has_zero_points()) return static_cast<int>(format_.centre());
    const std::int64_t at = format_.past_scales() + part * 4 * format_.bits;
    return format_.bits == 8 ? byte(at + column_) : nibble(at);
  }

  float scale(std::int64_t part) const {
    const std::int64_t at = (part % format_.sets() * 32 + column_) * format_.scale_bytes();
    const float stored = format_.has_float_scales ? real<float>(at) : real<half>(at);
    if (format_.is == scaling::six_bit_steps) return stored * (byte(steps() + column_) & 63);
    if (format_.is != scaling::byte_steps) return stored;
    return stored * static_cast<std::int8_t>(byte(steps() + part * 32 + column_));
  }

  float offset() const {
    const float stored = real<half>(format_.past_scales() + 2 * column_);
    if (format_.is != scaling::six_bit_steps) return stored;
    const auto step = byte(steps() + column_) / 64 * 16 + nibble(steps() + 32);
    return -stored * static_cast<float>(step);
  }

 private:
  using scaling = weight_format::scaling;

  int byte(std::int64_t at) const { return std::to_integer<int>(head_[at]); }
  int nibble(std::int64_t at) const { return byte(at + column_ % 16) >> column_ / 16 * 4 & 15; }
  std::int64_t steps() const { return format_.steps_at() + block_ * format_.step_bytes(); }

  template <class T>
  float real(std::int64_t at) const {
    T x;
    std::memcpy(&x, head_ + at, sizeof x);
    return static_cast<float>(x);
  }

  const weight_format& format_;
  const std::byte* head_;
  std::int64_t column_;
  std::int64_t block_;  // in its group
};

inline float quantized_dot(const std::vector<rounded_block>& row, const weight_format& format,
                           const std::byte* panel, std::int64_t column) {
  constexpr std::int64_t blocks_in_run = run_length / weight_format::block;
  const std::int64_t length = weight_format::block / format.parts();
  float total = 0;
  float run = 0;
  for (std::int64_t b = 0; b < std::ssize(row); ++b) {
    const rounded_block& a = row[as_size(b)];
    const weight_block w(format, panel, column, b);
    for (std::int64_t part = 0; part < format.parts(); ++part) {
      int sum = 0;
      for (std::int64_t k = part * length; k < (part + 1) * length; ++k)
        sum += a.q[k] * (w.level(k) - w.zero(part));
      run = std::fma(static_cast<float>(sum) * w.scale(part), a.scale, run);
    }
    if (format.has_offsets()) run = std::fma(w.offset(), static_cast<float>(a.sum) * a.scale, run);
    if ((b + 1) % blocks_in_run == 0 || b + 1 == std::ssize(row)) total += std::exchange(run, 0);
  }
  return canonical(total);
}

inline array quantized_product(const product_node& product, const shape& extents, const array& x,
                               const array& weights) {
  const array rows = dense(x);
  const array panels = dense(weights);
  const std::int64_t terms = product.scaled_terms;
  array result = allocate_dense(dtype::f32, extents);
  auto* out = reinterpret_cast<float*>(result.data());
  for (std::int64_t i = 0; i < extents[0]; ++i) {
    std::vector<rounded_block> row;
    for (std::int64_t k = 0; k < terms; k += weight_format::block) {
      row.emplace_back(reinterpret_cast<const float*>(rows.data()) + i * terms + k,
                       std::min(weight_format::block, terms - k));
    }
    for (std::int64_t j = 0; j < extents[1]; ++j) {
      interruption::point();
      const std::byte* const panel = panels.data() + j / 32 * product.weights.panel_bytes(terms);
      *out++ = quantized_dot(row, product.weights, panel, j % 32);
    }
  }
  return result;
}

}  // namespace samebits::detail::oracle_parts
