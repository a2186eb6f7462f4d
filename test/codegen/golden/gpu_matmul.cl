__kernel __attribute__((reqd_work_group_size(128, 1, 1)))
void fused(__global float* out0, long out0_base, __global const float* in1, long in1_base,
    __global const float* in2, long in2_base, float c3, sb_index stride5,
    sb_index stride6, sb_index stride7, sb_index last8, sb_index stride10,
    sb_index stride11, sb_index stride12, sb_index last13, sb_divisor band_height14,
    sb_divisor across15, sb_divisor bands16, sb_index band_height17, sb_index terms18,
    sb_index extent22, sb_index extent23, sb_index stride26, sb_index stride27,
    sb_index stride28, sb_index stride29, sb_index stride30, sb_index stride31) {
  __local float local_a[2112] __attribute__((aligned(128)));
  __local float local_b[2112] __attribute__((aligned(128)));
  out0 += out0_base;
  in1 += in1_base;
  in2 += in2_base;
  const sb_index tile = get_group_id(0);
  const sb_index band_column = sb_quotient(tile, band_height14);
  const sb_index band = sb_quotient(band_column, across15);
  const sb_index batch = sb_quotient(band, bands16);
  const sb_index first_row = (sb_remainder(band, bands16) * band_height17 + sb_remainder(tile, band_height14)) * 128;
  const sb_index first_column = sb_remainder(band_column, across15) * 128;
  const int item = get_local_id(0);
  const int my_row = item / 64 * 4 + item % 32 / 16 * 2 + item % 2;
  const int my_column = item / 32 % 2 * 8 + item / 2 % 8;
  const sb_index first = 0;
  sb_index stop = terms18;
  float v19[128];
  sb_each(r, 16) sb_lanes(l, 8) v19[r * 8 + l] = 0;
  int buffer = 0;
  sb_index k = first;
  {
    const sb_index next = first;
    float v4[8];
    sb_each(r, 2) {
      const sb_index at = first_row * stride5 + next + (item % 2 * 4) + (item / 2 % 64) * stride6 + r * stride7;
      uint w[4];
      sb_each(k, 1) sb_load16(w + k * 4, in1, sb_clamp((at >> 2) + k, last8));
      sb_lanes(l, 4) v4[r * 4 + l] = as_float(sb_get4(w, l));
    }
    float v9[8];
    sb_each(r, 2) {
      const sb_index at = first_column + next * stride10 + (item % 32 * 4) + (item / 32 % 4) * stride11 + r * stride12;
      uint w[4];
      sb_each(k, 1) sb_load16(w + k * 4, in2, sb_clamp((at >> 2) + k, last13));
      sb_lanes(l, 4) v9[r * 4 + l] = as_float(sb_get4(w, l));
    }
    sb_each(r, 2) sb_lanes(l, 4) local_a[buffer * 1056 + ((item % 2 * 4) + l) * 132 + (item / 2 % 64) + r * 64] = v4[r * 4 + l];
    sb_each(r, 2) {
      float lanes[4];
      sb_each(l, 4) lanes[l] = v9[r * 4 + l];
      sb_write_local(float, 4, &local_b[buffer * 1056 + ((item / 32 % 4) + r * 4) * 132 + (item % 32 * 4)], lanes);
    }
  }
  float v20[512];
  float* top = v20;
  for (sb_index runs = 1;; ++runs) {
    const sb_index end = min(stop, k + 512);
    float last_a[16] = {(float)0};
    float last_b[8] = {(float)0};
    sb_rolled for (; k + 8 <= end; k += 8) {
      const sb_index next = k + 8 < stop ? k + 8 : k;
      float v4[8];
      sb_each(r, 2) {
        const sb_index at = first_row * stride5 + next + (item % 2 * 4) + (item / 2 % 64) * stride6 + r * stride7;
        uint w[4];
        sb_each(k, 1) sb_load16(w + k * 4, in1, sb_clamp((at >> 2) + k, last8));
        sb_lanes(l, 4) v4[r * 4 + l] = as_float(sb_get4(w, l));
      }
      float v9[8];
      sb_each(r, 2) {
        const sb_index at = first_column + next * stride10 + (item % 32 * 4) + (item / 32 % 4) * stride11 + r * stride12;
        uint w[4];
        sb_each(k, 1) sb_load16(w + k * 4, in2, sb_clamp((at >> 2) + k, last13));
        sb_lanes(l, 4) v9[r * 4 + l] = as_float(sb_get4(w, l));
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      sb_each(q, 2) {
        sb_each(t, 4) {
          float a[16];
          sb_each(i, 4) sb_read_local(float, 4, a + i * 4, &local_a[buffer * 1056 + (4 * q + t) * 132 + (i * 8 + my_row) * 4]);
          float b[8];
          sb_each(i, 2) sb_read_local(float, 4, b + i * 4, &local_b[buffer * 1056 + (4 * q + t) * 132 + (i * 16 + my_column) * 4]);
          sb_each(r, 16) sb_lanes(l, 8) v19[r * 8 + l] = sb_fma_float(last_a[r], last_b[l], v19[r * 8 + l]);
          sb_each(i, 16) last_a[i] = a[i];
          sb_each(i, 8) last_b[i] = b[i];
        }
      }
      buffer ^= 1;
      sb_each(r, 2) sb_lanes(l, 4) local_a[buffer * 1056 + ((item % 2 * 4) + l) * 132 + (item / 2 % 64) + r * 64] = v4[r * 4 + l];
      sb_each(r, 2) {
        float lanes[4];
        sb_each(l, 4) lanes[l] = v9[r * 4 + l];
        sb_write_local(float, 4, &local_b[buffer * 1056 + ((item / 32 % 4) + r * 4) * 132 + (item % 32 * 4)], lanes);
      }
    }
    sb_each(r, 16) sb_lanes(l, 8) v19[r * 8 + l] = sb_fma_float(last_a[r], last_b[l], v19[r * 8 + l]);
    if (end == stop) break;
    sb_rolled for (int joins = sb_joins(runs); joins > 0; --joins) {
      top -= 128;
      sb_each(i, 128) v19[i] += top[i];
    }
    sb_each(i, 128) {
      top[i] = v19[i];
      v19[i] = 0;
    }
    top += 128;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_rolled for (int t = 0; t < min(stop - k, (sb_index)8); ++t) {
    float a[16];
    sb_each(i, 4) sb_read_local(float, 4, a + i * 4, &local_a[buffer * 1056 + (t) * 132 + (i * 8 + my_row) * 4]);
    float b[8];
    sb_each(i, 2) sb_read_local(float, 4, b + i * 4, &local_b[buffer * 1056 + (t) * 132 + (i * 16 + my_column) * 4]);
    sb_each(r, 16) sb_lanes(l, 8) v19[r * 8 + l] = sb_fma_float(a[r], b[l], v19[r * 8 + l]);
  }
  sb_rolled while (top > v20) {
    top -= 128;
    sb_each(i, 128) v19[i] += top[i];
  }
  sb_each(turn, 16) {
    const sb_index row = (first_row + turn / 4 * 32 + my_row * 4 + turn % 4);
    const sb_index column = (first_column + my_column * 4);
    float v21[8];
    sb_lanes(l, 8) v21[l] = v19[0 * 8 + l];
    sb_each(r, 16) sb_lanes(l, 8) v21[l] = r == turn ? v19[r * 8 + l] : v21[l];
    if ((sb_unsigned)(row) < extent22 && column < extent23) {
      float v24[8];
      sb_each(r, 2) sb_lanes(l, 4) v24[r * 4 + l] = v21[r * 4 + l] + 0;
      float v25[8];
      sb_each(r, 2) sb_lanes(l, 4) v25[r * 4 + l] = sb_maximum_float(v24[r * 4 + l], c3);
      sb_each(r, 2) {
        if (column + r * stride31 + 4 <= extent23) {
          uint w[4] = {0u};
          sb_lanes(l, 4) sb_put4(w, l, as_uint(sb_canonical_float(v25[r * 4 + l])));
          sb_each(k, 1) sb_store16(out0 + (row * stride29 + column + r * stride30), k, w + k * 4);
        } else {
          sb_lanes(l, 4) if ((sb_unsigned)(column + l + r * stride26) < extent23) out0[row * stride27 + column + l + r * stride28] = sb_canonical_float(v25[r * 4 + l]);
        }
      }
    }
  }
}
