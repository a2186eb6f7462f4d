// How a kernel tells the host of a bad index. opencl/faults.hpp reads it.

// A run has a record of four words: the number of the broken rule, from 1; nothing; and the index.
// `place` is the number of the record, and that of the kernel's first rule. The first report
// stands.
static void sb_report(__global uint* faults, uint2 place, uint rule, long index) {
  __global uint* const record = faults + 4 * place.x;
  if (atomic_cmpxchg(record, 0u, place.y + rule + 1) == 0) ((__global long*)record)[1] = index;
}
