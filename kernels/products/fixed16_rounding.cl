// Rounds floats to the operands of fixed16.cl. A kernel defines ELEMENT, the bits of such a float,
// and WIDEN, which gives its value. It takes LINES lines of one run at a time.
//
// A run's `greatest` is the bits of its greatest magnitude, or of some NaN if it has one.

static inline bool sb_has_levels(uint greatest) { return greatest - 1u < 0x7f7fffffu; }

static inline float sb_run_scale(uint greatest) {
  return greatest < 0x7f800000u ? sb_divide_float(as_float(greatest), 2032.0f) : NAN;
}

// Whether sb_divide_shared is exact for each element that is too large to round to 0.
static inline bool sb_shares_division(uint greatest) {
  return HAS_FMA && sb_is_plain_divisor(as_float(greatest));
}

// The addition rounds to an integer q, and leaves q + 128 in the low bits. So the second byte is
// q's high one, and the first its low one with the top bit inverted.
static inline uint sb_level(float ratio) { return as_uint(ratio * 32512.0f + 12583040.0f); }

// Stores 16 ratios as a high and a low chunk.
static inline void sb_store_levels(__global uint4* to, int plane_step, const float* ratios) {
  uint high[4], low[4];
  sb_each(w, 4) {
    const uint even = (sb_level(ratios[4 * w]) & 0xffffu) | sb_level(ratios[4 * w + 2]) << 16;
    const uint odd = (sb_level(ratios[4 * w + 1]) & 0xffffu) | sb_level(ratios[4 * w + 3]) << 16;
    high[w] = (even >> 8 & 0x00ff00ffu) | (odd & 0xff00ff00u);
    low[w] = ((even & 0x00ff00ffu) | (odd << 8 & 0xff00ff00u)) ^ 0x80808080u;
  }
  to[0] = vload4(0, high);
  to[plane_step] = vload4(0, low);
}

static inline void sb_load_chunk(float* to, __global const ELEMENT* from, sb_index stride) {
#if defined(HAS_WHOLE_CHUNKS)
  uint words[4 * sizeof(ELEMENT)];
  sb_each(k, sizeof(ELEMENT)) sb_load16(words + 4 * k, from, k);
  sb_each(i, 16) to[i] = WIDEN(sizeof(ELEMENT) == 4 ? sb_get4(words, i) : sb_get2(words, i));
#else
  sb_each(i, 16) to[i] = WIDEN(from[i * stride]);
#endif
}

// For a GPU. Each line has GROUP / LINES work items, each of which keeps CHUNKS chunks in
// registers. `x` and `packed` are one matrix, and `shared` has a word for each item and 4 more for
// each line.
static inline void sb_round_together(__global const ELEMENT* x, __global uchar* packed,
                                     sb_index first_line, sb_index run, sb_index line_stride,
                                     sb_index term_stride, sb_index lines, sb_index terms,
                                     sb_index padded_lines, __local uint* shared) {
  enum { parts = GROUP / LINES };
  const int part = get_local_id(0) / LINES;
  const sb_index line = first_line + get_local_id(0) % LINES;
  const sb_index slabs = (terms + 63) >> 6;
  float own[CHUNKS * 16];
  const sb_index first = run * 512 + part * CHUNKS * 16;
  x += min(line, lines - 1) * line_stride + first * term_stride;
  if (first + CHUNKS * 16 <= terms) {
    sb_each(c, CHUNKS) sb_load_chunk(own + c * 16, x + c * 16 * term_stride, term_stride);
  } else {
    sb_each(i, CHUNKS * 16) own[i] = first + i < terms ? WIDEN(x[i * term_stride]) : 0.0f;
  }
  uint greatest = 0;
  sb_each(i, CHUNKS * 16) greatest = max(greatest, as_uint(own[i]) & 0x7fffffffu);
  __local uint* const of_line = shared + get_local_id(0) % LINES * (parts + 4);
  of_line[part] = greatest;
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_each(i, parts / 4) {
    const uint4 four = ((__local const uint4*)of_line)[i];
    greatest = max(max(greatest, four.x), max(max(four.y, four.z), four.w));
  }

  if (sb_shares_division(greatest)) {
    sb_each(i, CHUNKS * 16) own[i] = sb_divide_shared(own[i], as_float(greatest));
  } else if (sb_has_levels(greatest)) {
    sb_each(i, CHUNKS * 16) own[i] = sb_divide_float(own[i], as_float(greatest));
  } else {
    sb_each(i, CHUNKS * 16) own[i] = 0;
  }
  sb_each(c, CHUNKS) {
    const sb_index chunk = first / 16 + c;
    if (line < padded_lines && chunk < slabs * 4) {
      sb_store_levels((__global uint4*)packed + sb_chunk_at(padded_lines, line, chunk),
                      sb_plane_step(padded_lines), own + c * 16);
    }
  }
  __global float* const scales = (__global float*)(packed + slabs * padded_lines * 128);
  if (line < padded_lines && part == 0) scales[run * padded_lines + line] = sb_run_scale(greatest);
}

// The same for a work item that works alone, as on a CPU.
static inline void sb_round_alone(__global const ELEMENT* x, __global uchar* packed,
                                  sb_index first_line, sb_index run, sb_index line_stride,
                                  sb_index term_stride, sb_index lines, sb_index terms,
                                  sb_index padded_lines) {
  const sb_index slabs = (terms + 63) >> 6;
  const int count = min(terms - run * 512, (sb_index)512);
  const int padded = (count + 63) & ~63;
  const int real_lines = clamp(lines - first_line, (sb_index)0, (sb_index)LINES);
  x += first_line * line_stride + run * 512 * term_stride;
  float own[LINES][512 + 16];
  for (int t = 0; t < count && term_stride != 1; ++t) {
    for (int l = 0; l < real_lines; ++l) own[l][t] = WIDEN(x[l * line_stride + t * term_stride]);
  }
  for (int l = 0; l < LINES && first_line + l < padded_lines; ++l) {
    float* const line = own[l];
    if (term_stride == 1 && l < real_lines) {
      for (int t = 0; t < count; ++t) line[t] = WIDEN((x + l * line_stride)[t]);
    }
    for (int t = l < real_lines ? count : 0; t < padded; ++t) line[t] = 0;
    uint greatest = 0;
    for (int t = 0; t < padded; ++t) greatest = max(greatest, as_uint(line[t]) & 0x7fffffffu);
    if (sb_has_levels(greatest)) {
      for (int t = 0; t < padded; ++t) line[t] = sb_divide_float(line[t], as_float(greatest));
    } else {
      for (int t = 0; t < padded; ++t) line[t] = 0;
    }
    for (int c = 0; c < padded / 16; ++c) {
      const uint16 levels = as_uint16(vload16(c, line) * 32512.0f + 12583040.0f);
      __global uchar16* const to =
          (__global uchar16*)packed + sb_chunk_at(padded_lines, first_line + l, run * 32 + c);
      to[0] = convert_uchar16(levels >> 8 & 0xffu);
      to[sb_plane_step(padded_lines)] = convert_uchar16((levels ^ 0x80u) & 0xffu);
    }
    __global float* const scales = (__global float*)(packed + slabs * padded_lines * 128);
    scales[run * padded_lines + first_line + l] = sb_run_scale(greatest);
  }
}
