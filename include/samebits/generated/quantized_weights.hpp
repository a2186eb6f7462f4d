// Made from kernels/products/quantized_weights.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view quantized_weights = R"cl(// Reads the weights of graph/kinds/weight_format.hpp, whose members a kernel has as macros. A work
// item has the scales of OWN neighbouring columns, which is 1 or 4. Reading and decoding are apart,
// so that loads can run ahead.

// The operands of a product. The rows are as quantized_rows.cl has them.
typedef struct {
  __global const uchar* rows;
  __global const uchar* weights;
  sb_index bands, blocks, panels, panel_bytes;
} sb_operands;

// A panel past the last is the last.
static inline __global const uchar* sb_panel_of(sb_operands x, sb_index panel) {
  return x.weights + min(panel, x.panels - 1) * x.panel_bytes;
}

// Likewise, the first record of a band.
static inline __global const uchar* sb_band_of(sb_operands x, sb_index band) {
  return x.rows + min(band, x.bands - 1) * ((x.blocks + 3) & ~3) * sb_record_bytes;
}

// The weights that go with a block of the rows. Those of the last block also serve the zeros after
// it. With WHOLE_STEPS there are none.
static inline sb_unsigned sb_weights_for(sb_unsigned block, sb_unsigned blocks) {
  return WHOLE_STEPS ? block : min(block, blocks - 1);
}

static inline __global const uchar* sb_head_of_block(__global const uchar* panel,
                                                     sb_unsigned block) {
  return panel + block / GROUP_BLOCKS * (HEAD_BYTES + GROUP_BLOCKS * 128 * BITS);
}

static inline __global const uchar* sb_levels_of_block(__global const uchar* panel,
                                                       sb_unsigned block) {
  return sb_head_of_block(panel, block) + HEAD_BYTES + block % GROUP_BLOCKS * 128 * BITS;
}

// What holds words j and j + 4 of a block's levels, for some columns.
#define sb_low_bits_at(j) ((j)*128)

#define sb_high_bits_at(j, h) ((BITS == 8 ? 4 + (j) : BITS == 6 ? 4 + (h) : 4) * 128)

// Word j + 4 h of the levels, as unsigned bytes. It takes scalars or vectors.
#define sb_levels_in(low, high, j, h)                                                            \
  (BITS == 8   ? ((h) ? (high) : (low))                                                          \
   : BITS == 4 ? (low) >> 4 * (h)&0x0f0f0f0fu                                                    \
   : BITS == 5 ? ((low) >> 4 * (h)&0x0f0f0f0fu) | ((high) >> ((j) + 4 * (h)) << 4 & 0x10101010u) \
               : ((low) >> 4 * (h)&0x0f0f0f0fu) | ((high) >> 2 * (j) << 4 & 0x30303030u))

// What a block's head has for the work item's columns.
typedef struct {
  uint scales[2][4];
  uint offsets[2];
  uint small[2];  // steps, or zero points
} sb_stored_scales;

// The fields of the work item's columns, each of `size` bytes.
static inline void sb_read_fields(uint* words, __global const uchar* line, int column, int size) {
  __global const uchar* const at = line + column * size;
  if (OWN * size == 16) sb_load16(words, at, 0);
  if (OWN * size == 8) sb_load8(words, at, 0);
  if (OWN * size == 4) sb_load4(words, at, 0);
  if (OWN * size == 2) words[0] = *(__global const ushort*)at;
  if (OWN * size == 1) words[0] = *at;
}

static inline void sb_read_scales(sb_stored_scales* to, __global const uchar* panel,
                                  sb_unsigned block, int column) {
  __global const uchar* const head = sb_head_of_block(panel, block);
  __global const uchar* const steps = head + STEPS_AT + block % GROUP_BLOCKS * STEP_BYTES;
  sb_taps(s, SETS) sb_read_fields(to->scales[s], head + s * 32 * SCALE_BYTES, column, SCALE_BYTES);
  if (HAS_OFFSETS) sb_read_fields(to->offsets, head + 64, column, 2);
  if (STEP_BYTES > 0) {
    sb_read_fields(to->small, steps, column, 1);
    sb_read_fields(to->small + 1, steps + 32, HAS_OFFSETS ? column & 15 : column, 1);
  }
  if (HAS_ZERO_POINTS) sb_taps(s, SETS) {
      sb_read_fields(to->small + s, head + STEPS_AT + s * 4 * BITS,
                     BITS == 4 ? column & 15 : column, 1);
    }
}

// Byte c of a word, less `excess`. It needs no instruction that converts, which would be slow.
static inline float sb_float_of_byte(uint word, int c, float excess) {
  return as_float(0x4b000000u | (word >> 8 * c & 0xffu)) - (0x1p23f + excess);
}

// These three are for column number c of the work item's, which start at `column`. No half is
// subnormal as a float, and nor is its product with a step.
static inline float sb_weight_scale(const sb_stored_scales* x, int c, int part) {
  const uint* const stored = x->scales[part % SETS];
  if (SCALE_BYTES == 4) return as_float(stored[c]);
  const float scale = sb_half_to_float(sb_get2(stored, c));
  if (STEP_BYTES == 0) return scale;
  if (HAS_OFFSETS) return scale * sb_float_of_byte(x->small[0] & 0x3f3f3f3fu, c, 0);
  return scale * sb_float_of_byte(x->small[part] ^ 0x80808080u, c, 128);
}

static inline float sb_weight_offset(const sb_stored_scales* x, int c, int column) {
  const float offset = sb_half_to_float(sb_get2(x->offsets, c));
  if (STEP_BYTES == 0) return offset;
  const uint steps =
      (x->small[0] >> 2 & 0x30303030u) | (x->small[1] >> (column >> 4) * 4 & 0x0f0f0f0fu);
  return -offset * sb_float_of_byte(steps, c, 0);
}

static inline int sb_zero_point(const sb_stored_scales* x, int c, int part, int column) {
  if (!HAS_ZERO_POINTS) return CENTRE;
  return BITS == 8 ? x->small[part] >> 8 * c & 0xff
                   : x->small[part] >> (8 * c + (column >> 4) * 4) & 15;
}

// The sum of a row's bytes over one part of a block.
static inline int sb_sum_of_part(uint sums, int part) {
  return (PARTS == 1 || part == 0 ? (short)sums : 0) +
         (PARTS == 1 || part == 1 ? (int)sums >> 16 : 0);
}

// A run with one more part, whose integer sum is given.
static inline float sb_add_part(float run, float sum, float weight_scale, float row_scale) {
  return sb_fma_float(sb_multiply_float(sum, weight_scale), row_scale, run);
}
)cl";
}  // namespace samebits::kernels
