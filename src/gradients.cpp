// The rules of gradients.
#include "samebits/cpu.hpp"

#undef SAMEBITS_PRECOMPILED
#define SAMEBITS_PRECOMPILED template
#include "samebits/ops/compiled/gradients.inc"
