#pragma once

#include <io.h>

#include <algorithm>
#include <boost/winapi/access_rights.hpp>
#include <boost/winapi/file_management.hpp>
#include <boost/winapi/file_mapping.hpp>
#include <boost/winapi/get_current_process_id.hpp>
#include <boost/winapi/get_last_error.hpp>
#include <boost/winapi/handles.hpp>
#include <boost/winapi/page_protection_flags.hpp>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>

#include "samebits/support/paths.hpp"
#include "samebits/support/system/mingw.hpp"

// Windows on x86-64. posix.hpp and linux.hpp say what these mean. <windows.h> would give the user
// macros such as `near` and `ERROR`, so Boost declares the calls, but for these three.

extern "C" {
struct _MEMORYSTATUSEX;
BOOST_WINAPI_IMPORT int BOOST_WINAPI_WINAPI_CC GlobalMemoryStatusEx(_MEMORYSTATUSEX*);
BOOST_WINAPI_IMPORT int BOOST_WINAPI_WINAPI_CC VirtualUnlock(void*, boost::winapi::SIZE_T_);
BOOST_WINAPI_IMPORT unsigned long BOOST_WINAPI_WINAPI_CC GetFinalPathNameByHandleW(void*, wchar_t*,
                                                                                   unsigned long,
                                                                                   unsigned long);
}

namespace samebits::detail::os {

namespace winapi = boost::winapi;

// The process.

inline std::int64_t process_id() { return winapi::GetCurrentProcessId(); }

inline bool after_fork(void (* /*handler*/)()) { return true; }

/// A DLL's exit handlers hold the lock that a new thread needs in order to start.
inline constexpr bool can_start_threads_at_exit = false;

inline std::optional<std::string> variable(const char* name) {
  const wchar_t* const found = _wgetenv(std::wstring(name, name + std::strlen(name)).c_str());
  if (found == nullptr) return std::nullopt;
  return utf8_of(found);
}

inline int usable_cores() {
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

inline std::int64_t usable_memory() {
  struct {
    std::uint32_t size = 64, load = 0;
    std::int64_t physical = 0, others[6] = {};
  } status;
  GlobalMemoryStatusEx(reinterpret_cast<_MEMORYSTATUSEX*>(&status));
  return status.physical;
}

inline void prefer_huge_pages(void* /*data*/, std::size_t /*bytes*/) {}

/// The card's driver brings OpenCL with it.
inline bool has_nvidia_card() { return false; }

// A thread's floating-point environment. MinGW's FE_DFL_ENV resets only the x87 unit.

struct float_state {
  std::fenv_t x87;
  unsigned sse;
};

inline void save_and_reset(float_state& saved) {
  constexpr unsigned nearest_with_no_traps = 0x1f80;
  saved.sse = __builtin_ia32_stmxcsr();
  std::fegetenv(&saved.x87);
  std::fesetenv(FE_DFL_ENV);
  __builtin_ia32_ldmxcsr(nearest_with_no_traps);
}

inline void restore(const float_state& saved) {
  std::fesetenv(&saved.x87);
  __builtin_ia32_ldmxcsr(saved.sse);
}

// Files.

inline std::filesystem::path users_caches() {
  return path_of(variable("LOCALAPPDATA").value_or(""));
}

inline bool is_writable(const std::filesystem::path& path) {
  return _waccess(path.c_str(), W_OK) == 0;
}

inline std::error_code last_fault() {
  return {static_cast<int>(winapi::GetLastError()), std::system_category()};
}

/// Null if it could not be opened.
using handle = std::shared_ptr<void>;

inline handle owned(void* opened, std::error_code& fault) {
  if (opened != nullptr && opened != winapi::INVALID_HANDLE_VALUE_)
    return {opened, winapi::CloseHandle};
  fault = last_fault();
  return nullptr;
}

inline handle open(const std::filesystem::path& path, winapi::DWORD_ access,
                   std::error_code& fault) {
  constexpr auto shared =
      winapi::FILE_SHARE_READ_ | winapi::FILE_SHARE_WRITE_ | winapi::FILE_SHARE_DELETE_;
  return owned(winapi::create_file(path.c_str(), access, shared, nullptr, winapi::OPEN_EXISTING_,
                                   winapi::FILE_FLAG_BACKUP_SEMANTICS_, nullptr),
               fault);
}

/// MinGW's own `weakly_canonical` follows no links.
inline std::filesystem::path resolved(const std::filesystem::path& path, std::error_code& fault) {
  constexpr unsigned long longest_path = 32768;
  if (!std::filesystem::exists(path, fault) && path.has_relative_path() && !fault)
    return resolved(std::filesystem::absolute(path).parent_path(), fault) / path.filename();
  const handle file = open(path, 0, fault);
  if (!file) return {};
  std::wstring name(longest_path, L'\0');
  name.resize(GetFinalPathNameByHandleW(file.get(), name.data(), longest_path, 0));
  if (name.empty()) fault = last_fault();
  // The prefix \\?\ lifts a limit on the length, but MinGW's paths do not know it.
  if (name.starts_with(LR"(\\?\UNC\)")) return name.erase(2, 6);
  return name.erase(0, 4);
}

inline std::string_view map(const std::filesystem::path& path, std::error_code& fault) {
  const handle file = open(path, winapi::GENERIC_READ_, fault);
  if (!file) return {};
  winapi::LARGE_INTEGER_ length{};
  if (winapi::GetFileSizeEx(file.get(), &length) == 0) fault = last_fault();
  const auto size = static_cast<std::size_t>(length.QuadPart);
  if (size == 0) return {};
  const handle mapping =
      owned(winapi::create_file_mapping(file.get(), nullptr, winapi::PAGE_READONLY_, 0, 0,
                                        static_cast<const wchar_t*>(nullptr)),
            fault);
  if (!mapping) return {};
  void* const start = winapi::MapViewOfFile(mapping.get(), winapi::FILE_MAP_READ_, 0, 0, size);
  if (start != nullptr) return {static_cast<const char*>(start), size};
  fault = last_fault();
  return {};
}

inline void unmap(std::string_view bytes) { winapi::UnmapViewOfFile(bytes.data()); }

/// To unlock pages that are not locked takes them out of the process's working set.
inline void page_out(std::string_view bytes) {
  VirtualUnlock(const_cast<char*>(bytes.data()), bytes.size());
}

}  // namespace samebits::detail::os
