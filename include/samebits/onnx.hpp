#pragma once

// `sb::onnx::session`, which runs a model on any backend. It holds <samebits/dynamic.hpp>, and
// needs protozero's headers. For a device, include <samebits/samebits.hpp> too.

#include "samebits/onnx/session.hpp"
