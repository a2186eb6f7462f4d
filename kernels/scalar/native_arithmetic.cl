// The device's own division, square root and fused multiply-add, for float and for double.
// soft_divide.cl and soft_fma.cl take their place where they are not known to round correctly.
typedef float TYPE;

static inline TYPE sb_divide_TYPE(TYPE a, TYPE b) { return a / b; }

// The sign changes no number. It keeps LLVM from dropping the step that makes a NaN canonical.
static inline TYPE sb_sqrt_TYPE(TYPE x) { return copysign(sqrt(x), x); }

static inline TYPE sb_fma_TYPE(TYPE a, TYPE b, TYPE c) { return fma(a, b, c); }

// What the operators of C do, for code that must also run on a device that flushes subnormals.
// There flushing_bits.cl and flushing_arithmetic.cl take their place.
static inline TYPE sb_add_TYPE(TYPE a, TYPE b) { return a + b; }

static inline TYPE sb_subtract_TYPE(TYPE a, TYPE b) { return a - b; }

static inline TYPE sb_multiply_TYPE(TYPE a, TYPE b) { return a * b; }

static inline TYPE sb_negate_TYPE(TYPE x) { return -x; }

static inline bool sb_is_less_TYPE(TYPE a, TYPE b) { return a < b; }

static inline bool sb_is_at_most_TYPE(TYPE a, TYPE b) { return a <= b; }
