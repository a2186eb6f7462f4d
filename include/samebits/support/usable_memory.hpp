#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <locale>
#include <string>

#include "samebits/support/usable_cores.hpp"

namespace samebits::detail {

/// The bytes that one control group allows, in version 2 or 1. A limit of "max" is none.
inline std::int64_t memory_in_group(const std::string& group) {
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    std::ifstream file(group + name);
    file.imbue(std::locale::classic());
    if (std::int64_t bytes = 0; file >> bytes) return bytes;
  }
  return std::numeric_limits<std::int64_t>::max();
}

/// The most memory that this process could have, by its machine, its container and its own limits.
inline std::int64_t usable_memory() {
  std::int64_t most = std::min(std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE),
                               least_in_groups("memory", memory_in_group));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 &&
                        limit.rlim_cur < static_cast<std::uint64_t>(most) &&
                        limit.rlim_cur != RLIM_INFINITY)
      most = static_cast<std::int64_t>(limit.rlim_cur);
  }
  return most;
}

}  // namespace samebits::detail
