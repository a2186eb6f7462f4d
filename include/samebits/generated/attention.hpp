// Made from kernels/routines/attention.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view attention = R"cl(// Attention in which each query has its own range of keys.
//
// A *row* is one query of one head. The rows that share their keys are counted by query and then by
// head, and cut into tiles of ROWS. A row's scores and its runs are counted from its own first key.
// A work group may have a single item, as on a CPU. A larger one with no keys still passes every
// barrier, since PoCL miscompiles a return before them.

// What a tile's rows are. `number` counts the tiles whose scores are in memory.
typedef struct {
  sb_index number;
  sb_index batch;
  sb_index group;
  sb_index first;
  sb_index count;
  sb_index heads;
  sb_index queries;
  sb_index keys;
  sb_index window;
  __global const int* pages;     // The sequence's, if a PAGE has so many keys and not 0.
  __global const float* angles;  // Likewise, if it has a PAIRING.
} sb_tile;

static inline void sb_find_tile(sb_tile* t, sb_index number, __global const int* counts,
                                sb_index counts_by_batch, sb_index counts_by_group,
                                sb_index first_tile, sb_index groups, sb_index heads,
                                sb_index queries, sb_index window, __global const int* pages,
                                sb_index pages_by_batch, __global const float* angles,
                                sb_index angles_by_batch) {
  const sb_index each = (heads * queries + ROWS - 1) / ROWS;
  const sb_index tile = first_tile + number;
  t->number = number;
  t->batch = tile / each / groups;
  t->group = tile / each % groups;
  t->first = tile % each * ROWS;
  t->count = min((sb_index)ROWS, heads * queries - t->first);
  t->heads = heads;
  t->queries = queries;
  t->keys = counts[t->batch * counts_by_batch + t->group * counts_by_group];
  t->window = window;
  t->pages = pages + t->batch * pages_by_batch;
  t->angles = angles + t->batch * angles_by_batch;
}

// Where one of the tile's keys lies, or its value, by these strides.
static inline sb_index sb_place_of(const sb_tile* t, sb_index key, sb_index by_batch,
                                   sb_index by_group, sb_index by_key) {
#if PAGE
  const sb_unsigned at = key;
  return t->pages[at / PAGE] * by_batch + t->group * by_group + at % PAGE * by_key;
#else
  return t->batch * by_batch + t->group * by_group + key * by_key;
#endif
}

// A row past the tile's last stands for that one.
static inline sb_index sb_query_of(const sb_tile* t, int row) {
  return (t->first + min((sb_index)row, t->count - 1)) / t->heads;
}

static inline sb_index sb_head_of(const sb_tile* t, int row) {
  return t->group * t->heads + (t->first + min((sb_index)row, t->count - 1)) % t->heads;
}

static inline sb_index sb_keys_up_to_own(const sb_tile* t, int row) {
  return max(sb_query_of(t, row) + t->keys - t->queries + 1, (sb_index)0);
}

static inline sb_index sb_first_key(const sb_tile* t, int row) {
  return max(sb_keys_up_to_own(t, row) - t->window, (sb_index)0);
}

static inline sb_index sb_stop_key(const sb_tile* t, int row) {
  return IS_CAUSAL ? sb_keys_up_to_own(t, row) : t->keys;
}

// Element i of those that words hold.
static inline float sb_element_of(const uint* words, int i) {
  return sizeof(ELEMENT) == 4 ? as_float(words[i]) : WIDEN((ushort)(words[i / 2] >> i % 2 * 16));
}

// `n` words of a line of `width` elements, from element `first` on, and zeros past its end.
static inline void sb_gather_words(uint* words, int n, __global const ELEMENT* line, sb_index first,
                                   sb_index width) {
  const int each = 4 / sizeof(ELEMENT);
  sb_taps(w, n) {
    words[w] = 0;
    sb_taps(i, each) {
      const sb_index at = first + w * each + i;
      words[w] |= (at < width ? (uint)line[at] : 0u) << 16 * i;
    }
  }
}

static inline float sb_exp_of(float x) {
  const float quick = sb_exp_quick(x);
  return as_uint(quick) == 0xffffffff ? sb_exp(x) : quick;
}

static inline float sb_tanh_of(float x) {
  const float quick = sb_tanh_quick(x);
  return as_uint(quick) == 0xffffffff ? sb_tanh(x) : quick;
}

