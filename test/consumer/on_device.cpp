#include <samebits/samebits.hpp>

#include "model.hpp"

int main() { return model_is_right(samebits::opencl()) && model_is_right(samebits::cpu()) ? 0 : 1; }
