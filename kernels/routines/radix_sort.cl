// One pass of a radix sort of long rows of unsigned keys, of type KEY, by the byte at `shift`. A
// row is cut into parts. Three kernels count each part's digits, add the counts up, and move each
// part's keys and their indices to their places. The first pass makes the indices, and the last one
// stores only those, as longs.

#define sb_digit(key, shift) (uint)((ulong)(key) >> (shift)&255)

typedef struct {
  sb_index row;    // where it starts
  sb_index first;  // in the row
  sb_index stop;
} sb_radix_part;

static inline sb_radix_part sb_radix_part_of(sb_index part, sb_index length, sb_index part_length,
                                             sb_divisor by_parts) {
  const sb_index first = sb_remainder(part, by_parts) * part_length;
  const sb_radix_part made = {sb_quotient(part, by_parts) * length, first,
                              first + min(part_length, length - first)};
  return made;
}

// An item takes one digit of one row. Each part's count becomes the sum of those before it.
static inline void sb_radix_sum(sb_index item, __global uint* counts, __global uint* totals,
                                sb_index parts) {
  counts += item / 256 * parts * 256 + item % 256;
  uint sum = 0;
  for (sb_index first = 0; first < parts; first += 32) {
    uint some[32];
    sb_each(k, 32) some[k] = first + k < parts ? counts[(first + k) * 256] : 0;
    sb_each(k, 32) {
      if (first + k < parts) counts[(first + k) * 256] = sum;
      sum += some[k];
    }
  }
  totals[item] = sum;
}

// For a CPU, an item takes a part.

static inline void sb_radix_count_alone(sb_index part, __global const KEY* keys,
                                        __global uint* counts, sb_index length,
                                        sb_index part_length, sb_divisor by_parts, sb_index shift) {
  const sb_radix_part own = sb_radix_part_of(part, length, part_length, by_parts);
  uint seen[256];
  for (int d = 0; d < 256; ++d) seen[d] = 0;
  for (sb_index i = own.first; i < own.stop; ++i) ++seen[sb_digit(keys[own.row + i], shift)];
  for (int d = 0; d < 256; ++d) counts[part * 256 + d] = seen[d];
}

static inline void sb_radix_move_alone(sb_index part, __global const KEY* keys,
                                       __global const uint* counts, sb_index length,
                                       sb_index part_length, sb_divisor by_parts, sb_index shift,
                                       __global const uint* totals, __global const uint* indices,
                                       __global KEY* moved_keys, __global uint* moved_indices,
                                       __global long* order, sb_index is_last) {
  const sb_radix_part own = sb_radix_part_of(part, length, part_length, by_parts);
  uint next[256];
  for (uint d = 0, before = 0; d < 256; before += totals[sb_quotient(part, by_parts) * 256 + d++])
    next[d] = before + counts[part * 256 + d];
  for (sb_index i = own.first; i < own.stop; ++i) {
    const KEY key = keys[own.row + i];
    const uint index = shift == 0 ? i : indices[own.row + i];
    const sb_index to = own.row + next[sb_digit(key, shift)]++;
    if (is_last) {
      order[to] = index;
    } else {
      moved_keys[to] = key;
      moved_indices[to] = index;
    }
  }
}

// For a GPU, a work group of GROUP items takes a part, in tiles of EACH keys for each item.

#define sb_digits(d) for (uint d = get_local_id(0); d < 256; d += GROUP)

