#pragma once

#include <unistd.h>

#include <string>
#include <vector>

#include "samebits/support/paths.hpp"

#if defined(_WIN32)
#include <windows.h>
// This needs the first.
#include <shellapi.h>
#endif

// What the programs ask of the operating system, beyond what the library does.

namespace samebits::tools {

#if defined(_WIN32)
/// `main` gets its words in a code page that lacks most letters, so they are read again. The
/// console is told that ours are UTF-8, until the program ends.
inline std::vector<std::string> arguments_of(int count, char** /*words*/) {
  static const struct console {
    UINT before = GetConsoleOutputCP();
    console() { SetConsoleOutputCP(CP_UTF8); }
    ~console() { SetConsoleOutputCP(before); }
  } in_utf8;
  wchar_t** const words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(detail::utf8_of(words[i]));
  LocalFree(words);
  return arguments;
}
#else
/// Those that follow the program's name.
inline std::vector<std::string> arguments_of(int count, char** words) {
  return {words + 1, words + count};
}
#endif

inline bool errors_go_to_a_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace samebits::tools
