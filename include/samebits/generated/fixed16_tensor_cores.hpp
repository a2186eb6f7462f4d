// Made from kernels/products/fixed16_tensor_cores.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view fixed16_tensor_cores = R"cl(// Products of the operands of fixed16.cl on NVIDIA's tensor cores. A warp has WARP_ROWS by
// WARP_COLUMNS results of the tile, as matrices of 16 by 8. Of each, a work item has two neighbours
// in each of two rows, 8 apart. Local memory is a ring of STAGES stages.

// Starts to copy half a slab of `count` lines, from `first` on. A warp takes a group at a time.
static inline void sb_copy_half_slab(uint address, sb_packed x, sb_index first, int count,
                                     sb_index step) {
  const int item = get_local_id(0);
  __global const uint4* const from =
      x.chunks + ((step >> 1) * x.lines * 8 + (step & 1) * 32 + item % 32);
  sb_each(i, count * 4 / GROUP) {
    const sb_index line = min(first + (i * GROUP + item) / 32 * 8, x.lines - 8);
    sb_start_copy(address + (i * GROUP + item) * 16, from + line * 8, true);
  }
}

static inline void sb_copy_step(uint address, sb_tile t, sb_index step) {
  if (step < 2 * t.stop) {
    sb_copy_half_slab(address, t.a, t.row, TILE_ROWS, step);
    sb_copy_half_slab(address + TILE_ROWS * 64, t.b, t.column, TILE_COLUMNS, step);
  }
  sb_end_batch();
}

// With `mma.sync`. A stage holds a *step*, which is half a slab.
static inline void sb_add_tile_by_warps(float* sums, sb_tile t, __local int* shared) {
  enum { down = WARP_ROWS / 16, across = WARP_COLUMNS / 8, count = down * across * 4 };
  enum { stage_bytes = (TILE_ROWS + TILE_COLUMNS) * 64 };
  const int lane = get_local_id(0) % 32;
  const int warp_row = get_local_id(0) / 32 / (TILE_COLUMNS / WARP_COLUMNS) * WARP_ROWS;
  const int warp_column = get_local_id(0) / 32 % (TILE_COLUMNS / WARP_COLUMNS) * WARP_COLUMNS;
  const uint ring = sb_address(shared);
  const uint own_a = ring + warp_row * 64 + lane / 8 % 2 * 512 + lane / 16 * 256 + lane % 8 * 16;
  const uint own_b =
      ring + (TILE_ROWS + warp_column) * 64 + lane / 8 % 2 * 256 + lane / 16 * 128 + lane % 8 * 16;
  sb_each(s, STAGES - 1) sb_copy_step(ring + s * stage_bytes, t, 2 * t.slab + s);
  int ready = 0;
  int filled = (STAGES - 1) * stage_bytes;
  sb_rolled for (sb_index slab = t.slab; slab < t.stop; slab += 8) {
    int high[count], cross[count];
    sb_each(i, count) high[i] = cross[i] = 0;
    sb_rolled for (sb_index step = 2 * slab; step < 2 * min(slab + 8, t.stop); ++step) {
      asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
      barrier(CLK_LOCAL_MEM_FENCE);
      uint b[across][4];  // high, high, low, low
      sb_each(j, across) sb_read_matrices(b[j], own_b + ready + j * 512);
      sb_each(i, down) {
        uint a[2][4];
        sb_each(p, 2) sb_read_matrices(a[p], own_a + ready + i * 1024 + p * 128);
        const int first = i * across * 4;
        sb_each(j, across) sb_multiply_matrices("s8.s8", cross + first + 4 * j, a[0], b[j] + 2);
        sb_each(j, across) sb_multiply_matrices("s8.s8", high + first + 4 * j, a[0], b[j]);
        sb_each(j, across) sb_multiply_matrices("s8.s8", cross + first + 4 * j, a[1], b[j]);
        if (i == 0) sb_copy_step(ring + filled, t, step + STAGES - 1);
      }
      filled = ready;
      ready = ready == (STAGES - 1) * stage_bytes ? 0 : ready + stage_bytes;
    }
    float scale_a[down * 2], scale_b[across * 2];
    sb_each(i, down * 2) {
      scale_a[i] = sb_scale_of(t.a, t.row + warp_row + i * 8 + lane / 4, slab >> 3);
    }
    sb_each(j, across * 2) {
      const int column = warp_column + j / 2 * 8 + lane % 4 * 2 + j % 2;
      scale_b[j] = sb_scale_of(t.b, t.column + column, slab >> 3);
    }
    sb_each(i, count) {
      sums[i] =
          sb_add_run(sums[i], high[i] * 256 + cross[i], scale_a[i / 4 / across * 2 + i / 2 % 2],
                     scale_b[i / 4 % across * 2 + i % 2]);
    }
  }
}

