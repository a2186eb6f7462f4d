// Made from kernels/routines/scatter.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view scatter = R"cl(// Scatters of ELEMENTs to POSITIONs. A kernel that combines defines FOLD(a, b) and CANONICAL(x).

// An item copies 16 bytes, at once if IS_ALIGNED.
static inline void sb_scatter_copy(sb_index item, __global const ELEMENT* x, __global ELEMENT* y,
                                   sb_index count) {
  const int lanes = 16 / sizeof(ELEMENT);
  const sb_index first = item * lanes;
  if (IS_ALIGNED && first + lanes <= count) {
    *(__global uint4*)(y + first) = *(__global const uint4*)(x + first);
  } else {
    for (sb_index i = first; i < min(first + lanes, count); ++i) y[i] = x[i];
  }
}

// One item applies all updates. That is as quick as any way on a CPU.
static inline void sb_scatter_in_turn(sb_index item, __global const POSITION* positions,
                                      __global const ELEMENT* updates, __global ELEMENT* y,
                                      sb_index count, sb_index width) {
  for (sb_index j = 0; j < count && width > 1; ++j) {
    __global ELEMENT* const row = y + positions[j] * width;
    for (sb_index i = 0; i < width; ++i) {
      const ELEMENT folded = FOLD(row[i], updates[j * width + i]);
      row[i] = CANONICAL(folded);
    }
  }
  for (sb_index j = 0; j < count && width == 1; ++j) {
    const POSITION at = positions[j];
    if (at < 0) continue;
    const ELEMENT folded = FOLD(y[at], updates[j]);
    y[at] = folded;
    // `volatile` keeps this a branch. AVX-512 would select by a masked load of the NaN, which takes
    // 200 ns for as long as nothing has touched the constant's page.
    if (isnan((float)folded)) ((volatile __global ELEMENT*)y)[at] = CANONICAL(folded);
  }
}

// On a GPU, three launches replace elements. They clear the `latest` update of each position that
// has any, find it, and apply it. If most have one, it is quicker to clear them all.
static inline void sb_scatter_latest(sb_index j, __global const POSITION* positions,
                                     __global const ELEMENT* updates, __global ELEMENT* y,
                                     __global uint* latest, sb_index turn) {
  const POSITION at = positions[j];
  if (at < 0) return;
  if (turn == 0) atomic_xchg(latest + at, 0u);
  if (turn == 1) atomic_max(latest + at, (uint)j);
  if (turn == 2 && latest[at] == (uint)j) y[at] = updates[j];
}

// To combine them, a GPU first sorts the updates by their positions.
static inline void sb_scatter_arrange(sb_index j, __global const POSITION* positions,
                                      __global const ELEMENT* updates, __global const long* order,
                                      __global POSITION* sorted_positions,
                                      __global ELEMENT* sorted_updates) {
  sorted_positions[j] = positions[order[j]];
  sorted_updates[j] = updates[order[j]];
}

// The item at the first update of a position applies them all. It finds their end by doubling and
// halving a step, and then reads many at once.
static inline void sb_scatter_sorted(sb_index j, __global const POSITION* positions,
                                     __global const ELEMENT* updates, __global ELEMENT* y,
                                     sb_index count) {
  const POSITION at = positions[j];
  if (j > 0 && positions[j - 1] == at) return;
  sb_index last = j;
  sb_index step = 1;
  for (; last + step < count && positions[last + step] == at; step *= 2) last += step;
  while ((step /= 2) > 0) last += last + step < count && positions[last + step] == at ? step : 0;

  ELEMENT value = y[at];
  for (; j + 64 <= last; j += 64) {
    ELEMENT some[64];
    sb_each(k, 64) some[k] = updates[j + k];
    sb_each(k, 64) value = FOLD(value, some[k]);
  }
  for (; j <= last; ++j) value = FOLD(value, updates[j]);
  y[at] = CANONICAL(value);
}

// The same for rows, which stay where they lie. An item has one column.
static inline void sb_scatter_rows(sb_index item, __global const POSITION* positions,
                                   __global const ELEMENT* updates, __global const long* order,
                                   __global ELEMENT* y, sb_index count, sb_index width,
                                   sb_divisor by_width) {
  sb_index j = sb_quotient(item, by_width);
  const sb_index column = item - j * width;
  const POSITION at = positions[order[j]];
  if (j > 0 && positions[order[j - 1]] == at) return;

  ELEMENT value = y[at * width + column];
  for (; j + 32 <= count && positions[order[j + 31]] == at; j += 32) {
    ELEMENT some[32];
    sb_each(k, 32) some[k] = updates[(sb_index)order[j + k] * width + column];
    sb_each(k, 32) value = FOLD(value, some[k]);
  }
  for (; j < count && positions[order[j]] == at; ++j)
    value = FOLD(value, updates[(sb_index)order[j] * width + column]);
  y[at * width + column] = CANONICAL(value);
}
)cl";
}  // namespace samebits::kernels
