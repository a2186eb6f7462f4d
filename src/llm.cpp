// sb::llm::model.
#include "samebits/llm/model_impl.hpp"
