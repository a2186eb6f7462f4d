// Made from kernels/scalar/conversion.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view conversion = R"cl(// Conversions that OpenCL C lacks, or that CPU devices do not vectorise. A NaN stays some NaN.

static inline float sb_half_to_float(ushort bits) {
  const uint magnitude = (bits & 0x7fffu) << 13;
  const uint normal = magnitude + (magnitude < 0x0f800000u ? 112u << 23 : 224u << 23);
  const float subnormal = as_float(magnitude + (113u << 23)) - 0x1p-14f;
  return as_float((magnitude < 0x00800000u ? as_uint(subnormal) : normal) | (bits & 0x8000u) << 16);
}

// The last place of 1/2 is that of a subnormal half, so the addition does the rounding.
static inline ushort sb_float_to_half(float x) {
  const uint magnitude = as_uint(x) & 0x7fffffffu;
  const uint subnormal = as_uint(as_float(magnitude) + 0.5f) - as_uint(0.5f);
  const uint normal = (magnitude - (112u << 23) + 0xfffu + (magnitude >> 13 & 1u)) >> 13;
  const uint top = magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u;
  const uint rounded = magnitude < 113u << 23 ? subnormal : normal < top ? normal : top;
  return (ushort)((magnitude < 0x47800000u ? rounded : top) | (as_uint(x) >> 16 & 0x8000u));
}

static inline float sb_bfloat16_to_float(ushort bits) { return as_float((uint)bits << 16); }

static inline ushort sb_float_to_bfloat16(float x) {
  const uint rounded = (as_uint(x) + 0x7fffu + (as_uint(x) >> 16 & 1u)) >> 16;
  return (ushort)(x == x ? rounded : 0x7fc0u);
}

// Rounds toward zero, and sets the last bit if anything was lost. Rounding that to a 16-bit float
// gives what rounding x would.
static inline float sb_double_to_odd_float(double x) {
  const float nearest = (float)x;
  const uint truncated = as_uint(nearest) - (fabs((double)nearest) > fabs(x));
  return as_float(truncated | ((double)nearest != x));
}

// Keeps the top 24 bits, and sets the last of them if anything was lost.
static inline float sb_ulong_to_odd_float(ulong x) {
  const ulong lost = ULONG_MAX >> 24 >> clz(x | 1);
  return (float)((x | ((x & lost) + lost)) & ~lost);
}

static inline float sb_long_to_odd_float(long x) {
  const float magnitude = sb_ulong_to_odd_float(sb_distance_long(x, 0));
  return x < 0 ? -magnitude : magnitude;
}

// The nearest integer, ties to even, for |x| <= 2^22: the sum's last place is worth 1.
static inline int sb_nearest_small_int(float x) {
  return as_int(x + 0x1.8p23f) - as_int(0x1.8p23f);
}

// The low 8 bits of x's integer part. From 2^31 on they are zero, and infinity counts as such.
static inline uchar sb_low_uchar(float x) { return (uchar)(int)(fabs(x) < 0x1p31f ? x : 0.0f); }

// The low 16 bits of an integer x. The last place of 2^39 is worth 2^16.
static inline ushort sb_low_ushort(float x) {
  const float shift = sb_signed_float(0x1p39f, x);
  return (ushort)sb_nearest_small_int(fabs(x) < 0x1p39f ? x - ((x + shift) - shift) : 0.0f);
}

// The low 64 bits of an integer x.
static inline ulong sb_low_ulong(float x) {
  const int shift = (int)(as_uint(x) >> 23 & 0xffu) - 150;
  const ulong significand = (as_uint(x) & 0x7fffffu) | 0x800000u;
  const ulong moved = shift < 0 ? significand >> -shift : significand << shift;
  const ulong magnitude = (shift > -24) & (shift < 64) ? moved : 0;
  return x < 0 ? 0 - magnitude : magnitude;
}
)cl";
}  // namespace samebits::kernels
