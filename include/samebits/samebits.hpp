#pragma once

// All of samebits: tensors, every operator and both backends.

#include "samebits/cpu.hpp"
#include "samebits/opencl/backend.hpp"