// The rest is for Hopper. A work group takes one tile after another, and its ring runs on from each
// into the next. A stage holds a slab of the rows and of the columns and, if that ends a run, their
// scales. After the stages come a gate for each that opens when it is full, and one for when it is
// free. A *turn* counts stages twice round the ring, so that it also tells a gate's parity.
typedef struct {
  uint start;
  int taken, filled;  // turns
  sb_index fetched;   // slabs, from the current tile's first on
} sb_ring;

static inline int sb_next_turn(int turn) { return turn == 2 * STAGES - 1 ? 0 : turn + 1; }

static inline int sb_stage_of(int turn) { return turn < STAGES ? turn : turn - STAGES; }

#define sb_stage_bytes ((TILE_ROWS + TILE_COLUMNS) * 132)

static inline uint sb_full_gate(uint start, int turn) {
  return start + STAGES * sb_stage_bytes + sb_stage_of(turn) * 16;
}

static inline uint sb_free_gate(uint start, int turn) { return sb_full_gate(start, turn) + 8; }

static inline sb_ring sb_open_ring(void) {
  sb_ring ring = {0, 0, 0, 0};
  sb_declare_local(ring.start, RING_BYTES);
  if (get_local_id(0) == 0) {
    sb_each(s, STAGES) sb_start_gate(sb_full_gate(ring.start, s), 1);
    sb_each(s, STAGES) sb_start_gate(sb_free_gate(ring.start, s), GROUP / 32);
    sb_publish_local();
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return ring;
}

// Lines outside the matrix keep what the stage held before.
static inline void sb_fill_stage(uint start, int turn, sb_tile t, sb_index slab) {
  const uint stage = start + sb_stage_of(turn) * sb_stage_bytes;
  const uint full = sb_full_gate(start, turn);
  const int rows = min(t.a.lines - t.row, (sb_index)TILE_ROWS);
  const int columns = min(t.b.lines - t.column, (sb_index)TILE_COLUMNS);
  const bool ends_run = (slab & 7) == 7 || slab + 1 == t.stop;
  sb_await_gate(sb_free_gate(start, turn), (int)(turn < STAGES));
  sb_arrive_expecting(full, (rows + columns) * (ends_run ? 132 : 128));
  sb_start_bulk_copy(stage, t.a.chunks + (slab * t.a.lines + t.row) * 8, rows * 128, full);
  sb_start_bulk_copy(stage + TILE_ROWS * 128, t.b.chunks + (slab * t.b.lines + t.column) * 8,
                     columns * 128, full);
  if (!ends_run) return;
  const uint scales = stage + (TILE_ROWS + TILE_COLUMNS) * 128;
  sb_start_bulk_copy(scales, t.a.scales + ((slab >> 3) * t.a.lines + t.row), rows * 4, full);
  sb_start_bulk_copy(scales + TILE_ROWS * 4, t.b.scales + ((slab >> 3) * t.b.lines + t.column),
                     columns * 4, full);
}

// One work item asks for slabs until `wanted` are fetched, counted from the first of `t`.
static inline void sb_fetch(sb_ring* ring, sb_tile t, sb_tile next, sb_index wanted) {
  const sb_index own = t.stop - t.slab;
  sb_rolled for (; ring->fetched < min(wanted, own + next.stop - next.slab); ++ring->fetched) {
    if (get_local_id(0) == GROUP - 32) {
      if (ring->fetched < own) {
        sb_fill_stage(ring->start, ring->filled, t, t.slab + ring->fetched);
      } else {
        sb_fill_stage(ring->start, ring->filled, next, next.slab + ring->fetched - own);
      }
    }
    sb_sync_warp();
    ring->filled = sb_next_turn(ring->filled);
  }
}

static inline void sb_free_stage(uint start, int turn) {
  sb_sync_warp();
  if (get_local_id(0) % 32 == 0) sb_arrive(sb_free_gate(start, turn));
}

// With `wgmma`. Each four warps have 64 rows, and all the columns. All stages but one are filling.
// If there is no `next` tile, it has no slabs.
static inline void sb_add_tile_by_warp_groups(float* sums, sb_tile t, sb_tile next, sb_ring* ring) {
  enum { count = TILE_COLUMNS / 2 };
  const int item = get_local_id(0);
  int high[count], cross[count];
  sb_each(i, count) high[i] = cross[i] = 0;
  sb_fetch(ring, t, next, STAGES - 1);
  sb_rolled for (sb_index first = t.slab; first < t.stop; first += 8) {
    int last = 0;
    sb_rolled for (sb_index slab = first; slab < min(first + 8, t.stop); ++slab) {
      const uint stage = ring->start + sb_stage_of(ring->taken) * sb_stage_bytes;
      sb_await_gate(sb_full_gate(ring->start, ring->taken), (int)(ring->taken >= STAGES));
      const ulong a = sb_matrix_in_halves(stage + item / 128 * 8192);
      const ulong b = sb_matrix_in_halves(stage + TILE_ROWS * 128);
      sb_begin_products();
      sb_each(h, 2) {
        // These count 16 bytes: 32 to the slab's second half, and 8 to the low plane.
        const int keeps = h > 0 || slab > first;
        WGMMA(high, a + 32 * h, b + 32 * h, keeps);
        WGMMA(cross, a + 32 * h + 8, b + 32 * h, keeps);
        WGMMA(cross, a + 32 * h, b + 32 * h + 8, 1);
      }
      sb_end_products();
      sb_await_products(1);
      if (slab > first) sb_free_stage(ring->start, last);
      sb_fetch(ring, t, next, slab - t.slab + STAGES);
      last = ring->taken;
      ring->taken = sb_next_turn(last);
    }
    const uint scales =
        ring->start + sb_stage_of(last) * sb_stage_bytes + (TILE_ROWS + TILE_COLUMNS) * 128;
    float scale_a[2];
    sb_each(i, 2) {
      asm volatile("ld.shared.f32 %0, [%1];"
                   : "=f"(scale_a[i])
                   : "r"(scales + (item / 32 * 16 + i * 8 + item % 32 / 4) * 4)
                   : "memory");
    }
    sb_await_products(0);
    sb_pin_sums(high, count);
    sb_pin_sums(cross, count);
    sb_each(j, count / 4) {
      float scale_b[2];
      asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
                   : "=f"(scale_b[0]), "=f"(scale_b[1])
                   : "r"(scales + (TILE_ROWS + j * 8 + item % 4 * 2) * 4)
                   : "memory");
      sb_each(e, 4) {
        const int i = j * 4 + e;
        sums[i] = sb_add_run(sums[i], high[i] * 256 + cross[i], scale_a[e / 2], scale_b[e % 2]);
      }
    }
    sb_free_stage(ring->start, last);
  }
  ring->fetched -= t.stop - t.slab;
}
)cl";
}  // namespace samebits::kernels
