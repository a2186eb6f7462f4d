#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <system_error>

#include "samebits/support/text.hpp"

namespace samebits::detail {

/// Calls write(stream) to fill the file at `path`, and returns the fault, if there was one.
template <class Write>
std::error_code write_file(const std::filesystem::path& path, Write write) {
  errno = 0;
  std::ofstream out(path, std::ios::binary);
  if (out) write(out);
  out.close();
  return {out ? 0 : errno != 0 ? errno : EIO, std::generic_category()};
}

/// The same, but under another name that then takes the place of `path`. So a reader never sees a
/// part of the new file, and a write that fails leaves the old one as it was.
template <class Write>
std::error_code replace_file(const std::filesystem::path& path, Write write) {
  std::filesystem::path draft = path;
  draft.replace_extension(hex(std::random_device()(), 4) + ".part");
  std::error_code fault = write_file(draft, write);
  std::error_code ignored;
  if (const auto old = std::filesystem::status(path, ignored); std::filesystem::exists(old)) {
    std::filesystem::permissions(draft, old.permissions(), ignored);
  }
  if (!fault) std::filesystem::rename(draft, path, fault);
  std::filesystem::remove(draft, ignored);
  return fault;
}

}  // namespace samebits::detail
