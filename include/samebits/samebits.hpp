#pragma once

// All of samebits: tensors, every operator and every backend.

#include "samebits/cpu.hpp"
#include "samebits/opencl/backend.hpp"
