// Indices of kernels whose positions all lie below 2^31.

typedef int sb_index;

typedef uint sb_unsigned;

// d, floor(2^32 (2^s - d) / d) + 1 and s = ceil(log2 d): Granlund and Montgomery's division.
typedef uint4 sb_divisor;

static inline int sb_quotient(uint n, sb_divisor d) {
  return ((uint)((ulong)n * d.y >> 32) + n) >> d.z;
}

static inline int sb_remainder(uint n, sb_divisor d) { return n - sb_quotient(n, d) * d.x; }
