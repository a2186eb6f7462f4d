#pragma once

#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <thread>

#include "samebits/support/system/control_groups.hpp"
#include "samebits/support/system/posix.hpp"

namespace samebits::detail::os {

/// The cores that this process may keep busy.
inline int usable_cores() {
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return std::min(CPU_COUNT(&allowed), cores_in_quotas());
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

/// The most memory that this process could have, by its machine, its container and its own limits.
inline std::int64_t usable_memory() {
  return std::min(memory_within_limits(), least_in_groups("memory", memory_in_group));
}

/// The first touch of a large tensor costs more than most operators do, unless its pages are large.
inline void prefer_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t page = 2 << 20;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % page;
  if (bytes >= skipped + 2 * page)
    madvise(static_cast<std::byte*>(data) + skipped, (bytes - skipped) / page * page,
            MADV_HUGEPAGE);
}

/// Whether an Arm processor has `sdot`.
inline bool has_arm_dot_products() {
  constexpr unsigned long dot_products = 1UL << 20;  // HWCAP_ASIMDDP
  return (getauxval(AT_HWCAP) & dot_products) != 0;
}

/// Whether this process is given a GPU by NVIDIA whose OpenCL driver may be unregistered. Each such
/// card is a file nvidiaN. A container that has none still sees its host's in /proc.
inline bool has_nvidia_card(const std::filesystem::path& devices = "/dev") {
  constexpr int most_cards = 64;
  std::error_code ignored;
  for (int card = 0; card < most_cards; ++card) {
    if (std::filesystem::exists(devices / ("nvidia" + std::to_string(card)), ignored)) return true;
  }
  return false;
}

}  // namespace samebits::detail::os
