// Products with quantized weights on NVIDIA's tensor cores. A warp takes a panel, whose weights go
// from memory straight to its registers. Lane 4 g + j has words j and j + 4 of the four columns
// from 4 g on. Of a band's results it has those columns in the four rows from 4 j on.
//
// A sum starts from the bits of a float whose last place is one level, and so needs no conversion.
// For that, levels stand at the top of their bytes, and are signed if they have a centre.
#define sb_start_of_sums (1.5f * (1 << (15 + BITS)))

// One block of a panel, as a lane reads it.
typedef struct {
  uint4 low, high[2];
  sb_stored_scales scales;
} sb_stored_block;

// What one row reads only once is the first to leave the cache, which so keeps the kernels' code,
// the activations and the keys.
static inline uint4 sb_read_levels(__global const uchar* from) {
  if (TILE_ROWS > 1) return *(__global const uint4*)from;
  uint4 x;
  asm("{ .reg .b64 once; createpolicy.fractional.L2::evict_first.b64 once, 1.0; "
      "ld.global.nc.L1::no_allocate.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], once; }"
      : "=r"(x.x), "=r"(x.y), "=r"(x.z), "=r"(x.w)
      : "l"(from));
  return x;
}

// The first column whose scale the lane has.
static inline int sb_own_column(void) { return get_local_id(0) % 32 / OWN * OWN; }

static inline void sb_read_weights(sb_stored_block* to, __global const uchar* panel,
                                   sb_unsigned block) {
  const int j = get_local_id(0) % 4;
  __global const uchar* const levels =
      sb_levels_of_block(panel, block) + get_local_id(0) % 32 / 4 * 16;
  to->low = sb_read_levels(levels + sb_low_bits_at(j));
  sb_each(h, 2) {
    to->high[h] = BITS > 4 ? sb_read_levels(levels + sb_high_bits_at(j, h)) : to->low;
  }
  sb_read_scales(&to->scales, panel, block, sb_own_column());
}

// The same, ready for use.
typedef struct {
  uint levels[2][4];  // by the half of the block, and by column
  float scales[PARTS][OWN], excess[PARTS][OWN], others[PARTS][OWN];  // offsets, or zero points
} sb_fragments;

static inline void sb_decode_weights(sb_fragments* to, const sb_stored_block* x) {
  sb_each(h, 2) {
    const uint4 levels = sb_levels_in(x->low, x->high[h], get_local_id(0) % 4, h) << (8 - BITS);
    vstore4(levels ^ (CENTRE > 0 ? 0x80808080u : 0u), 0, to->levels[h]);
  }
  sb_each(part, PARTS) sb_each(c, OWN) {
    to->scales[part][c] = sb_weight_scale(&x->scales, c, part);
    to->excess[part][c] = to->scales[part][c] * -sb_start_of_sums;
    to->others[part][c] = HAS_OFFSETS ? sb_weight_offset(&x->scales, c, sb_own_column())
                                      : -sb_zero_point(&x->scales, c, part, sb_own_column());
  }
}

#if CENTRE > 0
#define sb_types_of_bytes ".row.col.s32.s8.s8.s32 "
#else
#define sb_types_of_bytes ".row.col.s32.u8.s8.s32 "
#endif

// One part's sums of columns c and c + 1, each with two rows, of the 8 whose words these are.
static inline void sb_sum_part(float* sums, const sb_fragments* w, int c, int part,
                               const uint* row) {
  int x[4];
  const int start = as_int(sb_start_of_sums);
#if PARTS == 1
  asm("mma.sync.aligned.m16n8k32" sb_types_of_bytes
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %10, %10, %10};"
      : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
      : "r"(w->levels[0][c]), "r"(w->levels[0][c + 1]), "r"(w->levels[1][c]),
        "r"(w->levels[1][c + 1]), "r"(row[0]), "r"(row[1]), "r"(start));
#else
  asm("mma.sync.aligned.m16n8k16" sb_types_of_bytes
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, %7, %7};"
      : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
      : "r"(w->levels[part][c]), "r"(w->levels[part][c + 1]), "r"(row[part]), "r"(start));
#endif
  sb_each(i, 4) sums[i] = as_float(x[i]);
}

// A run with one more part. A scale of few bits times the start of a sum is exact, so one `fma` can
// take that off and scale the rest.
static inline float sb_add_started(float run, float started, const sb_fragments* w, int c, int part,
                                   float scale, uint sum_or_sums) {
  if (SCALE_BYTES == 4 || HAS_ZERO_POINTS) {
    float sum = started - sb_start_of_sums;
    if (HAS_ZERO_POINTS)
      sum = fma(w->others[part][c], (float)sb_sum_of_part(sum_or_sums, part), sum);
    return sb_add_part(run, sum, w->scales[part][c], scale);
  }
  run = sb_fma_float(fma(started, w->scales[part][c], w->excess[part][c]), scale, run);
  return HAS_OFFSETS ? sb_fma_float(w->others[part][c], as_float(sum_or_sums), run) : run;
}

// One record of the rows, as a lane reads it.
typedef struct {
  uint words[4];
  uint scales[4];
  uint sums[4];  // scaled, if there are offsets
} sb_band;

#define sb_read_band(space, to, record)                                                   \
  {                                                                                       \
    space const uint4* const all = (space const uint4*)(record);                          \
    const int j = get_local_id(0) % 4;                                                    \
    vstore4(all[get_local_id(0) % 32], 0, (to)->words);                                   \
    vstore4(all[sb_scales_at / 16 + j], 0, (to)->scales);                                 \
    vstore4(all[(HAS_OFFSETS ? sb_scaled_sums_at : sb_sums_at) / 16 + j], 0, (to)->sums); \
  }

