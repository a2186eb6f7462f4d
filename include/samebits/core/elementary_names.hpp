#pragma once

// The elementary functions of one argument, for the lists that have a line for each of them.
// kernels/elementary_*.cl defines each as sb_wide_NAME.

// clang-format off
#define SAMEBITS_UNARY_FUNCTIONS(EACH)                                                             \
  EACH(exp)    EACH(exp2)   EACH(expm1)  EACH(log)    EACH(log2)   EACH(log1p)                     \
  EACH(sin)    EACH(cos)    EACH(tan)    EACH(asin)   EACH(acos)   EACH(atan)                      \
  EACH(sinh)   EACH(cosh)   EACH(tanh)   EACH(asinh)  EACH(acosh)  EACH(atanh)                     \
  EACH(erf)    EACH(erfc)   EACH(rsqrt)

// Those that double has too, with pow. kernels/elementary/double_entries.cl defines them.
#define SAMEBITS_FUNCTIONS_OF_DOUBLE(EACH)                                                         \
  EACH(exp)    EACH(expm1)  EACH(log)    EACH(log1p)  EACH(pow)    EACH(sin)                       \
  EACH(cos)    EACH(tanh)   EACH(erf)    EACH(erfc)   EACH(rsqrt)
// clang-format on
