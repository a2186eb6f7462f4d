#pragma once

#include <cmath>

#include "samebits/core/elementary.hpp"

/// The quick path of a device without `double`, on the host: `in_pair::sb_wide_NAME`.
/// Compile with -ffp-contract=off.
namespace samebits::detail::math::cl::in_pair {

using std::fma;

#include "samebits/generated/wide_pair.inc"
#include "samebits/generated/wide_pair_series.inc"
// The functions, over this backing.
#include "samebits/generated/elementary_functions.inc"

}  // namespace samebits::detail::math::cl::in_pair