// Adds a block to the lane's 4 by 4 results of a band.
static inline void sb_add_band(float* run, const sb_fragments* w, const sb_band* a) {
  sb_each(part, PARTS) sb_each(odd, 2) sb_each(pair, 2) {
    float sums[4];
    sb_sum_part(sums, w, 2 * pair, part, a->words + 2 * odd);
    sb_each(i, 4) {
      const int row = i % 2 * 2 + odd;
      const int c = 2 * pair + i / 2;
      run[row * 4 + c] = sb_add_started(run[row * 4 + c], sums[i], w, c, part,
                                        as_float(a->scales[row]), a->sums[row]);
    }
  }
}

// For a few rows. Each warp is one of the teams of `sb_join_teams`.
static inline void sb_multiply_by_teams(float* sums, sb_operands x, sb_index row, sb_index panel,
                                        __local float* shared) {
  enum { bands = TILE_ROWS / 16 };
  __global const uchar* const weights = sb_panel_of(x, panel);
  const int team = get_local_id(0) / 32;
  const sb_unsigned steps = (x.blocks + 3) / 4;
  sb_stored_block ahead[4];
  sb_band rows[4][bands];
#define SB_READ_AHEAD(i, step)                                                                     \
  {                                                                                                \
    const sb_unsigned block = min((sb_unsigned)(step), steps - 1) * 4 + i;                         \
    sb_read_weights(ahead + i, weights, sb_weights_for(block, x.blocks));                          \
    sb_each(b, bands)                                                                              \
        sb_read_band(__global, rows[i] + b, sb_band_of(x, row / 16 + b) + block * sb_record_bytes) \
  }
  sb_each(i, 4) SB_READ_AHEAD(i, 4 * team);
  sb_rolled for (sb_unsigned first = 0; first < steps; first += 4 * TEAMS) {
    float run[bands * 16];
    sb_each(i, bands * 16) run[i] = 0;
    sb_rolled for (sb_unsigned step = first + 4 * team; step < min(first + 4 * team + 4, steps);
                   ++step) {
      sb_each(i, 4) {
        sb_fragments w;
        sb_decode_weights(&w, ahead + i);
        sb_each(b, bands) sb_add_band(run + b * 16, &w, rows[i] + b);
        SB_READ_AHEAD(i, step % 4 < 3 ? step + 1 : step + 4 * TEAMS - 3);
      }
    }
    sb_each(r, bands * 4) {
      const int own = team * TILE_ROWS + r / 4 * 16 + get_local_id(0) % 4 * 4 + r % 4;
      sb_write_local(float, 4, shared + own * 32 + sb_own_column(), run + r * 4);
    }
    sb_join_teams(sums, shared, (steps - first + 3) / 4);
  }
#undef SB_READ_AHEAD
}

// Each warp starts to copy one step of its own band to a stage of local memory.
static inline void sb_copy_rows(uint stage, __global const uchar* band, sb_unsigned step,
                                sb_unsigned steps) {
  enum { bytes = 4 * sb_record_bytes };
  const int at = get_local_id(0) % 32 * 16;
  sb_each(i, (bytes + 511) / 512) {
    if (step < steps && i * 512 + at < bytes) {
      sb_start_copy(stage + get_local_id(0) / 32 * bytes + i * 512 + at,
                    band + step * bytes + i * 512 + at, true);
    }
  }
  sb_end_batch();
}

// For many rows. Four warps take a panel each, and share four bands, which pass through a ring of
// STAGES in local memory.
static inline void sb_multiply_tile(float* sums, sb_operands x, sb_index row, sb_index panel,
                                    __local float* shared) {
  enum { ahead_count = BITS == 4 ? 4 : 2 };
  enum { band_bytes = 4 * sb_record_bytes, stage_bytes = 4 * band_bytes };
  const int warp = get_local_id(0) / 32;
  __global const uchar* const weights = sb_panel_of(x, panel + warp);
  __global const uchar* const band = sb_band_of(x, row / 16 + warp);
  const sb_unsigned steps = (x.blocks + 3) / 4;
  sb_each(s, STAGES - 1) sb_copy_rows(sb_address(shared) + s * stage_bytes, band, s, steps);
  sb_stored_block ahead[ahead_count];
  sb_each(i, ahead_count) sb_read_weights(ahead + i, weights, sb_weights_for(i, x.blocks));
  int ready = 0;
  int spent = (STAGES - 1) * stage_bytes;
  sb_rolled for (sb_unsigned first = 0; first < steps; first += 4) {
    float run[64];
    sb_each(i, 64) run[i] = 0;
    sb_rolled for (sb_unsigned step = first; step < min(first + 4, steps); ++step) {
      asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
      barrier(CLK_LOCAL_MEM_FENCE);
      sb_copy_rows(sb_address(shared) + spent, band, step + STAGES - 1, steps);
      sb_each(i, 4) {
        sb_fragments w;
        sb_decode_weights(&w, ahead + i % ahead_count);
        const sb_unsigned later =
            min(step + (i + ahead_count) / 4, steps - 1) * 4 + (i + ahead_count) % 4;
        sb_read_weights(ahead + i % ahead_count, weights, sb_weights_for(later, x.blocks));
        sb_each(b, 4) {
          sb_band a;
          sb_read_band(__local, &a,
                       (__local const uchar*)shared + ready + b * band_bytes + i * sb_record_bytes);
          sb_add_band(run + b * 16, &w, &a);
        }
      }
      spent = ready;
      ready = ready == (STAGES - 1) * stage_bytes ? 0 : ready + stage_bytes;
    }
    sb_each(i, 64) sums[i] = sb_add_float(sums[i], run[i]);
  }
}
