// Casts and arithmetic, for every dtype.
#include "samebits/dynamic.hpp"

#undef SAMEBITS_PRECOMPILED
#define SAMEBITS_PRECOMPILED template
#include "samebits/ops/compiled/mixed.inc"
