#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "real.hpp"

// Numbers and tables, as OpenCL C.

namespace samebits::tools {

template <class... Arguments>
std::string format(const char* pattern, Arguments... arguments) {
  std::string text(256, '\0');
  text.resize(std::size_t(std::snprintf(text.data(), text.size(), pattern, arguments...)));
  return text;
}

/// `count` words of x in two's complement, the first being its integer part.
inline std::string words(real x, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    const real whole = real::of(mpfr_rint_floor, x);
    text += format(" 0x%08xu,", std::uint32_t(std::int64_t(whole.to_double())));
    x = (x - whole) * 0x1p32;
  }
  return text;
}

inline std::string table(const std::string& name, const std::vector<std::string>& rows) {
  std::string text = "__constant uint " + name + "[] = {\n";
  for (const std::string& row : rows) text += "   " + row + '\n';
  return text + "};\n";
}

}  // namespace samebits::tools
