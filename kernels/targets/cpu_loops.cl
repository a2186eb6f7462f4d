// Loops over a block, on a CPU. A kernel defines VECTOR_LANES.

#define sb_each(i, n) for (int i = 0; i < n; ++i)

#define sb_pragma(text) _Pragma(#text)

// Left to itself, LLVM uses half of a 512-bit register.
#define sb_vectorize(width) sb_pragma(clang loop vectorize_width(width))

#define sb_width(n) (n >= VECTOR_LANES ? VECTOR_LANES : n >= 16 ? 16 : n >= 4 ? 4 : 1)

#define sb_lanes(i, n) sb_vectorize(sb_width(n)) sb_each(i, n)

// Within a loop over lanes, which vectorises only if it is the innermost.
#define sb_taps(i, n) _Pragma("unroll") sb_each(i, n)

// No vector unit gathers bytes, and putting them into vectors costs more than loading them.
#define sb_one_by_one(i, n) sb_pragma(clang loop vectorize(disable) unroll_count(4)) sb_each(i, n)

#define sb_rarely(i, n) _Pragma("nounroll") sb_each(i, n)

// Asks for `bytes` that lie some way past x, so that memory works while a block is computed.
#if defined(__x86_64__) || defined(__aarch64__)
#define sb_prefetch(x, bytes) \
  sb_taps(k, (bytes + 63) / 64) __builtin_prefetch((const void*)((size_t)(x) + 2048 + 64 * k))
#else
#define sb_prefetch(x, bytes)
#endif

// The same for those that lie `ahead` elements past x, and are not needed soon.
#if defined(__x86_64__) || defined(__aarch64__)
#define sb_prefetch_far(x, ahead, bytes) \
  sb_taps(k, (bytes + 63) / 64)          \
      __builtin_prefetch((const void*)((size_t)(x) + (ahead) * sizeof *(x) + 64 * k), 0, 2)
#else
#define sb_prefetch_far(x, ahead, bytes)
#endif
