__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const uchar* restrict in1,
    long in1_base, float c2, sb_index extent4, sb_index last6, sb_index last7,
    sb_index blocks11) {
  out0 += out0_base;
  in1 += in1_base;
  const sb_index first = get_global_id(0) * 256;
  const sb_index stop = min(first + 256, blocks11);
  for (sb_index block = first; block < stop; ++block) {
    const sb_index i3 = block * 64;
    if (!(i3 < extent4)) continue;
    uchar v5[64];
    {
      const sb_index at = i3;
      if (at >= 0 && at <= last6) {
        sb_prefetch(in1 + at, 64);
        sb_lanes(l, 64) v5[l] = (in1 + at)[l];
      } else {
        sb_rarely(l, 64) v5[l] = in1[sb_clamp(at + l, last7)];
      }
    }
    float v10[64];
    sb_lanes(l, 64) {
      const uchar v8 = (uchar)min(max(((int)v5[l] - (int)v5[l]), (int)0), (int)255);
      const float v9 = (float)v8;
      v10[l] = v9 * c2;
    }
    if (i3 + 64 <= extent4) {
      sb_lanes(l, 64) out0[i3 + l] = sb_canonical_float(v10[l]);
      sb_prefetch(out0 + (i3), 256);
    } else {
      sb_lanes(l, 64) if ((sb_unsigned)(i3 + l) < extent4) out0[i3 + l] = sb_canonical_float(v10[l]);
    }
  }
}
