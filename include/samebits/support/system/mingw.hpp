#pragma once

#include <cerrno>

#include "samebits/support/soft_fma.hpp"

// Two faults of MinGW-w64 on x86-64, which would change results or crash.

#if !defined(__MINGW64__) || !defined(__x86_64__)
#error "samebits: on Windows it needs MinGW-w64, for x86-64"
#endif

// Its C library rounds twice in `fma`, `fmaf` and `sqrt`. The compiler calls them wherever it does
// not use an instruction, and only its own built-ins let a loop be vectorised. So these take their
// symbols, for the whole program, and round once as C requires.

namespace samebits::detail::os {

inline float exact_fmaf(float a, float b, float c) __asm__("fmaf");
inline double exact_fma(double a, double b, double c) __asm__("fma");
inline double exact_sqrt(double x) __asm__("sqrt");

[[gnu::used]] inline float exact_fmaf(float a, float b, float c) {
  if (!__builtin_cpu_supports("fma")) return soft_fma<double>(a, b, c);
  __asm__("vfmadd231ss {%2, %1, %0|%0, %1, %2}" : "+x"(c) : "x"(a), "x"(b));
  return c;
}

[[gnu::used]] inline double exact_fma(double a, double b, double c) {
  if (!__builtin_cpu_supports("fma")) return soft_fma<__float128>(a, b, c);
  __asm__("vfmadd231sd {%2, %1, %0|%0, %1, %2}" : "+x"(c) : "x"(a), "x"(b));
  return c;
}

[[gnu::used]] inline double exact_sqrt(double x) {
  if (x < 0) errno = EDOM;
  __asm__("sqrtsd %0, %0" : "+x"(x));
  return x;
}

}  // namespace samebits::detail::os

// g++ keeps AVX's registers on a stack that is aligned to only 16 bytes, by moves that need 32 or
// 64 (its bug 54412). Some distributions patch it. These macros of the assembler make every such
// move an unaligned one, which is as quick.
#if !defined(__clang__)
__asm__(R"(
.ifndef .Lsamebits_moves_are_unaligned
.set .Lsamebits_moves_are_unaligned, 1
.macro samebits_rename from, to
  .macro \from operands:vararg
    \to \operands
  .endm
.endm
samebits_rename vmovaps, vmovups
samebits_rename vmovapd, vmovupd
samebits_rename vmovdqa, vmovdqu
samebits_rename vmovdqa32, vmovdqu32
samebits_rename vmovdqa64, vmovdqu64
.endif
)");
#endif