// An item's share of a cache line of each of its group's keys, from `term` on.
static inline void sb_read_keys(uint4* chunks, __global const ELEMENT* k, const sb_index* places,
                                sb_index term, sb_index width) {
  sb_each(turn, 8 * EACH) {
    const int i = turn * GROUP + get_local_id(0);
    __global const ELEMENT* line = k + places[turn];
    const sb_index at = term + i % 8 * (int)(16 / sizeof(ELEMENT));
    chunks[turn] = 0;
    if (IS_ALIGNED && at < width) chunks[turn] = *(__global const uint4*)(line + at);
    if (!IS_ALIGNED) {
      uint words[4];
      sb_gather_words(words, 4, line, at, width);
      chunks[turn] = vload4(0, words);
    }
  }
}

// A group takes a tile's rows and GROUP * EACH keys, of which it also leaves each row's greatest
// score. The keys go through local memory, a cache line of each at a time, while the next is read.
static inline void sb_find_scores(const sb_tile* t, __global const float* q, sb_index q_by_batch,
                                  sb_index q_by_head, sb_index q_by_query,
                                  __global const ELEMENT* k, sb_index k_by_batch,
                                  sb_index k_by_group, sb_index k_by_key, __global const MASK* mask,
                                  sb_index mask_by_batch, sb_index mask_by_head,
                                  sb_index mask_by_query, __global float* scores,
                                  __global float* maxima, sb_index width, sb_index pitch,
                                  sb_index parts, uint scale, uint cap, __local uint* lines,
                                  __local float* queries) {
  enum { KEYS = GROUP * EACH, CHUNK = 16 / sizeof(ELEMENT), TERMS = 8 * CHUNK, PITCH = 9 };
  const int item = get_local_id(0);
  const sb_index part = get_group_id(0) % parts;
  const sb_index start = sb_first_key(t, 0) + part * KEYS;
  const sb_index stop = sb_stop_key(t, ROWS - 1);
  if (GROUP == 1 && start >= stop) return;
  const sb_index terms = start < stop ? width : 0;
  sb_index places[8 * EACH];
  sb_each(turn, 8 * EACH) {
    const sb_index key = max(min(start + (turn * GROUP + item) / 8, stop - 1), (sb_index)0);
    places[turn] = sb_place_of(t, key, k_by_batch, k_by_group, k_by_key);
  }

  float sums[EACH * ROWS];
  float first_run[EACH * ROWS];
  sb_taps(i, EACH * ROWS) sums[i] = first_run[i] = 0;
  uint4 chunks[8 * EACH];
  if (terms > 0) sb_read_keys(chunks, k, places, 0, width);
  sb_rolled for (sb_index term = 0; term < terms; term += TERMS) {
    if (HAS_TWO_RUNS && term == 512) sb_taps(i, EACH * ROWS) {
        first_run[i] = sums[i];
        sums[i] = 0;
      }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = item; i < ROWS * TERMS; i += GROUP) {
      const int row = i / TERMS;
      const sb_index at =
          t->batch * q_by_batch + sb_head_of(t, row) * q_by_head + sb_query_of(t, row) * q_by_query;
      queries[i % TERMS * ROWS + row] =
          term + i % TERMS < width ? sb_rotated(q + at, t->angles, term + i % TERMS, width) : 0;
    }
    sb_each(turn, 8 * EACH) {
      const int i = turn * GROUP + item;
      ((__local uint4*)lines)[i / 8 * PITCH + i % 8] = chunks[turn];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (term + TERMS < terms) sb_read_keys(chunks, k, places, term + TERMS, width);
    sb_each(c, 8) {
      uint words[4 * EACH];
      sb_taps(e, EACH) vstore4(((__local uint4*)lines)[(e * GROUP + item) * PITCH + c], e, words);
      sb_taps(i, CHUNK) sb_taps(e, EACH) {
        const float key = sb_element_of(words + 4 * e, i);
        sb_taps(r, ROWS) sums[e * ROWS + r] =
            sb_fma_float(queries[(c * CHUNK + i) * ROWS + r], key, sums[e * ROWS + r]);
      }
    }
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  __local float* held = (__local float*)lines;
  sb_taps(i, EACH * ROWS) held[i % ROWS * KEYS + i / ROWS * GROUP + item] =
      HAS_TWO_RUNS ? sb_add_float(first_run[i], sums[i]) : sums[i];
  sb_rolled for (int row = 0; row < ROWS; ++row) {
    const sb_index first = sb_first_key(t, row);
    const sb_index own_stop = sb_stop_key(t, row);
    const sb_index in_mask = t->batch * mask_by_batch + sb_head_of(t, row) * mask_by_head +
                             sb_query_of(t, row) * mask_by_query;
    for (int i = item; i < KEYS; i += GROUP) {
      const sb_index key = start + i;
      float s = -INFINITY;
      if (key >= first && key < own_stop) {
        s = sb_multiply_float(held[row * KEYS + i], as_float(scale));
        s = MASKED(CAPPED(s, as_float(cap)), mask[in_mask + key]);
        scores[(t->number * ROWS + row) * pitch + key - first] = s;
      }
      held[row * KEYS + i] = s;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = item; i < ROWS * 8; i += GROUP) {
    float most = -INFINITY;
    for (int j = i % 8; j < KEYS; j += 8) most = sb_maximum_float(most, held[i / 8 * KEYS + j]);
    queries[i] = most;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int row = item; row < ROWS; row += GROUP) {
    float most = -INFINITY;
    sb_taps(j, 8) most = sb_maximum_float(most, queries[row * 8 + j]);
    maxima[(t->number * ROWS + row) * parts + part] = most;
  }
}

// The tree of `n` floats, a power of two. It spoils them.
static inline float sb_tree_of(float* x, int n) {
  sb_taps(level, 5) sb_taps(i, 16) {
    if (i < n >> (level + 1)) x[i] = sb_add_float(x[2 * i], x[2 * i + 1]);
  }
  return x[0];
}

// Adds one key's values to the sums of the rows that have that key, or else of all.
static inline void sb_add_key(float* sums, const uint* words, __local const float* weights,
                              const sb_index* firsts, const sb_index* stops, sb_index key,
                              bool is_shared) {
  enum { COLUMNS = EACH * 4 / sizeof(ELEMENT) };
  sb_taps(r, ROWS) {
    if (!is_shared && (key < firsts[r] || key >= stops[r])) continue;
    sb_taps(c, COLUMNS) sums[r * COLUMNS + c] =
        sb_fma_float(weights[r], sb_element_of(words, c), sums[r * COLUMNS + c]);
  }
}

static inline void sb_read_values(uint* words, __global const ELEMENT* line, sb_index column,
                                  sb_index width) {
  if (!IS_ALIGNED) return sb_gather_words(words, EACH, line, column, width);
  sb_taps(w, EACH) words[w] = ((__global const uint*)(line + column))[w];
}

// A group takes one run of each of a tile's rows, and leaves its sums and then its total. An item
// has EACH words of each value. `weights` are by key and then by row.
static inline void sb_add_values(const sb_tile* t, __global const ELEMENT* v, sb_index v_by_batch,
                                 sb_index v_by_group, sb_index v_by_key,
                                 __global const float* scores, __global const float* maxima,
                                 __global float* partial, sb_index width, sb_index pitch,
                                 sb_index parts, sb_index keys_in_part, sb_index runs,
                                 __local float* weights, __local float* shared) {
  enum { COLUMNS = EACH * 4 / sizeof(ELEMENT), TEAM = 16, AHEAD = GROUP > 1 ? 16 : 1 };
  const int item = get_local_id(0);
  const sb_index run = get_group_id(0) % runs;
  sb_index firsts[ROWS];
  sb_index stops[ROWS];
  sb_index stop = 0;
  sb_index shared_stop = sb_stop_key(t, 0);
  sb_taps(r, ROWS) {
    firsts[r] = sb_first_key(t, r) + run * 512;
    stops[r] = min(firsts[r] + 512, sb_stop_key(t, r));
    if (stops[r] > firsts[r]) stop = stops[r];
    shared_stop = min(shared_stop, stops[r]);
  }
  if (GROUP == 1 && stop == 0) return;
  const sb_index start = firsts[0];

  const sb_index used = (sb_stop_key(t, ROWS - 1) - sb_first_key(t, 0) - 1) / keys_in_part + 1;
  for (int i = item; i < ROWS * TEAM; i += GROUP) {
    __global const float* own = maxima + (t->number * ROWS + i / TEAM) * parts;
    float most = -FLT_MAX;
    for (sb_index j = i % TEAM; j < used; j += TEAM) most = sb_maximum_float(most, own[j]);
    shared[i] = most;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_rolled for (int row = 0; row < ROWS; ++row) {
    float most = -FLT_MAX;
    sb_taps(j, TEAM) most = sb_maximum_float(most, shared[row * TEAM + j]);
    const sb_index first = sb_first_key(t, row) + run * 512;
    const int count = clamp(sb_stop_key(t, row) - first, (sb_index)0, (sb_index)512);
    __global const float* own = scores + (t->number * ROWS + row) * pitch + run * 512;
    __local float* to = weights + (first - start) * ROWS + row;
    for (int j = item; j < 512; j += GROUP) to[j * ROWS] = j < count ? own[j] : 0;
    sb_rolled for (int j = item; j < count; j += GROUP) to[j * ROWS] =
        sb_exp_of(sb_subtract_float(to[j * ROWS], most));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = item; i < ROWS * TEAM; i += GROUP) {
    const int row = i % ROWS;
    const sb_index first = sb_first_key(t, row) + run * 512 - start + i / ROWS * 32;
    float some[32];
    sb_taps(j, 32) some[j] = weights[(first + j) * ROWS + row];
    shared[row * TEAM + i / ROWS] = sb_tree_of(some, 32);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  partial += (t->number * ROWS * runs + run) * (width + 1);
  for (int row = item; row < ROWS; row += GROUP) {
    float some[32];
    sb_taps(j, TEAM) some[j] = shared[row * TEAM + j];
    partial[row * runs * (width + 1) + width] = sb_tree_of(some, TEAM);
  }

  sb_rolled for (sb_index column = item * COLUMNS; column < width; column += GROUP * COLUMNS) {
    float sums[ROWS * COLUMNS];
    sb_taps(i, ROWS * COLUMNS) sums[i] = 0;
    sb_rolled for (sb_index key = start; key < stop;) {
      uint words[AHEAD * EACH];
      __local const float* own = weights + (key - start) * ROWS;
      __global const ELEMENT* line = v + sb_place_of(t, key, v_by_batch, v_by_group, v_by_key);
      const bool leaves_page = PAGE && (key & (PAGE - 1)) + AHEAD > PAGE;
      if (key < firsts[ROWS - 1] || key + AHEAD > shared_stop || leaves_page) {
        sb_read_values(words, line, column, width);
        sb_add_key(sums, words, own, firsts, stops, key++, false);
        continue;
      }
      sb_taps(j, AHEAD) sb_read_values(words + j * EACH, line + j * v_by_key, column, width);
      sb_taps(j, AHEAD) sb_add_key(sums, words + j * EACH, own + j * ROWS, firsts, stops, 0, true);
      key += AHEAD;
    }
    sb_taps(i, ROWS * COLUMNS) {
      if (column + i % COLUMNS < width)
        partial[i / COLUMNS * runs * (width + 1) + column + i % COLUMNS] = sums[i];
    }
  }
}

static inline float2 sb_add_pairs(float2 a, float2 b) {
  return (float2)(sb_add_float(a.x, b.x), sb_add_float(a.y, b.y));
}

// The trees of `count` floats that lie `stride` apart, from `x` on and from `y` on. Zeros fill up
// the last subtree, which can change only the sign of a zero.
static inline float2 sb_join_runs(__global const float* x, __global const float* y, sb_index stride,
                                  sb_index count) {
  float2 waiting[32];
  int top = 0;
  sb_rolled for (sb_index done = 0; done * 32 < count; ++done) {
    float xs[32];
    float ys[32];
    // With no branch between them, the loads all wait for memory together.
    sb_taps(j, 32) {
      const sb_index at = min(done * 32 + j, count - 1) * stride;
      xs[j] = x[at];
      ys[j] = y[at];
    }
    sb_taps(j, 32) if (done * 32 + j >= count) xs[j] = ys[j] = 0;
    float2 sums = (float2)(sb_tree_of(xs, 32), sb_tree_of(ys, 32));
    sb_rolled for (int joins = sb_joins(done + 1); joins > 0; --joins) sums =
        sb_add_pairs(waiting[--top], sums);
    waiting[top++] = sums;
  }
  float2 sums = 0;
  sb_rolled while (top > 0) sums = sb_add_pairs(waiting[--top], sums);
  return sums;
}

static inline float sb_weighted_mean(float sum, float total) {
  if (total == 0) return 0;
  return sb_canonical_float(sb_divide_float(as_uint(sum) == 0x80000000u ? 0 : sum, total));
}

// An item takes one result.
static inline void sb_finish_attention(const sb_tile* t, sb_index item,
                                       __global const float* partial, __global float* y,
                                       sb_index groups, sb_index width, sb_index runs) {
  const int row = item / width % ROWS;
  if (row >= t->count) return;
  const sb_index used = (sb_stop_key(t, row) - sb_first_key(t, row) + 511) / 512;
  partial += (t->number * ROWS + row) * runs * (width + 1);
  const float2 both = sb_join_runs(partial + width, partial + item % width, width + 1, used);
  const sb_index head = t->batch * groups * t->heads + sb_head_of(t, row);
  y[(head * t->queries + sb_query_of(t, row)) * width + item % width] =
      sb_weighted_mean(both.y, both.x);
}
)cl";
}  // namespace samebits::kernels
