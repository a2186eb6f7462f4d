#pragma once

// Tensors, expressions and programs whose dtypes are run-time values, with every operator. It holds
// <samebits/cpu.hpp>. For a device, include <samebits/samebits.hpp> too.

#include "samebits/dynamic/backend.hpp"
#include "samebits/dynamic/program.hpp"

#if defined(SAMEBITS_COMPILED) && !defined(SAMEBITS_COMPILED_DTYPES)
#include "samebits/ops/compiled/all_dtypes.inc"
#endif
