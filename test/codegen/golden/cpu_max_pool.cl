__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const float* restrict in1,
    long in1_base, sb_divisor count2, sb_index extent6, sb_index extent7,
    sb_index stride12, sb_index stride13, sb_index stride14, sb_index last15,
    sb_index last16, sb_index stride17, sb_index extent18, sb_index stride19,
    sb_index extent20, sb_index stride23, sb_index stride24, sb_index stride25,
    sb_index stride26, sb_index blocks27) {
  out0 += out0_base;
  in1 += in1_base;
  const sb_index first = get_global_id(0) * 32;
  const sb_index stop = min(first + 32, blocks27);
  for (sb_index block = first; block < stop; ++block) {
    const sb_index rest3 = sb_quotient(block, count2);
    const sb_index i5 = rest3 * 8;
    const sb_index i4 = sb_remainder(block, count2) * 64;
    if (!(i5 < extent6 && i4 < extent7)) continue;
    float v8[512];
    sb_each(r, 8) sb_lanes(l, 64) v8[r * 64 + l] = as_float((uint)0xff800000);
    {
      float v11[2048];
      sb_each(r, 16) {
        const sb_index at = i5 * stride12 + i4 * stride13 + r * stride14;
        if (at >= 0 && at <= last15) {
          sb_prefetch(in1 + at, 512);
          sb_lanes(l, 128) v11[r * 128 + l] = (in1 + at)[l];
        } else {
          sb_rarely(l, 128) v11[r * 128 + l] = in1[sb_clamp(at + l, last16)];
        }
      }
      float v21[2048];
      sb_each(r, 16) sb_lanes(l, 128) v21[r * 128 + l] = ((sb_unsigned)(i5 * stride17 + r) < extent18) & ((sb_unsigned)(i4 * stride19 + l) < extent20) ? v11[r * 128 + l] : as_float((uint)0xff800000);
      float v22[2048];
      sb_each(r, 16) sb_lanes(l, 64) sb_taps(p, 2) v22[r * 128 + (p * 64 + l)] = v21[r * 128 + (l * 2 + p)];
      sb_each(r, 8) sb_lanes(l, 64) sb_taps(k10, 2) sb_taps(k9, 2) v8[r * 64 + l] = sb_maximum_float(v8[r * 64 + l], v22[(r * 2 + k10 * 1) * 128 + (k9 * 1 % 2 * 64 + k9 * 1 / 2 + l)]);
    }
    sb_each(r, 8) {
      if ((sb_unsigned)(i5 + r) < extent6) {
        if (i4 + 64 <= extent7) {
          sb_lanes(l, 64) out0[i5 * stride23 + i4 + l + r * stride24] = sb_canonical_float(v8[r * 64 + l]);
          sb_prefetch(out0 + (i5 * stride25 + i4 + r * stride26), 256);
        } else {
          sb_lanes(l, 64) if ((sb_unsigned)(i4 + l) < extent7) out0[i5 * stride23 + i4 + l + r * stride24] = sb_canonical_float(v8[r * 64 + l]);
        }
      }
    }
  }
}
