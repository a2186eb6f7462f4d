#pragma once

#include "samebits/host/elementary.hpp"

/// The correctly rounded functions of double on the host, compiled from the devices' own text. They
/// need the default floating-point environment, but do not mind contraction.
namespace samebits::detail::math::cl::of_double {

inline double fabs(double x) { return __builtin_fabs(x); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline double sqrt(double x) { return __builtin_sqrt(x); }

// Each file uses those before it.
// clang-format off
#include "samebits/generated/double_constants.inc"
#include "samebits/generated/double_double.inc"
#include "samebits/generated/double_series.inc"
#include "samebits/generated/double_functions.inc"
#include "samebits/generated/double_multiprecision.inc"
#include "samebits/generated/double_slow.inc"
#include "samebits/generated/double_entries.inc"
// clang-format on

}  // namespace samebits::detail::math::cl::of_double
