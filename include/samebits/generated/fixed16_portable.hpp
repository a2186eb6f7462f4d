// Made from kernels/products/fixed16_portable.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view fixed16_portable = R"cl(// Products of the operands of fixed16.cl on any device. Each function adds a tile of TILE_ROWS by
// TILE_COLUMNS results to the work item's `sums`. Those outside the matrix may get any value.

static inline int sb_dot16(uint4 a, uint4 b, int sum) {
  return sb_dot4(a.w, b.w, sb_dot4(a.z, b.z, sb_dot4(a.y, b.y, sb_dot4(a.x, b.x, sum))));
}

// For fewer than 8 rows, where all the time goes to reading the columns. A tile has 8 columns.
// Each 32 work items take one run of them, and then item i scales result i, in row-major order.
static inline void sb_add_few_rows(float* sums, sb_tile t, __local int* totals) {
  enum { runs = (GROUP + 31) / 32, results = TILE_ROWS * 8, own = (results + GROUP - 1) / GROUP };
  const int item = get_local_id(0);
  sb_rolled for (sb_index slab = t.slab; slab < t.stop; slab += 8 * runs) {
    float scale_a[own][runs], scale_b[own][runs];
    sb_each(o, own) sb_each(r, runs) {
      const sb_index run = min(slab + 8 * r, t.stop - 1) >> 3;
      scale_a[o][r] = sb_scale_of(t.a, (item + o * GROUP) / 8, run);
      scale_b[o][r] = sb_scale_of(t.b, t.column + (item + o * GROUP) % 8, run);
    }
    sb_rolled for (int i = item; i < 32 * runs && slab + i / 32 * 8 < t.stop; i += GROUP) {
      const sb_index first = slab + i / 32 * 8;
      const sb_index column = min(t.column + i % 8, t.b.lines - 1);
      uint4 high[8], low[8];
      sb_each(s, 8) {
        const sb_index chunk = min(first + s, t.stop - 1) * 4 + i / 8 % 4;
        __global const uint4* const b = t.b.chunks + sb_chunk_at(t.b.lines, column, chunk);
        high[s] = b[0];
        low[s] = b[sb_plane_step(t.b.lines)];
      }
      sb_rolled for (int row = 0; row < min(t.a.lines, (sb_index)TILE_ROWS); ++row) {
        int total = 0;
        sb_each(s, 8) {
          const sb_index chunk = min(first + s, t.stop - 1) * 4 + i / 8 % 4;
          __global const uint4* const a = t.a.chunks + sb_chunk_at(t.a.lines, row, chunk);
          const int cross = sb_dot16(a[sb_plane_step(t.a.lines)], high[s], 0);
          const int all = sb_dot16(a[0], high[s], 0) * 256 + sb_dot16(a[0], low[s], cross);
          total += first + s < t.stop ? all : 0;
        }
        totals[(i / 32 * results + row * 8 + i % 8) * 4 + i / 8 % 4] = total;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    sb_each(o, own) sb_each(r, runs) {
      const int result = item + o * GROUP;
      if (result / 8 < min(t.a.lines, (sb_index)TILE_ROWS) && slab + 8 * r < t.stop) {
        const int4 four = ((__local const int4*)totals)[r * results + result];
        sums[o] =
            sb_add_run(sums[o], four.x + four.y + four.z + four.w, scale_a[o][r], scale_b[o][r]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// A *word* is what one multiplication takes: four bytes, or else one byte as a float. A run's sums
// of those stay below 2^24, so floats hold them exactly, and GPUs multiply floats most quickly.
// sb_dot4 comes first, since it decides on SB_HAS_DOT4.
#if defined(SB_HAS_DOT4)
#define SB_WORD int
#define SB_WORD4 int4
#define SB_WORDS_IN_CHUNK 4
#define SB_WORD_OF(words, i) (words)[i]
#define sb_add_words(a, b, sum) sb_dot4(a, b, sum)
#else
#define SB_WORD float
#define SB_WORD4 float4
#define SB_WORDS_IN_CHUNK 16
#define SB_WORD_OF(words, i) (float)(char)((words)[(i) / 4] >> (i) % 4 * 8)
#define sb_add_words(a, b, sum) (HAS_FMA ? fma(a, b, sum) : (a) * (b) + (sum))
#endif

// For a GPU without tensor cores. A work item has 4 rows, and 4 columns in each half of the tile.
// Local memory holds one chunk, as (planes, words, lines), while the next is on its way.
static inline void sb_add_tile(float* sums, sb_tile t, __local int* shared) {
  enum { lines = TILE_ROWS + TILE_COLUMNS, own = (lines + GROUP - 1) / GROUP };
  enum { plane = SB_WORDS_IN_CHUNK * lines, across = TILE_COLUMNS / 8 };
  __local SB_WORD* const words = (__local SB_WORD*)shared;
  const int item = get_local_id(0);
  const int my_row = item / across * 4;
  const int my_column = item % across * 4;

  __global const uint4* from[own];
  sb_index pitch[own];
  uint next[own][2][4];
  sb_each(o, own) {
    const int line = item + o * GROUP;
    const bool is_row = line < TILE_ROWS;
    pitch[o] = is_row ? t.a.lines : t.b.lines;
    const sb_index in_matrix = is_row ? t.row + line : t.column + line - TILE_ROWS;
    from[o] = (is_row ? t.a.chunks : t.b.chunks) + sb_chunk_at(8, min(in_matrix, pitch[o] - 1), 0);
    sb_each(p, 2) sb_load16(next[o][p], from[o], sb_chunk_at(pitch[o], 0, t.slab * 4) + 8 * p);
  }
  sb_rolled for (sb_index slab = t.slab; slab < t.stop; slab += 8) {
    SB_WORD high[32], cross[32];
    sb_each(i, 32) high[i] = cross[i] = 0;
    sb_rolled for (sb_index chunk = slab * 4; chunk < min(slab + 8, t.stop) * 4; ++chunk) {
      barrier(CLK_LOCAL_MEM_FENCE);
      sb_each(o, own) sb_each(p, 2) {
        if (item + o * GROUP < lines) {
          sb_each(w, SB_WORDS_IN_CHUNK) {
            words[p * plane + w * lines + item + o * GROUP] = SB_WORD_OF(next[o][p], w);
          }
        }
        const sb_index at = sb_chunk_at(pitch[o], 0, min(chunk + 1, t.stop * 4 - 1));
        sb_load16(next[o][p], from[o], at + 8 * p);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      _Pragma("unroll 4") for (int w = 0; w < SB_WORDS_IN_CHUNK; ++w) {
        SB_WORD a[2][4], b[2][8];
        sb_each(p, 2) {
          __local const SB_WORD* const line = words + p * plane + w * lines;
          vstore4(*(__local const SB_WORD4*)(line + my_row), 0, a[p]);
          sb_each(h, 2) {
            vstore4(*(__local const SB_WORD4*)(line + TILE_ROWS + h * across * 4 + my_column), h,
                    b[p]);
          }
        }
        sb_each(i, 32) high[i] = sb_add_words(a[0][i / 8], b[0][i % 8], high[i]);
        sb_each(i, 32) cross[i] = sb_add_words(a[0][i / 8], b[1][i % 8], cross[i]);
        sb_each(i, 32) cross[i] = sb_add_words(a[1][i / 8], b[0][i % 8], cross[i]);
      }
    }
    sb_each(i, 32) {
      const sb_index column = t.column + i % 8 / 4 * across * 4 + my_column + i % 4;
      sums[i] = sb_add_run(sums[i], (int)high[i] * 256 + (int)cross[i],
                           sb_scale_of(t.a, t.row + my_row + i / 8, slab >> 3),
                           sb_scale_of(t.b, column, slab >> 3));
    }
  }
}

// Widens a run of `count` lines from `first` on. Each chunk becomes 32 shorts: its terms and their
// high bytes if these are rows, and else their high and their low bytes.
static inline void sb_widen_run(__local short* to, sb_packed x, sb_index first, int count,
                                sb_index slab, int chunks, bool are_rows) {
  for (int group = 0; group < count; group += 8) {
    for (int c = 0; c < chunks; ++c) {
      for (int l = group; l < min(group + 8, count); ++l) {
        __global const char16* const from =
            (__global const char16*)x.chunks +
            sb_chunk_at(x.lines, min(first + l, x.lines - 1), slab * 4 + c);
        const short16 high = convert_short16(from[0]);
        const short16 low = convert_short16(from[sb_plane_step(x.lines)]);
        __local short16* const line = (__local short16*)(to + l * LINE_PITCH);
        line[2 * c] = are_rows ? high * (short)256 + low : high;
        line[2 * c + 1] = are_rows ? high : low;
      }
    }
  }
}

// For a CPU, whose one work item has the whole tile. A run's total is then a dot product of shorts,
// which compilers know the instructions for.
static inline void sb_add_tile_alone(float* sums, sb_tile t, __local int* shared) {
  enum { together = TILE_ROWS < 4 ? TILE_ROWS : 4 };
  __local short* const a = (__local short*)shared;
  __local short* const b = a + TILE_ROWS * LINE_PITCH;
  const int rows =
      (min(t.a.lines - t.row, (sb_index)TILE_ROWS) + together - 1) / together * together;
  const int columns = (min(t.b.lines - t.column, (sb_index)TILE_COLUMNS) + 3) & ~3;
  for (sb_index slab = t.slab; slab < t.stop; slab += 8) {
    const int chunks = min(t.stop - slab, (sb_index)8) * 4;
    sb_widen_run(a, t.a, t.row, rows, slab, chunks, true);
    sb_widen_run(b, t.b, t.column, columns, slab, chunks, false);
    for (int i = 0; i < rows; i += together) {
      for (int j = 0; j < columns; j += 4) {
        __local const short* const x = a + i * LINE_PITCH;
        __local const short* const y = b + j * LINE_PITCH;
        int totals[together * 4];
        sb_taps(n, together * 4) totals[n] = 0;
        _Pragma("clang loop vectorize_width(16) interleave_count(1)") for (long k = 0;
                                                                           k < chunks * 32; ++k) {
          sb_taps(n, together * 4) {
            totals[n] += (x + n / 4 * LINE_PITCH)[k] * (y + n % 4 * LINE_PITCH)[k];
          }
        }
        sb_taps(n, together * 4) {
          float* const sum = sums + (i + n / 4) * TILE_COLUMNS + j + n % 4;
          *sum = sb_add_run(*sum, totals[n], sb_scale_of(t.a, t.row + i + n / 4, slab >> 3),
                            sb_scale_of(t.b, t.column + j + n % 4, slab >> 3));
        }
      }
    }
  }
}
)cl";
}  // namespace samebits::kernels
