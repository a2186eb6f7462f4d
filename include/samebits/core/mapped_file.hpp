#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

#include "samebits/core/error.hpp"
#include "samebits/support/system.hpp"

namespace samebits::detail {

/// A file's bytes, which take memory only while they are being used.
class mapped_file {
 public:
  /// Its error has the cause alone.
  explicit mapped_file(const std::filesystem::path& path) {
    namespace fs = std::filesystem;
    std::error_code fault;
    const fs::file_status kind = fs::status(path, fault);
    if (fault) throw error(fault.message());
    if (fs::is_directory(kind)) throw error("it is a folder");
    if (!fs::is_regular_file(kind)) throw error("it is not a regular file");
    bytes_ = os::map(path, fault);
    if (fault) throw error(fault.message());
  }

  mapped_file(const mapped_file&) = delete;
  mapped_file& operator=(const mapped_file&) = delete;

  ~mapped_file() {
    if (!bytes_.empty()) os::unmap(bytes_);
  }

  std::string_view bytes() const { return bytes_; }

  /// Gives back the memory of what has been read so far. It can still be read again.
  void page_out() const {
    if (!bytes_.empty()) os::page_out(bytes_);
  }

 private:
  std::string_view bytes_;
};

}  // namespace samebits::detail
