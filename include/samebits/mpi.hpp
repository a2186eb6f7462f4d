#pragma once

// Sums and products of tensors that are split among MPI's ranks, with the bits that one machine
// would give. It needs MPI's header and library, and no OpenCL. See docs/mpi.md.

#include "samebits/cpu.hpp"
#include "samebits/mpi/matmul.hpp"
#include "samebits/mpi/sums.hpp"
