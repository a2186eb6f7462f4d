#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

// What Linux and macOS have in common.

namespace samebits::detail::os {

// The process.

inline std::int64_t process_id() { return getpid(); }

/// Has each forked child call `handler` first.
inline bool after_fork(void (*handler)()) { return pthread_atfork(nullptr, nullptr, handler) == 0; }

inline constexpr bool can_start_threads_at_exit = true;

/// A variable of the environment, in UTF-8.
inline std::optional<std::string> variable(const char* name) {
  const char* const found = std::getenv(name);
  if (found == nullptr) return std::nullopt;
  return found;
}

/// The machine's memory, or this process's own limit if that is less.
inline std::int64_t memory_within_limits() {
  std::int64_t most = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 &&
                        limit.rlim_cur < static_cast<std::uint64_t>(most) &&
                        limit.rlim_cur != RLIM_INFINITY)
      most = static_cast<std::int64_t>(limit.rlim_cur);
  }
  return most;
}

// A thread's floating-point environment.

using float_state = std::fenv_t;

inline void save_and_reset(float_state& saved) {
  std::fegetenv(&saved);
  std::fesetenv(FE_DFL_ENV);
}

inline void restore(const float_state& saved) { std::fesetenv(&saved); }

// Files.

/// Where programs keep what they can make again. It is empty if the user has no such folder.
inline std::filesystem::path users_caches() {
  std::filesystem::path chosen = variable("XDG_CACHE_HOME").value_or("");
  if (chosen.is_absolute()) return chosen;
  const std::filesystem::path home = variable("HOME").value_or("");
  return home.empty() ? home : home / ".cache";
}

inline bool is_writable(const std::filesystem::path& path) {
  return access(path.c_str(), W_OK) == 0;
}

/// The absolute path with no links. Its last parts need not exist.
inline std::filesystem::path resolved(const std::filesystem::path& path, std::error_code& fault) {
  return std::filesystem::weakly_canonical(path, fault);
}

/// Maps a regular file for reading. The size is that of the file that was opened, since another may
/// take its name at any time.
inline std::string_view map(const std::filesystem::path& path, std::error_code& fault) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  std::string_view bytes;
  if (struct stat facts{}; file < 0 || fstat(file, &facts) != 0) {
    fault.assign(errno, std::generic_category());
  } else if (!std::in_range<std::ptrdiff_t>(facts.st_size)) {
    fault = std::make_error_code(std::errc::file_too_large);
  } else if (const auto size = static_cast<std::size_t>(facts.st_size); size > 0) {
    void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start == MAP_FAILED) fault.assign(errno, std::generic_category());
    if (start != MAP_FAILED) bytes = {static_cast<const char*>(start), size};
  }
  if (file >= 0) close(file);
  return bytes;
}

inline void unmap(std::string_view bytes) { munmap(const_cast<char*>(bytes.data()), bytes.size()); }

/// Gives back the memory of mapped bytes, which can still be read.
inline void page_out(std::string_view bytes) {
  madvise(const_cast<char*>(bytes.data()), bytes.size(), MADV_DONTNEED);
}

}  // namespace samebits::detail::os
