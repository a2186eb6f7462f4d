#pragma once

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <locale>
#include <string>

// The limits that Linux puts on a container.

namespace samebits::detail::os {

/// The cores' worth of time that one control group allows, rounded up. Version 2 has the quota and
/// its period in one file, and version 1 in two. A quota of "max" or -1 is no limit.
inline std::int64_t cores_in_quota(const std::string& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  const auto read = [&](const char* name, auto&... numbers) {
    std::ifstream file(group + name);
    file.imbue(std::locale::classic());
    (file >> ... >> numbers);
  };
  read("/cpu.max", quota, period);
  read("/cpu.cfs_quota_us", quota);
  read("/cpu.cfs_period_us", period);
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : std::numeric_limits<int>::max();
}

/// The bytes that one control group allows, in version 2 or 1. A limit of "max" is none.
inline std::int64_t memory_in_group(const std::string& group) {
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    std::ifstream file(group + name);
    file.imbue(std::locale::classic());
    if (std::int64_t bytes = 0; file >> bytes) return bytes;
  }
  return std::numeric_limits<std::int64_t>::max();
}

/// The least `limit_in` this process's control groups for a controller, and in their ancestors. A
/// container sees its own group as the root.
inline std::int64_t least_in_groups(const std::string& controller,
                                    std::int64_t (*limit_in)(const std::string&),
                                    const std::string& list = "/proc/self/cgroup",
                                    const std::string& mounts = "/sys/fs/cgroup") {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::ifstream groups(list);
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && (controllers + ',').find(controller + ',') == std::string::npos)
      continue;
    const std::string mount = (mounts + '/').append(controllers);
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      least = std::min(least, limit_in(mount + path));
    }
  }
  return least;
}

inline int cores_in_quotas(const std::string& list = "/proc/self/cgroup",
                           const std::string& mounts = "/sys/fs/cgroup") {
  return static_cast<int>(std::min<std::int64_t>(
      least_in_groups("cpu", cores_in_quota, list, mounts), std::numeric_limits<int>::max()));
}

}  // namespace samebits::detail::os
