#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "samebits/core/error.hpp"

namespace samebits::detail {

/// A file's bytes, which take memory only while they are being used.
class mapped_file {
 public:
  /// Its error has the cause alone.
  explicit mapped_file(const std::filesystem::path& path) {
    const descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat facts {};
    if (file.number < 0 || fstat(file.number, &facts) != 0) fail_with_errno();
    if (S_ISDIR(facts.st_mode)) throw error("it is a folder");
    if (!S_ISREG(facts.st_mode)) throw error("it is not a regular file");
    if (!std::in_range<std::ptrdiff_t>(facts.st_size)) throw error("it is too large for this host");
    size_ = static_cast<std::size_t>(facts.st_size);
    if (size_ > 0) start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number, 0);
    if (start_ == MAP_FAILED) fail_with_errno();
  }

  mapped_file(const mapped_file&) = delete;
  mapped_file& operator=(const mapped_file&) = delete;

  ~mapped_file() {
    if (size_ > 0) munmap(start_, size_);
  }

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

  /// Gives back the memory of what has been read so far. It can still be read again.
  void page_out() const {
    if (size_ > 0) madvise(start_, size_, MADV_DONTNEED);
  }

 private:
  struct descriptor {
    int number;
    ~descriptor() {
      if (number >= 0) close(number);
    }
  };

  [[noreturn]] static void fail_with_errno() {
    throw error(std::generic_category().message(errno));
  }

  void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace samebits::detail
