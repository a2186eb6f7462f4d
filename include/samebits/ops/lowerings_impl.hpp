#pragma once

// The definitions of all that graph/lowerings.hpp declares.

#include "samebits/codegen/products/lowering.hpp"
#include "samebits/codegen/routines/attention.hpp"
#include "samebits/codegen/routines/boxes.hpp"
#include "samebits/codegen/routines/fourier.hpp"
#include "samebits/codegen/routines/histogram.hpp"
#include "samebits/codegen/routines/order.hpp"
#include "samebits/codegen/routines/scan.hpp"
#include "samebits/codegen/routines/scatter.hpp"
#include "samebits/cpu/attention.hpp"
#include "samebits/cpu/products/lowering.hpp"
#include "samebits/ops/products/fixed16_impl.hpp"
