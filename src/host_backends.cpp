// sb::cpu and sb::oracle, what all backends share, and the code that runs products and routines.
#include "samebits/cpu/backend_impl.hpp"
#include "samebits/graph/backend_impl.hpp"
#include "samebits/ops/lowerings_impl.hpp"
#include "samebits/oracle/backend_impl.hpp"
#include "samebits/transforms/frozen_impl.hpp"
