#pragma once

// All of samebits but OpenCL: tensors, every operator and the two backends of the host.

#include "samebits/core/digest.hpp"
#include "samebits/core/print.hpp"
#include "samebits/cpu/backend.hpp"
#include "samebits/ops/activations.hpp"
#include "samebits/ops/apply.hpp"
#include "samebits/ops/arg_reductions.hpp"
#include "samebits/ops/assembly.hpp"
#include "samebits/ops/attention.hpp"
#include "samebits/ops/convolution.hpp"
#include "samebits/ops/elementary.hpp"
#include "samebits/ops/matmul.hpp"
#include "samebits/ops/norms.hpp"
#include "samebits/ops/operators.hpp"
#include "samebits/ops/quantization.hpp"
#include "samebits/ops/real.hpp"
#include "samebits/ops/reductions.hpp"
#include "samebits/ops/windows.hpp"
#include "samebits/oracle/backend.hpp"

#if defined(SAMEBITS_COMPILED)
#include "samebits/ops/precompiled.hpp"
#endif
