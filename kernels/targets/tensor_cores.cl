// Products of bytes on NVIDIA's tensor cores, from compute capability 8.0 on. Their integer sums
// are exact. An address is that of a byte in local memory, as 32 bits.

#define sb_address(x) (uint)(size_t)(x)

// Starts to copy 16 bytes to local memory, or zeros unless they are `wanted`.
#define sb_start_copy(address, from, wanted)                                              \
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), \
               "r"((wanted) ? 16 : 0)                                                     \
               : "memory")

// Makes a batch of the copies that were started since the last one.
#define sb_end_batch() asm volatile("cp.async.commit_group;" ::: "memory")

// Waits for all of this work item's batches but the last n.
#define sb_await_batches(n) asm volatile("cp.async.wait_group " #n ";" ::: "memory")

// A warp reads four matrices of 8 rows of 16 bytes. Each item names one row, and gets a word of
// each matrix.
#define sb_read_matrices(words, address)                                                \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"       \
               : "=r"((words)[0]), "=r"((words)[1]), "=r"((words)[2]), "=r"((words)[3]) \
               : "r"(address)                                                           \
               : "memory")

// A warp adds 32 terms to each of 16 rows of 8 sums. `types` is such as "u8.s8".
#define sb_multiply_matrices(types, sums, a, b)                                     \
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32." types                       \
               ".s32 {%0, %1, %2, %3}, "                                            \
               "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                      \
               : "+r"((sums)[0]), "+r"((sums)[1]), "+r"((sums)[2]), "+r"((sums)[3]) \
               : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))

#define sb_store_local16(address, words)                                                   \
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"((words)[0]), \
               "r"((words)[1]), "r"((words)[2]), "r"((words)[3])                           \
               : "memory")
