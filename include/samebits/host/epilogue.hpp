#pragma once

#include <cstdint>
#include <limits>

#include "samebits/graph/product_loops.hpp"
#include "samebits/host/lanes.hpp"

// A `sum_epilogue`, on sums that are still in registers.

namespace samebits::detail {

namespace narrow_lanes {
#define SAMEBITS_LANES SAMEBITS_NARROW_FLOAT_VECTORS
#include "samebits/host/epilogue.inc"
#undef SAMEBITS_LANES
}  // namespace narrow_lanes

#if defined(__x86_64__)
namespace wide_lanes {
#define SAMEBITS_LANES SAMEBITS_WIDE_VECTORS
#include "samebits/host/epilogue.inc"
#undef SAMEBITS_LANES
}  // namespace wide_lanes
#endif

}  // namespace samebits::detail
