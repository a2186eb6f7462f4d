#pragma once

#include <filesystem>
#include <random>
#include <vector>

#include "samebits/support/text.hpp"

namespace test {

/// A new directory, which goes with its contents when this object does.
class scratch_directory {
 public:
  scratch_directory() { std::filesystem::create_directory(path); }
  ~scratch_directory() { std::filesystem::remove_all(path); }
  scratch_directory(const scratch_directory&) = delete;
  scratch_directory& operator=(const scratch_directory&) = delete;

  std::vector<std::filesystem::path> files() const {
    return {std::filesystem::directory_iterator(path), {}};
  }

  const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                     samebits::format("samebits test {}", std::random_device()());
};

}  // namespace test
