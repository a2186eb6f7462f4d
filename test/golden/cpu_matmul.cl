__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const float* restrict in1,
    long in1_base, __global const float* restrict in2, long in2_base, float c3,
    sb_index rows4, sb_index columns5, sb_divisor band6, sb_divisor across7,
    sb_divisor bands8, sb_index band9, sb_index extent10, sb_index extent11,
    sb_index depth12, sb_index level_pitch13, sb_index strip_pitch14, sb_index line15,
    sb_index strip16, sb_index terms17, sb_index stride19, sb_index stride20,
    sb_index last21, sb_index last22, sb_index stride24, sb_index stride25,
    sb_index stride26, sb_index last27, sb_index last28, sb_index stride31,
    sb_index stride32) {
  __local float panels[7680] __attribute__((aligned(128)));
  out0 += out0_base;
  in1 += in1_base;
  in2 += in2_base;
  const sb_index tile = get_group_id(0);
  const sb_index pile = sb_quotient(tile, band6);
  const sb_index band = sb_quotient(pile, across7);
  const sb_index batch = sb_quotient(band, bands8);
  const sb_index first_row = (sb_remainder(band, bands8) * band9 + sb_remainder(tile, band6)) * rows4;
  const sb_index first_column = sb_remainder(pile, across7) * columns5;
  const int height = min(rows4, extent10 - first_row);
  const int width = min(columns5, extent11 - first_column);
  const int depth = depth12;
  const int level_pitch = level_pitch13;
  const int strip_pitch = strip_pitch14;
  const int line = line15;
  const int pitch = columns5 + 16;
  __local float* const strip = panels + depth * columns5;
  __local float* const levels = strip + strip16;
  const sb_index first = 0;
  sb_index stop = terms17;
  int top = 0;
  for (sb_index k = first;; k += depth) {
    const int count = clamp(stop - k, (sb_index)0, (sb_index)depth);
    const bool is_last = k + depth >= stop;
    const bool resumes = k % 512 != 0;
    const bool ends_run = (k + depth) % 512 == 0;
    const int joins = is_last ? top : ends_run ? sb_joins((k - first) / 512 + 1) : 0;
    for (int t = 0; t < count; t += 16) {
      for (int j = 0; j < width; j += 16) {
        __local float* const to = panels + (j / 16 * depth + t) * 16 + j % 16;
        float v18[256];
        sb_each(r, 16) {
          const sb_index at = first_column + j + (k + t) * stride19 + r * stride20;
          if (at >= 0 && at <= last21) {
            sb_lanes(l, 16) v18[r * 16 + l] = (in2 + at)[l];
          } else {
            sb_rarely(l, 16) v18[r * 16 + l] = in2[sb_clamp(at + l, last22)];
          }
        }
        sb_each(r, 16) sb_lanes(l, 16) to[r * 16 + l] = v18[r * 16 + l];
      }
    }
    for (int i0 = 0; i0 < height; i0 += 48) {
      const int strip_rows = min(height - i0, 48);
      __local float* const sums = levels + i0 * strip_pitch;
      for (int i = 0; i < strip_rows; i += 6) {
        for (int t = 0; t < count; t += 16) {
          float v23[96];
          sb_each(r, 6) {
            const sb_index at = first_row * stride24 + (i0 + i) * stride25 + (k + t) + r * stride26;
            if (at >= 0 && at <= last27) {
              sb_lanes(l, 16) v23[r * 16 + l] = (in1 + at)[l];
            } else {
              sb_rarely(l, 16) v23[r * 16 + l] = in1[sb_clamp(at + l, last28)];
            }
          }
          sb_each(r, 6) sb_lanes(l, 16) strip[(i + r) * line + t + l] = v23[r * 16 + l];
        }
      }
      for (int i = 0; i < strip_rows; i += 6) {
        int j = 0;
        for (; j + 12 < width; j += 16) {
          __local const float* const panel = panels + j / 16 * depth * 16 + j % 16;
          float4 c[6][4];
          if (resumes) {
            sb_taps(r, 6) sb_taps(v, 4) c[r][v] = ((__local float4*)(sums + (top) * level_pitch + (i + r) * pitch + j))[v];
          } else {
            sb_taps(r, 6) sb_taps(v, 4) c[r][v] = 0;
          }
          for (long t = 0; t < count; ++t) {
            sb_taps(r, 6) sb_taps(v, 4) c[r][v] = fma((float4)(strip[(i + r) * line + t]), ((__local const float4*)(panel + t * 16))[v], c[r][v]);
          }
          for (int n = 1; n <= joins; ++n) {
            sb_taps(r, 6) sb_taps(v, 4) c[r][v] = c[r][v] + ((__local float4*)(sums + (top - n) * level_pitch + (i + r) * pitch + j))[v];
          }
          sb_taps(r, 6) sb_taps(v, 4) ((__local float4*)(sums + (top - joins) * level_pitch + (i + r) * pitch + j))[v] = c[r][v];
        }
        for (; j < width; j += 4) {
          __local const float* const panel = panels + j / 16 * depth * 16 + j % 16;
          float4 c[6][1];
          if (resumes) {
            sb_taps(r, 6) sb_taps(v, 1) c[r][v] = ((__local float4*)(sums + (top) * level_pitch + (i + r) * pitch + j))[v];
          } else {
            sb_taps(r, 6) sb_taps(v, 1) c[r][v] = 0;
          }
          for (long t = 0; t < count; ++t) {
            sb_taps(r, 6) sb_taps(v, 1) c[r][v] = fma((float4)(strip[(i + r) * line + t]), ((__local const float4*)(panel + t * 16))[v], c[r][v]);
          }
          for (int n = 1; n <= joins; ++n) {
            sb_taps(r, 6) sb_taps(v, 1) c[r][v] = c[r][v] + ((__local float4*)(sums + (top - n) * level_pitch + (i + r) * pitch + j))[v];
          }
          sb_taps(r, 6) sb_taps(v, 1) ((__local float4*)(sums + (top - joins) * level_pitch + (i + r) * pitch + j))[v] = c[r][v];
        }
      }
      if (is_last) {
        for (int i = 0; i < strip_rows; i += 1) {
          for (int j = 0; j < width; j += 16) {
            if ((sb_unsigned)(first_row + (i0 + i)) < extent10 && first_column + j < extent11) {
              float v29[16];
              sb_lanes(l, 16) v29[l] = sums[i * pitch + j + l] + 0;
              float v30[16];
              sb_lanes(l, 16) v30[l] = sb_maximum_float(v29[l], c3);
              if (first_column + j + 16 <= extent11) {
                sb_lanes(l, 16) out0[first_row * stride31 + first_column + (i0 + i) * stride32 + j + l] = sb_canonical_float(v30[l]);
              } else {
                sb_lanes(l, 16) if ((sb_unsigned)(first_column + j + l) < extent11) out0[first_row * stride31 + first_column + (i0 + i) * stride32 + j + l] = sb_canonical_float(v30[l]);
              }
            }
          }
        }
      }
    }
    if (is_last) break;
    top += ends_run - joins;
  }
}
