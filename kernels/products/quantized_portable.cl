// Products with quantized weights on any device.

// On a GPU, a work item takes one run of ITEM_ROWS rows from `row` on, and of 4 columns.
static inline void sb_sum_run_by_item(float* run, sb_operands x, sb_index row, sb_index panel,
                                      int column, sb_unsigned first) {
  enum { pairs = (ITEM_ROWS + 1) / 2, bias = BITS == 8 ? 128 : 0 };
  __global const uchar* const weights = sb_panel_of(x, panel);
  __global const uchar* const band = sb_band_of(x, row / 16);
  const int own = row % 16;
  _Pragma("unroll 1") for (sb_unsigned block = first;
                           block < min(first + 16, (sb_unsigned)x.blocks); ++block) {
    sb_stored_scales stored;
    sb_read_scales(&stored, weights, block, column);
    __global const uchar* const levels = sb_levels_of_block(weights, block) + column * 4;
    __global const uchar* const record = band + block * sb_record_bytes;
    uint w[2][4][4];
    sb_each(h, 2) sb_each(j, 4) {
      const uint4 low = *(__global const uint4*)(levels + sb_low_bits_at(j));
      const uint4 high = BITS > 4 ? *(__global const uint4*)(levels + sb_high_bits_at(j, h)) : low;
      vstore4(sb_levels_in(low, high, j, h) ^ bias * 0x01010101u, 0, w[h][j]);
    }
    sb_each(p, pairs) {
      uint a[4][4];
      sb_each(j, 4) sb_load16(a[j], record, (own / 2 + p) * 4 + j);
      sb_each(e, min(ITEM_ROWS, 2)) {
        const int r = 2 * p + e;
        const float scale = ((__global const float*)(record + sb_scales_at))[own + r];
        const uint sums = ((__global const uint*)(record + sb_sums_at))[own + r];
        sb_each(c, 4) sb_each(part, PARTS) {
          int sum = (bias - sb_zero_point(&stored, c, part, column)) * sb_sum_of_part(sums, part);
          sb_each(h, 2) if (PARTS == 1 || h == part) sb_each(j, 4) {
            sum = sb_dot4(w[h][j][c], a[j][2 * e + h], sum);
          }
          run[r * 4 + c] =
              sb_add_part(run[r * 4 + c], sum, sb_weight_scale(&stored, c, part), scale);
        }
        if (HAS_OFFSETS) sb_each(c, 4) {
            const float scaled_sum = ((__global const float*)(record + sb_scaled_sums_at))[own + r];
            run[r * 4 + c] =
                sb_fma_float(sb_weight_offset(&stored, c, column), scaled_sum, run[r * 4 + c]);
          }
      }
    }
  }
}

