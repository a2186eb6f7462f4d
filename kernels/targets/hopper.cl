// The instructions that only NVIDIA's Hopper has. Its OpenCL compiler knows none of them, so they
// are comments to the first build, and opencl/ptx_edits.hpp uncovers them in the resulting PTX. An
// address is that of a byte in local memory, as 32 bits.

#define sb_hopper(line) "\n//samebits:sm_90a " line "\n"

#define sb_digits_of(n) #n

#define sb_text_of(n) sb_digits_of(n)

// Declares more local memory than OpenCL allows, and sets `address` to its start.
#define sb_declare_local(address, bytes)                                                       \
  asm volatile("mov.u32 %0, %%tid.y;" sb_hopper(                                               \
                   ".shared .align 1024 .b8 slabs[" sb_text_of(bytes) "]; mov.u32 %0, slabs;") \
               : "=r"(address))

#define sb_sync_warp() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")

// Lets copies and tensor cores see what this work item has written to local memory. A fence for all
// memory would also wait for the copies that are still under way.
#define sb_publish_local() asm volatile(sb_hopper("fence.proxy.async.shared::cta;")::: "memory")

// A gate is 8 bytes of local memory. It opens once it has had so many arrivals, and all the bytes
// that they expected. Then it starts again. Its openings have the parities 0, 1, 0 and so on.
#define sb_start_gate(gate, arrivals)                                                         \
  asm volatile(sb_hopper("mbarrier.init.shared::cta.b64 [%0], %1;")::"r"(gate), "r"(arrivals) \
               : "memory")

#define sb_arrive(gate) \
  asm volatile(sb_hopper("mbarrier.arrive.shared::cta.b64 _, [%0];")::"r"(gate) : "memory")

#define sb_arrive_expecting(gate, bytes)                                                       \
  asm volatile(sb_hopper("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;")::"r"(gate), \
               "r"(bytes)                                                                      \
               : "memory")

#define sb_await_gate(gate, parity)                                                            \
  asm volatile(sb_hopper("{ .reg .pred open; again: mbarrier.try_wait.parity.shared::cta.b64 " \
                         "open, [%0], %1; @!open bra again; }")::"r"(gate),                    \
               "r"(parity)                                                                     \
               : "memory")

// Starts to copy a multiple of 16 bytes to local memory. They count at `gate` as they arrive.
#define sb_start_bulk_copy(address, from, bytes, gate)                                        \
  asm volatile(sb_hopper("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes " \
                         "[%0], [%1], %2, [%3];")::"r"(address),                              \
               "l"(from), "r"(bytes), "r"(gate)                                               \
               : "memory")

// What WGMMA reads: lines of 32 bytes, in groups of 8 that lie 1024 bytes apart. Either a group's
// two halves each lie together, 256 bytes apart, or its lines are parts of lines of 128 bytes whose
// chunk c lies at c ^ line.
#define sb_matrix_in_halves(address) upsample(64u, ((address)&0x3ffffu) >> 4 | 16u << 16)

#define sb_matrix_in_lines(address) upsample(64u | 1u << 30, ((address)&0x3ffffu) >> 4 | 1u << 16)

// Four warps multiply together, and in the background. These two go round a batch of WGMMAs.
#define sb_begin_products() asm volatile(sb_hopper("wgmma.fence.sync.aligned;")::: "memory")

#define sb_end_products() asm volatile(sb_hopper("wgmma.commit_group.sync.aligned;")::: "memory")

// Waits for all batches but the last n.
#define sb_await_products(n) \
  asm volatile(sb_hopper("wgmma.wait_group.sync.aligned " #n ";")::: "memory")

// Keeps the compiler from reading sums before the wait that precedes this.
#define sb_pin_sums(sums, count) sb_each(i, count) asm volatile("" : "+r"((sums)[i])::"memory")
