// sb::cpu and sb::oracle, and what all backends share.
#include "samebits/cpu/backend_impl.hpp"
#include "samebits/graph/backend_impl.hpp"
#include "samebits/oracle/backend_impl.hpp"
