// Quantized weights, and the code that runs products with them.
#include "samebits/ops/quantized/product_impl.hpp"
#include "samebits/ops/quantized/weights_impl.hpp"
