// Made from kernels/products/dot4.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view dot4 = R"cl(// sum + the dot product of four signed bytes. With MAY_USE_DOT4 that is one instruction, if the
// compiler has it.
#if defined(USES_PTX_DOT4)
#define SB_HAS_DOT4
static inline int sb_dot4(uint a, uint b, int sum) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
#elif defined(MAY_USE_DOT4) && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define SB_HAS_DOT4
static inline int sb_dot4(uint a, uint b, int sum) { return sum + dot_4x8packed_ss_int(a, b); }
#elif defined(MAY_USE_DOT4) &&                                                                   \
    (defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || \
     defined(__gfx1030__) || defined(__gfx1031__) || defined(__gfx1032__))
#define SB_HAS_DOT4
static inline int sb_dot4(uint a, uint b, int sum) {
  return __builtin_amdgcn_sdot4(a, b, sum, false);
}
#else
static inline int sb_dot4(uint a, uint b, int sum) {
  sb_each(i, 4) sum = mad24((int)(char)(a >> 8 * i), (int)(char)(b >> 8 * i), sum);
  return sum;
}
#endif
)cl";
}  // namespace samebits::kernels
