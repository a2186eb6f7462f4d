// The butterflies of a Fourier transform, from v into y. docs/signals.md has their formulas.

static inline float2 sb_plus(float2 a, float2 b) {
  return (float2)(sb_add_float(a.x, b.x), sb_add_float(a.y, b.y));
}

static inline float2 sb_minus(float2 a, float2 b) {
  return (float2)(sb_subtract_float(a.x, b.x), sb_subtract_float(a.y, b.y));
}

// a + i b.
static inline float2 sb_plus_i(float2 a, float2 b) {
  return (float2)(sb_subtract_float(a.x, b.y), sb_add_float(a.y, b.x));
}

// a - i b.
static inline float2 sb_minus_i(float2 a, float2 b) {
  return (float2)(sb_add_float(a.x, b.y), sb_subtract_float(a.y, b.x));
}

static inline float2 sb_scaled(float2 z, float factor) {
  return (float2)(sb_multiply_float(z.x, factor), sb_multiply_float(z.y, factor));
}

static inline float2 sb_twiddled(float2 a, float2 w) {
  const float2 rotated = sb_scaled(w, a.y);
  return (float2)(sb_fma_float(a.x, w.x, sb_negate_float(rotated.y)),
                  sb_fma_float(a.x, w.y, rotated.x));
}

static inline void sb_butterfly2(const float2* v, int from, float2* y, int to) {
  y[0] = sb_plus(v[0], v[from]);
  y[to] = sb_minus(v[0], v[from]);
}

// The operands lie `from` apart, and the results `to`.
static inline void sb_butterfly4(const float2* v, int from, float2* y, int to) {
  const float2 a = sb_plus(v[0], v[2 * from]);
  const float2 b = sb_minus(v[0], v[2 * from]);
  const float2 c = sb_plus(v[from], v[3 * from]);
  const float2 d = sb_minus(v[from], v[3 * from]);
  y[0] = sb_plus(a, c);
  y[to] = sb_minus_i(b, d);
  y[2 * to] = sb_minus(a, c);
  y[3 * to] = sb_plus_i(b, d);
}

// sb_unit_root(e, 16), for those that a butterfly needs.
static inline float2 sb_sixteenth_root(int e) {
  const float c = 0x1.d906bcp-1f;
  const float s = 0x1.87de2ap-2f;
  const float h = 0x1.6a09e6p-1f;
  return e == 1   ? (float2)(c, -s)
         : e == 2 ? (float2)(h, -h)
         : e == 3 ? (float2)(s, -c)
         : e == 4 ? (float2)(0.0f, -1.0f)
         : e == 6 ? (float2)(-h, -h)
                  : (float2)(-c, s);
}

static inline void sb_butterfly8(const float2* v, int from, float2* y, int to) {
  float2 u[8];
  sb_taps(j, 2) sb_butterfly4(v + j * from, 2 * from, u + 4 * j, 1);
  sb_taps(k, 4) {
    if (k > 0) u[4 + k] = sb_twiddled(u[4 + k], sb_sixteenth_root(2 * k));
    sb_butterfly2(u + k, 4, y + k * to, 4 * to);
  }
}

static inline void sb_butterfly16(const float2* v, int from, float2* y, int to) {
  float2 u[16];
  sb_taps(j, 4) sb_butterfly4(v + j * from, 4 * from, u + 4 * j, 1);
  sb_taps(k, 4) {
    sb_taps(r, 4) if (r * k > 0) u[4 * r + k] = sb_twiddled(u[4 * r + k], sb_sixteenth_root(r * k));
    sb_butterfly4(u + k, 4, y + k * to, 4 * to);
  }
}

// Of an odd prime p, whose roots of unity are at `roots`. It spoils v. `each` makes its loops.
#define sb_odd_butterfly(each, p, v, out, roots)                                       \
  out[0] = v[0];                                                                       \
  each(n, p / 2) {                                                                     \
    const float2 sum = sb_plus(v[n + 1], v[p - 1 - n]);                                \
    v[p - 1 - n] = sb_minus(v[n + 1], v[p - 1 - n]);                                   \
    v[n + 1] = sum;                                                                    \
    out[0] = sb_plus(out[0], sum);                                                     \
  }                                                                                    \
  each(q, p / 2) {                                                                     \
    float2 even = v[0];                                                                \
    float2 odd = 0.0f;                                                                 \
    each(n, p / 2) {                                                                   \
      const float2 w = (roots)[(n + 1) * (q + 1) % p];                                 \
      const float2 s = v[n + 1];                                                       \
      const float2 d = v[p - 1 - n];                                                   \
      even = (float2)(sb_fma_float(w.x, s.x, even.x), sb_fma_float(w.x, s.y, even.y)); \
      odd = (float2)(sb_fma_float(w.y, d.x, odd.x), sb_fma_float(w.y, d.y, odd.y));    \
    }                                                                                  \
    out[q + 1] = sb_plus_i(even, odd);                                                 \
    out[p - 1 - q] = sb_minus_i(even, odd);                                            \
  }

#define sb_each_rolled(i, n) _Pragma("nounroll") for (int i = 0; i < n; ++i)

static inline float2 sb_canonical_complex(float2 z) {
  return (float2)(sb_canonical_float(z.x), sb_canonical_float(z.y));
}

// Element k of a line of n, whose transform is real, from its first n / 2 + 1.
static inline float2 sb_hermitian(float2 z, sb_index k, sb_index n) {
  return (float2)(z.x, k == 0 || 2 * k == n ? 0.0f : 2 * k > n ? sb_negate_float(z.y) : z.y);
}
