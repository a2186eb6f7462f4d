// The element-wise operators, for every dtype.
#include "samebits/dynamic.hpp"

#undef SAMEBITS_PRECOMPILED
#define SAMEBITS_PRECOMPILED template
#include "samebits/ops/compiled/elementwise.inc"
