// The attention of attention.cl for one query on a GPU, where waiting takes longer than computing.
// A work group of 256 takes one head, whose values are WIDTH wide, and aligned. They pass through
// local memory a *slab* at a time, while the next is on its way.

// The values of one head, and the work item's share of the next slab.
typedef struct {
  const sb_tile* t;
  __global const ELEMENT* v;
  sb_index by_batch, by_group, by_key;
  sb_index next, stop;  // keys
  uint4 chunks[8];
} sb_value_stream;

enum { sb_chunks_in_line = WIDTH * sizeof(ELEMENT) / 16 };

// In keys.
enum {
  sb_slab = 256 >> ((sb_chunks_in_line > 8) + (sb_chunks_in_line > 16) + (sb_chunks_in_line > 32))
};

// Past the last key it has zeros.
static inline void sb_read_slab(sb_value_stream* s) {
  const sb_index stop = min(s->next + sb_slab, s->stop);
  sb_each(turn, 8) {
    const int i = turn * GROUP + get_local_id(0);
    const sb_index key = s->next + i / sb_chunks_in_line;
    s->chunks[turn] = 0;
    if (key >= stop) continue;
    __global const ELEMENT* line =
        s->v + sb_place_of(s->t, key, s->by_batch, s->by_group, s->by_key);
    s->chunks[turn] = ((__global const uint4*)line)[i % sb_chunks_in_line];
  }
  s->next += sb_slab;
}

// The greatest of one float from each work item.
static inline float sb_greatest_in_group(float own, __local float* shared) {
  shared[get_local_id(0)] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) < 16) {
    sb_each(j, GROUP / 16) own = sb_maximum_float(own, shared[j * 16 + get_local_id(0)]);
    shared[get_local_id(0)] = own;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_each(j, 16) own = sb_maximum_float(own, shared[j]);
  return own;
}

// Takes the next run, of `count` keys, whose scores are in `weights`. It gives the sum of the work
// item's column, and the total of the weights.
static inline float2 sb_weigh_run(sb_value_stream* s, int count, float most, __local float* weights,
                                  __local uint* values, __local float* totals) {
  const int item = get_local_id(0);
  sb_rolled for (int j = item; j < 512; j += GROUP) {
    weights[j] = j < count ? sb_exp_of(sb_subtract_float(weights[j], most)) : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float some[32];
  if (item >= GROUP - 16) {
    sb_taps(j, 8) vstore4(((__local float4*)weights)[item % 16 * 8 + j], j, some);
    totals[item % 16] = sb_tree_of(some, 32);
  }
  float sum = 0;
  sb_rolled for (int start = 0; start < max(count, 1); start += sb_slab) {
    if (start > 0) barrier(CLK_LOCAL_MEM_FENCE);
    sb_each(turn, 8)((__local uint4*)values)[turn * GROUP + item] = s->chunks[turn];
    barrier(CLK_LOCAL_MEM_FENCE);
    sb_read_slab(s);
    sb_rolled for (int j = 0; item < WIDTH && j < min(count - start, (int)sb_slab); j += 32) {
      sb_each(i, 32) {
        const uint word = ((__local const ELEMENT*)values)[(j + i) * WIDTH + item];
        sum = sb_fma_float(weights[start + j + i], sb_element_of(&word, 0), sum);
      }
    }
  }
  sb_taps(j, 16) some[j] = totals[j];
  barrier(CLK_LOCAL_MEM_FENCE);
  return (float2)(sum, sb_tree_of(some, 16));
}

// What `sb_add_values` does, for one row and one run.
static inline void sb_add_values_of_row(const sb_tile* t, __global const ELEMENT* v,
                                        sb_index v_by_batch, sb_index v_by_group, sb_index v_by_key,
                                        __global const float* scores, __global const float* maxima,
                                        __global float* partial, sb_index pitch, sb_index parts,
                                        sb_index keys_in_part, sb_index runs, __local uint* values,
                                        __local float* weights, __local float* shared) {
  const int item = get_local_id(0);
  const sb_index row = t->number * ROWS + get_group_id(0) % ROWS;
  const sb_index run = get_group_id(0) / ROWS % runs;
  const sb_index keys = sb_stop_key(t, 0) - sb_first_key(t, 0);
  const int count = clamp(keys - run * 512, (sb_index)0, (sb_index)512);
  const sb_index first = sb_first_key(t, 0) + run * 512;
  sb_value_stream s = {t, v, v_by_batch, v_by_group, v_by_key, first, first + count};
  sb_read_slab(&s);
  for (int j = item; j < count; j += GROUP) weights[j] = scores[row * pitch + run * 512 + j];
  float most = -FLT_MAX;
  for (sb_index j = item; j * keys_in_part < keys; j += GROUP)
    most = sb_maximum_float(most, maxima[row * parts + j]);
  const float2 both =
      sb_weigh_run(&s, count, sb_greatest_in_group(most, shared), weights, values, shared + GROUP);
  partial += (row * runs + run) * (WIDTH + 1);
  if (item < WIDTH) partial[item] = both.x;
  if (item == 0) partial[WIDTH] = both.y;
}

// All of it in one kernel, for two runs at most, and keys as wide as the values. An item takes the
// score of one key at a time.
static inline void sb_attend_at_once(const sb_tile* t, __global const float* q, sb_index q_by_batch,
                                     sb_index q_by_head, sb_index q_by_query,
                                     __global const ELEMENT* k, sb_index k_by_batch,
                                     sb_index k_by_group, sb_index k_by_key,
                                     __global const ELEMENT* v, sb_index v_by_batch,
                                     sb_index v_by_group, sb_index v_by_key, __global float* y,
                                     uint scale, __local uint* values, __local float* weights,
                                     __local float* shared) {
  enum { in_chunk = 16 / sizeof(ELEMENT), in_line = sb_chunks_in_line };
  const int item = get_local_id(0);
  const sb_index first = sb_first_key(t, 0);
  const int count = sb_stop_key(t, 0) - first;
  __local float* const query = (__local float*)values;
  q += t->batch * q_by_batch + sb_head_of(t, 0) * q_by_head;
  if (item < WIDTH) query[item] = sb_rotated(q, t->angles, item, WIDTH);
  sb_value_stream s = {t, v, v_by_batch, v_by_group, v_by_key, first, first + count};
  sb_read_slab(&s);
  barrier(CLK_LOCAL_MEM_FENCE);

  float most = -FLT_MAX;
  sb_rolled for (int j = item; j < count; j += GROUP) {
    __global const ELEMENT* line = k + sb_place_of(t, first + j, k_by_batch, k_by_group, k_by_key);
    float score = 0;
    sb_rolled for (int start = 0; start < in_line; start += 16) {
      uint words[16][4];
      sb_each(c, 16) if (c < in_line) sb_load16(words[c], line, min(start + c, in_line - 1));
      sb_each(c, 16) if (start + c < in_line) sb_each(i, in_chunk) {
        score = sb_fma_float(query[(start + c) * in_chunk + i], sb_element_of(words[c], i), score);
      }
    }
    weights[j] = score = sb_multiply_float(score, as_float(scale));
    most = sb_maximum_float(most, score);
  }
  most = sb_greatest_in_group(most, shared);
  float2 both = 0;
  sb_rolled for (int start = 0; start < count; start += 512) {
    both = sb_add_pairs(both, sb_weigh_run(&s, min(count - start, 512), most, weights + start,
                                           values, shared + GROUP));
  }
  if (item < WIDTH) y[t->number * WIDTH + item] = sb_weighted_mean(both.x, both.y);
}
