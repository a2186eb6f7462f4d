#pragma once

// All of samebits but OpenCL: tensors, every operator and the two backends of the host.

#include "samebits/core/digest.hpp"
#include "samebits/core/print.hpp"
#include "samebits/cpu/backend.hpp"
#include "samebits/ops/activations.hpp"
#include "samebits/ops/apply.hpp"
#include "samebits/ops/arg_reductions.hpp"
#include "samebits/ops/arrangement.hpp"
#include "samebits/ops/assembly.hpp"
#include "samebits/ops/attention.hpp"
#include "samebits/ops/borders.hpp"
#include "samebits/ops/convolution.hpp"
#include "samebits/ops/detection.hpp"
#include "samebits/ops/elementary.hpp"
#include "samebits/ops/fourier.hpp"
#include "samebits/ops/gathers.hpp"
#include "samebits/ops/grid_sample.hpp"
#include "samebits/ops/making.hpp"
#include "samebits/ops/matmul.hpp"
#include "samebits/ops/norms.hpp"
#include "samebits/ops/operators.hpp"
#include "samebits/ops/quantization.hpp"
#include "samebits/ops/random.hpp"
#include "samebits/ops/real.hpp"
#include "samebits/ops/recurrent.hpp"
#include "samebits/ops/reductions.hpp"
#include "samebits/ops/resize.hpp"
#include "samebits/ops/scans.hpp"
#include "samebits/ops/scatters.hpp"
#include "samebits/ops/sorting.hpp"
#include "samebits/ops/windows.hpp"
#include "samebits/oracle/backend.hpp"

#if defined(SAMEBITS_COMPILED)
#include "samebits/ops/precompiled.hpp"
#endif
