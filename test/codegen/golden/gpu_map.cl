__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const uchar* restrict in1,
    long in1_base, __global const uchar* restrict in2, long in2_base, float c3,
    sb_divisor count4, sb_index extent8, sb_index extent9, sb_index stride11,
    sb_index last12, sb_index last14, sb_index stride18, sb_index stride19) {
  out0 += out0_base;
  in1 += in1_base;
  in2 += in2_base;
  const sb_index block = get_global_id(0);
  const sb_index rest5 = sb_quotient(block, count4);
  const sb_index i7 = rest5;
  const sb_index i6 = sb_remainder(block, count4) * 4;
  if (!(i7 < extent8 && i6 < extent9)) return;
  uchar v10[4];
  {
    const sb_index at = i7 * stride11 + i6;
    uint w[1];
    sb_each(k, 1) sb_load4(w + k * 1, in1, sb_clamp((at >> 2) + k, last12));
    sb_lanes(l, 4) v10[l] = as_uchar(sb_get1(w, l));
  }
  uchar v13[4];
  {
    const sb_index at = i6;
    uint w[1];
    sb_each(k, 1) sb_load4(w + k * 1, in2, sb_clamp((at >> 2) + k, last14));
    sb_lanes(l, 4) v13[l] = as_uchar(sb_get1(w, l));
  }
  float v17[4];
  sb_lanes(l, 4) {
    const uchar v15 = (uchar)min(max(((int)v10[l] - (int)v13[l]), (int)0), (int)255);
    const float v16 = (float)v15;
    v17[l] = v16 * c3;
  }
  if (i6 + 4 <= extent9) {
    uint w[4] = {0u};
    sb_lanes(l, 4) sb_put4(w, l, as_uint(sb_canonical_float(v17[l])));
    sb_each(k, 1) sb_store16(out0 + (i7 * stride19 + i6), k, w + k * 4);
  } else {
    sb_lanes(l, 4) if ((sb_unsigned)(i6 + l) < extent9) out0[i7 * stride18 + i6 + l] = sb_canonical_float(v17[l]);
  }
}
