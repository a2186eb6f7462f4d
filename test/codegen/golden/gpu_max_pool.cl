__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const float* restrict in1,
    long in1_base, sb_divisor count4, sb_index extent8, sb_index extent9,
    sb_index stride14, sb_index stride15, sb_index stride16, sb_index last17,
    sb_index stride18, sb_index extent19, sb_index stride20, sb_index extent21,
    sb_index stride23, sb_index stride24, sb_index stride25, sb_index stride26) {
  out0 += out0_base;
  in1 += in1_base;
  const sb_index block = get_global_id(0);
  const sb_index rest2 = (sb_unsigned)block / 32u;
  const sb_index rest5 = sb_quotient(rest2, count4);
  const sb_index i6 = sb_remainder(rest2, count4) * 2;
  const sb_index i3 = (sb_index)((sb_unsigned)block % 32u) * 4 + rest5 * 128;
  if (!(i6 < extent8 && i3 < extent9)) return;
  float v10[8];
  sb_each(r, 2) sb_lanes(l, 4) v10[r * 4 + l] = as_float((uint)0xff800000);
  {
    float v13[32];
    sb_each(r, 4) {
      const sb_index at = i6 * stride14 + i3 * stride15 + r * stride16;
      uint w[8];
      sb_each(k, 2) sb_load16(w + k * 4, in1, sb_clamp((at >> 2) + k, last17));
      sb_lanes(l, 8) v13[r * 8 + l] = as_float(sb_get4(w, l));
    }
    float v22[32];
    sb_each(r, 4) sb_lanes(l, 8) v22[r * 8 + l] = ((sb_unsigned)(i6 * stride18 + r) < extent19) & ((sb_unsigned)(i3 * stride20 + l) < extent21) ? v13[r * 8 + l] : as_float((uint)0xff800000);
    sb_each(r, 2) sb_lanes(l, 4) sb_taps(k12, 2) sb_taps(k11, 2) v10[r * 4 + l] = sb_maximum_float(v10[r * 4 + l], v22[(r * 2 + k12 * 1) * 8 + (l * 2 + k11 * 1)]);
  }
  sb_each(r, 2) {
    if ((sb_unsigned)(i6 + r) < extent8) {
      if (i3 + 4 <= extent9) {
        uint w[4] = {0u};
        sb_lanes(l, 4) sb_put4(w, l, as_uint(sb_canonical_float(v10[r * 4 + l])));
        sb_each(k, 1) sb_store16(out0 + (i6 * stride25 + i3 + r * stride26), k, w + k * 4);
      } else {
        sb_lanes(l, 4) if ((sb_unsigned)(i3 + l) < extent9) out0[i6 * stride23 + i3 + l + r * stride24] = sb_canonical_float(v10[r * 4 + l]);
      }
    }
  }
}
