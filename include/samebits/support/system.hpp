#pragma once

// All that the library asks of the operating system. Each file of system/ that is named here
// defines the same things in the namespace `os`, and posix.hpp says what they mean.

#if defined(_WIN32)
#include "samebits/support/system/windows.hpp"
#elif defined(__linux__)
#include "samebits/support/system/linux.hpp"
#else
#include "samebits/support/system/macos.hpp"
#endif
