#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "samebits/support/system/posix.hpp"

// macOS, and any other system that has only POSIX. linux.hpp says what these mean.

namespace samebits::detail::os {

inline int usable_cores() {
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

inline std::int64_t usable_memory() { return memory_within_limits(); }

inline void prefer_huge_pages(void* /*data*/, std::size_t /*bytes*/) {}

/// Apple's processors all have them, and its compiler says so itself.
inline bool has_arm_dot_products() { return false; }

inline bool has_nvidia_card() { return false; }

}  // namespace samebits::detail::os
