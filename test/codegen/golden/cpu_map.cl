__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const uchar* restrict in1,
    long in1_base, __global const uchar* restrict in2, long in2_base, float c3,
    sb_divisor count4, sb_index extent8, sb_index extent9, sb_index stride11,
    sb_index last12, sb_index last13, sb_index last15, sb_index last16,
    sb_index stride20, sb_index stride21, sb_index blocks22) {
  out0 += out0_base;
  in1 += in1_base;
  in2 += in2_base;
  const sb_index first = get_global_id(0) * 256;
  const sb_index stop = min(first + 256, blocks22);
  for (sb_index block = first; block < stop; ++block) {
    const sb_index rest5 = sb_quotient(block, count4);
    const sb_index i7 = rest5;
    const sb_index i6 = sb_remainder(block, count4) * 64;
    if (!(i7 < extent8 && i6 < extent9)) continue;
    uchar v10[64];
    {
      const sb_index at = i7 * stride11 + i6;
      if (at >= 0 && at <= last12) {
        sb_prefetch(in1 + at, 64);
        sb_lanes(l, 64) v10[l] = (in1 + at)[l];
      } else {
        sb_rarely(l, 64) v10[l] = in1[sb_clamp(at + l, last13)];
      }
    }
    uchar v14[64];
    {
      const sb_index at = i6;
      if (at >= 0 && at <= last15) {
        sb_prefetch(in2 + at, 64);
        sb_lanes(l, 64) v14[l] = (in2 + at)[l];
      } else {
        sb_rarely(l, 64) v14[l] = in2[sb_clamp(at + l, last16)];
      }
    }
    float v19[64];
    sb_lanes(l, 64) {
      const uchar v17 = (uchar)min(max(((int)v10[l] - (int)v14[l]), (int)0), (int)255);
      const float v18 = (float)v17;
      v19[l] = v18 * c3;
    }
    if (i6 + 64 <= extent9) {
      sb_lanes(l, 64) out0[i7 * stride20 + i6 + l] = sb_canonical_float(v19[l]);
      sb_prefetch(out0 + (i7 * stride21 + i6), 256);
    } else {
      sb_lanes(l, 64) if ((sb_unsigned)(i6 + l) < extent9) out0[i7 * stride20 + i6 + l] = sb_canonical_float(v19[l]);
    }
  }
}
