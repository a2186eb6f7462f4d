// Made from kernels/routines/scan.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view scan = R"cl(// Sklansky's scan. A kernel defines ELEMENT, FOLD(a, b) and CANONICAL(x); IS_REVERSED and
// IS_EXCLUSIVE; and FIRST, which an exclusive scan starts with.
//
// A line is cut into segments of a power of two. An element's result is its scan within its
// segment, to which the totals of all earlier segments are joined: one subtree for each 1 in the
// segment's number, the smallest first. Fenwick's array holds just those subtrees. Its entry j,
// counted from 1, ends with segment j and covers as many segments as the lowest 1 of j is worth.

#define sb_scan_private(x, levels)                                          \
  sb_taps(level, levels) sb_taps(k, 1 << levels) if (k >> level & 1) x[k] = \
      FOLD(x[(k >> level << level) - 1], x[k])

// Four levels of Fenwick's array.
#define sb_scan_pair_up(x)                                                 \
  sb_taps(level, 4) sb_taps(k, 16) if ((k + 1) % (2 << level) == 0) x[k] = \
      FOLD(x[k - (1 << level)], x[k])

#define sb_scan_place(k, length) (IS_REVERSED ? (length)-1 - (k) : (k))

// Stores result k of the line that starts at y.
static inline void sb_scan_store(__global ELEMENT* y, sb_index k, sb_index length, sb_index inner,
                                 ELEMENT value) {
  if (IS_EXCLUSIVE && k == 0) y[sb_scan_place(0, length) * inner] = FIRST;
  if (k + IS_EXCLUSIVE < length)
    y[sb_scan_place(k + IS_EXCLUSIVE, length) * inner] = CANONICAL(value);
}

// Takes Fenwick's array four levels up, from the entries that cover `span` segments each. A line
// has `count` entries, and an item takes 16 of them.
static inline void sb_scan_climb(sb_index item, __global ELEMENT* totals, sb_index count,
                                 sb_index span, sb_index inner, sb_divisor by_inner,
                                 sb_divisor by_items) {
  const sb_index rest = sb_quotient(item, by_inner);
  totals += sb_quotient(rest, by_items) * count * inner + sb_remainder(item, by_inner);
  const sb_index first = 16 * sb_remainder(rest, by_items) + 1;
  const sb_index last = count / span;
  ELEMENT x[16];
  sb_taps(k, 16) x[k] = first + k <= last ? totals[((first + k) * span - 1) * inner] : 0;
  sb_scan_pair_up(x);
  sb_taps(k, 16) if (k % 2 == 1 && first + k <= last) totals[((first + k) * span - 1) * inner] =
      x[k];
}

// For any device and any axis: an item takes a segment of 16. With ONLY_TOTALS it leaves the
// segment's total, and otherwise its results.
static inline void sb_scan_segment(sb_index item, __global const ELEMENT* x, __global ELEMENT* y,
                                   __global ELEMENT* totals, sb_index length, sb_index count,
                                   sb_index inner, sb_divisor by_inner, sb_divisor by_segments) {
  const sb_index rest = sb_quotient(item, by_inner);
  const sb_index outer = sb_quotient(rest, by_segments);
  const sb_index segment = sb_remainder(rest, by_segments);
  const sb_index line = outer * length * inner + sb_remainder(item, by_inner);
  totals += outer * count * inner + sb_remainder(item, by_inner);

  const bool is_plain = !IS_REVERSED && inner == 1 && segment < count;
  ELEMENT v[16];
  if (is_plain) {
    sb_lanes(k, 16) v[k] = (x + line + 16 * segment)[k];
  } else {
    sb_taps(k, 16) v[k] =
        x[line + sb_scan_place(min(16 * segment + k, length - 1), length) * inner];
  }
  sb_scan_private(v, 4);
  if (ONLY_TOTALS) {
    totals[segment * inner] = v[15];
    return;
  }
  for (sb_index j = segment; j > 0; j &= j - 1) {
    const ELEMENT before = totals[(j - 1) * inner];
    sb_lanes(k, 16) v[k] = FOLD(before, v[k]);
  }
  if (is_plain && !IS_EXCLUSIVE) {
    sb_lanes(k, 16)(y + line + 16 * segment)[k] = CANONICAL(v[k]);
  } else {
    sb_taps(k, 16) sb_scan_store(y + line, 16 * segment + k, length, inner, v[k]);
  }
}

