// Indices of kernels with a position of 2^31 or more.

typedef long sb_index;

typedef ulong sb_unsigned;

typedef ulong sb_divisor;

static inline long sb_quotient(ulong n, sb_divisor d) { return n / d; }

static inline long sb_remainder(ulong n, sb_divisor d) { return n % d; }
