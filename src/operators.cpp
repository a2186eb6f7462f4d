// The commonest faces of the operators.
#define SAMEBITS_PRECOMPILED template
#include "samebits/ops/precompiled.hpp"
