// Loops over a CPU's block, on a device that is not a CPU. Unrolled, such a block needs many more
// registers than a GPU has. NVIDIA's driver 580 then compiles slowly, and can spill a register
// before it has been set.

#define sb_each(i, n) _Pragma("nounroll") for (int i = 0; i < n; ++i)

#define sb_lanes(i, n) sb_each(i, n)

#define sb_taps(i, n) sb_each(i, n)

#define sb_one_by_one(i, n) sb_each(i, n)

#define sb_rarely(i, n) sb_each(i, n)

#define sb_prefetch(x, bytes)

#define sb_prefetch_far(x, ahead, bytes)