static inline void sb_radix_count(__global const KEY* keys, __global uint* counts, sb_index length,
                                  sb_index part_length, sb_divisor by_parts, sb_index shift,
                                  __local uint* seen) {
  const sb_index part = get_group_id(0);
  const sb_radix_part own = sb_radix_part_of(part, length, part_length, by_parts);
  sb_digits(d) seen[d] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (sb_index first = own.first + get_local_id(0); first < own.stop; first += GROUP * EACH) {
    KEY key[EACH];
    sb_each(k, EACH) key[k] = keys[own.row + min(first + k * GROUP, own.stop - 1)];
    sb_each(k, EACH) if (first + k * GROUP < own.stop) atomic_inc(seen + sb_digit(key[k], shift));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_digits(d) counts[part * 256 + d] = seen[d];
}

// sums[d] becomes the sum of the 256 counts before it. `sums` has room for 16 more.
static inline void sb_radix_sum_digits(__local const uint* counts, __local uint* sums) {
  const uint item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < 16) {
    uint sum = 0;
    sb_each(k, 16) sum += counts[16 * item + (k + item) % 16];
    sums[256 + item] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_digits(d) {
    uint sum = 0;
    sb_each(k, 15) sum +=
        (k < d / 16 ? sums[256 + k] : 0) + (k < d % 16 ? counts[d / 16 * 16 + k] : 0);
    sums[d] = sum;
  }
}

// The 32 neighbouring items of a warp take 32 neighbouring keys at a time. Those with one digit
// find each other by setting their bits in a mask, which tells each how many of them come before
// it. The tile is put in order in local memory first, so that its stores go to runs of places.
static inline void sb_radix_move(__global const KEY* keys, __global const uint* counts,
                                 sb_index length, sb_index part_length, sb_divisor by_parts,
                                 sb_index shift, __global const uint* totals,
                                 __global const uint* indices, __global KEY* moved_keys,
                                 __global uint* moved_indices, __global long* order,
                                 sb_index is_last, __local KEY* tile_keys,
                                 __local uint* tile_indices, __local uint* by_warp,
                                 __local uint* tables) {
  __local uint* const next = tables;              // the place in the row of a digit's next key
  __local uint* const in_tile = tables + 256;     // how many keys of the tile have the digit
  __local uint* const tile_start = tables + 512;  // and where the first of them goes in the tile
  const uint item = get_local_id(0);
  const uint lane = item % 32;
  __local uint* const masks = tile_indices + item / 32 * 256;
  __local uint* const seen = by_warp + item / 32 * 256;
  const sb_index part = get_group_id(0);
  const sb_radix_part own = sb_radix_part_of(part, length, part_length, by_parts);

  sb_digits(d) in_tile[d] = totals[sb_quotient(part, by_parts) * 256 + d];
  sb_radix_sum_digits(in_tile, tile_start);
  sb_digits(d) next[d] = tile_start[d] + counts[part * 256 + d];

  for (sb_index first = own.first; first < own.stop; first += GROUP * EACH) {
    // What lies past the part's end has the greatest key, and so stays at the tile's end.
    KEY key[EACH];
    uint index[EACH];
    sb_each(k, EACH) {
      const sb_index i = first + (item - lane) * EACH + k * 32 + lane;
      key[k] = i < own.stop ? keys[own.row + i] : (KEY)-1;
      index[k] = shift > 0 && i < own.stop ? indices[own.row + i] : i;
    }
    sb_each(k, 8) masks[32 * k + lane] = seen[32 * k + lane] = 0;
    WARP_BARRIER;

    ushort rank[EACH];
    sb_each(k, EACH) {
      const uint d = sb_digit(key[k], shift);
      atomic_or(masks + d, 1u << lane);
      WARP_BARRIER;
      const uint alike = masks[d];
      rank[k] = seen[d] + popcount(alike & ((1u << lane) - 1));
      WARP_BARRIER;
      if (alike >> lane == 1) {
        masks[d] = 0;
        seen[d] = rank[k] + 1;
      }
      WARP_BARRIER;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    sb_digits(d) {
      uint sum = 0;
      sb_each(w, GROUP / 32) {
        const uint count = by_warp[w * 256 + d];
        by_warp[w * 256 + d] = sum;
        sum += count;
      }
      in_tile[d] = sum;
    }
    sb_radix_sum_digits(in_tile, tile_start);
    barrier(CLK_LOCAL_MEM_FENCE);
    sb_each(k, EACH) {
      const uint d = sb_digit(key[k], shift);
      const uint to = tile_start[d] + seen[d] + rank[k];
      tile_keys[to] = key[k];
      tile_indices[to] = index[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    sb_each(k, EACH) {
      const uint i = k * GROUP + item;
      const uint d = sb_digit(tile_keys[i], shift);
      const sb_index to = own.row + (next[d] + i - tile_start[d]);
      if (first + i >= own.stop) continue;
      if (is_last) {
        order[to] = tile_indices[i];
      } else {
        moved_keys[to] = tile_keys[i];
        moved_indices[to] = tile_indices[i];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    sb_digits(d) next[d] += in_tile[d];
  }
}
