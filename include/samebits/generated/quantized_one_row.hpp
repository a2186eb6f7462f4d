// Made from kernels/products/quantized_one_row.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view quantized_one_row = R"cl(// One row times quantized weights, with the fragments of quantized_tensor_cores.cl. All the time
// goes to launches and to reading the weights. So each compute unit has one large work group, which
// rounds the row for itself while its first weights are on their way. It then takes its panels a
// few at a time. A warp takes one *job*, which is a run of a panel, and a lane has one column.
//
// Local memory has the sums of up to MOST_JOBS jobs. Then come the row's blocks, as 32 bytes, a
// scale and a sum each, with zeros to fill the last run.

// The group's panels are every get_num_groups-th.
static inline sb_index sb_own_panel(sb_index number) {
  return get_group_id(0) + number * get_num_groups(0);
}

// Asks for the start of the warp's first job.
static inline void sb_prefetch_job(sb_operands x) {
  const int runs = (x.blocks + 15) / 16;
  const int job = get_local_id(0) / 32;
  const sb_index panel = sb_own_panel(job / runs);
  __global const uchar* const weights = sb_panel_of(x, panel);
  __global const uchar* const line =
      sb_head_of_block(weights, job % runs * 16) + get_local_id(0) % 32 * 128;
  if (panel < x.panels && line < weights + x.panel_bytes)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
}

static inline uint sb_of_other_lane(uint x, int distance) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(x) : "r"(distance));
  return x;
}

// The tree of one float from each lane.
static inline float sb_tree_of_warp(float x) {
  sb_each(level, 5) x = sb_add_float(x, as_float(sb_of_other_lane(as_uint(x), 1 << level)));
  return x;
}

// A work item has four neighbours of the row in each of TURNS turns.
static inline void sb_read_own_terms(float* x, __global const float* row, sb_index terms) {
  sb_each(turn, TURNS) {
    const sb_index first = (turn * GROUP + get_local_id(0)) * 4;
    sb_each(i, 4) x[turn * 4 + i] = !WHOLE_BLOCKS && first + i < terms ? row[first + i] : 0;
    if (WHOLE_BLOCKS && first < terms) vstore4(*(__global const float4*)(row + first), turn, x);
  }
}

