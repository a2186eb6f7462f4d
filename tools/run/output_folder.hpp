#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "samebits/dynamic.hpp"
#include "samebits/npy.hpp"

namespace samebits::run {

namespace fs = std::filesystem;

/// Where the outputs go, as 0.npy, 1.npy and so on.
class output_folder {
 public:
  /// It throws unless `count` outputs can be written there, with no loss of any of `inputs` and no
  /// older result left beside them. So no long run is lost to that.
  output_folder(fs::path folder, std::size_t count, const std::vector<fs::path>& inputs)
      : folder_(std::move(folder)) {
    fs::path nearest = fs::absolute(folder_);
    std::error_code ignored;
    while (!fs::exists(nearest, ignored)) nearest = nearest.parent_path();
    if (!fs::is_directory(nearest)) refuse(nearest, "is not a folder");
    if (access(nearest.c_str(), W_OK) != 0) refuse(nearest, "cannot be written");
    for (std::size_t i = 0; i < count; ++i) {
      if (!fs::exists(file(i), ignored)) continue;
      if (fs::is_directory(file(i)) || access(file(i).c_str(), W_OK) != 0)
        refuse(file(i), "cannot be written");
      for (const fs::path& input : inputs) {
        if (fs::equivalent(input, file(i), ignored))
          refuse(file(i), "is an input, and would be replaced; choose another folder");
      }
    }
    for (const fs::directory_entry& other : fs::directory_iterator(folder_, ignored)) {
      if (is_later_output(other.path(), count))
        refuse(other, "would pass for a result of this model; remove it, or choose another folder");
    }
  }

  /// No file is replaced until all are written. NumPy has no bfloat16, so that becomes float.
  void write(const std::vector<any_tensor>& outputs) const {
    fs::create_directories(folder_);
    const auto draft = [&](std::size_t i) { return folder_ / format(".{}.{}.part", i, getpid()); };
    try {
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const any_tensor& y = outputs[i];
        const bool widens = y.dtype() == any_dtype::of<bfloat16>();
        detail::npy::save(draft(i), (widens ? cpu().eval(cast<float>(y)) : y).untyped());
      }
      for (std::size_t i = 0; i < outputs.size(); ++i) fs::rename(draft(i), file(i));
    } catch (...) {
      std::error_code ignored;
      for (std::size_t i = 0; i < outputs.size(); ++i) fs::remove(draft(i), ignored);
      throw;
    }
  }

 private:
  [[noreturn]] static void refuse(const fs::path& path, const char* why) {
    detail::fail("--out", "{} {}", path.string(), why);
  }

  static bool is_later_output(const fs::path& path, std::size_t count) {
    const std::string stem = path.stem().string();
    const std::size_t number = std::strtoul(stem.c_str(), nullptr, 10);
    return path.filename() == format("{}.npy", number) && number >= count;
  }

  fs::path file(std::size_t i) const { return folder_ / format("{}.npy", i); }

  fs::path folder_;
};

}  // namespace samebits::run
