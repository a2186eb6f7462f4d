__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const float* restrict in1,
    long in1_base, sb_index extent5, sb_index extent6, sb_index stride8,
    sb_index stride9, sb_index last10, sb_index stride44, sb_index stride45,
    sb_index stride46, sb_index stride47, sb_index stride48, sb_index stride49) {
  __local ulong scratch[578];
  out0 += out0_base;
  in1 += in1_base;
  const sb_index block = get_global_id(0);
  const sb_index rest2 = (sb_unsigned)block / 64u;
  const sb_index i4 = rest2;
  const sb_index i3 = (sb_index)((sb_unsigned)block % 64u) * 4;
  float v7[16];
  sb_each(r, 4) {
    const sb_index at = i4 * stride8 + i3 + r * stride9;
    uint w[4];
    sb_each(k, 1) sb_load16(w + k * 4, in1, sb_clamp((at >> 2) + k, last10));
    sb_lanes(l, 4) v7[r * 4 + l] = as_float(sb_get4(w, l));
  }
  float v11[16];
  sb_each(r, 4) sb_lanes(l, 4) v11[r * 4 + l] = true ? v7[r * 4 + l] : as_float((uint)0xff800000);
  float v12[8];
  sb_lanes(r, 8) v12[r] = sb_maximum_float(v11[(2 * r)], v11[(2 * r + 1)]);
  float v13[4];
  sb_lanes(r, 4) v13[r] = sb_maximum_float(v12[(2 * r)], v12[(2 * r + 1)]);
  float v14[2];
  sb_lanes(r, 2) v14[r] = sb_maximum_float(v13[(2 * r)], v13[(2 * r + 1)]);
  float v15;
  sb_lanes(r, 1) v15 = sb_maximum_float(v14[(2 * r)], v14[(2 * r + 1)]);
  float v21;
  {
    const uint item = get_local_id(0);
    const uint member = item / 1 % 64;
    __local float* shared = (__local float*)scratch + item / 64 * 73 + item % 1;
    shared[member + (member) / 16u] = v15;
    barrier(CLK_LOCAL_MEM_FENCE);
    sb_each(k, 1) {
      const uint p = k * 64 + member;
      if (p < 4) {
        float v16[16];
        sb_each(r, 16) v16[r] = shared[p * 17 + r];
        float v17[8];
        sb_lanes(r, 8) v17[r] = sb_maximum_float(v16[(2 * r)], v16[(2 * r + 1)]);
        float v18[4];
        sb_lanes(r, 4) v18[r] = sb_maximum_float(v17[(2 * r)], v17[(2 * r + 1)]);
        float v19[2];
        sb_lanes(r, 2) v19[r] = sb_maximum_float(v18[(2 * r)], v18[(2 * r + 1)]);
        float v20;
        sb_lanes(r, 1) v20 = sb_maximum_float(v19[(2 * r)], v19[(2 * r + 1)]);
        shared[68 + p + (p) / 16u] = v20;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float v22[4];
    sb_each(r, 4) v22[r] = shared[68 + r + (r) / 16u];
    float v23[2];
    sb_lanes(r, 2) v23[r] = sb_maximum_float(v22[(2 * r)], v22[(2 * r + 1)]);
    float v24;
    sb_lanes(r, 1) v24 = sb_maximum_float(v23[(2 * r)], v23[(2 * r + 1)]);
    v21 = v24;
  }
  float v25[16];
  sb_each(r, 4) sb_lanes(l, 4) v25[r * 4 + l] = v7[r * 4 + l] - v21;
  float v26[16];
  sb_each(r, 4) {
    uint unsettled27 = 0;
    sb_lanes(l, 4) {
      v26[r * 4 + l] = sb_exp_quick(v25[r * 4 + l]);
      unsettled27 |= as_uint(v26[r * 4 + l]) == 0xffffffff;
    }
    if (unsettled27) sb_rarely(l, 4) if (as_uint(v26[r * 4 + l]) == 0xffffffff) v26[r * 4 + l] = sb_exp(v25[r * 4 + l]);
  }
  float v28[16];
  sb_each(r, 4) sb_lanes(l, 4) v28[r * 4 + l] = true ? v26[r * 4 + l] : as_float((uint)0x80000000);
  float v29[8];
  sb_lanes(r, 8) v29[r] = v28[(2 * r)] + v28[(2 * r + 1)];
  float v30[4];
  sb_lanes(r, 4) v30[r] = v29[(2 * r)] + v29[(2 * r + 1)];
  float v36;
  {
    const uint item = get_local_id(0);
    const uint member = item / 1 % 64;
    __local float* shared = (__local float*)scratch + item / 64 * 289 + item % 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    sb_each(r, 4) shared[r * 64 + member + (r * 64 + member) / 16u] = v30[r];
    barrier(CLK_LOCAL_MEM_FENCE);
    sb_each(k, 1) {
      const uint p = k * 64 + member;
      if (p < 16) {
        float v31[16];
        sb_each(r, 16) v31[r] = shared[p * 17 + r];
        float v32[8];
        sb_lanes(r, 8) v32[r] = v31[(2 * r)] + v31[(2 * r + 1)];
        float v33[4];
        sb_lanes(r, 4) v33[r] = v32[(2 * r)] + v32[(2 * r + 1)];
        float v34[2];
        sb_lanes(r, 2) v34[r] = v33[(2 * r)] + v33[(2 * r + 1)];
        float v35;
        sb_lanes(r, 1) v35 = v34[(2 * r)] + v34[(2 * r + 1)];
        shared[272 + p + (p) / 16u] = v35;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float v37[16];
    sb_each(r, 16) v37[r] = shared[272 + r + (r) / 16u];
    float v38[8];
    sb_lanes(r, 8) v38[r] = v37[(2 * r)] + v37[(2 * r + 1)];
    float v39[4];
    sb_lanes(r, 4) v39[r] = v38[(2 * r)] + v38[(2 * r + 1)];
    float v40[2];
    sb_lanes(r, 2) v40[r] = v39[(2 * r)] + v39[(2 * r + 1)];
    float v41;
    sb_lanes(r, 1) v41 = v40[(2 * r)] + v40[(2 * r + 1)];
    v36 = v41;
  }
  float v42[16];
  bool applies43 = true;
  sb_each(r, 4) sb_lanes(l, 4) applies43 &= sb_can_divide_shared(v26[r * 4 + l], v36);
  if (applies43) {
    sb_each(r, 4) sb_lanes(l, 4) v42[r * 4 + l] = sb_divide_shared(v26[r * 4 + l], v36);
  } else {
    sb_each(r, 4) sb_lanes(l, 4) v42[r * 4 + l] = sb_divide_float(v26[r * 4 + l], v36);
  }
  if (i4 < extent5 && i3 < extent6) {
    sb_each(r, 4) {
      if (i3 + r * stride49 + 4 <= extent6) {
        uint w[4] = {0u};
        sb_lanes(l, 4) sb_put4(w, l, as_uint(sb_canonical_float(v42[r * 4 + l])));
        sb_each(k, 1) sb_store16(out0 + (i4 * stride47 + i3 + r * stride48), k, w + k * 4);
      } else {
        sb_lanes(l, 4) if ((sb_unsigned)(i3 + l + r * stride44) < extent6) out0[i4 * stride45 + i3 + l + r * stride46] = sb_canonical_float(v42[r * 4 + l]);
      }
    }
  }
}