// By `sum`'s tree, of a row of up to 8192 terms.
static inline float sb_mean_square(const float* x, sb_index terms, __local float* shared) {
  enum { parts = TURNS * GROUP / 32 };
  sb_each(turn, TURNS) {
    float y[4];
    sb_each(i, 4) y[i] = sb_multiply_float(x[turn * 4 + i], x[turn * 4 + i]);
    const float part =
        sb_tree_of_warp(sb_add_float(sb_add_float(y[0], y[1]), sb_add_float(y[2], y[3])));
    if (get_local_id(0) % 32 == 0) shared[(turn * GROUP + get_local_id(0)) / 32] = part;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int at = get_local_id(0) % 32 * 2;
  return sb_divide_float(sb_tree_of_warp(at < parts ? sb_add_float(shared[at], shared[at + 1]) : 0),
                         terms);
}

// `rms_norm` with a positive eps, times gains.
static inline void sb_normalize(float* x, const float* gains, sb_index terms, float eps,
                                __local float* shared) {
  float square = sb_mean_square(x, terms, shared);
  if (!(square < INFINITY)) {
    sb_each(i, TURNS * 4) x[i] = sb_multiply_float(x[i], 0x1p-82f);
    square = sb_mean_square(x, terms, shared + 64);
    eps = sb_multiply_float(sb_multiply_float(0x1p-82f, eps), 0x1p-82f);
  }
  const float length = sb_sqrt_float(sb_add_float(square, eps));
  sb_each(i, TURNS * 4) {
    const bool is_term = (i / 4 * GROUP + get_local_id(0)) * 4 + i % 4 < terms;
    x[i] = is_term ? sb_multiply_float(sb_divide_float(x[i], length), gains[i]) : 0;
  }
}

static inline void sb_round_own_row(sb_operands x, __global const float* gains, sb_index terms,
                                    float eps, __local float* shared) {
  float own[TURNS * 4], own_gains[TURNS * 4];
  sb_read_own_terms(own, (__global const float*)x.rows, terms);
  if (HAS_NORM) sb_read_own_terms(own_gains, gains, terms);
  sb_prefetch_job(x);
  if (HAS_NORM) sb_normalize(own, own_gains, terms, eps, shared);
  const int j = get_local_id(0) % 8;
  sb_each(turn, TURNS) {
    uint greatest = sb_greatest_magnitude(own + turn * 4, 4);
    sb_each(level, 3) greatest = max(greatest, sb_of_other_lane(greatest, 1 << level));
    const sb_rounding by = sb_rounding_for(greatest);
    int sum = 0;
    const uint word = sb_round_word(own + turn * 4, by, &sum);
    if (HAS_OFFSETS || HAS_ZERO_POINTS) sb_each(level, 2) sum += sb_of_other_lane(sum, 1 << level);
    const int other = HAS_OFFSETS || HAS_ZERO_POINTS ? sb_of_other_lane(sum, 4) : 0;
    __local uint* const to =
        (__local uint*)shared + MOST_JOBS * 32 + (turn * GROUP + get_local_id(0)) / 8 * 10;
    to[j % 4 * 2 + j / 4] = word;
    if (j > 0) continue;
    to[8] = as_uint(by.scale);
    to[9] = HAS_OFFSETS ? as_uint(sb_multiply_float(sum + other, by.scale))
                        : as_uint((short2)(sum, other));
  }
}

// The blocks that a warp reads at once. With more, the longer code costs more than it gains.
enum { sb_batch = 2 };

// The weights of the last block also serve the zeros after it. With WHOLE_RUNS there are none.
static inline void sb_read_batch(sb_stored_block* to, sb_operands x, sb_index panel,
                                 sb_unsigned batch) {
  sb_each(i, sb_batch) {
    const sb_unsigned block = batch * sb_batch + i;
    sb_read_weights(to + i, x.weights + panel * x.panel_bytes,
                    WHOLE_RUNS ? block : min(block, (sb_unsigned)x.blocks - 1));
  }
}

static inline float sb_add_batch(float run, const sb_stored_block* weights, sb_unsigned batch,
                                 __local const float* shared) {
  const int lane = get_local_id(0) % 32;
  sb_each(i, sb_batch) {
    sb_fragments w;
    sb_decode_weights(&w, weights + i);
    __local const uint2* const row =
        (__local const uint2*)shared + MOST_JOBS * 16 + (batch * sb_batch + i) * 5;
    uint words[2];
    vstore2(row[lane % 4], 0, words);
    const uint2 rest = row[4];
    sb_each(part, PARTS) {
      float sums[2][4];
      sb_each(pair, 2) sb_sum_part(sums[pair], &w, 2 * pair, part, words);
      const float own =
          lane & 2 ? (lane & 1 ? sums[1][2] : sums[1][0]) : (lane & 1 ? sums[0][2] : sums[0][0]);
      run = sb_add_started(run, own, &w, 0, part, as_float(rest.x), rest.y);
    }
  }
  return run;
}

// Takes `count` of the group's panels, from this number on. Warp i gets the results of the ith.
static inline float sb_multiply_row(sb_operands x, sb_index first, int count,
                                    __local float* shared) {
  enum { batches = 16 / sb_batch };
  const int runs = (x.blocks + 15) / 16;
  const int warp = get_local_id(0) / 32;
  __local float* const own = shared + get_local_id(0) % 32;
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_rolled for (int job = warp; job < count * runs; job += GROUP / 32) {
    const sb_index panel = sb_own_panel(first + job / runs);
    if (panel >= x.panels) break;
    float run = 0;
    sb_rolled for (sb_unsigned turn = 0, batch = job % runs * batches; turn < batches;
                   ++turn, ++batch) {
      sb_stored_block weights[sb_batch];
      sb_read_batch(weights, x, panel, batch);
      run = sb_add_batch(run, weights, batch, shared);
    }
    own[job * 32] = run;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int run = 0; warp < count && run < runs; ++run)
    sum = sb_add_float(sum, own[(warp * runs + run) * 32]);
  return sum;
}
)cl";
}  // namespace samebits::kernels
