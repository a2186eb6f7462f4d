// With run-time dtypes: matmul, the convolutions and attention.
#include "samebits/dynamic/products_impl.hpp"

template struct samebits::detail::any_products<>;
