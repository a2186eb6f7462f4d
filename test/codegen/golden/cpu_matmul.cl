__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void fused(__global float* restrict out0, long out0_base, __global const float* restrict in1,
    long in1_base, __global const float* restrict in2, long in2_base, float c3,
    sb_index rows4, sb_index columns5, sb_divisor band_height6, sb_divisor across7,
    sb_divisor bands8, sb_index band_height9, sb_index extent10, sb_index extent11,
    sb_index depth12, sb_index level_pitch13, sb_index strip_pitch14, sb_index line15,
    sb_index panels16, sb_index strip17, sb_index terms18, sb_index stride20,
    sb_index stride21, sb_index last22, sb_index last23, sb_index stride25,
    sb_index stride26, sb_index stride27, sb_index last28, sb_index last29,
    sb_index stride32, sb_index stride33) {
  __local float panels[7680] __attribute__((aligned(128)));
  out0 += out0_base;
  in1 += in1_base;
  in2 += in2_base;
  const sb_index tile = get_group_id(0);
  const sb_index band_column = sb_quotient(tile, band_height6);
  const sb_index band = sb_quotient(band_column, across7);
  const sb_index batch = sb_quotient(band, bands8);
  const sb_index first_row = (sb_remainder(band, bands8) * band_height9 + sb_remainder(tile, band_height6)) * rows4;
  const sb_index first_column = sb_remainder(band_column, across7) * columns5;
  const int height = min(rows4, extent10 - first_row);
  const int width = min(columns5, extent11 - first_column);
  const int depth = depth12;
  const int level_pitch = level_pitch13;
  const int strip_pitch = strip_pitch14;
  const int line = line15;
  const int pitch = columns5 + 16;
  __local float* const strip = panels + panels16;
  __local float* const levels = strip + strip17;
  const sb_index first = 0;
  sb_index stop = terms18;
  int top = 0;
  for (sb_index k = first;; k += depth) {
    const int count = clamp(stop - k, (sb_index)0, (sb_index)depth);
    const bool is_last = k + depth >= stop;
    const bool resumes = k % 512 != 0;
    const bool ends_run = (k + depth) % 512 == 0;
    const int joins = is_last ? top : ends_run ? sb_joins((k - first) / 512 + 1) : 0;
    for (int t = 0; t < count; t += 16) {
      for (int j = 0; j < width; j += 16) {
        float v19[256];
        sb_each(r, 16) {
          const sb_index at = first_column + j + (k + t) * stride20 + r * stride21;
          if (at >= 0 && at <= last22) {
            sb_lanes(l, 16) v19[r * 16 + l] = (in2 + at)[l];
          } else {
            sb_rarely(l, 16) v19[r * 16 + l] = in2[sb_clamp(at + l, last23)];
          }
        }
        union { float elements[256]; float16 vectors[16]; } square;
        sb_each(r, 16) sb_lanes(l, 16) square.elements[r * 16 + l] = v19[r * 16 + l];
        float16* const x = square.vectors;
        __local float* const to = panels + (j / 16 * depth + t) * 16 + j % 16;
        sb_taps(r, 16) *(__local float16*)(to + r * 16) = x[r];
      }
    }
    for (int i0 = 0; i0 < height; i0 += 48) {
      const int strip_rows = min(height - i0, 48);
      __local float* const sums = levels + i0 * strip_pitch;
      for (int i = 0; i < strip_rows; i += 6) {
        for (int t = 0; t < count; t += 16) {
          float v24[96];
          sb_each(r, 6) {
            const sb_index at = first_row * stride25 + (i0 + i) * stride26 + (k + t) + r * stride27;
            if (at >= 0 && at <= last28) {
              sb_lanes(l, 16) v24[r * 16 + l] = (in1 + at)[l];
            } else {
              sb_rarely(l, 16) v24[r * 16 + l] = in1[sb_clamp(at + l, last29)];
            }
          }
          sb_each(r, 6) sb_lanes(l, 16) strip[(i + r) * line + t + l] = v24[r * 16 + l];
        }
      }
      for (int i = 0; i < strip_rows; i += 6) {
        int j = 0;
        for (; j + 12 < width; j += 16) {
          float4 c[6][4];
          if (resumes) {
            sb_taps(r, 6) sb_taps(v, 4) c[r][v] = ((__local float4*)(sums + (top) * level_pitch + (i + r) * pitch + j))[v];
          } else {
            sb_taps(r, 6) sb_taps(v, 4) c[r][v] = 0;
          }
          __local const float* const panel = panels + j / 16 * depth * 16 + j % 16;
          for (long t = 0; t < count; ++t) {
            sb_taps(r, 6) sb_taps(v, 4) c[r][v] = fma((float4)(strip[(i + r) * line + t]), ((__local const float4*)(panel + t * 16))[v], c[r][v]);
          }
          for (int n = 1; n <= joins; ++n) {
            sb_taps(r, 6) sb_taps(v, 4) c[r][v] = c[r][v] + ((__local float4*)(sums + (top - n) * level_pitch + (i + r) * pitch + j))[v];
          }
          sb_taps(r, 6) sb_taps(v, 4) ((__local float4*)(sums + (top - joins) * level_pitch + (i + r) * pitch + j))[v] = c[r][v];
        }
        for (; j < width; j += 4) {
          float4 c[6][1];
          if (resumes) {
            sb_taps(r, 6) sb_taps(v, 1) c[r][v] = ((__local float4*)(sums + (top) * level_pitch + (i + r) * pitch + j))[v];
          } else {
            sb_taps(r, 6) sb_taps(v, 1) c[r][v] = 0;
          }
          __local const float* const panel = panels + j / 16 * depth * 16 + j % 16;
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
              float v30[16];
              sb_lanes(l, 16) v30[l] = sums[i * pitch + j + l] + 0;
              float v31[16];
              sb_lanes(l, 16) v31[l] = sb_maximum_float(v30[l], c3);
              if (first_column + j + 16 <= extent11) {
                sb_lanes(l, 16) out0[first_row * stride32 + first_column + (i0 + i) * stride33 + j + l] = sb_canonical_float(v31[l]);
              } else {
                sb_lanes(l, 16) if ((sb_unsigned)(first_column + j + l) < extent11) out0[first_row * stride32 + first_column + (i0 + i) * stride33 + j + l] = sb_canonical_float(v31[l]);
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
