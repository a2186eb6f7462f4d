// The operands of a product in fixed16, as devices keep them. docs/products.md has the formula.
//
// A *line* is a row of the first operand or a column of the second. Each term is two signed bytes,
// which lie in two *planes*, the high and the low one. A *chunk* is 16 terms of one line and plane,
// and a *slab* is 64 terms of all lines. A matrix is
//
//     (slabs, groups of 8 lines, 4 chunks, 2 planes, 8 lines, 16 bytes), then (runs, lines) scales
//
// with zeros to fill the last slab, and any lines to fill the last group. Fewer than 8 lines are
// one smaller group. Tensor cores read such groups as they are, and a tile's part of a slab is one
// stretch of memory.

typedef struct {
  __global const uint4* chunks;
  __global const float* scales;
  sb_index lines;  // with those that fill the last group
} sb_packed;

static inline sb_packed sb_packed_at(__global const uchar* matrix, sb_index lines, sb_index slabs) {
  const sb_packed x = {(__global const uint4*)matrix,
                       (__global const float*)(matrix + slabs * lines * 128), lines};
  return x;
}

// From a high chunk to its low one.
static inline int sb_plane_step(sb_index lines) { return min(lines, (sb_index)8); }

// The place of a line's high chunk of this number.
static inline sb_index sb_chunk_at(sb_index lines, sb_index line, sb_index chunk) {
  return ((chunk >> 2) * lines + (line & ~7)) * 8 + (chunk & 3) * 2 * sb_plane_step(lines) +
         (line & 7);
}

// A line past the last gets the last one's.
static inline float sb_scale_of(sb_packed x, sb_index line, sb_index run) {
  return x.scales[run * x.lines + min(line, x.lines - 1)];
}

// What a work group computes at a time: the results from `row` and `column` on, over the slabs from
// `slab`, which starts a run, up to `stop`.
typedef struct {
  sb_packed a, b;
  sb_index row, column, slab, stop;
} sb_tile;

// A result with one more run. A kernel with ONE_RUN leaves the scales to sb_join_runs.
static inline float sb_add_run(float sum, float total, float scale_a, float scale_b) {
#if defined(ONE_RUN)
  return total;
#else
  return sb_fma_float(total, sb_multiply_float(scale_a, scale_b), sum);
#endif
}

// The result at the tile's corner, from the totals of its runs, which lie `pitch` apart. Loads go
// in batches, since a work item has nothing else to do while it waits.
static inline float sb_join_runs(sb_tile t, __global const float* totals, sb_index pitch) {
  const sb_index runs = (t.stop + 7) >> 3;
  float sum = 0;
  sb_rolled for (sb_index first = 0; first < runs; first += 16) {
    float total[16], scale_a[16], scale_b[16];
    sb_each(i, 16) {
      const sb_index run = min(first + i, runs - 1);
      total[i] = totals[run * pitch];
      scale_a[i] = sb_scale_of(t.a, t.row, run);
      scale_b[i] = sb_scale_of(t.b, t.column, run);
    }
    sb_each(i, 16) {
      if (first + i < runs) sum = sb_add_run(sum, total[i], scale_a[i], scale_b[i]);
    }
  }
  return sum;
}
