__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const uchar* restrict in1,
    long in1_base, float c2, sb_index extent4, sb_index last6) {
  out0 += out0_base;
  in1 += in1_base;
  const sb_index block = get_global_id(0);
  const sb_index i3 = block * 4;
  if (!(i3 < extent4)) return;
  uchar v5[4];
  sb_lanes(l, 4) v5[l] = in1[sb_clamp(i3 + l, last6)];
  float v9[4];
  sb_lanes(l, 4) {
    const uchar v7 = (uchar)min(max(((int)v5[l] - (int)v5[l]), (int)0), (int)255);
    const float v8 = (float)v7;
    v9[l] = v8 * c2;
  }
  if (i3 + 4 <= extent4) {
    sb_lanes(l, 4) out0[i3 + l] = sb_canonical_float(v9[l]);
  } else {
    sb_lanes(l, 4) if ((sb_unsigned)(i3 + l) < extent4) out0[i3 + l] = sb_canonical_float(v9[l]);
  }
}
