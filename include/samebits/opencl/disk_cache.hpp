#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "samebits/core/digest.hpp"
#include "samebits/support/paths.hpp"
#include "samebits/support/replace_file.hpp"
#include "samebits/support/system.hpp"

namespace samebits::detail {

/// Where a program that keeps its kernels by default keeps them. It is empty, which turns the cache
/// off, if the user has no such directory.
inline std::filesystem::path users_cache_directory() {
  if (const auto chosen = os::variable("SAMEBITS_CACHE_DIR")) return path_of(*chosen);
  const std::filesystem::path caches = os::users_caches();
  return caches.empty() ? caches : caches / "samebits";
}

/// Program binaries in a directory that processes may share. A cache never fails a program: what
/// cannot be read is a miss, and what cannot be written is dropped.
///
/// Format 1 is a file samebits-1-KEY_DIGEST.bin of: the digest of the rest, the key, a zero byte,
/// the binary. Digests are CRC-64/XZ, as 0x and 16 hexadecimal digits.
class disk_cache {
 public:
  disk_cache(std::filesystem::path directory, std::uintmax_t most_bytes)
      : directory_(std::move(directory)), most_bytes_(most_bytes) {}

  std::optional<std::string> load(const std::string& key) const {
    const std::filesystem::path file = file_of(key);
    std::error_code fault;
    const std::uintmax_t size = std::filesystem::file_size(file, fault);
    const std::size_t header = digest_length + key.size() + 1;
    if (fault || size <= header || size > most_bytes_) return std::nullopt;
    std::string bytes(size, '\0');
    std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    const std::string_view rest = std::string_view(bytes).substr(digest_length);
    if (!bytes.starts_with(digest_of(rest)) || !rest.starts_with(key + '\0')) return std::nullopt;
    std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now(), fault);
    return bytes.substr(header);
  }

  void store(const std::string& key, std::string_view binary) const {
    const std::string rest = (key + '\0').append(binary);
    std::error_code fault;
    std::filesystem::create_directories(directory_, fault);
    replace_file(file_of(key), [&](std::ostream& out) { out << digest_of(rest) << rest; });
    trim();
  }

 private:
  static constexpr std::string_view prefix = "samebits-1-";
  static constexpr std::size_t digest_length = 18;

  static std::string digest_of(std::string_view text) {
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
    return hex(samebits::digest(bytes), 8);
  }

  std::filesystem::path file_of(const std::string& key) const {
    return directory_ / format("{}{}.bin", prefix, digest_of(key));
  }

  /// Removes our files, the least recently used first, until the rest fit.
  void trim() const {
    namespace fs = std::filesystem;
    std::vector<std::pair<fs::file_time_type, fs::path>> files;
    std::error_code fault;
    for (fs::directory_iterator at(directory_, fault), stop; at != stop; at.increment(fault)) {
      if (utf8_of(at->path().filename()).starts_with(format("{}0x", prefix))) {
        files.emplace_back(at->last_write_time(fault), at->path());
      }
    }
    std::sort(files.rbegin(), files.rend());
    std::uintmax_t total = 0;
    for (const auto& [used, file] : files) {
      if (const std::uintmax_t size = fs::file_size(file, fault); !fault) total += size;
      if (total > most_bytes_) fs::remove(file, fault);
    }
  }

  std::filesystem::path directory_;
  std::uintmax_t most_bytes_;
};

}  // namespace samebits::detail
