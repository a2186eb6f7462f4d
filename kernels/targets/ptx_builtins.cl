// For NVIDIA's GPUs of compute capability 8.0 and later. These take the place of the definitions
// of the same names in the other files.

static inline float sb_minimum_float(float a, float b) {
  float y;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b));
  return y;
}

static inline float sb_maximum_float(float a, float b) {
  float y;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b));
  return y;
}

// The device takes a slow path for a zero dividend, which half of all values are after a ReLU.
// The stand-in's quotient is finite unless b is 0 or NaN.
static inline float sb_divide_float(float a, float b) {
  const float q = (a == 0.0f ? 0x1p-24f : a) / b;
  return a == 0.0f ? a * q : q;
}

// This compiler keeps the step that makes a NaN canonical, so the roots need no copysign.
static inline float sb_sqrt_float(float x) { return sqrt(x); }

static inline double sb_sqrt_double(double x) { return sqrt(x); }

static inline ushort sb_canonical_half(ushort x) {
  ushort y;
  asm("{.reg .pred p; setp.nan.f16 p, %1, %1; selp.b16 %0, 0x7e00, %1, p;}" : "=h"(y) : "h"(x));
  return y;
}

// The guess is good to 2^-18, so one step of third order gives 3 eps.
static inline double sb_double_quotient(double a, double b) {
  double inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
  const double e = fma(-b, inverse, 1.0);
  const double q = a * inverse;
  return fma(q, fma(e, e, e), q);
}
