// What Mesa's llvmpipe needs. The first takes the place of the definition in gpu_loops.cl.

// It inlines every function, so each unrolled call of a slow path would be compiled anew.
#define sb_rarely(i, n) _Pragma("nounroll") for (int i = 0; i < n; ++i)

// Once a work item's loops have taken 65,535 turns in all, it ends each after one turn, and says
// nothing. A kernel therefore ends with a loop of two turns, whose count the compiler cannot see.
#define sb_report_cut_loops(three, rule)   \
  uint turns_left = three;                 \
  while (turns_left & 1) turns_left >>= 1; \
  if (turns_left != 0) sb_report(faults, fault, rule, 0);

// Its threads keep the rounding mode of the one that started them. These two are ties, of which
// rounding to nearest takes one down and one up.
#define sb_report_rounding(three, rule)                                      \
  if ((int)(float)(0x1000000 + three) - (int)(float)(0xfffffe + three) != 4) \
    sb_report(faults, fault, rule, 0);

// Its optimizer takes `(long)x < 0` for false.
static inline long sb_widen(int x) { return upsample(x >> 31, (uint)x); }
