// Made from kernels/products/quantized_rows.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view quantized_rows = R"cl(// The rows that meet quantized weights, as devices keep them. docs/quantized.md has the formula.
//
// They are (bands of 16 rows, blocks of 32 terms) *records*, with zeros to fill the last band and
// the last *step* of four blocks. A record is
//
//     (8 pairs of rows, 4 j, 2 rows, words j and j + 4) words of four signed bytes
//     (16) scales
//     (16) floats, each the scale times the sum of the bytes
//     (16, 2 halves of the block) sums of the bytes, as shorts
//
// so that a warp reads the fragments of two matrices of 8 rows at once.
enum { sb_record_bytes = 704, sb_scales_at = 512, sb_scaled_sums_at = 576, sb_sums_at = 640 };

// As bits, whose order is that of the numbers, with NaN above all.
static inline uint sb_greatest_magnitude(const float* x, int count) {
  uint greatest = 0;
  sb_taps(i, count) greatest = max(greatest, as_uint(x[i]) & 0x7fffffffu);
  return greatest;
}

// How the terms of a block are rounded. If they all become 0, `up` is 0.
typedef struct {
  float up, scale;
} sb_rounding;

static inline sb_rounding sb_rounding_for(uint greatest) {
  const bool is_kept = greatest >= as_uint(0x1p-119f) && greatest < as_uint(INFINITY);
  const float magnitude = is_kept ? as_float(greatest) : 1;
  const sb_rounding kept = {sb_divide_float(127, magnitude), sb_divide_float(magnitude, 127)};
  const sb_rounding lost = {0, greatest < as_uint(INFINITY) ? 0 : NAN};
  return is_kept ? kept : lost;
}

// Four terms as signed bytes, which are added to `sum`.
static inline uint sb_round_word(const float* x, sb_rounding by, int* sum) {
  uint word = 0;
  sb_taps(i, 4) {
    const int q =
        as_int(sb_multiply_float(by.up > 0 ? x[i] : 0, by.up) + 0x1.8p23f) - as_int(0x1.8p23f);
    word |= (q & 0xffu) << 8 * i;
    *sum += q;
  }
  return word;
}

// An item takes one block of one row. WHOLE_BLOCKS says that the rows are aligned, and end with
// one.
static inline void sb_round_rows(sb_index item, __global const float* from, __global uchar* to,
                                 sb_index rows, sb_index terms, sb_divisor blocks) {
  const int own = item % 16;
  const sb_index row = sb_quotient(item / 16, blocks) * 16 + own;
  const sb_index first = sb_remainder(item / 16, blocks) * 32;
  const sb_index count = row < rows ? terms - first : 0;
  from += min(row, rows - 1) * terms + min(first, terms);
  float x[32];
  sb_each(i, 32) x[i] = !WHOLE_BLOCKS && i < count ? from[i] : 0;
  if (WHOLE_BLOCKS && count > 0) sb_each(j, 8) vstore4(((__global const float4*)from)[j], j, x);

  const sb_rounding by = sb_rounding_for(sb_greatest_magnitude(x, 32));
  int low = 0;
  int high = 0;
  to += item / 16 * sb_record_bytes;
  sb_taps(j, 4) {
    ((__global uint2*)to)[own / 2 * 8 + j * 2 + own % 2] =
        (uint2)(sb_round_word(x + 4 * j, by, &low), sb_round_word(x + 16 + 4 * j, by, &high));
  }
  ((__global float*)(to + sb_scales_at))[own] = by.scale;
  ((__global float*)(to + sb_scaled_sums_at))[own] = sb_multiply_float(low + high, by.scale);
  ((__global uint*)(to + sb_sums_at))[own] = as_uint((short2)(low, high));
}
)cl";
}  // namespace samebits::kernels
