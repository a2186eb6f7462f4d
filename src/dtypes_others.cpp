// Reductions, products, routines and printing, for every dtype.
#include "samebits/dynamic.hpp"

#undef SAMEBITS_PRECOMPILED
#define SAMEBITS_PRECOMPILED template
#include "samebits/ops/compiled/others.inc"

template void samebits::detail::print<>(std::ostream&, const any_tensor&);
