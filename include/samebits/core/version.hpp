#pragma once

#include <string_view>

namespace samebits {

/// The release. CMake and Python's build read it here.
inline constexpr std::string_view version = "0.3.0";

}  // namespace samebits
