// With run-time dtypes: cast, and printing.
#include "samebits/dynamic/casts_impl.hpp"

template struct samebits::detail::any_casts<>;
template struct samebits::detail::any_printer<>;