// A work group takes TILE_ROWS rows of a panel. It is cut into teams, each of which takes one run
// at a time, and leaves its sums in local memory. Item i then adds up results i, i + GROUP and so
// on.
static inline void sb_join_teams(float* sums, __local const float* shared, sb_index runs_left) {
  enum { results = TILE_ROWS * 32 };
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int team = 0; team < min(runs_left, (sb_index)TEAMS); ++team) {
    sb_each(o, (results + GROUP - 1) / GROUP) {
      sums[o] =
          sb_add_float(sums[o], shared[team * results + (o * GROUP + get_local_id(0)) % results]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// A group of fewer than 8 items takes several turns.
static inline void sb_multiply_by_items(float* sums, sb_operands x, sb_index row, sb_index panel,
                                        __local float* shared) {
  enum { in_team = 8 * TILE_ROWS / ITEM_ROWS };
  const sb_index runs = (x.blocks + 15) / 16;
  sb_rolled for (sb_index first = 0; first < runs; first += TEAMS) {
    sb_rolled for (int i = get_local_id(0); i < TEAMS * in_team; i += GROUP) {
      float run[ITEM_ROWS * 4];
      sb_each(n, ITEM_ROWS * 4) run[n] = 0;
      sb_sum_run_by_item(run, x, row + i % in_team / 8 * ITEM_ROWS, panel, i % 8 * 4,
                         (first + i / in_team) * 16);
      sb_each(r, ITEM_ROWS) {
        sb_write_local(float, 4, shared + (i / 8 * ITEM_ROWS + r) * 32 + i % 8 * 4, run + r * 4);
      }
    }
    sb_join_teams(sums, shared, runs - first);
  }
}

// The rest is for a CPU. This is sum + the dot product, in each lane, of four levels and four
// signed bytes. Levels are to have `sb_level_bias` taken off.
#if defined(__AVX512VNNI__) && defined(__AVX512VL__)
#define sb_level_bias 0
static inline int8 sb_dot_lanes(uint8 levels, uint8 bytes, int8 sum) {
  __asm__("vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(levels), "x"(bytes));
  return sum;
}
#elif defined(__AVX2__)
#define sb_level_bias (BITS == 8 ? 128 : 0)
static inline int8 sb_dot_lanes(uint8 levels, uint8 bytes, int8 sum) {
  int8 x;
  if (BITS == 8) {
    __asm__("vpsignb %2, %1, %0" : "=x"(bytes) : "x"(bytes), "x"(levels));
    __asm__("vpabsb %1, %0" : "=x"(levels) : "x"(levels));
  }
  __asm__("vpmaddubsw %2, %1, %0" : "=x"(x) : "x"(levels), "x"(bytes));
  __asm__("vpmaddwd %2, %1, %0" : "=x"(x) : "x"(x), "x"((int8)0x10001));
  return sum + x;
}
#else
#define sb_level_bias 0
static inline int8 sb_dot_lanes(uint8 levels, uint8 bytes, int8 sum) {
  sb_taps(i, 4) sum += as_int8(levels >> 8 * i & 0xffu) * (as_int8(bytes << (24 - 8 * i)) >> 24);
  return sum;
}
#endif

// One work item takes TILE_ROWS rows of a panel, and uses each block's weights for all of them.
static inline void sb_multiply_alone(float* sums, sb_operands x, sb_index row, sb_index panel,
                                     sb_index rows) {
  __global const uchar* const weights = sb_panel_of(x, panel);
  const int count = min(rows - row, (sb_index)TILE_ROWS);
  float run[TILE_ROWS * 32];
  sb_lanes(i, TILE_ROWS * 32) run[i] = 0;
  sb_rolled for (sb_unsigned block = 0; block < x.blocks; ++block) {
    float scales[PARTS][32], offsets[32];
    int zeros[PARTS][32];
    sb_taps(upper, 2) sb_lanes(l, 16) {
      const int c = upper * 16 + l;
      sb_stored_scales stored;
      sb_read_scales(&stored, weights, block, c);
      sb_taps(part, PARTS) {
        scales[part][c] = sb_weight_scale(&stored, 0, part);
        zeros[part][c] = sb_level_bias - sb_zero_point(&stored, 0, part, c);
      }
      if (HAS_OFFSETS) offsets[c] = sb_weight_offset(&stored, 0, c);
    }
    __global const uchar* const levels = sb_levels_of_block(weights, block);
    sb_prefetch(levels, 128 * BITS + 64);
    uint8 w[8][4];
    sb_taps(h, 2) sb_taps(j, 4) sb_taps(v, 4) {
      const uint8 low = vload8(v, (__global const uint*)(levels + sb_low_bits_at(j)));
      const uint8 high =
          BITS > 4 ? vload8(v, (__global const uint*)(levels + sb_high_bits_at(j, h))) : low;
      w[j + 4 * h][v] = sb_levels_in(low, high, j, h) ^ sb_level_bias * 0x01010101u;
    }
    sb_rolled for (int r = 0; r < (TILE_ROWS == 1 ? 1 : count); ++r) {
      __global const uint* const record =
          (__global const uint*)(sb_band_of(x, (row + r) / 16) + block * sb_record_bytes);
      const int own = (row + r) % 16;
      __global const uint* const a = record + own / 2 * 16 + own % 2 * 2;
      const float scale = as_float(record[sb_scales_at / 4 + own]);
      float* const to = run + r * 32;
      sb_taps(part, PARTS) {
        const int sum = sb_sum_of_part(record[sb_sums_at / 4 + own], part);
        int8 totals[4];
        sb_taps(v, 4) totals[v] =
            HAS_ZERO_POINTS ? vload8(v, zeros[part]) * sum : (int8)((sb_level_bias - CENTRE) * sum);
        sb_taps(n, 8) if (PARTS == 1 || n / 4 == part) sb_taps(v, 4) {
          totals[v] = sb_dot_lanes(w[n][v], (uint8)a[n % 4 * 4 + n / 4], totals[v]);
        }
        float whole[32];
        sb_taps(v, 4) vstore8(convert_float8(totals[v]), v, whole);
        sb_taps(v, 4) sb_lanes(l, 8) {
          to[v * 8 + l] =
              sb_add_part(to[v * 8 + l], whole[v * 8 + l], scales[part][v * 8 + l], scale);
        }
      }
      const float scaled_sum = as_float(record[sb_scaled_sums_at / 4 + own]);
      if (HAS_OFFSETS) sb_lanes(c, 32) to[c] = sb_fma_float(offsets[c], scaled_sum, to[c]);
    }
    if (block % 16 == 15 || block + 1 == x.blocks) sb_lanes(i, TILE_ROWS * 32) {
        sums[i] = sb_add_float(sums[i], run[i]);
        run[i] = 0;
      }
  }
}
