// Made from kernels/routines/short_sort.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view short_sort = R"cl(// The order of short rows of unsigned keys, of type KEY.

// For a CPU, whose vectors make short work of comparing each key with all the others.
static inline void sb_order_by_rank(sb_index row, __global const KEY* keys, __global long* order,
                                    sb_index length) {
  keys += row * length;
  order += row * length;
  for (int i = 0; i < length; ++i) {
    const KEY own = keys[i];
    int rank = 0;
    for (int j = 0; j < length; ++j) rank += (keys[j] < own) | ((keys[j] == own) & (j < i));
    order[rank] = i;
  }
}

// A key and its index. No two are equal, so a network that sorts them is stable.
#if KEY_BYTES == 8
typedef ulong2 sb_entry;
#define sb_entry_of(key, index) (ulong2)(key, index)
#define sb_index_in(entry) (entry).y
#define sb_is_after(a, b) (((a).x > (b).x) | (((a).x == (b).x) & ((a).y > (b).y)))
#else
typedef ulong sb_entry;
#define sb_entry_of(key, index) upsample((uint)(key), (uint)(index))
#define sb_index_in(entry) (uint)(entry)
#define sb_is_after(a, b) ((a) > (b))
#endif

// A gap after every 16 entries keeps neighbouring items in different banks.
#define sb_entry_at(shared, i) shared[(i) + (i) / 16]

// The steps of Batcher's bitonic merge of 1 << merge entries that compare along the bits of an
// entry's place from `top` down to `low`. x[k] has the place first | k << low.
static inline void sb_bitonic_steps(sb_entry* x, uint first, int low, int top, int merge) {
  sb_each(step, 4) {
    const int bit = 3 - step;
    if (low + bit > top) continue;
    sb_each(k, 16) {
      if (k >> bit & 1) continue;
      const sb_entry a = x[k];
      const sb_entry b = x[k | 1 << bit];
      const bool falls = merge < ROW_BITS && ((first | k << low) >> merge & 1);
      const bool swaps = sb_is_after(a, b) != falls;
      x[k] = swaps ? b : a;
      x[k | 1 << bit] = swaps ? a : b;
    }
  }
}

// For a GPU. Rows are padded to 1 << ROW_BITS, and each of GROUP items holds 16 entries at a time,
// with which it takes up to four steps between two barriers.
static inline void sb_order_by_network(__global const KEY* keys, __global long* order,
                                       sb_index rows, sb_index length, __local ulong* memory) {
  __local sb_entry* const shared = (__local sb_entry*)memory;
  const uint item = get_local_id(0);
  const sb_index first_row = get_group_id(0) * (16 * GROUP >> ROW_BITS);
  sb_entry x[16];
  sb_each(k, 16) {
    const uint i = k * GROUP + item;
    const sb_index column = i % (1 << ROW_BITS);
    const KEY key = keys[min(first_row + (sb_index)(i >> ROW_BITS), rows - 1) * length +
                         min(column, length - 1)];
    sb_entry_at(shared, i) = sb_entry_of(column < length ? key : (KEY)-1, column);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  sb_each(k, 16) x[k] = shared[17 * item + k];
  sb_each(top, 4) if (top < ROW_BITS) sb_bitonic_steps(x, 16 * item, 0, top, top + 1);
  sb_each(k, 16) shared[17 * item + k] = x[k];
  barrier(CLK_LOCAL_MEM_FENCE);

  UNROLLED for (int merge = 5; merge <= ROW_BITS; ++merge) {
    UNROLLED for (int top = merge - 1; top >= 0; top -= 4) {
      const int low = max(top - 3, 0);
      const uint first = item >> low << (low + 4) | (item & ((1 << low) - 1));
      __local sb_entry* const own = &sb_entry_at(shared, first);
      sb_each(k, 16) x[k] = sb_entry_at(own, k << low);
      sb_bitonic_steps(x, first, low, top, merge);
      sb_each(k, 16) sb_entry_at(own, k << low) = x[k];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }

  sb_each(k, 16) {
    const uint i = k * GROUP + item;
    const sb_index row = first_row + (i >> ROW_BITS);
    const sb_index column = i % (1 << ROW_BITS);
    if (row < rows && column < length)
      order[row * length + column] = sb_index_in(sb_entry_at(shared, i));
  }
}
)cl";
}  // namespace samebits::kernels
