#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Our text is UTF-8. A path's own conversions may use another code page on Windows.

namespace samebits::detail {

inline std::filesystem::path path_of(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

inline std::string utf8_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace samebits::detail
