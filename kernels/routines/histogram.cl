// Histograms of integers of type ELEMENT. Whoever counts has COPIES counters of its own for each
// bin, so that equal values in a row do not wait for each other, and adds them to the result at the
// end. With no copies it counts in the result.

// Counts `value` by the statement `count`, or reports it.
#define sb_histogram_add(value, count)                    \
  if ((ulong)(value) >= (ulong)bins) {                    \
    sb_report(faults, fault, 0, convert_long_sat(value)); \
  } else if (COPIES == 0) {                               \
    atomic_inc(counts + (value));                         \
  } else {                                                \
    count;                                                \
  }

// For a CPU, an item takes `each` elements, and has room for ROOM counters.
static inline void sb_histogram_alone(sb_index part, __global const ELEMENT* x,
                                      __global uint* counts, sb_index count, sb_index bins,
                                      __global uint* faults, uint2 fault, sb_index each) {
  uint own[ROOM];
  for (int i = 0; i < bins * COPIES; ++i) own[i] = 0;
  x += part * each;
  count = min(each, count - part * each);
  sb_index i = 0;
  for (; i + 4 <= count; i += 4) {
    sb_taps(k, 4) {
      const ELEMENT value = x[i + k];
      sb_histogram_add(value, ++own[(uint)value * COPIES + (k & (COPIES - 1))])
    }
  }
  for (; i < count; ++i) {
    sb_histogram_add(x[i], ++own[(uint)x[i] * COPIES])
  }
  for (int bin = 0; COPIES > 0 && bin < bins; ++bin) {
    uint sum = 0;
    for (int k = 0; k < COPIES; ++k) sum += own[bin * COPIES + k];
    if (sum > 0) atomic_add(counts + bin, sum);
  }
}

// For a GPU, the items take turns with the first `chunks` chunks of 16 bytes, and then with the
// other elements. With 32 copies, each lane of a warp counts in a bank of its own.
static inline void sb_histogram(__global const ELEMENT* x, __global uint* counts, sb_index count,
                                sb_index bins, __global uint* faults, uint2 fault, sb_index chunks,
                                __local uint* shared) {
  const int lanes = 16 / sizeof(ELEMENT);
  const uint item = get_local_id(0);
  const sb_index items = get_global_size(0);
  __local uint* const own = shared + (item & (COPIES - 1));
  for (uint i = item; i < bins * COPIES; i += GROUP) shared[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (sb_index first = get_global_id(0); first < chunks; first += 2 * items) {
    union {
      uint4 bits;
      ELEMENT at[16 / sizeof(ELEMENT)];
    } v[2];
    sb_each(r, 2) v[r].bits = ((__global const uint4*)x)[min(first + r * items, chunks - 1)];
    sb_each(r, 2) {
      if (first + r * items >= chunks) continue;
      sb_each(l, lanes) sb_histogram_add(v[r].at[l], atomic_inc(own + (uint)v[r].at[l] * COPIES))
    }
  }
  for (sb_index i = chunks * lanes + get_global_id(0); i < count; i += items) {
    sb_histogram_add(x[i], atomic_inc(own + (uint)x[i] * COPIES))
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint bin = item; COPIES > 0 && bin < bins; bin += GROUP) {
    uint sum = 0;
    sb_each(k, COPIES) sum += shared[bin * COPIES + ((k + bin) & (COPIES - 1))];
    if (sum > 0) atomic_add(counts + bin, sum);
  }
}
