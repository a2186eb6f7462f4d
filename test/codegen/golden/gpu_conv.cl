__kernel __attribute__((reqd_work_group_size(128, 1, 1)))
void fused(__global float* out0, long out0_base, __global const float* in1, long in1_base,
    __global const float* in2, long in2_base, float c3, sb_index stride5,
    sb_index stride6, sb_index last7, sb_divisor divisor8, sb_divisor divisor9,
    sb_divisor divisor11, sb_divisor divisor12, sb_divisor divisor14,
    sb_divisor divisor16, sb_divisor divisor17, sb_divisor divisor19, sb_index offset22,
    sb_index stride23, sb_index stride24, sb_index stride25, sb_index stride26,
    sb_index stride27, sb_index last28, sb_divisor divisor29, sb_divisor divisor30,
    sb_index offset32, sb_index extent33, sb_divisor divisor34, sb_index offset36,
    sb_index extent37, sb_divisor band_height38, sb_divisor across39, sb_divisor bands40,
    sb_index band_height41, sb_index terms42, sb_index extent46, sb_index extent47,
    sb_index stride50, sb_divisor divisor51, sb_divisor divisor52, sb_index stride54,
    sb_divisor divisor55, sb_index stride57, sb_index stride58, sb_index stride59,
    sb_index stride60, sb_index stride61, sb_index stride62) {
  __local float local_a[1088] __attribute__((aligned(128)));
  __local float local_b[2112] __attribute__((aligned(128)));
  out0 += out0_base;
  in1 += in1_base;
  in2 += in2_base;
  const sb_index tile = get_group_id(0);
  const sb_index band_column = sb_quotient(tile, band_height38);
  const sb_index band = sb_quotient(band_column, across39);
  const sb_index batch = sb_quotient(band, bands40);
  const sb_index first_row = (sb_remainder(band, bands40) * band_height41 + sb_remainder(tile, band_height38)) * 64;
  const sb_index first_column = sb_remainder(band_column, across39) * 128;
  const int item = get_local_id(0);
  const int my_row = item / 64 * 4 + item % 32 / 16 * 2 + item % 2;
  const int my_column = item / 32 % 2 * 8 + item / 2 % 8;
  const sb_index first = 0;
  sb_index stop = terms42;
  float v43[64];
  sb_each(r, 8) sb_lanes(l, 8) v43[r * 8 + l] = 0;
  int buffer = 0;
  sb_index k = first;
  {
    const sb_index next = first;
    float v4[4];
    {
      const sb_index at = first_row * stride5 + next + (item % 2 * 4) + (item / 2 % 64) * stride6;
      uint w[4];
      sb_each(k, 1) sb_load16(w + k * 4, in2, sb_clamp((at >> 2) + k, last7));
      sb_lanes(l, 4) v4[l] = as_float(sb_get4(w, l));
    }
    const sb_index d10 = sb_remainder(sb_quotient(max((sb_index)(next), (sb_index)0), divisor8), divisor9);
    const sb_index d13 = sb_remainder(sb_quotient(max((sb_index)(next), (sb_index)0), divisor11), divisor12);
    const sb_index d15 = sb_remainder(max((sb_index)(next), (sb_index)0), divisor14);
    const sb_index d18 = sb_remainder(sb_quotient(max((sb_index)(first_column + (item % 128 * 1)), (sb_index)0), divisor16), divisor17);
    const sb_index d20 = sb_remainder(max((sb_index)(first_column + (item % 128 * 1)), (sb_index)0), divisor19);
    const sb_index d31 = sb_remainder(sb_quotient(max((sb_index)(first_column + (item % 128 * 1)), (sb_index)0), divisor29), divisor30);
    const sb_index d35 = sb_remainder(max((sb_index)(first_column + (item % 128 * 1)), (sb_index)0), divisor34);
    float v21[8];
    sb_each(r, 8) v21[r] = in1[sb_clamp(offset22 + (item / 128 % 1) * stride23 + d10 * stride24 + d13 + d15 * stride25 + d18 * stride26 + d20 + r * stride27, last28)];
    sb_lanes(l, 4) local_a[buffer * 544 + ((item % 2 * 4) + l) * 68 + (item / 2 % 64)] = v4[l];
    sb_each(r, 8) local_b[buffer * 1056 + ((item / 128 % 1) + r * 1) * 132 + (item % 128 * 1)] = (((sb_unsigned)(offset32 + d10 + d31) < extent33) & ((sb_unsigned)(offset36 + d13 + d35) < extent37) ? v21[r] : 0);
  }
  float v44[256];
  float* top = v44;
  for (sb_index runs = 1;; ++runs) {
    const sb_index end = min(stop, k + 512);
    float last_a[8] = {(float)0};
    float last_b[8] = {(float)0};
    sb_rolled for (; k + 8 <= end; k += 8) {
      const sb_index next = k + 8 < stop ? k + 8 : k;
      float v4[4];
      {
        const sb_index at = first_row * stride5 + next + (item % 2 * 4) + (item / 2 % 64) * stride6;
        uint w[4];
        sb_each(k, 1) sb_load16(w + k * 4, in2, sb_clamp((at >> 2) + k, last7));
        sb_lanes(l, 4) v4[l] = as_float(sb_get4(w, l));
      }
      const sb_index d10 = sb_remainder(sb_quotient(max((sb_index)(next), (sb_index)0), divisor8), divisor9);
      const sb_index d13 = sb_remainder(sb_quotient(max((sb_index)(next), (sb_index)0), divisor11), divisor12);
      const sb_index d15 = sb_remainder(max((sb_index)(next), (sb_index)0), divisor14);
      const sb_index d18 = sb_remainder(sb_quotient(max((sb_index)(first_column + (item % 128 * 1)), (sb_index)0), divisor16), divisor17);
      const sb_index d20 = sb_remainder(max((sb_index)(first_column + (item % 128 * 1)), (sb_index)0), divisor19);
      const sb_index d31 = sb_remainder(sb_quotient(max((sb_index)(first_column + (item % 128 * 1)), (sb_index)0), divisor29), divisor30);
      const sb_index d35 = sb_remainder(max((sb_index)(first_column + (item % 128 * 1)), (sb_index)0), divisor34);
      float v21[8];
      sb_each(r, 8) v21[r] = in1[sb_clamp(offset22 + (item / 128 % 1) * stride23 + d10 * stride24 + d13 + d15 * stride25 + d18 * stride26 + d20 + r * stride27, last28)];
      barrier(CLK_LOCAL_MEM_FENCE);
      sb_each(q, 2) {
        sb_each(t, 4) {
          float a[8];
          sb_each(i, 2) sb_read_local(float, 4, a + i * 4, &local_a[buffer * 544 + (4 * q + t) * 68 + (i * 8 + my_row) * 4]);
          float b[8];
          sb_each(i, 2) sb_read_local(float, 4, b + i * 4, &local_b[buffer * 1056 + (4 * q + t) * 132 + (i * 16 + my_column) * 4]);
          sb_each(r, 8) {
            sb_each(j, 8) {
              const int l = r % 2 ? 7 - j : j;
              v43[r * 8 + l] = sb_fma_float(last_a[r], last_b[l], v43[r * 8 + l]);
            }
          }
          sb_each(i, 8) last_a[i] = a[i];
          sb_each(i, 8) last_b[i] = b[i];
        }
      }
      buffer ^= 1;
      sb_lanes(l, 4) local_a[buffer * 544 + ((item % 2 * 4) + l) * 68 + (item / 2 % 64)] = v4[l];
      sb_each(r, 8) local_b[buffer * 1056 + ((item / 128 % 1) + r * 1) * 132 + (item % 128 * 1)] = (((sb_unsigned)(offset32 + d10 + d31) < extent33) & ((sb_unsigned)(offset36 + d13 + d35) < extent37) ? v21[r] : 0);
    }
    sb_each(r, 8) {
      sb_each(j, 8) {
        const int l = r % 2 ? 7 - j : j;
        v43[r * 8 + l] = sb_fma_float(last_a[r], last_b[l], v43[r * 8 + l]);
      }
    }
    if (end == stop) break;
    sb_rolled for (int joins = sb_joins(runs); joins > 0; --joins) {
      top -= 64;
      sb_each(i, 64) v43[i] += top[i];
    }
    sb_each(i, 64) {
      top[i] = v43[i];
      v43[i] = 0;
    }
    top += 64;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sb_rolled for (int t = 0; t < min(stop - k, (sb_index)8); ++t) {
    float a[8];
    sb_each(i, 2) sb_read_local(float, 4, a + i * 4, &local_a[buffer * 544 + (t) * 68 + (i * 8 + my_row) * 4]);
    float b[8];
    sb_each(i, 2) sb_read_local(float, 4, b + i * 4, &local_b[buffer * 1056 + (t) * 132 + (i * 16 + my_column) * 4]);
    sb_each(r, 8) sb_lanes(l, 8) v43[r * 8 + l] = sb_fma_float(a[r], b[l], v43[r * 8 + l]);
  }
  sb_rolled while (top > v44) {
    top -= 64;
    sb_each(i, 64) v43[i] += top[i];
  }
  sb_each(turn, 8) {
    const sb_index row = (first_row + turn / 4 * 32 + my_row * 4 + turn % 4);
    const sb_index column = (first_column + my_column * 4);
    float v45[8];
    sb_lanes(l, 8) v45[l] = v43[0 * 8 + l];
    sb_each(r, 8) sb_lanes(l, 8) v45[l] = r == turn ? v43[r * 8 + l] : v45[l];
    if ((sb_unsigned)(row) < extent46 && column < extent47) {
      sb_index d53[2];
      sb_each(r, 2) d53[r] = sb_remainder(sb_quotient(max((sb_index)(column + r * stride50), (sb_index)0), divisor51), divisor52);
      sb_index d56[2];
      sb_each(r, 2) d56[r] = sb_remainder(max((sb_index)(column + r * stride54), (sb_index)0), divisor55);
      float v48[8];
      sb_each(r, 2) sb_lanes(l, 4) v48[r * 4 + l] = v45[r * 4 + l] + 0;
      float v49[8];
      sb_each(r, 2) sb_lanes(l, 4) v49[r * 4 + l] = sb_maximum_float(v48[r * 4 + l], c3);
      sb_each(r, 2) {
        if (column + r * stride62 + 4 <= extent47) {
          uint w[4] = {0u};
          sb_lanes(l, 4) sb_put4(w, l, as_uint(sb_canonical_float(v49[r * 4 + l])));
          sb_each(k, 1) sb_store16(out0 + (row * stride60 + d53[r] * stride61 + d56[r]), k, w + k * 4);
        } else {
          sb_lanes(l, 4) if ((sb_unsigned)(column + l + r * stride57) < extent47) out0[row * stride58 + d53[r] * stride59 + d56[r] + l] = sb_canonical_float(v49[r * 4 + l]);
        }
      }
    }
  }
}
