// The commonest faces of the operators.
#include "samebits/cpu.hpp"

#undef SAMEBITS_PRECOMPILED
#define SAMEBITS_PRECOMPILED template
#include "samebits/ops/compiled/common.inc"
