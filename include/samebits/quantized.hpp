#pragma once

// Weights in the quantized formats of GGUF and ONNX, and products with them. It holds
// <samebits/cpu.hpp>. For a device, include <samebits/samebits.hpp> too.

#include "samebits/cpu.hpp"
#include "samebits/ops/quantized/operators.hpp"

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/ops/quantized/product_impl.hpp"
#include "samebits/ops/quantized/weights_impl.hpp"
#endif
