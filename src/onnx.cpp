// sb::onnx::session.
#include "samebits/onnx/session_impl.hpp"
