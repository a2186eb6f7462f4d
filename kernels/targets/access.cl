// Indexing and memory access for generated kernels. A kernel defines sb_index and sb_unsigned.

// A position, clamped into its tensor. Loads are never guarded: what lies outside is not used.
#define sb_clamp(at, last) min((sb_unsigned)(at), (sb_unsigned)(last))

// Chunk `at` of x, as words.
#define sb_load16(words, x, at) vstore4(((__global const uint4*)(x))[at], 0, words)

#define sb_load8(words, x, at) vstore2(((__global const uint2*)(x))[at], 0, words)

#define sb_load4(words, x, at) ((words)[0] = ((__global const uint*)(x))[at])

#define sb_store16(x, at, words) (((__global uint4*)(x))[at] = vload4(0, words))

#define sb_store8(x, at, words) (((__global uint2*)(x))[at] = vload2(0, words))

#define sb_store4(x, at, words) (((__global uint*)(x))[at] = (words)[0])

// The word that starts `bits` into `low`.
static inline uint sb_funnel(uint low, uint high, uint bits) {
  return (uint)(upsample(high, low) >> bits);
}

// Element i, of 1, 2, 4 or 8 bytes, of some words.
static inline uchar sb_get1(const uint* words, int i) { return words[i / 4] >> i % 4 * 8; }

static inline ushort sb_get2(const uint* words, int i) { return words[i / 2] >> i % 2 * 16; }

static inline uint sb_get4(const uint* words, int i) { return words[i]; }

static inline ulong sb_get8(const uint* words, int i) {
  return upsample(words[2 * i + 1], words[2 * i]);
}

// Sets element i of words that start as zeros.
static inline void sb_put1(uint* words, int i, uchar x) { words[i / 4] |= (uint)x << i % 4 * 8; }

static inline void sb_put2(uint* words, int i, ushort x) { words[i / 2] |= (uint)x << i % 2 * 16; }

static inline void sb_put4(uint* words, int i, uint x) { words[i] = x; }

static inline void sb_put8(uint* words, int i, ulong x) {
  words[2 * i] = x;
  words[2 * i + 1] = x >> 32;
}

// The one NaN.
static inline ushort sb_canonical_half(ushort x) { return (x & 0x7fff) > 0x7c00 ? 0x7e00 : x; }

static inline ushort sb_canonical_bfloat16(ushort x) { return (x & 0x7fff) > 0x7f80 ? 0x7fc0 : x; }

static inline float sb_canonical_float(float x) {
  return as_float(x != x ? 0x7fc00000u : as_uint(x));
}

static inline double sb_canonical_double(double x) {
  return as_double(x != x ? 0x7ff8000000000000ul : as_ulong(x));
}

// Every other element of two vectors of 16, from the first or from the second on: within each group
// of four, or group by group. These shuffles are the cheapest ones, and LLVM would take the vectors
// apart for their standard forms.
#if defined(__clang__)
#define sb_evens(type, a, b) \
  __builtin_shufflevector(a, b, 0, 2, 16, 18, 4, 6, 20, 22, 8, 10, 24, 26, 12, 14, 28, 30)
#define sb_odds(type, a, b) \
  __builtin_shufflevector(a, b, 1, 3, 17, 19, 5, 7, 21, 23, 9, 11, 25, 27, 13, 15, 29, 31)
#define sb_even_fours(type, a, b) \
  __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27)
#define sb_odd_fours(type, a, b) \
  __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15, 20, 21, 22, 23, 28, 29, 30, 31)
#else
#define sb_evens(type, a, b) (type)(a.s02, b.s02, a.s46, b.s46, a.s8a, b.s8a, a.sce, b.sce)
#define sb_odds(type, a, b) (type)(a.s13, b.s13, a.s57, b.s57, a.s9b, b.s9b, a.sdf, b.sdf)
#define sb_even_fours(type, a, b) (type)(a.s0123, a.s89ab, b.s0123, b.s89ab)
#define sb_odd_fours(type, a, b) (type)(a.s4567, a.scdef, b.s4567, b.scdef)
#endif

// Deals out each pair of the 16 vectors x to the first and the second half of them, twice.
#define sb_deal_twice(type, x, evens, odds)                          \
  sb_taps(turn, 2) {                                                 \
    type dealt[16];                                                  \
    sb_taps(i, 8) dealt[i] = evens(type, x[2 * i], x[2 * i + 1]);    \
    sb_taps(i, 8) dealt[8 + i] = odds(type, x[2 * i], x[2 * i + 1]); \
    sb_taps(i, 16) x[i] = dealt[i];                                  \
  }

// Transposes them. Each deal trades one bit of an element's row for one of its column.
#define sb_transpose(type, x) \
  sb_deal_twice(type, x, sb_evens, sb_odds) sb_deal_twice(type, x, sb_even_fours, sb_odd_fours)
