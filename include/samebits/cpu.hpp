#pragma once

// All of samebits but OpenCL: tensors, every operator and the two backends of the host.

#include "samebits/core/digest.hpp"
#include "samebits/core/print.hpp"
#include "samebits/core/version.hpp"
#include "samebits/cpu/backend.hpp"
#include "samebits/ops/apply.hpp"
#include "samebits/ops/elementwise/elementary.hpp"
#include "samebits/ops/elementwise/floor_divide.hpp"
#include "samebits/ops/elementwise/infix.hpp"
#include "samebits/ops/elementwise/quantization.hpp"
#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/indexing/assembly.hpp"
#include "samebits/ops/indexing/borders.hpp"
#include "samebits/ops/indexing/gathers.hpp"
#include "samebits/ops/indexing/making.hpp"
#include "samebits/ops/indexing/scatters.hpp"
#include "samebits/ops/indexing/searchsorted.hpp"
#include "samebits/ops/indexing/sorting.hpp"
#include "samebits/ops/nn/activations.hpp"
#include "samebits/ops/nn/attention.hpp"
#include "samebits/ops/nn/detection.hpp"
#include "samebits/ops/nn/lrn.hpp"
#include "samebits/ops/nn/norms.hpp"
#include "samebits/ops/nn/pooling.hpp"
#include "samebits/ops/nn/recurrent.hpp"
#include "samebits/ops/nn/rotary_embedding.hpp"
#include "samebits/ops/nn/softmax.hpp"
#include "samebits/ops/products/convolution.hpp"
#include "samebits/ops/products/einsum.hpp"
#include "samebits/ops/products/matmul.hpp"
#include "samebits/ops/reduce/arg_reductions.hpp"
#include "samebits/ops/reduce/reductions.hpp"
#include "samebits/ops/reduce/scans.hpp"
#include "samebits/ops/signal/fourier.hpp"
#include "samebits/ops/signal/grid_sample.hpp"
#include "samebits/ops/signal/random.hpp"
#include "samebits/ops/signal/resize.hpp"
#include "samebits/oracle/backend.hpp"
#include "samebits/transforms/frozen.hpp"
#include "samebits/transforms/gradients/grad.hpp"

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/ops/lowerings_impl.hpp"
#endif
#if defined(SAMEBITS_COMPILED)
#include "samebits/ops/compiled/common.inc"
#endif
#if defined(SAMEBITS_COMPILED_DTYPES)
#include "samebits/ops/compiled/all_dtypes.inc"
#endif
