#pragma once

// `sb::llm::model`, which runs a language model on any backend. It holds <samebits/dynamic.hpp> and
// <samebits/quantized.hpp>, and needs nlohmann's JSON. For a device, include
// <samebits/samebits.hpp> too.

#include "samebits/dynamic.hpp"
#include "samebits/llm/model.hpp"
#include "samebits/llm/scheduler.hpp"
#include "samebits/quantized.hpp"

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/llm/model_impl.hpp"
#endif
