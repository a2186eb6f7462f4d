__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const float* restrict in1,
    long in1_base, sb_index extent3, sb_index stride5, sb_index stride6, sb_index last7,
    sb_index last8, sb_index stride24, sb_index extent25, sb_index stride26,
    sb_index stride27, sb_index stride28, sb_index stride29, sb_index stride30,
    sb_index blocks31) {
  out0 += out0_base;
  in1 += in1_base;
  const sb_index first = get_global_id(0) * 16;
  const sb_index stop = min(first + 16, blocks31);
  for (sb_index block = first; block < stop; ++block) {
    const sb_index i2 = block;
    if (!(i2 < extent3)) continue;
    float v4[1024];
    sb_each(r, 64) {
      const sb_index at = i2 * stride5 + r * stride6;
      if (at >= 0 && at <= last7) {
        sb_prefetch(in1 + at, 64);
        sb_lanes(l, 16) v4[r * 16 + l] = (in1 + at)[l];
      } else {
        sb_rarely(l, 16) v4[r * 16 + l] = in1[sb_clamp(at + l, last8)];
      }
    }
    float v9[512];
    sb_lanes(r, 512) v9[r] = sb_maximum_float(v4[(2 * r)], v4[(2 * r + 1)]);
    float v10[256];
    sb_lanes(r, 256) v10[r] = sb_maximum_float(v9[(2 * r)], v9[(2 * r + 1)]);
    float v11[128];
    sb_lanes(r, 128) v11[r] = sb_maximum_float(v10[(2 * r)], v10[(2 * r + 1)]);
    float v12[64];
    sb_lanes(r, 64) v12[r] = sb_maximum_float(v11[(2 * r)], v11[(2 * r + 1)]);
    float v13[32];
    sb_lanes(r, 32) v13[r] = sb_maximum_float(v12[(2 * r)], v12[(2 * r + 1)]);
    float v14[16];
    sb_lanes(r, 16) v14[r] = sb_maximum_float(v13[(2 * r)], v13[(2 * r + 1)]);
    float v15[8];
    sb_lanes(r, 8) v15[r] = sb_maximum_float(v14[(2 * r)], v14[(2 * r + 1)]);
    float v16[4];
    sb_lanes(r, 4) v16[r] = sb_maximum_float(v15[(2 * r)], v15[(2 * r + 1)]);
    float v17[2];
    sb_lanes(r, 2) v17[r] = sb_maximum_float(v16[(2 * r)], v16[(2 * r + 1)]);
    float v18;
    sb_lanes(r, 1) v18 = sb_maximum_float(v17[(2 * r)], v17[(2 * r + 1)]);
    float v19[1024];
    sb_each(r, 64) sb_lanes(l, 16) v19[r * 16 + l] = v4[r * 16 + l] - v18;
    float v20[1024];
    uint unsettled21 = 0;
    sb_each(r, 64) {
      sb_lanes(l, 16) {
        v20[r * 16 + l] = sb_exp_quick(v19[r * 16 + l]);
        unsettled21 |= as_uint(v20[r * 16 + l]) == 0xffffffff;
      }
    }
    if (unsettled21) sb_each(r, 64) sb_rarely(l, 16) if (as_uint(v20[r * 16 + l]) == 0xffffffff) v20[r * 16 + l] = sb_exp(v19[r * 16 + l]);
    sb_lanes(r, 512) v9[r] = v20[(2 * r)] + v20[(2 * r + 1)];
    sb_lanes(r, 256) v10[r] = v9[(2 * r)] + v9[(2 * r + 1)];
    sb_lanes(r, 128) v11[r] = v10[(2 * r)] + v10[(2 * r + 1)];
    sb_lanes(r, 64) v12[r] = v11[(2 * r)] + v11[(2 * r + 1)];
    sb_lanes(r, 32) v13[r] = v12[(2 * r)] + v12[(2 * r + 1)];
    sb_lanes(r, 16) v14[r] = v13[(2 * r)] + v13[(2 * r + 1)];
    sb_lanes(r, 8) v15[r] = v14[(2 * r)] + v14[(2 * r + 1)];
    sb_lanes(r, 4) v16[r] = v15[(2 * r)] + v15[(2 * r + 1)];
    sb_lanes(r, 2) v17[r] = v16[(2 * r)] + v16[(2 * r + 1)];
    float v22;
    sb_lanes(r, 1) v22 = v17[(2 * r)] + v17[(2 * r + 1)];
    float v23[1024];
    sb_each(r, 64) sb_lanes(l, 16) v23[r * 16 + l] = sb_divide_float(v20[r * 16 + l], v22);
    sb_each(r, 64) {
      if (r * stride30 + 16 <= extent25) {
        sb_lanes(l, 16) out0[i2 * stride26 + l + r * stride27] = sb_canonical_float(v23[r * 16 + l]);
        sb_prefetch(out0 + (i2 * stride28 + r * stride29), 64);
      } else {
        sb_lanes(l, 16) if ((sb_unsigned)(l + r * stride24) < extent25) out0[i2 * stride26 + l + r * stride27] = sb_canonical_float(v23[r * 16 + l]);
      }
    }
  }
}
