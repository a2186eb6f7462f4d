// With run-time dtypes: add, subtract and multiply.
#include "samebits/dynamic/arithmetic_impl.hpp"

template struct samebits::detail::any_arithmetic<>;
