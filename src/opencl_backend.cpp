// sb::opencl.
#include "samebits/opencl/backend_impl.hpp"
