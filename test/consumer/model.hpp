#pragma once

#include <samebits/cpu.hpp>

/// Runs a small model on `backend`, and says whether it gave the known values.
bool model_is_right(const samebits::backend& backend);