// A chunk is 16 bytes, which are 1 << LANE_BITS elements.
typedef union {
  uint4 bits;
  ELEMENT at[1 << LANE_BITS];
} sb_scan_chunk;

// A gap after every 16 entries spreads those that an item takes over the banks.
#define sb_scan_entry(shared, j) shared[(j)-1 + ((j)-1) / 16]

// For a GPU's rows: a work group of GROUP items takes four chunks for each, and a segment has
// 1 << chunk_bits chunks. The chunks' totals make a Fenwick's array of their own, in `shared`. With
// IS_ALIGNED, whole chunks are moved at once.
static inline void sb_scan_rows(__global const ELEMENT* x, __global ELEMENT* y,
                                __global ELEMENT* totals, sb_index rows, sb_index length,
                                sb_index count, sb_index chunk_bits, sb_divisor by_segments,
                                __local ELEMENT* shared) {
  const uint item = get_local_id(0);
  const uint in_segment = (1u << chunk_bits) - 1;
  sb_scan_chunk v[4];
  sb_index row[4];
  sb_index first[4];
  sb_each(r, 4) {
    const sb_index chunk = ((sb_index)get_group_id(0) * 4 + r) * GROUP + item;
    row[r] = sb_quotient(chunk >> chunk_bits, by_segments);
    first[r] = (sb_remainder(chunk >> chunk_bits, by_segments) << chunk_bits | (chunk & in_segment))
               << LANE_BITS;
    __global const ELEMENT* const line = x + min(row[r], rows - 1) * length;
    if (IS_ALIGNED) {
      v[r].bits = *(__global const uint4*)(line + min(first[r], length - (1 << LANE_BITS)));
    } else {
      sb_each(l, 1 << LANE_BITS) v[r].at[l] =
          line[sb_scan_place(min(first[r] + l, length - 1), length)];
    }
  }
  sb_each(r, 4) {
    sb_scan_private(v[r].at, LANE_BITS);
    sb_scan_entry(shared, r * GROUP + item + 1) = v[r].at[(1 << LANE_BITS) - 1];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_each(turn, 3) {
    const uint span = 1 << 4 * turn;
    const uint last = 4 * GROUP / span;
    if (16 * item + 2 <= last) {
      ELEMENT t[16];
      sb_each(k, 16) t[k] =
          16 * item + k < last ? sb_scan_entry(shared, (16 * item + k + 1) * span) : 0;
      sb_scan_pair_up(t);
      sb_each(k, 16) if (k % 2 == 1 && 16 * item + k < last)
          sb_scan_entry(shared, (16 * item + k + 1) * span) = t[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (ONLY_TOTALS) {
    if (item == 0) totals[get_group_id(0)] = sb_scan_entry(shared, 4 * GROUP);
    return;
  }

  sb_each(r, 4) {
    for (uint j = r * GROUP + item; j & in_segment; j &= j - 1) {
      const ELEMENT before = sb_scan_entry(shared, j);
      sb_each(l, 1 << LANE_BITS) v[r].at[l] = FOLD(before, v[r].at[l]);
    }
  }
  // A row of several segments has a group for each.
  for (sb_index j = first[0] >> LANE_BITS >> chunk_bits; j > 0; j &= j - 1) {
    const ELEMENT before = totals[row[0] * count + j - 1];
    sb_each(r, 4) sb_each(l, 1 << LANE_BITS) v[r].at[l] = FOLD(before, v[r].at[l]);
  }
  sb_each(r, 4) {
    if (row[r] >= rows || first[r] >= length) continue;
    __global ELEMENT* const line = y + row[r] * length;
    if (IS_ALIGNED && !IS_EXCLUSIVE) {
      sb_each(l, 1 << LANE_BITS) v[r].at[l] = CANONICAL(v[r].at[l]);
      *(__global uint4*)(line + first[r]) = v[r].bits;
    } else {
      sb_each(l, 1 << LANE_BITS) sb_scan_store(line, first[r] + l, length, 1, v[r].at[l]);
    }
  }
}
)cl";
}  // namespace samebits::kernels
